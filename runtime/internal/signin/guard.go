package signin

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang/match"
)

// A guard is the transport for the addresses that a server names. They must be https and public, unless the policy
// names their host in `url` or `token_url`, or both they and the server are on loopback.
type guard struct {
	named  []*url.URL // `url` first
	header http.Header
	base   *http.Transport
	lookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func newGuard(server Server, tokenURL *url.URL) *guard {
	g := &guard{named: []*url.URL{server.URL}, header: server.Header, base: server.Transport}
	g.lookUp = net.DefaultResolver.LookupNetIP
	if isWeb(tokenURL) {
		g.named = append(g.named, tokenURL)
	}
	return g
}

// An addressError says why the gateway does not go to an address.
type addressError struct{ text string }

func (e *addressError) Error() string { return e.text }

const nameTheHost = "if the authorization server is yours, write its token endpoint as the server's `oauth.token_url`"

type hostSets struct{ loopback, internal, forbidden *match.Hosts }

var hosts = sync.OnceValue(func() hostSets {
	set := func(entries ...string) *match.Hosts { return must.Get(match.NewHosts(entries, nil)) }
	return hostSets{
		loopback: set("localhost.", "*.localhost", "127.0.0.0/8", "::1"),
		internal: set("internal"),
		forbidden: set(append(match.MetadataHosts(),
			"metadata.google.internal", "100.100.100.200", "fd00:ec2::/32", "fd20:ce::254", // inside private ranges
			"169.254.0.0/16", "fe80::/10", "224.0.0.0/3", "ff00::/8")...),
	}
})

func bracketed(host string) string {
	if strings.Contains(host, ":") {
		return "[" + host + "]"
	}
	return host
}

// mayBeIn reports whether any reading of a host is in the set, or the host cannot be read.
func mayBeIn(set *match.Hosts, host string) bool {
	return set.Test("https://"+bracketed(host)) != match.Fail
}

func isLoopback(host string) bool {
	return hosts().loopback.Test("https://"+bracketed(host)) == match.Pass
}

func isWeb(u *url.URL) bool {
	return u != nil && u.Hostname() != "" && (u.Scheme == "https" || u.Scheme == "http")
}

func hostOf(u *url.URL) string { return strings.ToLower(u.Hostname()) }

func originOf(u *url.URL) string {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return u.Scheme + "://" + net.JoinHostPort(hostOf(u), cmp.Or(u.Port(), port))
}

func sameOrigin(a, b string) bool {
	first, err := url.Parse(a)
	second, otherErr := url.Parse(b)
	return err == nil && otherErr == nil && originOf(first) == originOf(second)
}

// isNamed reports whether the policy vouches for an address. On another port only https counts, so that a server that
// points its own name at an internal host gets no request through: that host has no certificate for the name.
func (g *guard) isNamed(u *url.URL) bool {
	return slices.ContainsFunc(g.named, func(named *url.URL) bool {
		return originOf(u) == originOf(named) || u.Scheme == "https" && hostOf(u) == hostOf(named)
	})
}

func (g *guard) isOwnLoopback(u *url.URL) bool {
	return isLoopback(hostOf(u)) && isLoopback(hostOf(g.named[0]))
}

// check judges an address by its text. That is all that can be done for one that a browser is sent to.
func (g *guard) check(u *url.URL) error {
	switch {
	case !isWeb(u) || u.Scheme == "http" && !g.isNamed(u) && !g.isOwnLoopback(u) && !mayBeIn(hosts().internal, hostOf(u)):
		return &addressError{"it is not an https:// address"}
	case u.User != nil && !g.isNamed(u):
		return &addressError{"it has a user or a password"}
	}
	return g.checkHost(u, hostOf(u))
}

// checkHost judges an address's host, or an IP address that its name has.
func (g *guard) checkHost(u *url.URL, host string) error {
	switch {
	case mayBeIn(hosts().forbidden, host):
		return &addressError{host + " is a link-local, multicast or metadata address, or no host at all"}
	case g.isNamed(u), g.isOwnLoopback(u) && isLoopback(host):
		return nil
	case g.isOwnLoopback(u):
		return &addressError{"its name leads to " + host + ", which is not on loopback"}
	case mayBeIn(hosts().internal, host):
		return &addressError{host + " is an internal address that the policy does not name; " + nameTheHost}
	}
	return nil
}

// resolve returns an address's IP addresses, if all may be used.
func (g *guard) resolve(ctx context.Context, u *url.URL) ([]netip.Addr, error) {
	addrs, err := g.lookUp(ctx, "ip", u.Hostname())
	for _, addr := range addrs {
		err = cmp.Or(err, g.checkHost(u, addr.Unmap().WithZone("").String()))
	}
	return addrs, err
}

func (g *guard) RoundTrip(r *http.Request) (*http.Response, error) {
	transport, err := g.transportFor(r)
	if err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, err
	}
	r = r.Clone(r.Context())
	r.Header.Del("Referer") // After a redirect it has the server's `url`, whose query may have a key.
	toServer := originOf(r.URL) == originOf(g.named[0])
	for name, values := range g.header {
		if r.Header[name] == nil && (name == "User-Agent" || toServer && name != "Authorization") {
			r.Header[name] = values
		}
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	return transport.RoundTrip(r)
}

// transportFor returns a transport for one request, which connects only to the IP addresses that were checked.
func (g *guard) transportFor(r *http.Request) (*http.Transport, error) {
	if err := g.check(r.URL); err != nil {
		return nil, err
	}
	t := g.base.Clone()
	t.DisableKeepAlives, t.TLSClientConfig.ClientSessionCache = true, nil
	proxy, err := t.Proxy(r)
	if err != nil {
		return nil, err
	}
	addrs, err := g.resolve(r.Context(), r.URL)
	_, refused := errors.AsType[*addressError](err)
	switch {
	case proxy == nil || refused:
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			return g.dial(ctx, network, address, addrs)
		}
		return t, err
	case err != nil && !g.isNamed(r.URL):
		return nil, &addressError{"only the proxy can look up " + hostOf(r.URL) + ", so it may be internal; " + nameTheHost}
	}
	// The proxy looks the name up again. If that gives an internal host, TLS fails, as it has no certificate for the name.
	return t, nil
}

func (g *guard) dial(ctx context.Context, network, address string, addrs []netip.Addr) (conn net.Conn, err error) {
	_, port, _ := net.SplitHostPort(address)
	err = errors.New("its name has no address")
	for i, addr := range addrs {
		wait := 3 * time.Second // A network often drops one family of addresses in silence.
		if i == len(addrs)-1 {
			wait = requestTimeout
		}
		attempt, cancel := context.WithTimeout(ctx, wait)
		conn, err = g.base.DialContext(attempt, network, net.JoinHostPort(addr.Unmap().String(), port))
		cancel()
		if err == nil {
			break
		}
	}
	return conn, err
}

// checkRedirect lets a request with a body, which may have secrets, move only within its origin.
func checkRedirect(r *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	first := via[0]
	if len(via) > maxRedirects || r.Method != first.Method ||
		first.Method != http.MethodGet && originOf(r.URL) != originOf(first.URL) {
		return http.ErrUseLastResponse
	}
	return nil
}
