package login

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
)

const address = "https://id.example/authorize?client_id=a&state=right"

func listenOn(t *testing.T, redirectURI string) *callback {
	c := must.Get(listen(redirectURI))
	t.Cleanup(c.close)
	return c
}

// signIn returns the code that reached `finish`.
func signIn(ctx context.Context, term *Terminal, c *callback, outcome error) (code string, err error) {
	err = term.await(ctx, c, address, func(query url.Values) error {
		code += query.Get("code")
		return outcome
	})
	return code, err
}

func TestOnlyTheAnswerEndsTheWait(t *testing.T) {
	for outcome, wantStatus := range map[error]int{nil: 200, errors.New("refused"): 400} {
		c, done := listenOn(t, "http://127.0.0.1:0/callback"), make(chan struct{})
		browser := func(string) error {
			defer close(done)
			for _, step := range []struct {
				method, rest string
				status       int
			}{
				{"GET", "", 400}, {"GET", "?code=stray&state=wrong", 400}, {"GET", "?error=access_denied", 400},
				{"GET", "/more?code=stray&state=right", 404}, {"HEAD", "?code=stray&state=right", 404},
				{"GET", "?code=good&state=right", wantStatus},
			} {
				req := must.Get(http.NewRequestWithContext(t.Context(), step.method, c.redirectURI+step.rest, nil))
				res, err := http.DefaultClient.Do(req)
				if err != nil {
					t.Error(err)
					return err
				}
				res.Body.Close()
				if res.StatusCode != step.status {
					t.Errorf("%+v: got %d", step, res.StatusCode)
				}
			}
			return nil
		}
		code, err := signIn(t.Context(), &Terminal{Out: io.Discard, Browser: browser}, c, outcome)
		<-done
		if code != "good" || !errors.Is(err, outcome) {
			t.Errorf("got %q, %v", code, err)
		}
	}
}

func TestPasting(t *testing.T) {
	for _, browser := range []func(string) error{nil, func(string) error { return errors.New("no display") }} {
		var out strings.Builder
		in := "\n" + address + "\nhttp://127.0.0.1/callback?code=old&state=wrong\n" +
			" '127.0.0.1:1/callback?code=a%2Fb&state=right#_=_'\r\n"
		term := &Terminal{In: strings.NewReader(in), Out: &out, Browser: browser}
		code, err := signIn(t.Context(), term, listenOn(t, "http://127.0.0.1:0"), nil)
		if code != "a/b" || err != nil || strings.Count(out.String(), "That ") != 2 ||
			!strings.Contains(out.String(), address) {
			t.Errorf("got %q, %v, after:\n%s", code, err, &out)
		}
	}
}

func TestOnlyAWebAddressIsOpened(t *testing.T) {
	for _, address := range []string{"file:///a?state=b", "javascript:a?state=b", "-a?state=b", "https://id.example/"} {
		term := &Terminal{Out: io.Discard, Browser: func(string) error { panic("opened") }}
		if term.await(t.Context(), listenOn(t, "http://127.0.0.1:0"), address, nil) == nil {
			t.Errorf("%s was accepted", address)
		}
	}
}

func TestRedirectURIs(t *testing.T) {
	for _, uri := range []string{"18787", "http://127.0.0.1/a", "https://127.0.0.1:0", "http://a.example:0", "http://:0"} {
		if _, err := listen(uri); err == nil || errors.Is(err, errPort) {
			t.Errorf("%s: %v", uri, err)
		}
	}
	taken := listenOn(t, "http://localhost:0/a").redirectURI
	if _, err := listen(taken); !errors.Is(err, errPort) || !strings.HasPrefix(taken, "http://localhost:") {
		t.Errorf("%s: %v", taken, err)
	}
}

func TestBrowserCommands(t *testing.T) {
	const a = "https://id.example/?a=$(b)&c=%s"
	for _, c := range []struct {
		system, env string
		want        [][]string
	}{
		{"linux", "BROWSER=fox --new-tab", [][]string{{"fox", "--new-tab", a}}},
		{"darwin", "BROWSER=fox %s -P", [][]string{{"fox", a, "-P"}}},
		{"linux", "DISPLAY=:0", [][]string{{"xdg-open", a}}},
		{"linux", "BROWSER= ", nil},
		{"darwin", "", [][]string{{"open", a}}},
		{"darwin", "SSH_CONNECTION=a", nil},
		{"windows", "", [][]string{{"rundll32", "url.dll,FileProtocolHandler", a}}},
	} {
		if got := browserCommands(c.system, []string{c.env}, a); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s with %s: %q", c.system, c.env, got)
		}
	}
}
