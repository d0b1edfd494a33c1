package testscripts

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// Replaying recorded calls under the policy that decided them must give the same verdicts.
func TestSimulateAgreesWithTheGateway(t *testing.T) {
	dir := harness.Dir(t, map[string]string{"policy.yaml": `
costs: [{tool: search, cents: 40}]
policies:
  main:
    presets: secrets-in-args
    rules:
      - {id: big, tool: pay, args: [{arg: $.amount, gt: 100}], verdict: pending_approval}
      - {id: budget, tool: search, verdict: cap_cost, cap_cents: 100}
    guards:
      - {id: after-pay, tool: mail, sequence: {after: [{tool: pay}], within: 1h}, verdict: deny}
`})
	g := harness.Serve(t, dir, "--record-args")
	call := func(body, want string) *jsonval.Value {
		t.Helper()
		res := g.Do("POST", "/v1/evaluate", body)
		if res.JSON().Get("verdict").Text() != want {
			t.Fatalf("%s: got %s, want %s", body, res.Body, want)
		}
		return res.JSON()
	}
	const (
		pay    = `{"tool": "pay", "args": {"amount": 500, "to": "a-private-name"}}`
		mail   = `{"tool": "mail"}`
		search = `{"tool": "search"}`
	)
	id := call(pay, "pending_approval").Get("approval_id").Text()
	call(pay, "pending_approval")
	call(mail, "audit")
	g.Operator("POST", "/v1/approvals/"+id+"/approve", "")
	call(pay, "allow")
	call(mail, "deny")
	call(`{"tool": "note", "args": {"password": "correct-horse-93"}}`, "deny")
	for _, want := range []string{"audit", "audit", "deny"} {
		call(search, want)
	}

	res := g.Operator("GET", "/v1/simulate?level=tight", "")
	recorded, attacks := res.JSON().With("corpus", nil), res.JSON().Get("corpus").Get("changes")
	if recorded.Get("narrower").Literal() != "3" || attacks.Len() == 0 || strings.Contains(recorded.String(), `"call"`) {
		t.Errorf("status %d, %d changes in the corpus: %s", res.Status, attacks.Len(), recorded)
	}

	g.Stop()
	const want = "7 calls from the record, 0 would change (0 wider, 0 narrower); audit 3, pending_approval 1, deny 3"
	if got := harness.Run(t, "simulate", dir, "--state", g.State); !strings.Contains(got, want) {
		t.Error(got)
	}
}
