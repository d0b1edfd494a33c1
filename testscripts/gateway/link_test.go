package gateway

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

func TestALinkWithSingleSignOnInTheBrowser(t *testing.T) {
	browser := testenv.Browser(t)
	c := newCompany(t)
	wiki := oauthtest.NewProvider(t).NewServer(t, nil)
	// Engineers lose their role, so that Alice is only an agent's person.
	c.policy = regexp.MustCompile(`  engineers: .*\n`).ReplaceAllString(c.policy, "")
	c.reload(c.policy + "servers: {wiki: {url: '" + wiki.URL + "', oauth: {flow: user}, pinned: false}}\n")
	alice := peer.Dial(t, c.balancer.URL+"/mcp/wiki", peer.Stateless, c.employee("alice").headers()...)
	link := regexp.MustCompile(`http\S+/link/\S+`).FindString(alice.Call("whoami", "{}").Text())

	script := exec.CommandContext(t.Context(), "node", "link-sso.js", browser, link, t.ArtifactDir())
	script.Dir = testenv.Node(t)
	if out, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	want(t, "after the sign-out", alice.Call("whoami", "{}").Text(), "/link/wiki/")
	want(t, "the audit log", c.two.Operator("GET", "/v1/audit?kind=sign_in&subject=alice@corp.example", "").Body,
		`"state":"signed_out","server":"wiki","by":"security","by_subject":"erin@corp.example"`)
}
