package signin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/recent"
)

// A Server is a server that has `oauth`, with every ${NAME} expanded.
type Server struct {
	Name      string
	URL       *url.URL
	Address   string // the URL as it may be shown
	OAuth     lang.OAuth
	Header    http.Header     // goes to the URL's origin only
	Transport *http.Transport // with the server's proxy and certificate authorities
	// Mask makes a server's words safe to show.
	Mask func(string) string
	// Explain says why a request got no response, and what to do about it.
	Explain func(error) string
}

// A Client speaks OAuth for one server. It is safe for concurrent use.
type Client struct {
	service *Service
	server  Server
	key     string
	guard   *guard
	http    *http.Client
	// Echoes has the tokens that [Client.Token] has given out.
	Echoes Echoes

	style     atomic.Int32 // the oauth2.AuthStyle in which `token_url` takes the client's secret
	cached    recent.Table[[sha256.Size]byte, cachedToken]
	limits    recent.Table[Owner, ownerLimits]
	refreshes singleflight.Group
}

// requestTimeout limits each request to an authorization server.
const requestTimeout = 30 * time.Second

// Client returns a server's client without contacting it. The service may be nil unless the flow is `user`.
func (s *Service) Client(server Server) (*Client, error) {
	o := server.OAuth
	tokenURL, err := url.Parse(o.TokenURL)
	if o.TokenURL != "" && (err != nil || !isWeb(tokenURL)) {
		return nil, errors.New("its `token_url` is not an http:// or https:// address")
	}
	address := *server.URL
	address.User, address.Fragment = nil, ""
	server.URL = &address
	c := &Client{service: s, server: server, guard: newGuard(server, tokenURL)}
	c.key = hashOf(originOf(&address), address.RequestURI(), o.ClientID, o.TokenURL, c.resource(""), o.Audience)
	c.http = &http.Client{Transport: c.guard, Timeout: requestTimeout, CheckRedirect: checkRedirect}
	if o.Flow != lang.UserSignIn {
		c.http.Transport = server.Transport // The policy names the only address.
	}
	return c, nil
}

func hashOf(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Key identifies the server by its address and client, and not by its name. It is safe to show.
func (c *Client) Key() string { return c.key }

// Token returns the access token for a person's request. It returns a [NeededError] if they must sign in first.
func (c *Client) Token(ctx context.Context, p Person) (token string, err error) {
	switch c.server.OAuth.Flow {
	case lang.UserSignIn:
		token, err = c.signedInToken(ctx, p, "")
	case lang.TokenExchange:
		token, err = c.exchangedToken(ctx, p)
	default:
		token, err = c.ownToken(ctx)
	}
	c.Echoes.add(token)
	return token, err
}

// resource returns the `resource` of RFC 8707, or "" for none. `declared` is that of the server's metadata, if any.
func (c *Client) resource(declared string) string {
	if configured := c.server.OAuth.Resource; configured != nil {
		return *configured
	}
	if declared != "" {
		return declared
	}
	own := *c.server.URL
	own.RawQuery, own.ForceQuery = "", false
	return own.String()
}

// ownerLimits keep a caller, or a server that refuses every token, from flooding the authorization server.
type ownerLimits struct {
	once              sync.Once
	begins, refreshes *rate.Limiter
	failure           atomic.Pointer[error]  // of the last refresh; it is repeated while there are too many
	untried           atomic.Pointer[string] // the hash of the token that has replaced a refused one, until that is accepted
}

func (c *Client) limitsOf(owner Owner) *ownerLimits {
	l := c.limits.Get(owner)
	l.once.Do(func() { l.begins, l.refreshes = newLimiter(), newLimiter() })
	return l
}

func newLimiter() *rate.Limiter { return rate.NewLimiter(rate.Every(time.Second), 30) }
