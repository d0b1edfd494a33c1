// Package oauthtest has an OAuth authorization server, and an MCP server that it protects, for tests. Both listen on
// loopback. Start at [NewProvider] and [Provider.NewServer]; [Provider.Approve] stands in for a person and a browser.
package oauthtest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// Cleaner is the part of a test that this package needs. A testscript's Defer can stand in for it.
type Cleaner interface{ Cleanup(func()) }

// What [Provider.Count] counts.
const (
	Metadata      = "metadata"
	Registrations = "register"
	Authorizes    = "authorize"
	Codes         = "authorization_code"
	Refreshes     = "refresh_token"
	Exchanges     = "urn:ietf:params:oauth:grant-type:token-exchange"
	OwnTokens     = "client_credentials"
	Revocations   = "revoke"
	Reuses        = "reuse" // of a refresh token that was rotated, which revokes its sign-in
)

// Settings say how a provider behaves. The zero value is a provider that follows the specifications.
type Settings struct {
	// User is who signs in, unless the authorization request has a `user` parameter. The default is "ada".
	User string
	// Lifetime is that of an access token, in whole seconds. The default is an hour.
	Lifetime time.Duration
	// NoRefresh leaves out refresh tokens.
	NoRefresh bool
	// Withheld scopes are never granted.
	Withheld []string
	// Subject returns whose a caller's token is, in an exchange, or "" to refuse it. By default that is the `sub` of a
	// JWT, which is not verified.
	Subject func(token string) string
	// EditMetadata may change the provider's metadata before it is sent.
	EditMetadata func(map[string]any)
	// Intercept sees each request first, with its form parsed, and reports whether it has answered it.
	Intercept func(http.ResponseWriter, *http.Request) bool
}

// A Provider is an authorization server. It rotates refresh tokens, and ends a sign-in whose old one is used again.
type Provider struct {
	URL string // its issuer; it has /authorize, /token, /register and /revoke

	mu       sync.Mutex
	settings Settings
	clients  map[string]client
	codes    map[string]code
	access   map[string]access
	refresh  map[string]*grant
	secrets  []string
	requests map[string][]url.Values
}

type client struct {
	secret    string
	redirects []string // none for any
}

type grant struct {
	user, client, resource string
	scopes                 []string
	refresh                string // the newest
	revoked                bool
}

type code struct {
	*grant
	challenge, redirect string
}

type access struct {
	*grant
	expiry time.Time
}

// NewProvider starts a provider, which stops with the test.
func NewProvider(t Cleaner) *Provider {
	p := &Provider{
		clients: map[string]client{}, codes: map[string]code{}, access: map[string]access{}, refresh: map[string]*grant{},
		requests: map[string][]url.Values{},
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(p.intercept))
	p.URL = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)
	return p
}

func (p *Provider) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// Set changes the provider's settings, at any time.
func (p *Provider) Set(change func(*Settings)) { p.locked(func() { change(&p.settings) }) }

// AddClient registers a client that may have any redirect URI. The secret may be empty.
func (p *Provider) AddClient(id, secret string) {
	p.locked(func() { p.clients[id] = client{secret: secret} })
}

// ForgetClients drops every client, as a server that keeps them in memory does when it restarts.
func (p *Provider) ForgetClients() { p.locked(func() { clear(p.clients) }) }

// ExpireAccess voids every access token before its time. Refresh tokens stay good.
func (p *Provider) ExpireAccess() { p.locked(func() { clear(p.access) }) }

// Revoke voids all tokens of a user.
func (p *Provider) Revoke(user string) {
	p.locked(func() {
		for _, a := range p.access {
			a.revoked = a.revoked || a.user == user
		}
		for _, g := range p.refresh {
			g.revoked = g.revoked || g.user == user
		}
	})
}

// Requests returns the parameters of the requests of one kind, such as [Refreshes].
func (p *Provider) Requests(kind string) (all []url.Values) {
	p.locked(func() { all = slices.Clone(p.requests[kind]) })
	return all
}

// Count returns how many requests of one kind the provider has got.
func (p *Provider) Count(kind string) int { return len(p.Requests(kind)) }

// Secrets returns every token and client secret that the provider has made, for a test to look for leaks.
func (p *Provider) Secrets() (all []string) {
	p.locked(func() { all = slices.Clone(p.secrets) })
	return all
}

// Approve visits an authorization URL as a user, and returns the address that the browser is sent back to.
func (p *Provider) Approve(address, user string) (*url.URL, error) {
	req, err := http.NewRequest(http.MethodGet, address+"&user="+url.QueryEscape(user), nil)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(address, p.URL+"/") {
		return nil, fmt.Errorf("%s is not at the provider %s", address, p.URL)
	}
	page := httptest.NewRecorder()
	p.intercept(page, req)
	if page.Code != http.StatusFound {
		return nil, fmt.Errorf("the provider answered HTTP %d: %s", page.Code, page.Body)
	}
	return url.Parse(page.Header().Get("Location"))
}

func (p *Provider) intercept(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	var intercept func(http.ResponseWriter, *http.Request) bool
	p.locked(func() { intercept = p.settings.Intercept })
	if intercept == nil || !intercept(w, r) {
		p.Serve(w, r)
	}
}

// Serve answers a request as if there were no [Settings.Intercept].
func (p *Provider) Serve(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	p.mu.Lock()
	defer p.mu.Unlock()
	routes := map[string]struct {
		kind  string
		serve http.HandlerFunc
	}{
		"/.well-known/oauth-authorization-server": {Metadata, p.metadata},
		"/register":  {Registrations, p.register},
		"/authorize": {Authorizes, p.authorize},
		"/token":     {r.Form.Get("grant_type"), p.token},
		"/revoke":    {Revocations, p.revoke},
	}
	route, ok := routes[r.URL.Path]
	if !ok {
		http.NotFound(w, r)
		return
	}
	route.serve(w, r)
	p.requests[route.kind] = append(p.requests[route.kind], maps.Clone(r.Form))
}

// JSON sends a value.
func JSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

// Refuse sends an OAuth error.
func Refuse(w http.ResponseWriter, status int, code, description string) {
	JSON(w, status, map[string]string{"error": code, "error_description": description})
}

func (p *Provider) metadata(w http.ResponseWriter, _ *http.Request) {
	m := map[string]any{
		"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
		"registration_endpoint": p.URL + "/register", "revocation_endpoint": p.URL + "/revoke",
		"response_types_supported": []string{"code"}, "code_challenge_methods_supported": []string{"S256"},
		"token_endpoint_auth_methods_supported":          []string{"none", "client_secret_basic", "client_secret_post"},
		"authorization_response_iss_parameter_supported": true,
	}
	if p.settings.EditMetadata != nil {
		p.settings.EditMetadata(m)
	}
	JSON(w, http.StatusOK, m)
}

func (p *Provider) newSecret(prefix string) string {
	secret := prefix + strings.ToLower(rand.Text())
	p.secrets = append(p.secrets, secret)
	return secret
}

func (p *Provider) register(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Redirects []string `json:"redirect_uris"`
		Method    string   `json:"token_endpoint_auth_method"`
		Type      string   `json:"application_type"`
		Scope     string   `json:"scope"`
	}
	if json.NewDecoder(r.Body).Decode(&asked) != nil || len(asked.Redirects) == 0 {
		Refuse(w, http.StatusBadRequest, "invalid_client_metadata", "redirect_uris is missing")
		return
	}
	r.Form = url.Values{"redirect_uris": asked.Redirects, "application_type": {asked.Type}, "scope": {asked.Scope}}
	id, c := rand.Text(), client{redirects: asked.Redirects}
	given := map[string]any{"client_id": id, "redirect_uris": c.redirects, "token_endpoint_auth_method": asked.Method}
	if asked.Method != "none" {
		c.secret = p.newSecret("cs-")
		given["client_secret"] = c.secret
	}
	p.clients[id] = c
	JSON(w, http.StatusCreated, given)
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	q := r.Form
	c, known := p.clients[q.Get("client_id")]
	back, err := url.Parse(q.Get("redirect_uri"))
	if err != nil || !known || c.redirects != nil && !slices.Contains(c.redirects, back.String()) {
		Refuse(w, http.StatusBadRequest, "invalid_client", "unknown client or redirect URI")
		return
	}
	answer := url.Values{"state": {q.Get("state")}, "iss": {p.URL}}
	if q.Get("response_type") != "code" || q.Get("code_challenge_method") != "S256" || q.Get("code_challenge") == "" {
		answer.Set("error", "invalid_request")
	} else {
		answer.Set("code", rand.Text())
		g := p.newGrant(cmp.Or(q.Get("user"), p.settings.User, "ada"), q.Get("client_id"), q)
		p.codes[answer.Get("code")] = code{g, q.Get("code_challenge"), back.String()}
	}
	back.RawQuery = answer.Encode()
	http.Redirect(w, r, back.String(), http.StatusFound)
}
