package gateway

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
)

// publicURL is never dialled: [site.RoundTrip] stands in for its load balancer.
const publicURL = "https://gateway.example"

func keyOf(caller string) string { return "the-key-of-" + caller }

func keyLine(caller, more string) string {
	return fmt.Sprintf("  %s: {key_sha256: '%x', %s}\n", caller, sha256.Sum256([]byte(keyOf(caller))), more)
}

// A site is two gateways on one state, in front of two servers to which each person signs in.
type site struct {
	*testing.T
	provider   *oauthtest.Provider
	wiki, mail *oauthtest.Server
	policy     string
	origin     string // at which agents call
	source     *fakeSource
	replicas   [2]*Gateway
	addresses  [2]string
	requests   atomic.Int64

	mu  sync.Mutex
	log bytes.Buffer
}

func newSite(t *testing.T, configure ...func(*Config)) *site {
	s := &site{T: t, origin: publicURL, provider: oauthtest.NewProvider(t)}
	s.wiki, s.mail = s.provider.NewServer(t, nil), s.provider.NewServer(t, nil)
	s.policy = "policies: {main: {default_verdict: allow}}\nservers:\n" +
		"  wiki: {url: '" + s.wiki.URL + "', oauth: {flow: user}, pinned: false}\n" +
		"  mail: {url: '" + s.mail.URL + "', oauth: {flow: user}, pinned: false}\n" +
		"callers:\n  staff: {claims: {azp: agent}}\n" + keyLine("ada", "subject: ada") + keyLine("eve", "subject: eve") +
		keyLine("bot", "") + keyLine("lead", "role: developer") + keyLine("viewer", "role: member, subject: ada")
	s.source = &fakeSource{compilertest.Compile(t, s.policy).Bundle}
	cfg := Defaults()
	cfg.Source, cfg.State, cfg.PublicURL = s.source, t.TempDir(), publicURL
	cfg.Log = slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{Level: slog.LevelDebug}))
	for _, change := range configure {
		change(&cfg)
	}
	t.Cleanup(func() { s.keepsSecrets("the log", s.log.String()) })
	for i := range s.replicas {
		g := must.Get(Open(t.Context(), cfg))
		l := must.Get(g.Listen("127.0.0.1:0"))
		s.replicas[i], s.addresses[i] = g, l.Addr().String()
		served := make(chan error)
		go func() { served <- g.Serve(t.Context(), l) }()
		t.Cleanup(func() {
			must.Succeed(t, <-served)
			must.Succeed(t, g.Close())
		})
	}
	return s
}

func (s *site) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(p)
}

func (s *site) keepsSecrets(where, text string) {
	secrets := append(s.provider.Secrets(), keyOf(""))
	for _, request := range s.provider.Requests(oauthtest.Codes) {
		secrets = append(secrets, request.Get("code"), request.Get("code_verifier"))
	}
	for _, secret := range secrets {
		if secret != "" && strings.Contains(text, secret) {
			s.Errorf("%s has the secret %s:\n%s", where, secret, text)
		}
	}
}

// RoundTrip sends each request for the public URL to the other replica than the last.
func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	sent := r.Clone(r.Context())
	sent.Close = true
	if strings.HasPrefix(r.URL.String(), publicURL+"/") {
		sent.Host, sent.URL.Scheme, sent.URL.Host = r.URL.Host, "http", s.addresses[s.requests.Add(1)%2]
	}
	if sent.URL.Hostname() != "127.0.0.1" {
		return nil, fmt.Errorf("the test was sent to %s", r.URL)
	}
	res, err := http.DefaultTransport.RoundTrip(sent)
	if err == nil {
		res.Request = r
	}
	return res, err
}

// edit reloads the policy with one text replaced.
func (s *site) edit(old, with string) {
	s.Helper()
	contains(s, s.policy, old)
	s.policy = strings.Replace(s.policy, old, with, 1)
	s.source.Bundle = compilertest.Compile(s.T, s.policy).Bundle
	for _, g := range s.replicas {
		must.Succeed(s, g.Reload())
	}
}

// whoami calls the tool that returns whose account a server sees, with a key or an access token.
func (s *site) whoami(key, server string) string {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"whoami","arguments":{},"_meta":{` +
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
	return s.newBrowser().send(http.MethodPost, s.origin+"/mcp/"+server, call,
		"Authorization", "Bearer "+key, "Content-Type", "application/json", "Accept", "application/json, text/event-stream",
		"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "whoami").body
}

var linkPattern = regexp.MustCompile(`https?://[^/]+/link/[\w/-]+`)

// link returns the link that a call gets.
func (s *site) link(key, server string) string {
	s.Helper()
	answer := s.whoami(key, server)
	link := linkPattern.FindString(answer)
	if link == "" {
		s.Fatalf("there is no link in %s", answer)
	}
	return link
}

// hasAccount checks, on each replica, whose account a call uses. With "" it must get a link.
func (s *site) hasAccount(key, server, want string) {
	s.Helper()
	for range s.replicas {
		if want == "" {
			s.link(key, server)
		} else {
			contains(s, s.whoami(key, server), `"text":"`+want+`"`)
		}
	}
}

// api returns the status and the body of a request with a key.
func (s *site) api(key, method, path string) string {
	res := s.newBrowser().send(method, publicURL+path, "", "Authorization", "Bearer "+key)
	return fmt.Sprint(res.status, " ", res.body)
}

// A browser keeps cookies, and follows redirects until one leaves the gateway.
type browser struct {
	*site
	client *http.Client
}

func (s *site) newBrowser() *browser {
	stopOutside := func(next *http.Request, before []*http.Request) error {
		if next.URL.Host != before[0].URL.Host {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return &browser{s, &http.Client{Transport: s, Jar: must.Get(cookiejar.New(nil)), CheckRedirect: stopOutside}}
}

type tab struct {
	*browser
	address, body string
	status        int
	header        http.Header
}

func (b *browser) send(method, address, body string, headers ...string) tab {
	b.Helper()
	req := must.Get(http.NewRequestWithContext(b.Context(), method, address, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	res, err := b.client.Do(req)
	must.Succeed(b, err)
	defer res.Body.Close()
	t := tab{b, res.Request.URL.String(), string(must.Get(io.ReadAll(res.Body))), res.StatusCode, res.Header}
	b.keepsSecrets(address, t.body)
	return t
}

func (b *browser) open(address string) tab { return b.send(http.MethodGet, address, "") }

var hiddenField = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)

// form returns what a button would send, with some fields set. It works without the button too, as a forger would.
func (t tab) form(action string, fields ...string) string {
	form := url.Values{"action": {action}}
	for _, field := range hiddenField.FindAllStringSubmatch(t.body, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return form.Encode()
}

func (b *browser) post(address, form, origin string) tab {
	return b.send(http.MethodPost, address, form, "Content-Type", "application/x-www-form-urlencoded", "Origin", origin)
}

var formAction = regexp.MustCompile(`<form [^>]*action="([^"]*)"`)

func (t tab) press(action string, fields ...string) tab {
	here := must.Get(url.Parse(t.address))
	target := here
	for form := range strings.SplitSeq(t.body, "</form>") {
		if path := formAction.FindStringSubmatch(form); path != nil && strings.Contains(form, `value="`+action+`"`) {
			target = must.Get(here.Parse(path[1]))
		}
	}
	return t.post(target.String(), t.form(action, fields...), here.Scheme+"://"+here.Host)
}

func (t tab) enterKey(caller string) tab { return t.press("key", "key", keyOf(caller)) }

// leavesFor returns where the gateway has sent the browser.
func (t tab) leavesFor() string {
	t.Helper()
	if t.status != http.StatusSeeOther {
		t.Fatalf("the browser stays, with %d:\n%s", t.status, t.body)
	}
	return t.header.Get("Location")
}

// approve presses the consent's button, signs in at the provider, and returns the callback without opening it.
func (t tab) approve(account string) string {
	t.Helper()
	return must.Get(t.provider.Approve(t.press("begin").leavesFor(), account)).String()
}

func (t tab) shows(status int, texts ...string) tab {
	t.Helper()
	if t.status != status {
		t.Errorf("the status is %d, want %d:\n%s", t.status, status, t.body)
	}
	contains(t, html.UnescapeString(t.body), texts...)
	return t
}

func (t tab) hides(texts ...string) tab {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(t.body, text) {
			t.Errorf("the page has %q:\n%s", text, t.body)
		}
	}
	return t
}

// signIn goes through a link with a caller's key, to an account of the same name.
func (s *site) signIn(caller, server string) tab {
	s.Helper()
	b := s.newBrowser()
	callback := b.open(s.link(keyOf(caller), server)).enterKey(caller).approve(caller)
	return b.open(callback).shows(200, "You are signed in to "+server)
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
