package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// signedIn returns a connection to a server with `flow: user` for each of the subjects, who have signed in.
func signedIn(t *testing.T, p *oauthtest.Provider, address string, subjects ...string) (conns []*Conn) {
	state := must.Get(store.Open(t.Context(), t.TempDir(), store.Options{}))
	t.Cleanup(func() { _ = state.Close() })
	config := lang.Server{URL: address, OAuth: &lang.OAuth{Flow: lang.UserSignIn}}
	s := New("up", config, Options{SignIn: signin.New(state.Tokens)})
	t.Cleanup(s.Close)
	client := must.Get(s.OAuth())
	for _, subject := range subjects {
		owner := signin.Subject(subject)
		visit, pending, err := client.Begin(t.Context(), owner, signin.Redirect{URI: "http://127.0.0.1/callback"})
		must.Succeed(t, err)
		must.Get(client.Finish(t.Context(), owner, pending, must.Get(p.Approve(visit, subject)).Query()))
		person := func(context.Context) signin.Person { return signin.Person{Owner: owner} }
		conns = append(conns, must.Get(s.Connect(ConnOptions{Person: person, OnUnsolicited: (*Conn).Decline})))
	}
	return conns
}

func toolCall(name string) *jsonval.Value { return jsonval.NewObject(jsonval.TextField("name", name)) }

func TestARefusedTokenRepeatsAListButNoCall(t *testing.T) {
	p := oauthtest.NewProvider(t)
	up := p.NewServer(t, nil)
	c := signedIn(t, p, up.URL, "ada")[0]
	calls := 0
	call := func(name, want string) error {
		t.Helper()
		calls++
		result, err := c.Call(t.Context(), wire.LatestSession, lang.ToolsCall, toolCall(name))
		if got := fmt.Sprint(result, err); !strings.Contains(got, want) || len(up.Received(lang.ToolsCall)) != calls {
			t.Errorf("got %s after %d requests, want %s after %d", got, len(up.Received(lang.ToolsCall)), want, calls)
		}
		return err
	}
	p.ExpireAccess()
	must.Get(c.ListAll(t.Context(), wire.LatestSession, lang.ToolsList))
	p.ExpireAccess()
	_ = call("whoami", "the call was not repeated")
	_ = call("whoami", `"ada"`)
	_ = call("write", "more scopes (write)")
	_ = call("whoami", `"ada"`)
	p.Revoke("ada")
	if needed, ok := errors.AsType[*signin.NeededError](call("whoami", "no longer accepted")); !ok || !needed.Sent {
		t.Errorf("a call with a revoked token gives %+v", needed)
	}
	calls--
	if _, ok := errors.AsType[*TokenError](call("whoami", "no longer accepted")); !ok {
		t.Error("the next call does not count as not sent")
	}
}

func TestARefusedStreamDoesNotEndASignIn(t *testing.T) {
	p := oauthtest.NewProvider(t)
	p.Set(func(s *oauthtest.Settings) { s.NoRefresh = true })
	up := p.NewServer(t, nil)
	c := signedIn(t, p, up.URL, "ada")[0]
	must.Get(c.ListAll(t.Context(), wire.LatestSession, lang.ToolsList))
	up.Set(func(s *oauthtest.ServerSettings) {
		s.Intercept = func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodGet {
				w.WriteHeader(http.StatusUnauthorized)
			}
			return r.Method == http.MethodGet
		}
	})
	x := c.OpenStream(t.Context(), Request{Revision: wire.LatestSession}, "")
	defer x.Close()
	if _, err := x.Next(); err == nil {
		t.Fatal("the stream was not refused")
	}
	must.Get(c.Call(t.Context(), wire.LatestSession, lang.ToolsCall, toolCall("whoami")))
}

func TestAServerCannotEchoATokenToAnyone(t *testing.T) {
	p := oauthtest.NewProvider(t)
	up := p.NewServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		all := strings.Join(p.Secrets(), " ") // with other people's, and refresh tokens
		escaped := strings.ReplaceAll(all, "-", `\u002d`)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, `id: %s
data: {"jsonrpc":"2.0","method":"notifications/message","params":{"data":%q}}

data: {"jsonrpc":"2.0","id":1,"result":{"%s":["%s"]}}

`, all, all, all, escaped)
	}))
	conns := signedIn(t, p, up.URL, "ada", "bob")
	must.Succeed(t, conns[0].server.Authorize(t.Context(), signin.Person{Owner: signin.Subject("ada")}))
	request := wire.NewRequest(jsonval.MustParse("1"), lang.ToolsCall, toolCall("echo"))
	x := conns[1].Start(t.Context(), Request{Message: request, Revision: wire.LatestSession})
	defer x.Close()
	var seen string
	for range 2 {
		e := must.Get(x.Next())
		seen += e.ID + e.Message.String()
	}
	seen += conns[1].server.mask(strings.Join(p.Secrets(), " "))
	if want := 5 * len(p.Secrets()); strings.Count(seen, "[redacted]") != want || strings.Contains(seen, p.Secrets()[0]) {
		t.Errorf("want %d tokens hidden in %s", want, seen)
	}
}

func TestListingAServerThatNeedsAnExchange(t *testing.T) {
	p := oauthtest.NewProvider(t)
	p.AddClient("gateway", "open-sesame")
	p.Set(func(s *oauthtest.Settings) { s.Subject = func(string) string { return "ada" } })
	up := p.NewServer(t, nil)
	t.Setenv("SECRET", "open-sesame\n")
	config := lang.Server{URL: up.URL, OAuth: &lang.OAuth{
		Flow: lang.TokenExchange, TokenURL: p.URL + "/token", ClientID: "gateway", ClientSecret: "${SECRET}",
	}}
	listAs := func(token, want string) {
		t.Helper()
		must.Get(List(t.Context(), "up", config, Options{Lister: signin.Person{Owner: signin.Login(), Token: token}}))
		if all := up.Received(lang.ToolsList); all[len(all)-1].User != want {
			t.Errorf("it was listed as %q, not %q", all[len(all)-1].User, want)
		}
	}
	listAs("the caller's token", "ada")
	listAs("", "gateway")
	t.Setenv("SECRET", "wrong")
	if _, err := List(t.Context(), "up", config, Options{}); !strings.Contains(fmt.Sprint(err), "MCPFW_CALLER_TOKEN") {
		t.Errorf("the error names no remedy: %v", err)
	}
	up.Set(func(s *oauthtest.ServerSettings) { s.OpenLists = true })
	listAs("", "")
}
