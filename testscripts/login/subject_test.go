package login

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

// followLink enters a key on a link's page, and agrees to all that follows.
func followLink(t *testing.T, link, key string) {
	browser := &http.Client{Jar: must.Get(cookiejar.New(nil))}
	read := func(res *http.Response, err error) string {
		must.Succeed(t, err)
		defer res.Body.Close()
		return string(must.Get(io.ReadAll(res.Body)))
	}
	page := read(browser.Get(link)) //nolint:bodyclose // read closes it
	for _, action := range []string{"key", "begin"} {
		form := url.Values{"action": {action}, "key": {key}}
		for _, field := range regexp.MustCompile(`"hidden" name="(\w+)" value="(.*?)"`).FindAllStringSubmatch(page, -1) {
			form.Set(field[1], field[2])
		}
		page = read(browser.PostForm(link, form)) //nolint:bodyclose // read closes it
	}
	wantText(t, page, "You are signed in to docs")
}

func TestLogoutOfASubject(t *testing.T) {
	const key = "the-key-of-the-agent"
	l := newLaptop(t)
	l.write("callers.yaml", fmt.Sprintf("callers: {agent: {key_sha256: '%x', subject: ada}}", sha256.Sum256([]byte(key))))
	l.login("the operator", "docs")
	l.run("pin", 0)
	g := harness.Start(t, harness.Options{Policy: l.project, State: l.state()})
	agent := peer.Dial(t, g.URL+"/mcp/docs", peer.Stateless, "Authorization", "Bearer "+key)
	remote := " --url " + g.URL + " --token " + harness.OperatorToken
	for _, c := range []struct {
		line, want string
		revokes    bool
	}{
		{"docs --subject ada", "Signed ada out of docs.", true},
		{"--all . --subject ada", "Signed ada out of docs.", true},
		{"--all --subject ada" + remote, "Signed ada out of docs.", true},
		{"docs --subject ada --forget", "its tokens were not revoked", false},
	} {
		followLink(t, regexp.MustCompile(`http\S+/link/\S+`).FindString(agent.Call("whoami", `{}`).Text()), key)
		wantText(t, agent.Call("whoami", `{}`).Text(), "ada")
		l.run("logout other --subject ada", 2, "has no sign-in to other")
		before := l.provider.Count(oauthtest.Revocations)
		l.run("logout "+c.line, 0, c.want)
		if revoked := l.provider.Count(oauthtest.Revocations) > before; revoked != c.revokes {
			t.Errorf("%s: revoked is %v", c.line, revoked)
		}
	}
	l.run("events --kind sign_in", 0, "signed_in", "signed_out", "docs by operator", "(subject ada)")
	l.run("login --status", 0, "(mcpfw login)")
	for line, want := range map[string]string{
		"--all --subject ada" + remote:      "has no sign-in to any server",
		"docs" + remote:                     "name whom to sign out",
		"--all":                             "name whom to sign out",
		"--subject ada":                     "give --all",
		"docs --all --subject ada" + remote: "--all takes no SERVER",
		"docs nowhere --subject ada":        "--forget to only delete",
	} {
		l.run("logout "+line, 2, want)
	}
}
