package upstream

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

const maxRedirects = 5

// location returns where to send a request: to the server's `url`, or to where that has led before.
func (c *remoteConn) location() *url.URL {
	return cmp.Or(c.redirected.Load(), c.server.redirected.Load(), c.url)
}

// roundTrip sends a request, and follows 307 and 308 within the origin, so that no credential leaves it. Only those two
// say that the server has not acted on the request. After any other redirect, a call might run twice.
func (c *remoteConn) roundTrip(req *http.Request, m wire.Message) (*http.Response, error) {
	first, forServer := req.URL, req.URL == c.location()
	for redirects := 0; ; redirects++ {
		res, err := c.server.http.RoundTrip(req)
		if err != nil {
			return nil, c.server.connectionError(req.URL, err)
		}
		next := c.redirectTarget(res)
		if next == nil || redirects == maxRedirects {
			if forServer {
				c.noteLocation(first, res, m)
			}
			return res, nil
		}
		_ = res.Body.Close()
		req = req.Clone(req.Context())
		req.URL = next
		if req.GetBody != nil {
			req.Body, _ = req.GetBody() // It reads a string.
		}
	}
}

// redirectTarget returns where a response leads, or nil if it is not a redirect that may be followed.
func (c *remoteConn) redirectTarget(res *http.Response) *url.URL {
	if res.StatusCode != http.StatusTemporaryRedirect && res.StatusCode != http.StatusPermanentRedirect {
		return nil
	}
	target, err := res.Location()
	if err != nil {
		return nil
	}
	return c.withinOrigin(target)
}

// noteLocation remembers where redirects have led, for as long as that place answers.
func (c *remoteConn) noteLocation(first *url.URL, res *http.Response, m wire.Message) {
	last, status := res.Request.URL, res.StatusCode
	switch {
	case status == http.StatusNotFound, status == http.StatusGone, status/100 == 3, status/100 == 5:
		c.redirected.Store(nil)
		c.server.redirected.Store(nil)
	case last == first || status/100 != 2:
	case strings.TrimSuffix(last.Path, "/") == strings.TrimSuffix(c.url.Path, "/") && last.RawQuery == c.url.RawQuery:
		// Any other address may be meant for one person, so only this one is shared with all connections.
		c.server.redirected.Store(last)
	case m.Name() == "" && res.Request.Method == http.MethodPost: // A call may be led to a place for its tool alone.
		c.redirected.Store(last)
	}
}

// withinOrigin returns an address that the server has named, or nil if it is of another origin. A server behind a proxy
// that ends TLS names itself with http://, which is read as https://.
func (c *remoteConn) withinOrigin(target *url.URL) *url.URL {
	for _, host := range []string{c.url.Host, c.header.Get("Host")} {
		own := url.URL{Scheme: c.url.Scheme, Host: host}
		sameScheme := target.Scheme == own.Scheme && portOf(target) == portOf(&own)
		behindProxy := target.Scheme == "http" && own.Scheme == "https" &&
			(portOf(target) == portOf(&own) || portOf(target) == "80")
		if host != "" && strings.EqualFold(target.Hostname(), own.Hostname()) && (sameScheme || behindProxy) {
			within := *target
			within.Scheme, within.Host, within.User, within.Fragment = c.url.Scheme, c.url.Host, nil, ""
			return &within
		}
	}
	return nil
}

func portOf(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

// explainRedirect says where a redirect that was not followed leads, and what to do.
func (c *remoteConn) explainRedirect(res *http.Response) string {
	target, err := res.Location()
	if err != nil {
		return " with no valid Location; check its `url`"
	}
	within := c.withinOrigin(target)
	to := " to " + c.server.shown(cmp.Or(within, target))
	switch {
	case c.redirectTarget(res) != nil:
		return to + ", and its redirects do not end; check its `url`, and any proxy in front of it"
	case within != nil:
		return to + "; only 307 and 308 are followed, so if that is the server, give it as its `url`"
	}
	return to + ", which is another origin and must not get its credentials; if that is the server, give it as its " +
		"`url`, and if it is a sign-in page, give the server `headers` or `oauth`"
}
