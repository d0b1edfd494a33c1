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

// A Redirect says where an authorization server sends the browser back to.
type Redirect struct {
	// URI should differ for each server. Otherwise one that lies about its authorization server can get another's code,
	// unless that one sends `iss` (RFC 9700, 4.4).
	URI string
	// Document is the https address at which the gateway serves [ClientDocument], or "".
	Document string
}

// ClientDocument returns the client ID metadata document to serve at r.Document.
func ClientDocument(r Redirect) []byte {
	document, _ := json.Marshal(struct { // It has only text.
		ID string `json:"client_id"`
		oauthex.ClientRegistrationMetadata
	}{r.Document, clientMetadata(r.URI)})
	return document
}

func clientMetadata(redirectURI string) oauthex.ClientRegistrationMetadata {
	m := oauthex.ClientRegistrationMetadata{
		ClientName: "mcpfw", RedirectURIs: []string{redirectURI}, TokenEndpointAuthMethod: noSecret, ApplicationType: "web",
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}
	if u, err := url.Parse(redirectURI); err == nil && u.Scheme == "http" {
		m.ApplicationType = "native" // Only loopback may be plain.
	}
	return m
}

// identify returns the client to sign in as, in the specification's order of preference.
func (c *Client) identify(ctx context.Context, m *oauthex.AuthServerMeta, r Redirect, scopes []string) (credentials, error) {
	switch o := c.server.OAuth; {
	case o.ClientID != "" && o.ClientSecret == "":
		return credentials{ID: o.ClientID, Style: oauth2.AuthStyleInParams}, nil
	case o.ClientID != "":
		return credentials{ID: o.ClientID, Style: styleOf(firstMethod(m, inHeader, inForm))}, c.bindSecret(ctx, m)
	case m.ClientIDMetadataDocumentSupported && isPublic(r.Document):
		return credentials{ID: r.Document, Style: oauth2.AuthStyleInParams}, nil
	case m.RegistrationEndpoint != "":
		return c.registered(ctx, m, r.URI, scopes)
	}
	return credentials{}, fmt.Errorf("the authorization server %s does not register clients by itself; %s",
		c.shown(m.Issuer), registerByHand(r.URI))
}

func registerByHand(redirectURI string) string {
	return "register a client there with the redirect URI " + redirectURI +
		", and give its `client_id`, and `client_secret` if it has one, in the server's `oauth`"
}

// isPublic reports whether an authorization server may be able to fetch a document.
func isPublic(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Scheme == "https" && !mayBeIn(hosts().internal, hostOf(u))
}

// The ways in which a client authenticates at a token endpoint.
const (
	noSecret = "none"
	inHeader = "client_secret_basic"
	inForm   = "client_secret_post"
)

// firstMethod returns the first of the methods that a server declares, or "".
func firstMethod(m *oauthex.AuthServerMeta, methods ...string) string {
	for _, method := range methods {
		if slices.Contains(m.TokenEndpointAuthMethodsSupported, method) {
			return method
		}
	}
	return ""
}

// styleOf leaves the style open for the header, since a server that lists both may take only one from each client.
func styleOf(method string) oauth2.AuthStyle {
	if method == inForm || method == noSecret {
		return oauth2.AuthStyleInParams
	}
	return oauth2.AuthStyleAutoDetect
}

// bindSecret ties the configured secret to the first token endpoint that a sign-in uses, unless the policy names one.
func (c *Client) bindSecret(ctx context.Context, m *oauthex.AuthServerMeta) error {
	if c.server.OAuth.TokenURL != "" {
		return nil
	}
	// The record belongs to the client and the origin, so that an edit of the URL's path or of `resource` keeps it.
	id := tokens.ID{Kind: kindIssuer, Server: hashOf(originOf(c.server.URL), c.server.OAuth.ClientID)}
	first, err := c.service.store.Update(ctx, id, func(_ context.Context, r *tokens.Record) (*tokens.Record, error) {
		if r == nil {
			r = &tokens.Record{Secret: []byte(m.TokenEndpoint)}
		}
		return r, nil
	})
	if err != nil || string(first.Secret) == m.TokenEndpoint {
		return err
	}
	return fmt.Errorf("its `client_secret` was first used for %s, and it now names the token endpoint %s; "+
		"if that may have the secret, write it as the server's `oauth.token_url`",
		c.shown(string(first.Secret)), c.shown(m.TokenEndpoint))
}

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
func (c *Client) registered(ctx context.Context, m *oauthex.AuthServerMeta, uri string, scopes []string) (credentials, error) {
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

func (c *Client) register(ctx context.Context, m *oauthex.AuthServerMeta, uri string, scopes []string) (registration, error) {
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
