package auth

import (
	"cmp"
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

// CallbackPath is the page to which the provider sends people back.
const CallbackPath = "/console/callback"

const (
	signInLifetime   = 10 * time.Minute
	signInsPerSecond = 20
	// noncePrefix marks the console's ID tokens, so that none passes for an access token.
	noncePrefix = "mcpfw-console."
)

// SSO signs people in to the console by OpenID Connect's code flow, with PKCE.
//
// The gateway stores nothing for it. The page keeps a random ticket, from which any replica derives the state, the
// nonce and the PKCE verifier. The provider's redirect only loads the page, which then posts the code and the ticket.
// So no cookie has to cross sites, and only the browser that began a sign-in can finish it.
type SSO struct {
	issuer    *Issuer
	client    oauth2.Config // without the provider's endpoints
	exchanges *rate.Limiter // anybody can make the gateway ask the provider about a code
}

// NewSSO checks the settings of the console's client at the issuer. A public client has no secret.
func NewSSO(issuer *Issuer, site *Site, clientID, secret string, scopes []string) (*SSO, error) {
	clientID = strings.TrimSpace(clientID)
	switch {
	case clientID == "":
		return nil, errors.New("--oidc-client-secret and --oidc-client-scope need --oidc-client-id")
	case issuer == nil:
		return nil, errors.New("--oidc-client-id needs --oidc-issuer and --oidc-audience")
	case !isSafeURL(site.public):
		return nil, fmt.Errorf("--oidc-client-id needs a --public-url that is https or on loopback: "+
			"the provider sends people back to its %s", CallbackPath)
	case slices.Contains(issuer.audiences, clientID):
		return nil, errors.New("--oidc-client-id is also an --oidc-audience, so its ID tokens would pass for access tokens; " +
			"register a client for the console alone")
	}
	client := oauth2.Config{
		ClientID: clientID, ClientSecret: strings.TrimSpace(secret), RedirectURL: site.public + CallbackPath,
		Scopes: strings.Fields(strings.Join(scopes, " ")),
	}
	return &SSO{issuer, client, rate.NewLimiter(signInsPerSecond, signInsPerSecond)}, nil
}

// SSOOrigin returns the origin at which people can use single sign-on, or "" if it is off.
func (g *Gate) SSOOrigin() string {
	if g.SSO == nil {
		return ""
	}
	return g.Site.public
}

var errNoSSO = reply.Errorf(http.StatusNotFound, "single sign-on is off; the gateway needs --oidc-client-id for it")

// configure returns the client with the provider's present endpoints.
func (s *SSO) configure(ctx context.Context) (oauth2.Config, issuerMetadata, error) {
	if s == nil {
		return oauth2.Config{}, issuerMetadata{}, errNoSSO
	}
	client := s.client
	if keys := s.issuer.keys.get(ctx, keysRefreshAge); len(keys) == 0 {
		return client, issuerMetadata{}, reply.Errorf(http.StatusServiceUnavailable,
			"the identity provider cannot be reached; the gateway's log says why")
	}
	m := s.issuer.keys.cache.Load().metadata
	if !isSafeURL(m.Authorization) || !isSafeURL(m.Token) || m.UserInfo != "" && !isSafeURL(m.UserInfo) {
		return client, m, reply.Errorf(http.StatusBadGateway,
			"the identity provider's metadata lacks an endpoint for signing in, or has one that is not https")
	}
	client.Endpoint = oauth2.Endpoint{AuthURL: m.Authorization, TokenURL: m.Token}
	if client.ClientSecret == "" {
		client.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return client, m, nil
}

// SignInStart is what the page needs to send a person to the provider.
type SignInStart struct {
	URL    string `json:"url"`
	Ticket string `json:"ticket"`
}

// StartSSO begins a sign-in. Errors have a [reply.Status].
func (g *Gate) StartSSO(ctx context.Context) (SignInStart, error) {
	ticket := newExpiringID(signInLifetime)
	url, err := g.SSOURL(ctx, g.mac("state", ticket), ticket)
	return SignInStart{url, ticket}, err
}

// SSOURL returns the provider's address for a sign-in. The nonce and the PKCE verifier are derived from the ticket, so
// only the same ticket can finish it. Errors have a [reply.Status].
func (g *Gate) SSOURL(ctx context.Context, state, ticket string) (string, error) {
	client, provider, err := g.SSO.configure(ctx)
	if err != nil {
		return "", err
	}
	if len(client.Scopes) == 0 {
		client.Scopes = defaultScopes(provider, g.state.Load().callers)
	}
	if !slices.Contains(client.Scopes, "openid") {
		client.Scopes = append([]string{"openid"}, client.Scopes...)
	}
	nonce, verifier := g.secretsOf(ticket)
	return client.AuthCodeURL(state, oauth2.SetAuthURLParam("nonce", nonce), oauth2.S256ChallengeOption(verifier)), nil
}

// defaultScopes leaves out those that the provider does not list, since some refuse a request with an unknown one.
func defaultScopes(provider issuerMetadata, callers *Callers) []string {
	scopes := []string{"profile", "email"}
	if slices.Contains(callers.peopleClaims(), "groups") && slices.Contains(provider.Scopes, "groups") {
		scopes = append(scopes, "groups")
	}
	isUnlisted := func(scope string) bool { return provider.Scopes != nil && !slices.Contains(provider.Scopes, scope) }
	return slices.DeleteFunc(scopes, isUnlisted)
}

func (g *Gate) secretsOf(ticket string) (nonce, verifier string) {
	return noncePrefix + g.mac("nonce", ticket), g.mac("verifier", ticket)
}

// SignInReturn is the page's ticket, and the parameters with which the provider sent the person back.
type SignInReturn struct {
	Ticket      string `json:"ticket"`
	State       string `json:"state"`
	Code        string `json:"code"`
	Error       string `json:"error"`
	Description string `json:"error_description"`
}

// FinishSSO sets a session cookie for the person who signed in, and returns a CSRF token. Errors have a [reply.Status].
func (g *Gate) FinishSSO(w http.ResponseWriter, r *http.Request, back SignInReturn) (Identity, string, error) {
	if g.SSO == nil {
		return Identity{}, "", errNoSSO
	}
	if err := back.check(g.mac("state", back.Ticket)); err != nil {
		return Identity{}, "", err
	}
	callers := g.state.Load().callers
	claims, err := g.redeem(r.Context(), back, callers.peopleClaims())
	if err != nil {
		return Identity{}, "", err
	}
	person, refused := g.byToken(claims, forPeople, callers)
	if refused != nil {
		return Identity{}, "", reply.Errorf(refused.status, "%s", explainRefusal(refused, person.Subject, claims, callers))
	}
	return person.Identity, g.startSession(w, r, person, callers), nil
}

var forPeople = Access{Roles: []lang.Role{lang.Member}}

func (back SignInReturn) check(state string) error {
	_, live := expiryOf(back.Ticket)
	switch {
	case !hmac.Equal([]byte(back.State), []byte(state)):
		return reply.Errorf(http.StatusBadRequest, "this sign-in did not begin in this tab; sign in again")
	case !live:
		return reply.Errorf(http.StatusBadRequest, "the sign-in took more than ten minutes; sign in again")
	}
	return nil
}

// redeem trades the code for the person's claims. The state must have been checked first, so that no link can put its own
// text on the page as the provider's error.
func (g *Gate) redeem(ctx context.Context, back SignInReturn, wanted []string) (*jsonval.Value, error) {
	if back.Error != "" || back.Code == "" {
		return nil, reply.Errorf(http.StatusForbidden, "the identity provider did not sign you in: %s",
			providerText(cmp.Or(back.Error, "it sent no code"), back.Description))
	}
	client, provider, err := g.SSO.configure(ctx)
	if err != nil {
		return nil, err
	}
	if !g.SSO.exchanges.Allow() {
		return nil, reply.Errorf(http.StatusTooManyRequests, "too many people are signing in; try again")
	}
	nonce, verifier := g.secretsOf(back.Ticket)
	ctx = context.WithValue(ctx, oauth2.HTTPClient, g.Issuer.keys.client)
	tokens, err := client.Exchange(ctx, back.Code, oauth2.VerifierOption(verifier))
	if err != nil {
		return nil, exchangeError(err)
	}
	return g.SSO.claimsOf(ctx, provider, tokens, nonce, wanted)
}

func exchangeError(err error) error {
	refused, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		return reply.Errorf(http.StatusBadGateway, "the identity provider gave no token: %s", providerText(err.Error(), ""))
	}
	advice := "sign in again"
	if refused.ErrorCode == "invalid_client" || refused.ErrorCode == "unauthorized_client" {
		advice = "check the gateway's --oidc-client-id and --oidc-client-secret"
	}
	return reply.Errorf(http.StatusBadGateway, "the identity provider refused the code: %s; %s",
		providerText(cmp.Or(refused.ErrorCode, refused.Response.Status), refused.ErrorDescription), advice)
}

func providerText(code, description string) string {
	if description != "" {
		code += " (" + description + ")"
	}
	return plain.Cut(plain.Line(code), 400)
}
