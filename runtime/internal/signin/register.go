package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
)

// A registration is a client that an authorization server has made for the gateway (RFC 7591).
type registration struct {
	Client      credentials `json:"client"`
	Issuer      string      `json:"issuer"`
	TokenURL    string      `json:"token_url"`
	RedirectURI string      `json:"redirect_uri"`
	Scopes      []string    `json:"scopes,omitempty"` // to which the server may hold the client
	Expiry      time.Time   `json:"expiry,omitzero"`
}

// registrationID leaves out the port, so that one registration replaces another when only that has changed.
func (c *Client) registrationID(redirectURI string) tokens.ID {
	if u, err := url.Parse(redirectURI); err == nil {
		redirectURI = u.Hostname() + u.Path
	}
	return tokens.ID{Kind: kindRegistration, Server: hashOf(c.key, redirectURI)}
}

// RegisteredURI returns the redirect URI that is registered and differs from this one at most in its port, or "".
// Listening there again spares a registration, since many servers compare the port too.
func (c *Client) RegisteredURI(ctx context.Context, redirectURI string) string {
	var known registration
	if record, err := c.service.store.Get(ctx, c.registrationID(redirectURI)); err == nil {
		_ = json.Unmarshal(record.Secret, &known)
	}
	return known.RedirectURI
}

// registered returns the stored registration if it still serves, or makes one.
func (c *Client) registered(ctx context.Context, m *provider, uri string, scopes []string) (credentials, error) {
	var r registration
	change := func(ctx context.Context, record *tokens.Record) (_ *tokens.Record, err error) {
		isSame := record != nil && json.Unmarshal(record.Secret, &r) == nil &&
			r.Issuer == m.Issuer && r.TokenURL == m.TokenEndpoint && r.RedirectURI == uri
		expiresSoon := !r.Expiry.IsZero() && time.Until(r.Expiry) < time.Hour
		if isSame && !expiresSoon && len(without(scopes, r.Scopes)) == 0 && !c.isForgotten(ctx, r) {
			return record, nil
		}
		if isSame {
			scopes = union(scopes, r.Scopes)
		}
		r, err = c.register(ctx, m, uri, scopes)
		if err != nil {
			return nil, err
		}
		secret, err := json.Marshal(r)
		return &tokens.Record{Secret: secret}, err
	}
	_, err := c.service.store.Update(ctx, c.registrationID(uri), change)
	return r.Client, err
}

// isForgotten asks the token endpoint with a made-up code. The authorization endpoint would tell only the browser, on a
// page with no way back.
func (c *Client) isForgotten(ctx context.Context, r registration) bool {
	_, err := c.requestToken(ctx, &endpoint{URL: r.TokenURL, Client: r.Client}, url.Values{
		"grant_type": {"authorization_code"}, "code": {rand.Text()}, "redirect_uri": {r.RedirectURI},
		"code_verifier": {oauth2.GenerateVerifier()},
	})
	refusal, ok := errors.AsType[*tokenError](err)
	return ok && (refusal.isAboutClient() || refusal.code == "unauthorized_client")
}

func (c *Client) register(ctx context.Context, m *provider, uri string, scopes []string) (registration, error) {
	if _, err := c.checkAddress("the registration endpoint", m.RegistrationEndpoint); err != nil {
		return registration{}, err
	}
	asked := clientMetadata(uri)
	asked.Scope = strings.Join(scopes, " ")
	asked.TokenEndpointAuthMethod = cmp.Or(firstMethod(m, noSecret, inForm, inHeader), noSecret)
	if len(m.GrantTypesSupported) > 0 && !slices.Contains(m.GrantTypesSupported, "refresh_token") {
		asked.GrantTypes = asked.GrantTypes[:1]
	}
	given, err := oauthex.RegisterClient(ctx, m.RegistrationEndpoint, &asked, c.http)
	if err != nil || len(given.ClientID)+len(given.ClientSecret) > maxAddressBytes {
		return registration{}, c.registrationFailure(m.RegistrationEndpoint, uri, err)
	}
	r := registration{
		Client: credentials{ID: given.ClientID, Secret: given.ClientSecret, Registered: true, Style: oauth2.AuthStyleInParams},
		Issuer: m.Issuer, TokenURL: m.TokenEndpoint, RedirectURI: uri, Scopes: scopes,
	}
	if given.ClientSecret != "" { // Atlassian gives one, and wants it, even if none was asked for.
		r.Client.Style = styleOf(cmp.Or(given.TokenEndpointAuthMethod, asked.TokenEndpointAuthMethod))
		if end := given.ClientSecretExpiresAt; end.Unix() > 0 && end.Before(time.Now().AddDate(100, 0, 0)) {
			r.Expiry = end
		}
	}
	return r, nil
}

// registrationFailure shows only refusals. The SDK's other errors may quote an answer that has the client's secret.
func (c *Client) registrationFailure(address, redirectURI string, err error) error {
	name, what := "the registration endpoint "+c.shown(address), "gave no client that can be used"
	if _, ok := errors.AsType[*url.Error](err); ok {
		return c.requestFailure(name, err)
	}
	if refusal, ok := errors.AsType[*oauthex.ClientRegistrationError](err); ok {
		what = "answered HTTP 400 " + c.words(refusal.ErrorCode, refusal.ErrorDescription)
	} else if answer, ok := strings.CutPrefix(fmt.Sprint(err), "registration failed with status "); ok && answer >= "300" {
		what = "answered HTTP " + c.mask(strings.TrimSpace(answer))
	}
	return fmt.Errorf("%s %s; if that lasts, %s", name, what, registerByHand(redirectURI))
}
