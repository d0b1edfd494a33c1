package login

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestLostKeyFile(t *testing.T) {
	l := pinned(newLaptop(t))
	file := filepath.Join(l.state(), "token.key")
	must.Succeed(t, os.Remove(file))
	remedy := regexp.MustCompile(`logout --lost-key \w+`).FindString(l.run("pin", 2, "which is not in "+file))
	l.run("login docs --no-browser", 2, remedy)
	l.run("logout --lost-key 00000000", 2, "nothing in this state needs")
	l.run(remedy, 0, "Records deleted")
	pinned(l)
}

func TestKeyRotation(t *testing.T) {
	l := pinned(newLaptop(t))
	older, newer := strings.TrimSpace(string(must.Get(os.ReadFile(filepath.Join(l.state(), "token.key"))))), newKey()
	serve := func(keys string) *harness.Gateway {
		return harness.Start(t, harness.Options{Policy: l.project, State: l.state(), Env: []string{"MCPFW_TOKEN_KEY=" + keys}})
	}
	serve(newer).WaitLog("stored sign-ins cannot be read")
	l.run("pin", 0)
	serve(newer + "," + older).WaitLog("encrypted with the first --token-key")
	l.run("pin --token-key "+newer, 0)
	l.run("pin", 2, "--lost-key")
	if out := l.printed.String(); strings.Contains(out, older) || strings.Contains(out, newer) {
		t.Error("a key was printed")
	}
}

func TestPostgresNeedsAKey(t *testing.T) {
	l, state := newLaptop(t), teststate.Postgres(t)
	l.setPolicy(l.server.URL, "oauth: {flow: user}, pinned: false")
	l.run("serve --stdio --state "+state, 2, "PostgreSQL needs --token-key")
	l.run("login docs --no-browser --state "+state, 2, "PostgreSQL needs --token-key")

	l.setPolicy(l.server.URL, "pinned: false")
	g := harness.Start(t, harness.Options{Policy: l.project, State: state})
	l.setPolicy(l.server.URL, "oauth: {flow: user}, pinned: false")
	if !g.Reload() || g.Do("GET", "/health", "").Status != 200 {
		t.Error("the reload was refused, or ended the gateway")
	}
	g.WaitLog("PostgreSQL needs --token-key")
	fmt.Fprint(&l.printed, g.Log())
}
