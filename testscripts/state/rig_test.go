package state

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

const rules = `
policies:
  p:
    default_verdict: allow
    rules:
      - {id: ask, tool: up.pay, verdict: pending_approval, reason: money leaves}
    guards:
      - {id: five, tool: up.five, rate: {max: 5, within: 1h}, verdict: deny}
      - {id: ten, tool: up.ten, rate: {max: 10, within: 1h}, verdict: deny}
      - {id: leak, tool: up.mail, sequence: {after: [{tool: up.read}], within: 1h}, verdict: deny}
callers:
`

// A rig is a server whose calls are counted, and a state for gateways in front of it.
type rig struct {
	t             *testing.T
	up            *peer.Server
	policy, state string
}

func newRig(t *testing.T, state string) *rig {
	r := &rig{t: t, up: peer.NewServer(t, peer.HTTP, peer.Stateless), state: state}
	for _, tool := range []string{"pay", "five", "ten", "mail", "read", "echo"} {
		r.up.Tool(tool, func(*peer.Call) string { return peer.Text("done") })
	}
	policy := "version: 1\nservers:\n  up: " + r.up.Config() + rules
	for _, caller := range []string{"bot", "other"} {
		policy += fmt.Sprintf("  %s: {key_sha256: \"%x\"}\n", caller, sha256.Sum256([]byte("key-of-"+caller)))
	}
	r.policy = harness.Dir(t, map[string]string{"policy.yaml": policy})
	harness.Run(t, "pin", r.policy)
	return r
}

// onBothDatabases runs a test on SQLite and, if there is a server, on PostgreSQL.
func onBothDatabases(t *testing.T, test func(*testing.T, *rig)) {
	teststate.Each(t, func(t *testing.T, state string) { test(t, newRig(t, state)) })
}

func (r *rig) serve(args ...string) *harness.Gateway {
	return harness.Start(r.t, harness.Options{Policy: r.policy, State: r.state, Args: append(args, "--rate-limit", "0")})
}

// run runs a command on the state.
func (r *rig) run(args ...string) string {
	r.t.Helper()
	return harness.Run(r.t, append(args, "--state", r.state)...)
}

func (r *rig) events(filters ...string) (events []*jsonval.Value) {
	for line := range strings.Lines(r.run(append([]string{"events", "--format", "json", "--limit", "0"}, filters...)...)) {
		events = append(events, jsonval.MustParse(line))
	}
	return events
}

// wantCalls checks how many calls of a tool the server has received.
func (r *rig) wantCalls(tool string, want int) {
	r.t.Helper()
	got := 0
	for _, c := range r.up.Received("tools/call") {
		if c.Params().Get("name").Text() == tool {
			got++
		}
	}
	if got != want {
		r.t.Fatalf("%s was reached %d times, want %d", tool, got, want)
	}
}

type response struct{ harness.Response }

// send calls a tool as bot, unless headers start with another Authorization. params are the members after the name.
func send(g *harness.Gateway, tool, params string, headers ...string) response {
	const meta = `{"io.modelcontextprotocol/protocolVersion":"` +
		peer.Stateless + `","io.modelcontextprotocol/clientCapabilities":{}}`
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"_meta":%s,"name":%q,%s}}`,
		meta, tool, params)
	if len(headers) == 0 || headers[0] != "Authorization" {
		headers = append(headers, "Authorization", "Bearer key-of-bot")
	}
	return response{g.Do("POST", "/mcp/up", body, append(headers, "Accept", "application/json, text/event-stream",
		"MCP-Protocol-Version", peer.Stateless, "Mcp-Method", "tools/call", "Mcp-Name", tool)...)}
}

func call(g *harness.Gateway, tool, args string, headers ...string) response {
	return send(g, tool, `"arguments":`+args, headers...)
}

func (a response) passed() bool { return strings.Contains(a.Body, `"text":"done"`) }

func (a response) approvalID() string {
	return a.JSON().Get("result").Get("_meta").Get("mcpfw/decision").Get("approval_id").Text()
}

func (a response) wantText(t *testing.T, text string) response {
	t.Helper()
	if !strings.Contains(a.Body, text) {
		t.Fatalf("got %d %s, want %q in it", a.Status, a.Body, text)
	}
	return a
}

const (
	held   = "firewall hold: "
	denied = "firewall deny: "
	done   = `"text":"done"`
)

// inParallel makes n calls in parallel, and counts those that pass.
func inParallel(n int, call func(i int) response) int {
	var wg sync.WaitGroup
	var passed atomic.Int64
	for i := range n {
		wg.Go(func() {
			if call(i).passed() {
				passed.Add(1)
			}
		})
	}
	wg.Wait()
	return int(passed.Load())
}
