package state

import (
	"fmt"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestARateHoldsUnderParallelCallsRunsAndRestarts(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		g := r.serve()
		passed := inParallel(100, func(i int) response {
			return call(g, "five", `{}`, "Mcp-Firewall-Run", fmt.Sprint("run", i))
		})
		r.wantCalls("five", 5)
		if passed != 5 {
			t.Errorf("%d calls got a result", passed)
		}
		call(g, "read", `{}`).wantText(t, done)
		g.Restart()
		call(g, "five", `{}`, "Mcp-Firewall-Run", "fresh").wantText(t, denied)
		call(g, "mail", `{}`).wantText(t, denied)
		call(g, "five", `{}`, "Authorization", "Bearer key-of-other").wantText(t, done)

		r.run("runs", "reset", "bot")
		call(g, "five", `{}`).wantText(t, done)
		call(g, "mail", `{}`).wantText(t, done)
		if n := len(r.events("--tool", "up.five", "--verdict", "deny")); n != 96 {
			t.Errorf("%d denials are recorded, want 96", n)
		}
	})
}

func TestThreeGatewaysActAsOne(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		gs := []*harness.Gateway{r.serve(), r.serve(), r.serve()}

		id := call(gs[0], "pay", `{"n":1}`).wantText(t, held).approvalID()
		response{gs[1].Operator("POST", "/v1/approvals/"+id+"/approve", "")}.wantText(t, `"approved"`)
		inParallel(63, func(i int) response { return call(gs[i%3], "pay", `{"n":1}`) })
		r.wantCalls("pay", 1)

		inParallel(90, func(i int) response { return call(gs[i%3], "ten", `{}`) })
		r.wantCalls("ten", 10)

		call(gs[0], "mail", `{}`).wantText(t, done)
		call(gs[1], "read", `{}`).wantText(t, done)
		call(gs[2], "mail", `{}`).wantText(t, denied)

		// A receipt, and the grant that it leads to, work on any of the gateways, but only once.
		res := gs[0].Operator("POST", "/v1/approvals/issue", `{"caller":"bot","tool":"up.pay","args":{"n":2}}`)
		issued := res.JSON().Get("receipt").Text()
		res = gs[1].Do("POST", "/v1/evaluate", `{"tool":"up.pay","args":{"n":2}}`,
			"Authorization", "Bearer key-of-bot", receiptHeader, issued)
		response{res}.wantText(t, `"verdict":"allow"`)
		inParallel(9, func(i int) response { return call(gs[i%3], "pay", `{"n":2}`) })
		r.wantCalls("pay", 2)

		r.run("events", "verify")
	})
}
