package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// The SDK's functions that fetch metadata are not used. They refuse Entra, a trailing slash in `resource`, and private
// addresses that the policy names.

const (
	maxMetadataBytes = 1 << 20
	maxAddressBytes  = 2048
	maxIssuers       = 4 // of those that a server lists
)

// A discovery is what a server says about signing in to it.
type discovery struct {
	provider  *oauthex.AuthServerMeta
	resource  string   // as the server's metadata spells it, or ""
	scopes    []string // those of its challenge, or else of its metadata
	isGuessed bool     // it has no metadata
}

// The requests that may bring a challenge. The call names no tool, so it runs none.
const (
	listProbe = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	callProbe = `{"jsonrpc":"2.0","id":1,"method":"tools/call"}`
)

var errNoSignIn = errors.New("asks for no sign-in, and has no OAuth metadata; check its `url`, or remove its `oauth`")

func (c *Client) discover(ctx context.Context) (discovery, error) {
	d, err := c.discoverWith(ctx, listProbe)
	if errors.Is(err, errNoSignIn) { // Some servers challenge only a call.
		return c.discoverWith(ctx, callProbe)
	}
	return d, err
}

func (c *Client) discoverWith(ctx context.Context, probe string) (d discovery, err error) {
	challenge, err := c.probe(ctx, probe)
	if err != nil {
		return d, err
	}
	resource, err := c.resourceMetadata(ctx, challenge.metadata)
	switch {
	case err != nil:
		return d, err
	case resource == nil:
		d.scopes = challenge.scopes
		d.provider, err = c.provider(ctx, c.ownOrigin(), true)
		if errors.Is(err, errNoMetadata) {
			d.isGuessed = true
			d.provider, err = c.defaultProvider(challenge)
		}
		return d, err
	}
	d.resource, d.scopes = resource.Resource, challenge.scopes
	if len(d.scopes) == 0 {
		d.scopes = resource.ScopesSupported
	}
	var failure error
	for _, issuer := range resource.AuthorizationServers[:min(len(resource.AuthorizationServers), maxIssuers)] {
		d.provider, err = c.provider(ctx, issuer, true)
		if err == nil {
			return d, nil
		}
		failure = cmp.Or(failure, err)
	}
	return d, failure
}

// HasMetadata reports whether the server publishes how to sign in to it. It registers no client.
func (c *Client) HasMetadata(ctx context.Context) bool {
	if m, _ := c.resourceMetadata(ctx, ""); m != nil {
		return true
	}
	_, err := c.provider(ctx, c.ownOrigin(), true)
	return err == nil
}

// probe asks the server without a token, to get its challenge.
func (c *Client) probe(ctx context.Context, message string) (challenge, error) {
	// A server on HTTP+SSE takes only a GET.
	for _, r := range []struct{ method, body string }{{http.MethodPost, message}, {http.MethodGet, ""}} {
		req, err := http.NewRequestWithContext(ctx, r.method, c.server.URL.String(), strings.NewReader(r.body))
		if err != nil {
			return challenge{}, c.requestFailure(c.server.Address, err)
		}
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("Accept", "application/json, text/event-stream")
		res, err := c.http.Do(req)
		if err != nil {
			return challenge{}, c.requestFailure(c.server.Address, err)
		}
		_ = res.Body.Close()
		switch res.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			found := challengeIn(res.Header)
			found.present = found.present || res.StatusCode == http.StatusUnauthorized
			return found, nil
		case http.StatusNotFound, http.StatusMethodNotAllowed:
		default:
			return challenge{}, nil
		}
	}
	return challenge{}, nil
}

// resourceMetadata returns the server's metadata (RFC 9728), or nil if it has none.
func (c *Client) resourceMetadata(ctx context.Context, named string) (*oauthex.ProtectedResourceMetadata, error) {
	const name = "oauth-protected-resource"
	own := c.server.URL
	path := own.EscapedPath()
	addresses := []string{named, wellKnown(own, name, strings.TrimSuffix(path, "/")), wellKnown(own, name, path),
		wellKnown(own, name, "")}
	var failure error
	for i, address := range addresses {
		if address == "" || slices.Contains(addresses[:i], address) {
			continue
		}
		var m oauthex.ProtectedResourceMetadata
		found, err := c.getJSON(ctx, address, &m)
		switch {
		case err != nil || !found:
		case len(m.AuthorizationServers) == 0:
			if m.Resource != "" { // Otherwise it is JSON of another kind, which some servers send for any path.
				err = fmt.Errorf("%s names no authorization server", c.shown(address))
			}
		case c.server.OAuth.Resource == nil && !covers(m.Resource, own):
			// A token for another resource would let this server act as the person there.
			err = fmt.Errorf("%s is for the resource %q, not for the server's `url`; if that is this server, "+
				"write it as the server's `oauth.resource`", c.shown(address), c.mask(m.Resource))
		default:
			return &m, nil
		}
		failure = cmp.Or(failure, err)
	}
	return nil, failure
}

// covers reports whether a resource is the server's address, or a part of it from the origin on.
func covers(resource string, server *url.URL) bool {
	u, err := url.Parse(resource)
	if err != nil || !isWeb(u) || u.User != nil || len(resource) > maxAddressBytes || originOf(u) != originOf(server) {
		return false
	}
	return strings.HasPrefix(server.Path+"/", strings.TrimSuffix(u.Path, "/")+"/") &&
		(u.RawQuery == "" || u.RawQuery == server.RawQuery)
}

func wellKnown(u *url.URL, name, path string) string {
	return u.Scheme + "://" + u.Host + "/.well-known/" + name + path
}

var errNoMetadata = errors.New("has no metadata at its well-known addresses")

// ownOrigin is the authorization server of a server without resource metadata, as in revision 2025-03-26.
func (c *Client) ownOrigin() string { return c.server.URL.Scheme + "://" + c.server.URL.Host }

// defaultProvider returns the endpoints that this revision gives a server with no metadata at all.
func (c *Client) defaultProvider(ch challenge) (*oauthex.AuthServerMeta, error) {
	if !ch.present {
		return nil, fmt.Errorf("%s %w", c.server.Address, errNoSignIn)
	}
	origin := c.ownOrigin()
	m := &oauthex.AuthServerMeta{
		Issuer: origin, AuthorizationEndpoint: origin + "/authorize", TokenEndpoint: origin + "/token",
		RegistrationEndpoint: origin + "/register", CodeChallengeMethodsSupported: []string{"S256"},
	}
	return m, c.checkProvider(m)
}

// provider returns an authorization server's metadata (RFC 8414, or OpenID Connect Discovery).
func (c *Client) provider(ctx context.Context, issuer string, mayMove bool) (*oauthex.AuthServerMeta, error) {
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
		var m oauthex.AuthServerMeta
		found, err := c.getJSON(ctx, address, &m)
		if err != nil || !found || m.Issuer == "" && m.TokenEndpoint == "" {
			failure = cmp.Or(failure, err)
			continue
		}
		if isIssuer(strings.TrimSuffix(m.Issuer, "/"), strings.TrimSuffix(issuer, "/")) {
			return &m, c.checkProvider(&m)
		}
		// Entra writes a tenant's ID for its name, and Atlassian a subdomain. Such metadata is not used, but that issuer's
		// own is, as if the server had named it.
		other, err := url.Parse(m.Issuer)
		if mayMove && err == nil && (originOf(other) == originOf(u) || strings.HasSuffix(hostOf(other), "."+hostOf(u))) {
			moved, err := c.provider(ctx, m.Issuer, false)
			if !errors.Is(err, errNoMetadata) {
				return moved, err
			}
		}
		failure = cmp.Or(failure,
			fmt.Errorf("%s is for the issuer %q, not for %q", c.shown(address), c.mask(m.Issuer), c.shown(issuer)))
	}
	return nil, cmp.Or(failure, fmt.Errorf("the authorization server %s %w", c.shown(issuer), errNoMetadata))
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

func (c *Client) checkProvider(m *oauthex.AuthServerMeta) error {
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
		return fmt.Errorf("%s does not declare PKCE with S256, which a sign-in needs; if it has that, as Entra and Cognito do, "+
			"register a client there and give its `client_id` in the server's `oauth`", name)
	}
	return nil
}

func (c *Client) checkAddress(name, address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || address == "" || len(address) > maxAddressBytes {
		return nil, fmt.Errorf("%s is missing, malformed or longer than %d bytes", name, maxAddressBytes)
	}
	return u, c.requestFailure(name+" "+c.shown(address), c.guard.check(u))
}

// getJSON fetches metadata. What is not a JSON object is not found, since many sites have a page for every path.
func (c *Client) getJSON(ctx context.Context, address string, into any) (found bool, err error) {
	if _, err := c.checkAddress("the metadata address", address); err != nil {
		return false, err
	}
	name := c.shown(address)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return false, c.requestFailure(name, err)
	}
	req.Header.Set("Accept", "application/json")
	res, err := c.http.Do(req)
	if err != nil {
		return false, c.requestFailure(name, err)
	}
	defer res.Body.Close()
	if res.StatusCode >= 500 || res.StatusCode == http.StatusTooManyRequests {
		return false, fmt.Errorf("%s answered HTTP %d", name, res.StatusCode)
	}
	if res.StatusCode != http.StatusOK {
		return false, nil
	}
	data, err := io.ReadAll(io.LimitReader(res.Body, maxMetadataBytes+1))
	text := strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF"))
	switch {
	case err != nil:
	case !strings.HasPrefix(text, "{"):
		return false, nil
	case len(data) > maxMetadataBytes:
		err = fmt.Errorf("it is larger than %d MiB", maxMetadataBytes>>20)
	default:
		err = json.Unmarshal([]byte(text), into)
	}
	return err == nil, c.requestFailure(name, err)
}
