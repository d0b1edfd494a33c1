package state

import (
	"fmt"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestARateHoldsUnderParallelCallsRunsAndRestarts(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		g := r.serve()
		passed := atOnce(100, func(i int) answer { return call(g, "five", `{}`, "Mcp-Firewall-Run", fmt.Sprint("run", i)) })
		if r.reached("five", 5); passed != 5 {
			t.Errorf("%d calls got a result", passed)
		}
		call(g, "read", `{}`).says(t, done)
		g.Restart()
		call(g, "five", `{}`, "Mcp-Firewall-Run", "fresh").says(t, denied)
		call(g, "mail", `{}`).says(t, denied)
		call(g, "five", `{}`, "Authorization", "Bearer key-of-other").says(t, done)

		r.run("runs", "reset", "bot")
		call(g, "five", `{}`).says(t, done)
		call(g, "mail", `{}`).says(t, done)
		if n := len(r.events("--tool", "up.five", "--verdict", "deny")); n != 96 {
			t.Errorf("%d denials are recorded, want 96", n)
		}
	})
}

func TestThreeGatewaysActAsOne(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		gs := []*harness.Gateway{r.serve(), r.serve(), r.serve()}

		id := call(gs[0], "pay", `{"n":1}`).says(t, held).approval()
		answer{gs[1].Operator("POST", "/v1/approvals/"+id+"/approve", "")}.says(t, `"approved"`)
		atOnce(63, func(i int) answer { return call(gs[i%3], "pay", `{"n":1}`) })
		r.reached("pay", 1)

		atOnce(90, func(i int) answer { return call(gs[i%3], "ten", `{}`) })
		r.reached("ten", 10)

		call(gs[0], "mail", `{}`).says(t, done)
		call(gs[1], "read", `{}`).says(t, done)
		call(gs[2], "mail", `{}`).says(t, denied)

		// A pass and a receipt are good on any of them, once.
		issued := gs[0].Operator("POST", "/v1/approvals/issue", `{"caller":"bot","tool":"up.pay","args":{"n":2}}`).JSON().Get("receipt").Text()
		answer{gs[1].Do("POST", "/v1/evaluate", `{"tool":"up.pay","args":{"n":2}}`, "Authorization", "Bearer key-of-bot", receiptHeader, issued)}.says(t, `"verdict":"allow"`)
		atOnce(9, func(i int) answer { return call(gs[i%3], "pay", `{"n":2}`) })
		r.reached("pay", 2)

		r.run("events", "verify")
	})
}
