package login

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// writeClientFile writes a client's configuration, from the servers' entries.
func (l *laptop) writeClientFile(entries string, args ...any) {
	l.write("client.json", `{"mcpServers": {`+fmt.Sprintf(entries, args...)+`}}`)
}

// serveAsPrinted starts the entry for docs that init has printed.
func (l *laptop) serveAsPrinted(out string) gateway {
	var args []string
	list := regexp.MustCompile(`(?s)"docs": \{.*?"args": (\[.*?\])`).FindStringSubmatch(out)[1]
	for _, arg := range jsonval.MustParse(list).Children() {
		args = append(args, arg.Value.Text())
	}
	return l.serve(args[1:]...)
}

func TestInitPrintsTheCommandsThatAreLeft(t *testing.T) {
	l, secret := newLaptop(t), newKey()
	l.provider.AddClient("mine", secret)
	l.writeClientFile(`"docs": {"url": %q, "excludeTools": ["echo"]},
		"wiki": {"url": %q, "oauth": {"clientId": "mine", "clientSecret": %q}}`,
		l.server.URL, l.provider.NewServer(t, nil).URL, secret)
	out := l.run("init new --from client.json", 0, "docs: wants a sign-in", "LEFT TO DO")
	if n := l.provider.Count(oauthtest.Registrations); n > 0 {
		t.Errorf("%d clients were registered unasked", n)
	}
	l.run("check new", 0)
	commands := regexp.MustCompile(`(?m)^  mcpfw (.*)$`).FindAllStringSubmatch(out, -1)
	if len(commands) != 4 {
		t.Fatalf("init printed:\n%s", out)
	}
	for _, command := range commands {
		if args, isLogin := strings.CutPrefix(command[1], "login "); isLogin {
			l.login("ada", append(strings.Fields(args), "--redirect-uri", "http://127.0.0.1:0/back")...)
		} else {
			l.run(command[1], 0)
		}
	}
	l.run("check new", 0)
	if tools := l.serveAsPrinted(out).Tools(); fmt.Sprint(tools) != "[whoami write]" {
		t.Errorf("tools = %v", tools)
	}
}

func TestInitUsesTheSignInThatThereIs(t *testing.T) {
	l := newLaptop(t)
	l.login("ada", "docs")
	l.writeClientFile(`"renamed": {"url": %q}`, l.server.URL)
	if out := l.run("init new --from client.json", 0, "renamed: pinned"); strings.Contains(out, "mcpfw login") {
		t.Errorf("init printed:\n%s", out)
	}
	l.run("pin new --check", 0)
}

func TestInitOffersNoSignInThatCannotHelp(t *testing.T) {
	l := newLaptop(t)
	keysOnly := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer keysOnly.Close()
	l.writeClientFile(`"keys": {"url": %q}, "stale": {"url": %q, "headers": {"authorization": "Bearer %s"}}`,
		keysOnly.URL, l.server.URL, newKey())
	l.run("init new --from client.json", 0, "keys: disabled", "stale: disabled")
	policy := must.Get(os.ReadFile(filepath.Join(l.project, "new", "policy.yaml")))
	if strings.Contains(string(policy), "oauth:\n") {
		t.Errorf("the policy is:\n%s", policy)
	}
}
