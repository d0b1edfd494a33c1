package signin

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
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
	given, err := c.postRegistration(ctx, m.RegistrationEndpoint, asked)
	if err != nil {
		return registration{}, err
	}
	r := registration{
		Client: credentials{ID: given.ID, Secret: given.Secret, Registered: true},
		Issuer: m.Issuer, TokenURL: m.TokenEndpoint, RedirectURI: uri, Scopes: scopes,
	}
	r.Client.Style = styleOf(cmp.Or(given.Method, asked.TokenEndpointAuthMethod))
	if given.Secret == "" {
		r.Client.Style = oauth2.AuthStyleInParams
	} else if given.SecretExpiry > 0 {
		r.Expiry = time.Unix(min(given.SecretExpiry, time.Now().AddDate(100, 0, 0).Unix()), 0)
	}
	return r, nil
}

// A registrationAnswer has only the fields that are needed, so that a server's slip in another does no harm.
type registrationAnswer struct {
	ID           string `json:"client_id"`
	Secret       string `json:"client_secret"`
	SecretExpiry int64  `json:"client_secret_expires_at"`
	Method       string `json:"token_endpoint_auth_method"`
	Code         string `json:"error"`
	Description  string `json:"error_description"`
}

// postRegistration stands in for oauthex.RegisterClient, whose errors quote the whole answer, with the client's secret.
func (c *Client) postRegistration(
	ctx context.Context, address string, asked oauthex.ClientRegistrationMetadata,
) (given registrationAnswer, err error) {
	name := "the registration endpoint " + c.shown(address)
	body, err := json.Marshal(asked)
	if err != nil {
		return given, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return given, c.requestFailure(name, err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json")
	res, err := c.http.Do(req)
	if err != nil {
		return given, c.requestFailure(name, err)
	}
	defer res.Body.Close()
	err = json.UnmarshalRead(io.LimitReader(res.Body, maxMetadataBytes), &given)
	switch {
	case res.StatusCode/100 != 2:
		answer := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", res.StatusCode, c.words(given.Code, given.Description)))
		return given, fmt.Errorf("%s answered %s; if that lasts, %s", name, answer, registerByHand(asked.RedirectURIs[0]))
	case err != nil || given.ID == "" || len(given.ID)+len(given.Secret) > maxAddressBytes:
		return given, fmt.Errorf("%s gave no client that can be used; %s", name, registerByHand(asked.RedirectURIs[0]))
	}
	return given, nil
}
