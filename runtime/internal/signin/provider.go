package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

var errNoMetadata = errors.New("has no metadata at its well-known addresses")

// ownOrigin is the authorization server of a server without resource metadata, as in revision 2025-03-26.
func (c *Client) ownOrigin() string { return c.server.URL.Scheme + "://" + c.server.URL.Host }

// defaultProvider returns the endpoints that this revision gives a server with no metadata at all.
func (c *Client) defaultProvider(ch challenge) (*provider, error) {
	if !ch.present {
		return nil, fmt.Errorf("%s %w", c.server.Address, errNoSignIn)
	}
	origin := c.ownOrigin()
	m := &provider{
		Issuer: origin, AuthorizationEndpoint: origin + "/authorize", TokenEndpoint: origin + "/token",
		RegistrationEndpoint: origin + "/register", CodeChallengeMethodsSupported: []string{"S256"},
	}
	return m, c.checkProvider(m)
}

// findProvider returns an authorization server's metadata (RFC 8414, or OpenID Connect Discovery).
func (c *Client) findProvider(ctx context.Context, issuer string, mayMove bool) (*provider, error) {
	u, err := c.checkAddress("the authorization server", issuer)
	if err != nil {
		return nil, err
	}
	path := strings.TrimSuffix(u.EscapedPath(), "/")
	var failure error
	for _, address := range slices.Compact([]string{
		wellKnown(u, "oauth-authorization-server", path), wellKnown(u, "openid-configuration", path),
		u.Scheme + "://" + u.Host + path + "/.well-known/openid-configuration",
	}) {
		var m provider
		found, err := c.getJSON(ctx, address, &m)
		if err != nil || !found || m.Issuer == "" && m.TokenEndpoint == "" {
			failure = cmp.Or(failure, err)
			continue
		}
		if isIssuer(strings.TrimSuffix(m.Issuer, "/"), strings.TrimSuffix(issuer, "/")) {
			return &m, c.checkProvider(&m)
		}
		if mayMove {
			moved, err := c.declaredProvider(ctx, u, &m)
			if !errors.Is(err, errNoMetadata) {
				return moved, err
			}
		}
		failure = cmp.Or(failure, fmt.Errorf("%s is for the issuer %q, not for %q; if you trust its token endpoint %s, "+
			"write that as the server's `oauth.token_url`",
			c.shown(address), c.mask(m.Issuer), c.shown(issuer), c.shown(m.TokenEndpoint)))
	}
	return nil, cmp.Or(failure, fmt.Errorf("the authorization server %s %w", c.shown(issuer), errNoMetadata))
}

// declaredProvider handles metadata that declares another issuer than the `named` one, as that of many providers does.
// Anybody can write such metadata, so it never decides where a code goes: the policy does, or that issuer's own
// metadata, as if the server had named it. If neither will do, the error is errNoMetadata.
func (c *Client) declaredProvider(ctx context.Context, named *url.URL, m *provider) (*provider, error) {
	if tokenURL := c.server.OAuth.TokenURL; tokenURL != "" && m.TokenEndpoint == tokenURL {
		if !sameOrigin(m.RevocationEndpoint, tokenURL) {
			m.RevocationEndpoint = ""
		}
		return m, c.checkProvider(m)
	}
	declared, err := url.Parse(m.Issuer)
	if err != nil {
		return nil, errNoMetadata
	}
	// Entra writes a tenant's ID for its name, and Atlassian a subdomain, or the host without the path.
	isNear := originOf(declared) == originOf(named) || strings.HasSuffix(hostOf(declared), "."+hostOf(named))
	if !isNear && !sameOrigin(m.Issuer, m.TokenEndpoint) {
		return nil, errNoMetadata
	}
	own, err := c.findProvider(ctx, m.Issuer, false)
	switch {
	case !isNear && (err != nil || own.TokenEndpoint != m.TokenEndpoint): // That issuer is another service.
		return nil, errNoMetadata
	case err == nil && sameOrigin(m.RegistrationEndpoint, own.TokenEndpoint): // Atlassian has it only under the path.
		own.RegistrationEndpoint = m.RegistrationEndpoint
	}
	return own, err
}

// isIssuer reports whether an issuer is the one that metadata declares. Entra's metadata for several tenants has a
// placeholder for one segment of the path.
func isIssuer(declared, issuer string) bool {
	before, after, isTemplate := strings.Cut(declared, "/{tenantid}")
	if !isTemplate || strings.Count(before, "/") != 2 {
		return declared == issuer
	}
	rest, starts := strings.CutPrefix(issuer, before+"/")
	tenant, ends := strings.CutSuffix(rest, after)
	return starts && ends && tenant != "" && !strings.Contains(tenant, "/")
}

// isEntra knows an endpoint of Entra's by its path too, since that has a host for each cloud, and custom domains.
func isEntra(endpoint string) bool {
	u, err := url.Parse(endpoint)
	return err == nil && (strings.Contains(u.Path, "/oauth2/v2.0/") || strings.HasPrefix(hostOf(u), "login.microsoftonline."))
}

func (c *Client) checkProvider(m *provider) error {
	name, o := "the authorization server "+c.shown(m.Issuer), c.server.OAuth
	if o.TokenURL != "" && m.TokenEndpoint != o.TokenURL {
		return fmt.Errorf("%s has the token endpoint %q, which is not the `token_url` of the server's `oauth`",
			name, c.mask(m.TokenEndpoint))
	}
	if _, err := c.checkAddress("the authorization endpoint", m.AuthorizationEndpoint); err != nil {
		return err
	}
	if _, err := c.checkAddress("the token endpoint", m.TokenEndpoint); err != nil {
		return err
	}
	if len(m.RevocationEndpoint) > maxAddressBytes {
		m.RevocationEndpoint = ""
	}
	// Entra and Cognito have PKCE and do not say so. Both need a client that someone has registered.
	methods := m.CodeChallengeMethodsSupported
	if !slices.Contains(methods, "S256") && (len(methods) > 0 || o.ClientID == "") {
		return fmt.Errorf("%s does not declare PKCE with S256, which a sign-in needs; "+
			"if it has that, as Entra and Cognito do, "+
			"register a client there and give its `client_id` in the server's `oauth`", name)
	}
	return nil
}
