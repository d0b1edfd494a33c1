package gateway

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

// A hosted server and its authorization server are built on the official TypeScript SDK.
type hosted struct {
	t            *testing.T
	url, browser string
	control      *harness.Gateway
	calls        int
	shown        strings.Builder // all that clients and people have seen
}

type hostedRecord struct {
	Secrets, Accounts []string
	Calls             []int
	Refreshes         int
}

func (h *hosted) record() (r hostedRecord) {
	must.Succeed(h.t, json.Unmarshal([]byte(h.control.Do("GET", "/seen", "").Body), &r))
	return r
}

// call gives each call a number, by which the server would show one that came twice.
func (h *hosted) call(client *peer.Client, tool string) string {
	h.calls++
	answer := client.Call(tool, fmt.Sprintf(`{"id":%d}`, h.calls))
	h.shown.WriteString(answer.String())
	return answer.Text()
}

// link makes a call that must be answered with a sign-in link, and returns that.
func (h *hosted) link(client *peer.Client, tool string) string {
	h.t.Helper()
	text := h.call(client, tool)
	link := harness.SignInLink.FindString(text)
	if link == "" {
		h.t.Fatalf("%s got no link: %s", tool, text)
	}
	return link
}

// signIn opens an address in Chromium, and returns the text of the page at which that ends.
func (h *hosted) signIn(address, account, person string) string {
	h.t.Helper()
	script := exec.CommandContext(h.t.Context(), "node", "hosted-sign-in.js", h.browser, address, account, person)
	script.Dir = testenv.Node(h.t)
	out, err := script.CombinedOutput()
	if err != nil {
		h.t.Fatalf("%v\n%s", err, out)
	}
	h.shown.Write(out)
	return string(out)
}

func (h *hosted) login(dir, state, account string) {
	h.t.Helper()
	cmd := harness.Command(h.t, "login", "hosted", dir, "--no-browser", "--state", state)
	out := must.Get(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	must.Succeed(h.t, cmd.Start())
	h.t.Cleanup(func() { _ = cmd.Process.Kill() })
	printed := bufio.NewScanner(io.TeeReader(out, &h.shown))
	for printed.Scan() {
		if address := regexp.MustCompile(`http://localhost:\d+/authorize\S+`).FindString(printed.Text()); address != "" {
			h.signIn(address, account, "")
		}
	}
	if err := cmd.Wait(); err != nil {
		h.t.Fatalf("login: %v\n%s", err, &h.shown)
	}
}

func TestAHostedServerOfTheTypeScriptSDK(t *testing.T) {
	t.Parallel()
	h := &hosted{t: t, browser: testenv.Browser(t), url: harness.ServeNode(t, "hosted-server.js")}
	h.control = harness.At(t, strings.TrimSuffix(h.url, "/mcp"))
	c, laptop := newCompany(t), t.TempDir()
	c.policy += "servers: {hosted: {url: '" + h.url + "', oauth: {flow: user}}}\n"
	write(t, c.dir, "policy.yaml", c.policy)

	h.login(c.dir, laptop, "admin")
	want(t, "pin", harness.Run(t, "pin", c.dir, "--state", laptop), "added server hosted")
	onALaptop(t, h, c.dir, laptop)
	c.reload(c.policy)
	onTwoReplicas(t, h, c)

	record := h.record()
	if len(slices.Compact(slices.Sorted(slices.Values(record.Calls)))) != len(record.Calls) {
		t.Errorf("a call was sent twice: %v", record.Calls)
	}
	visible := h.shown.String() + c.one.Log() + c.two.Log() + c.one.Operator("GET", "/v1/audit?kind=all&limit=500", "").Body +
		c.one.Operator("GET", "/v1/sign-ins", "").Body + harness.Run(t, "events", "--kind", "all", "--state", laptop)
	for _, secret := range record.Secrets {
		if strings.Contains(visible, secret) {
			t.Errorf("a client, a page, a log or an event has the secret %s", secret)
		}
	}
}

func onALaptop(t *testing.T, h *hosted, dir, state string) {
	options := harness.Options{Policy: dir, State: state, Args: []string{"--server", "hosted", "--caller", "finance-agents"}}
	one := peer.Spawn(t, harness.StdioCommand(t, options), peer.SessionBased)
	two := peer.Spawn(t, harness.StdioCommand(t, options), peer.Stateless)
	for _, client := range []*peer.Client{one, two, one} {
		want(t, "on stdio", h.call(client, "whoami"), "whoami as admin")
		h.control.Do("POST", "/expire/admin", "")
		h.call(client, "whoami") // The server refuses this one, and the gateway refreshes the token.
	}
	if n := h.record().Refreshes; n != 3 {
		t.Errorf("three tokens expired, and %d were refreshed", n)
	}
	want(t, "a tool that needs another scope", h.call(one, "publish"), "mcpfw login hosted")
	h.login(dir, state, "admin")
	want(t, "after the step-up", h.call(two, "publish"), "publish as admin")
}

func onTwoReplicas(t *testing.T, h *hosted, c *company) {
	// Alice's requests go to each replica in turn. Bob has a session at each, on the merged endpoint.
	alice := peer.Dial(t, c.balancer.URL+"/mcp/hosted", peer.Stateless, c.employee("alice").headers()...)
	bobAtOne := peer.Dial(t, c.one.URL+"/mcp", peer.SessionBased, c.employee("bob").headers()...)
	bobAtTwo := peer.Dial(t, c.two.URL+"/mcp", peer.SessionBased, c.employee("bob").headers()...)
	bothWork := func(when string) {
		for _, bob := range []*peer.Client{bobAtOne, bobAtTwo} {
			want(t, "bob "+when, h.call(bob, "hosted__whoami"), "whoami as bob-at-hosted")
			want(t, "alice "+when, h.call(alice, "whoami"), "whoami as alice-at-hosted")
		}
	}

	link := h.link(alice, "whoami")
	want(t, "bob at alice's link", h.signIn(link, "bob-at-hosted", "bob"), "made for someone else")
	h.link(alice, "whoami")
	want(t, "alice at her link", h.signIn(link, "alice-at-hosted", "alice"), "You are signed in to hosted")
	want(t, "bob at his link", h.signIn(h.link(bobAtOne, "hosted__whoami"), "bob-at-hosted", "bob"), "You are signed in")
	bothWork("after the sign-ins")

	h.control.Do("POST", "/revoke/alice-at-hosted", "")
	link = h.link(alice, "whoami")
	want(t, "bob after alice's token was revoked", h.call(bobAtTwo, "hosted__whoami"), "whoami as bob-at-hosted")
	h.signIn(link, "alice-at-hosted", "alice")
	bothWork("after alice's new sign-in")

	h.signIn(h.link(bobAtTwo, "hosted__publish"), "bob-at-hosted", "bob")
	want(t, "bob after a step-up", h.call(bobAtOne, "hosted__publish"), "publish as bob-at-hosted")

	logout := harness.Command(t, "logout", "hosted", "--subject", "bob@corp.example", "--url", c.balancer.URL)
	logout.Env = append(logout.Env, "MCPFW_OPERATOR_TOKEN="+harness.OperatorToken)
	must.Succeed(t, logout.Run())
	h.link(bobAtOne, "hosted__whoami")
	h.link(bobAtTwo, "hosted__whoami")
	if accounts := h.record().Accounts; slices.Contains(accounts, "bob-at-hosted") {
		t.Errorf("the sign-out has not revoked bob's token: %v", accounts)
	}
}
