package signin

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
)

// offlineGuard returns a guard with made-up names, whose dialer only notes the address and fails.
func offlineGuard(t *testing.T, server, tokenURL string, dialed *[]string) *guard {
	g := newTestClient(t, nil, server, lang.OAuth{Flow: lang.UserSignIn, TokenURL: tokenURL}).guard
	g.base.DialContext = func(_ context.Context, _, address string) (net.Conn, error) {
		*dialed = append(*dialed, address)
		return nil, errors.New("not dialed")
	}
	names := map[string]string{
		"mcp.example": "203.0.113.1", "id.example": "203.0.113.2",
		"mcp.corp.example": "10.0.0.1", "id.corp.example": "10.0.0.2",
		"id.internal": "10.0.0.3", "both.example": "203.0.113.3 192.168.0.1", "home.example": "127.0.0.1",
		"cloud.example": "169.254.169.254", "mapped.example": "::ffff:10.0.0.1", "nat.example": "64:ff9b::a00:1",
		"six.example": "64:ff9b::cb00:7104", "localhost": "127.0.0.1", "odd.localhost": "10.0.0.4",
	}
	g.lookUp = func(_ context.Context, _, host string) (addrs []netip.Addr, err error) {
		for text := range strings.FieldsSeq(cmp.Or(names[strings.ToLower(host)], host)) {
			addr, err := netip.ParseAddr(text)
			if err != nil {
				return nil, errors.New("no such host")
			}
			addrs = append(addrs, addr)
		}
		return addrs, nil
	}
	return g
}

func fetch(g *guard, address string) error {
	_, err := g.RoundTrip(&http.Request{URL: must.Get(url.Parse(address)), Header: http.Header{}}) //nolint:bodyclose // none
	return err
}

func TestAddressesThatAServerNames(t *testing.T) {
	const public, private, local = "https://mcp.example/mcp", "http://mcp.corp.example/mcp", "http://127.0.0.1:8000/mcp"
	const internal, never, notHTTPS = "`oauth.token_url`", "metadata address", "not an https://"
	for _, c := range []struct {
		server, tokenURL, address string
		want                      string // what is dialed, or a part of the error
	}{
		{public, "", "https://id.example/a", "203.0.113.2:443"},
		{public, "", "https://six.example:8443", "[64:ff9b::cb00:7104]:8443"},
		{private, "", "http://MCP.corp.example:80/a", "10.0.0.1:80"},
		{private, "", "https://mcp.corp.example:8443", "10.0.0.1:8443"},
		{private, "https://id.corp.example/token", "https://id.corp.example/a", "10.0.0.2:443"},
		{public, "http://id.internal/token", "http://id.internal/a", "10.0.0.3:80"},
		{local, "", "http://localhost:9000", "127.0.0.1:9000"},
		{local, "", "http://[::1]:9000", "[::1]:9000"},
		{local, "", "https://id.example", "203.0.113.2:443"},

		{public, "", "http://id.example", notHTTPS},
		{public, "", "http://mcp.example", notHTTPS},
		{private, "", "http://mcp.corp.example:9200", notHTTPS},
		{public, "", "file:///etc/passwd", notHTTPS},
		{public, "", "javascript://id.example/%0Aalert(1)", notHTTPS},
		{public, "", "https://mcp.example@id.example", "a user"},
		{public, "", "https://id.corp.example", internal},
		{private, "", "https://id.corp.example", internal},
		{local, "", "https://id.corp.example", internal},
		{public, "", "https://id.internal", internal},
		{public, "", "https://both.example", internal},
		{public, "", "https://home.example", internal},
		{local, "", "https://home.example", internal},
		{public, "", "https://mapped.example", internal},
		{public, "", "https://nat.example", internal},
		{public, "", "http://localhost:9000", internal},
		{public, "", "https://127.1", internal},
		{public, "", "https://0x7f000001", internal},
		{public, "", "https://0.0.0.0", internal},
		{public, "", "https://[::ffff:127.0.0.1]", internal},
		{public, "", "https://[fd00::1]", internal},
		{local, "", "http://odd.localhost", "not on loopback"},
		{public, "", "https://cloud.example", never},
		{public, "https://cloud.example/token", "https://cloud.example/token", never},
		{public, "http://169.254.169.254/", "http://169.254.169.254/", never},
		{local, "", "http://metadata.google.internal", never},
		{public, "https://[fd00:ec2::254]/", "https://[fd00:ec2::254]/", never},
		{public, "", "https://[fe80::1%25eth0]", never},
		{public, "", "https://168.63.129.16", never},
	} {
		var dialed []string
		err := fetch(offlineGuard(t, c.server, c.tokenURL, &dialed), c.address)
		if _, notAddress := netip.ParseAddrPort(c.want); notAddress == nil {
			equal(t, c.address, strings.Join(dialed, " "), c.want)
		} else if len(dialed) > 0 || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s for %s: dialed %q, with the error %v; want %q", c.address, c.server, dialed, err, c.want)
		}
	}
}

func TestANameThatChangesItsAddress(t *testing.T) {
	var dialed []string
	g := offlineGuard(t, "https://mcp.example", "", &dialed)
	next := "203.0.113.9"
	g.lookUp = func(context.Context, string, string) ([]netip.Addr, error) {
		defer func() { next = "10.0.0.1" }()
		return []netip.Addr{netip.MustParseAddr(next)}, nil
	}
	says(t, fetch(g, "https://id.example"), "not dialed")
	says(t, fetch(g, "https://id.example"), "internal")
	equal(t, "dialed", strings.Join(dialed, " "), "203.0.113.9:443")
}

func TestAddressesBehindAProxy(t *testing.T) {
	for address, want := range map[string]string{
		"https://id.example": "not dialed", "https://named.example": "not dialed",
		"https://id.corp.example": "internal address", "https://unknown.example": "only the proxy can look up",
	} {
		var dialed []string
		g := offlineGuard(t, "https://mcp.example", "https://named.example/token", &dialed)
		g.base.Proxy = http.ProxyURL(must.Get(url.Parse("http://proxy.internal:3128")))
		says(t, fetch(g, address), want)
		equal(t, address+" goes to the proxy", strings.Join(dialed, " ") == "proxy.internal:3128", want == "not dialed")
	}
}

// The rig's dialer connects only to 127.0.0.1, and fails the test for any other address.
func TestEveryAddressOfASignInIsChecked(t *testing.T) {
	const inside = "https://10.0.0.1/a"
	r := newRig(t)
	for _, field := range []string{"authorization_endpoint", "token_endpoint", "registration_endpoint"} {
		r.declare(field, inside)
		says(t, r.beginError(), strings.ReplaceAll(field, "_", " "), "internal address")
	}
	for _, address := range []string{"javascript:alert(1)", "file:///etc/passwd", "ms-msdt:/id", "http://id.example"} {
		r.declare("authorization_endpoint", address)
		says(t, r.beginError(), "not an https://")
	}
	r.declare("revocation_endpoint", inside)
	r.signIn(ada)
	says(t, must.Get(r.SignOut(t.Context(), ada.Owner)).Failure, "internal address")
	for _, answers := range []routes{
		{"/mcp": challenging(`Bearer resource_metadata="` + inside + `"`), atPath: http.NotFound},
		{atPath: resourceDoc(r.up.URL, inside)},
		{atPath: http.RedirectHandler(inside, http.StatusFound).ServeHTTP},
	} {
		r.serve(answers)
		says(t, r.beginError(), "internal address")
	}
}

func TestAGrantIsNotRedirectedToAnotherOrigin(t *testing.T) {
	r := newRig(t)
	r.signIn(ada)
	r.edit(ada, expire)
	other := oauthtest.NewProvider(t)
	r.onGrant(oauthtest.Refreshes, http.RedirectHandler(other.URL+"/token", http.StatusTemporaryRedirect).ServeHTTP)
	says(t, r.tokenError(ada), "HTTP 307")
	equal(t, "requests to the other", other.Count(oauthtest.Refreshes), 0)
}
