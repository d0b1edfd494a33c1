package signin

import (
	"context"
	"fmt"
	"net/url"
	"slices"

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
func (c *Client) identify(ctx context.Context, m *provider, r Redirect, scopes []string) (credentials, error) {
	switch o := c.server.OAuth; {
	case o.ClientID != "" && o.ClientSecret == "":
		return credentials{ID: o.ClientID, Style: oauth2.AuthStyleInParams}, c.bindClient(ctx, m)
	case o.ClientID != "":
		return credentials{ID: o.ClientID, Style: styleOf(firstMethod(m, inHeader, inForm))}, c.bindClient(ctx, m)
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
func firstMethod(m *provider, methods ...string) string {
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

// bindClient ties the configured client to the first token endpoint that a sign-in uses, unless the policy names one.
// Another would get its secret, or a code and verifier that are good at the first.
func (c *Client) bindClient(ctx context.Context, m *provider) error {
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
	return fmt.Errorf("its `client_id` was first used for %s, and it now names the token endpoint %s; "+
		"if you trust that, write it as the server's `oauth.token_url`",
		c.shown(string(first.Secret)), c.shown(m.TokenEndpoint))
}
