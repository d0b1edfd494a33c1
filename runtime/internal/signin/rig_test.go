package signin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

const callback = "http://127.0.0.1:7000/callback"

var (
	ada = Person{Owner: Subject("ada")}
	bob = Person{Owner: Subject("bob")}
)

// A rig is a provider, a server that it protects, and a gateway's client for that server.
type rig struct {
	*testing.T
	*Client
	provider *oauthtest.Provider
	up       *oauthtest.Server
	state    string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, provider: oauthtest.NewProvider(t), state: t.TempDir()}
	r.up = r.provider.NewServer(t, nil)
	r.configure(lang.OAuth{Flow: lang.UserSignIn})
	return r
}

func (r *rig) configure(o lang.OAuth) { r.Client = r.process(r.up.URL, o) }

// process returns the client of another process on the same state.
func (r *rig) process(address string, o lang.OAuth) *Client {
	state := must.Get(store.Open(r.Context(), r.state, store.Options{}))
	r.Cleanup(func() { _ = state.Close() })
	return newTestClient(r.T, New(state.Tokens), address, o)
}

// newTestClient returns a client that can neither look up a name nor connect to anything but 127.0.0.1.
func newTestClient(t *testing.T, s *Service, address string, o lang.OAuth) *Client {
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{},
		Proxy:           func(*http.Request) (*url.URL, error) { return nil, nil },
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if !strings.HasPrefix(address, "127.0.0.1:") {
				t.Errorf("it tried to connect to %s", address)
				return nil, errors.ErrUnsupported
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}
	t.Cleanup(transport.CloseIdleConnections)
	c := must.Get(s.Client(Server{
		Name: "up", URL: must.Get(url.Parse(address)), Address: address, OAuth: o, Transport: transport,
		Mask: func(text string) string { return text }, Explain: error.Error,
	}))
	c.guard.lookUp = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		if addr, err := netip.ParseAddr(host); err == nil {
			return []netip.Addr{addr}, nil
		}
		return nil, fmt.Errorf("no such host: %s", host)
	}
	return c
}

// begin returns a sign-in that the person has approved, and the query of its redirect.
func (r *rig) begin(p Person) (*Pending, url.Values) {
	r.Helper()
	address, pending, err := r.Begin(r.Context(), p.Owner, Redirect{URI: callback})
	must.Succeed(r, err)
	back, err := r.provider.Approve(address, p.Owner.Subject())
	must.Succeed(r, err)
	return pending, back.Query()
}

func (r *rig) signIn(p Person) SignIn {
	r.Helper()
	pending, query := r.begin(p)
	s, err := r.Finish(r.Context(), p.Owner, pending, query)
	must.Succeed(r, err)
	return s
}

func (r *rig) beginError() error {
	_, _, err := r.Begin(r.Context(), ada.Owner, Redirect{URI: callback})
	return err
}

func (r *rig) token(p Person) string {
	r.Helper()
	token, err := r.Token(r.Context(), p)
	must.Succeed(r, err)
	return token
}

func (r *rig) tokenError(p Person) error {
	_, err := r.Token(r.Context(), p)
	return err
}

// user returns whom the server takes a person's token for.
func (r *rig) user(p Person) string {
	r.Helper()
	user, _ := r.provider.Verify(r.token(p), r.up.URL)
	return user
}

// edit changes a stored sign-in, which spares a test the wait for an expiry.
func (r *rig) edit(p Person, change func(*grant)) {
	r.Helper()
	must.Succeed(r, r.update(r.Context(), p.Owner, func(_ context.Context, g *grant) (*grant, error) {
		change(g)
		return g, nil
	}))
}

// onGrant answers the provider's token requests of one kind. With nil the provider does so again.
func (r *rig) onGrant(kind string, answer http.HandlerFunc) {
	r.provider.Set(func(s *oauthtest.Settings) {
		s.Intercept = func(w http.ResponseWriter, req *http.Request) bool {
			if answer == nil || req.Form.Get("grant_type") != kind {
				return false
			}
			answer(w, req)
			return true
		}
	})
}

func refusing(status int, code, description string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { oauthtest.Refuse(w, status, code, description) }
}

// refused tells the client that the server has answered a person's token with a status and a challenge.
func (r *rig) refused(p Person, token string, status int, challenge string) (bool, error) {
	res := &http.Response{StatusCode: status, Header: http.Header{"Www-Authenticate": {challenge}}}
	return r.Refused(r.Context(), p, token, res, false)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func says(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, which lacks %q", err, part)
		}
	}
}

// reasonOf returns "" if no sign-in is needed.
func reasonOf(err error) Reason {
	if needed, ok := errors.AsType[*NeededError](err); ok {
		return needed.Reason
	}
	return ""
}

func past() time.Time { return time.Now().Add(-time.Second) }

func expire(g *grant) { g.RenewAt, g.Expiry = past(), past() }

// last returns the parameters of the provider's latest request of one kind.
func (r *rig) last(kind string) url.Values {
	all := r.provider.Requests(kind)
	return all[len(all)-1]
}

// declare changes one field of the provider's metadata, or removes it for nil.
func (r *rig) declare(name string, value any) {
	r.provider.Set(func(s *oauthtest.Settings) {
		s.EditMetadata = func(m map[string]any) { m[name] = value }
	})
}

// serve gives some of the server's paths other answers.
func (r *rig) serve(routes map[string]http.HandlerFunc) {
	r.up.Set(func(s *oauthtest.ServerSettings) { s.Intercept = intercepting(routes) })
}

// provide does so for the provider.
func (r *rig) provide(routes map[string]http.HandlerFunc) {
	r.provider.Set(func(s *oauthtest.Settings) { s.Intercept = intercepting(routes) })
}

func intercepting(routes map[string]http.HandlerFunc) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, req *http.Request) bool {
		answer := routes[req.URL.Path]
		if answer != nil {
			answer(w, req)
		}
		return answer != nil
	}
}

func challenging(challenge string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	}
}

type object = map[string]any

func sending(value object) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { oauthtest.JSON(w, http.StatusOK, value) }
}
