package gateway

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// events returns some fields of each event that a query finds, oldest first.
func events(g *harness.Gateway, query string, fields ...string) string {
	var lines []string
	list := g.Operator("GET", "/v1/audit?"+query, "").JSON().Get("events")
	for i := range list.Len() {
		var words []string
		for _, field := range fields {
			if value := list.At(i).Get(field); value != nil {
				words = append(words, strings.Trim(value.String(), `"`))
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	slices.Reverse(lines)
	return strings.Join(lines, "; ")
}

func TestACallToAServerThatIsDownKeepsItsVerdict(t *testing.T) {
	t.Parallel()
	const policy = `policies: {main: {default_verdict: audit, rules: [
  {id: pay, tool: shop.pay, verdict: pending_approval}, {id: wipe, tool: shop.wipe, verdict: deny},
  {id: once, tool: shop.echo, rate: {max: 1, within: 1h}, verdict: deny}, {id: echo, tool: shop.echo, verdict: allow}]}}
`
	s := newShop(t)
	dir := s.policy(t, policy)
	s.stop()
	for shadow, wanted := range map[bool]string{
		false: "allow echo not_sent; allow echo not_sent; pending_approval pay not_sent; audit default not_sent true; " +
			"deny wipe",
		true: "allow echo not_sent; allow echo not_sent; audit pay pending_approval not_sent; audit default not_sent true; " +
			"audit wipe deny not_sent",
	} {
		g := harness.Serve(t, dir, fmt.Sprint("--shadow=", shadow))
		for _, tool := range []string{"echo", "echo", "pay", "big"} {
			want(t, tool, call(g, tool, "{}"), "cannot be reached")
		}
		want(t, "wipe", call(g, "wipe", "{}"), map[bool]string{false: "firewall deny", true: "cannot be reached"}[shadow])
		if got := events(g, "kind=call", "verdict", "rule", "would", "outcome", "gap"); got != wanted {
			t.Errorf("shadow %v: got %s\nwant %s", shadow, got, wanted)
		}
		want(t, "the filter", events(g, "outcome=not_sent", "tool"), "shop.echo; shop.echo; shop.pay; shop.big")
		want(t, "coverage", g.Operator("GET", "/v1/tools", "").Body, `"tool":"shop.big","status":"gap"`)
		want(t, "approvals", g.Operator("GET", "/v1/approvals", "").Body, `{"approvals":[]}`)
	}
}

func TestAServerThatStopsUsesUpNoApproval(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	g := harness.Serve(t, s.policy(t, rules), "--approval-wait", "1m")
	waiting := make(chan string)
	go func() { waiting <- call(g, "pay", "{}") }()
	var id string
	harness.Eventually(t, "the hold", func() bool {
		id = g.Operator("GET", "/v1/approvals", "").JSON().Get("approvals").At(0).Get("id").Text()
		return id != ""
	})
	s.stop()
	want(t, "a call while the listing is fresh", call(g, "echo", "{}"), "cannot be reached")
	g.Operator("POST", "/v1/approvals/"+id+"/approve", "{}")
	want(t, "the approved call", <-waiting, "cannot be reached")
	want(t, "its approval", g.Operator("GET", "/v1/approvals/"+id, "").Body, `"state":"approved"`)
	want(t, "the events", events(g, "outcome=not_sent", "tool"), "shop.echo; shop.pay")
}
