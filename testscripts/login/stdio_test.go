package login

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/internal/teststate"
)

func pinned(l *laptop) *laptop {
	l.login("ada", "docs")
	l.run("pin", 0)
	return l
}

func (g gateway) wantUser(t *testing.T, user string) {
	t.Helper()
	if got := g.whoami(); got != user {
		t.Errorf("whoami = %q, want %q", got, user)
	}
}

// startCall calls whoami without waiting for the answer.
func (g gateway) startCall() string {
	return g.Start("tools/call", `{"name": "whoami", "arguments": {}}`)
}

// loginAsTold runs the command that a client was told of, from another folder.
func (l *laptop) loginAsTold(told, user string) {
	l.t.Helper()
	found := regexp.MustCompile("`mcpfw login (.*?)`").FindStringSubmatch(told)
	if found == nil {
		l.t.Fatalf("the client was told: %s", told)
	}
	elsewhere := &laptop{t: l.t, provider: l.provider, project: l.t.TempDir(), env: l.env}
	elsewhere.login(user, strings.Fields(found[1])...)
}

func TestARunningGatewayFollowsTheSignIn(t *testing.T) {
	l := pinned(newLaptop(t))
	g := l.serve()
	g.wantUser(t, "ada")
	wantText(t, g.Call("echo", `{}`).Text(), "[redacted]")

	l.loginAsTold(g.Call("write", `{}`).Text(), "ada")
	l.run("login --status", 0, "read write")
	wantText(t, g.Call("write", `{}`).Text(), "ada")

	l.run("logout docs", 0)
	l.loginAsTold(g.whoami(), "bob")
	g.wantUser(t, "bob")
	l.run("events --kind all --format json", 0, "not_sent")
}

func TestGatewaysShareOneSignIn(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		l := newLaptop(t)
		if strings.Contains(state, "://") {
			l.useState(state)
		}
		pinned(l)
		gateways := []gateway{l.serve(), l.serve(), l.serve(), l.serve()}
		const rounds = 10
		for range rounds {
			l.provider.ExpireAccess()
			var calls []string
			for _, g := range gateways {
				calls = append(calls, g.startCall())
			}
			for i, g := range gateways {
				g.Response(calls[i]) // it may have been sent with the old token, and is then not repeated
				g.wantUser(t, "ada")
			}
		}
		if n, reuses := l.provider.Count(oauthtest.Refreshes), l.provider.Count(oauthtest.Reuses); n != rounds || reuses > 0 {
			t.Errorf("%d refreshes in %d rounds, and %d with a used token", n, rounds, reuses)
		}
		l.run("events --kind all --limit 0 --format json", 0, "whoami")
	})
}

// stallRefresh makes a gateway refresh, and returns once the provider has the request. `then` handles that request.
func (l *laptop) stallRefresh(g gateway, then func(http.ResponseWriter, *http.Request)) {
	var once atomic.Bool
	arrived := make(chan struct{})
	l.provider.Set(func(s *oauthtest.Settings) {
		s.Intercept = func(w http.ResponseWriter, r *http.Request) bool {
			if r.Form.Get("grant_type") != oauthtest.Refreshes || once.Swap(true) {
				return false
			}
			close(arrived)
			then(w, r)
			return true
		}
	})
	l.provider.ExpireAccess()
	g.startCall()
	<-arrived
}

// idleGateway returns a gateway that has listed its server's tools. One that is still starting might refresh first.
func (l *laptop) idleGateway(t *testing.T) gateway {
	t.Helper()
	g := l.serve()
	g.wantUser(t, "ada")
	return g
}

func TestAGatewayIsKilledInMidRefresh(t *testing.T) {
	t.Parallel() // It waits for a lease to lapse.
	l := pinned(newLaptop(t))
	killed, other := l.serve(), l.idleGateway(t)
	l.stallRefresh(killed, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	waiting := other.startCall()
	must.Succeed(t, killed.cmd.Process.Kill())
	other.Response(waiting)
	other.wantUser(t, "ada")
	if reuses := l.provider.Count(oauthtest.Reuses); reuses > 0 {
		t.Errorf("%d refreshes had a used token", reuses)
	}
}

// Nothing can save a token that only the killed process was sent, but the others must say what to do.
func TestARotatedTokenDiesWithItsGateway(t *testing.T) {
	l := pinned(newLaptop(t))
	killed, other, rotated := l.serve(), l.idleGateway(t), make(chan struct{})
	l.stallRefresh(killed, func(_ http.ResponseWriter, r *http.Request) {
		l.provider.Serve(httptest.NewRecorder(), r)
		close(rotated)
		<-r.Context().Done()
	})
	<-rotated
	must.Succeed(t, killed.cmd.Process.Kill())
	must.Get(teststate.SQL(t, l.state()).ExecContext(t.Context(), `UPDATE token_leases SET expires = 0`))
	l.loginAsTold(other.whoami(), "ada")
	other.wantUser(t, "ada")
}
