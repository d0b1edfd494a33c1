package login

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestLoginPinAndLogout(t *testing.T) {
	l := newLaptop(t)
	l.run("pin --state mine", 2, "server docs: it needs a sign-in", "run `mcpfw login docs . --state mine`")
	l.run("pin --check", 2, "in CI")
	wantText(t, l.login("ada", "docs", ".", "--state", "mine"), "scopes: read", "mcpfw pin . --server docs --state mine")
	l.run("pin", 2, "it needs a sign-in")
	l.run("pin --state mine", 0, "whoami")
	l.provider.ExpireAccess()
	l.run("pin --check --state mine", 0)
	l.run("login --status --state mine", 0, "docs", "(mcpfw login)", "signed in", l.server.URL)
	l.run("login --status --state mine --format json docs", 0, `"server": "docs"`, `"issuer": "`+l.provider.URL)
	l.run("login --status --state mine other", 0, "Nobody is signed in")

	l.run("compile -o ../bundle.json", 0)
	l.run("logout docs --bundle ../bundle.json --state mine", 0, "has revoked the sign-in")
	if user, _ := l.provider.Verify(l.server.Received("tools/list")[len(l.server.Received("tools/list"))-1].Token,
		l.server.URL); user != "" {
		t.Error("the token still works")
	}
	l.run("logout docs --state mine", 0, "You were not signed in")
	l.run("pin --state mine", 2, "mcpfw login docs")
}

func TestATokenStaysWithItsAddress(t *testing.T) {
	l := newLaptop(t)
	l.login("ada", "docs")
	other := l.provider.NewServer(t, nil)
	l.setPolicy(other.URL, "oauth: {flow: user}")
	l.run("pin", 2, "it needs a sign-in")
	if got := other.Received(""); len(got) > 0 {
		t.Errorf("the other server got %v", got)
	}
	l.run("logout docs", 0, "not signed in", "mcpfw logout --forget "+l.server.URL)
	l.run("logout --forget "+l.server.URL, 0, "Deleted the sign-in to docs")
	l.run("logout --forget docs", 2, "no sign-in has the name")
}

func TestPastedAddress(t *testing.T) {
	l := newLaptop(t)
	p := l.start("login", "docs", "--no-browser")
	fmt.Fprintf(p.keyboard, "what?\n%s\r\n", p.approve("ada"))
	p.ends(0, "That is not the address", "Signed in to docs")
}

func TestBrowserIsOpenedWithoutSecrets(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the browser is a shell script")
	}
	l := newLaptop(t)
	l.useState(l.state())
	l.write(".env.mcpfw", "FROM_THE_FILE=1\nBROWSER=false\n")
	browser := l.write("my browser", "#!/bin/sh\n{ env; echo \"got $1\"; } > half && mv half seen")
	l.env = append(l.env, "BROWSER=missing:"+browser)
	p := l.start("login", "docs", "--env-file", ".env.mcpfw")
	var seen []byte
	harness.Eventually(t, "the browser", func() bool {
		seen, _ = os.ReadFile(filepath.Join(l.project, "seen"))
		return seen != nil
	})
	wantText(t, string(seen), "got "+p.await(`http\S+/authorize\S+\n`))
	if found := regexp.MustCompile(`MCPFW_|FROM_THE_FILE`).Find(seen); found != nil {
		t.Errorf("the browser got %s", found)
	}
	l.visit(p.approve("ada"))
	p.ends(0, "Signed in")
}

func TestASignInThatFailsKeepsTheOneBefore(t *testing.T) {
	l := newLaptop(t)
	l.login("ada", "docs")
	l.run("login docs --no-browser --timeout 1ms", 2, "not finished within 1ms", "/callback/docs")

	p := l.start("login", "docs", "--no-browser")
	back := must.Get(url.Parse(p.approve("bob")))
	query := back.Query()
	query.Set("error", "access_denied")
	query.Set("error_description", "ask your \x1b[2Jadmin")
	back.RawQuery = query.Encode()
	wantText(t, l.visit(back.String()), "has failed")
	if out := p.ends(2, "access_denied", "ask your"); strings.Contains(out, "\x1b") {
		t.Error("the provider wrote to the terminal")
	}
	if runtime.GOOS != "windows" {
		p = l.start("login", "docs", "--no-browser")
		p.await("paste")
		must.Succeed(t, p.cmd.Process.Signal(os.Interrupt))
		p.ends(2, "interrupted")
	}
	l.run("pin", 0)
	if lists := l.server.Received("tools/list"); lists[len(lists)-1].User != "ada" {
		t.Errorf("the server got %v", lists)
	}
}

func TestTwoLoginsAtOnce(t *testing.T) {
	l := newLaptop(t)
	first := l.start("login", "docs", "--no-browser")
	back := first.approve("ada")
	l.login("bob", "docs") // on another port
	l.visit(back)
	first.ends(0, "Signed in")
}

func TestRegisteredClient(t *testing.T) {
	l, secret := newLaptop(t), newKey()
	l.provider.AddClient("mine", secret)
	l.setPolicy(l.server.URL, `oauth: {flow: user, client_id: mine, client_secret: "${SECRET}"}`)
	l.run("login docs", 2, "SECRET")
	l.write(".env.mcpfw", "SECRET="+secret+"\nMCPFW_STATE=from-file\nMCPFW_TOKEN_KEY="+newKey())
	taken := must.Get(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	uri := "http://" + taken.Addr().String() + "/back"
	l.run("login docs --env-file .env.mcpfw --redirect-uri "+uri, 2, "port cannot be opened", "give --redirect-uri")
	taken.Close()
	l.login("ada", "docs", "--env-file", ".env.mcpfw", "--redirect-uri", uri)
	if got := l.provider.Requests(oauthtest.Authorizes)[0].Get("redirect_uri"); got != uri {
		t.Errorf("the redirect URI was %s", got)
	}
	l.run("pin --env-file .env.mcpfw", 0, "whoami")
	l.run("login --status --state from-file", 0, "signed in")
	l.serve("--env-file", ".env.mcpfw").wantUser(t, "ada")
}

func TestServersThatHaveNoSignIn(t *testing.T) {
	l := newLaptop(t)
	l.run("login", 2, "missing SERVER")
	l.run("login doc", 2, `no server "doc"`, `"docs"`)
	l.run("logout gone", 2, "--forget")
	l.run("login docs . --bundle b.json", 2, "not both")
	l.run("login docs --redirect-uri https://a.example/back", 2, "not a redirect URI on this machine")
	l.run("login docs --token-key short", 2, "--token-key has 5 characters")
	l.setPolicy(l.server.URL, "")
	l.run("login docs", 2, "add `oauth: {flow: user}`")
	l.run("pin", 2, "add `oauth: {flow: user}`", "mcpfw login docs")
	l.setPolicy(l.server.URL,
		fmt.Sprintf(`oauth: {token_url: "%s/token", client_id: a, client_secret: "${B}"}`, l.provider.URL))
	l.run("login docs", 2, "needs no sign-in")
}
