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

const (
	maxMetadataBytes = 1 << 20
	maxAddressBytes  = 2048
	maxIssuers       = 4 // of those that a server lists
)

// A provider is the metadata of an authorization server.
type provider = oauthex.AuthServerMeta

// A discovery is what a server says about signing in to it.
type discovery struct {
	provider  *provider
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
		d.provider, err = c.findProvider(ctx, c.ownOrigin(), true)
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
		d.provider, err = c.findProvider(ctx, issuer, true)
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
	_, err := c.findProvider(ctx, c.ownOrigin(), true)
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
