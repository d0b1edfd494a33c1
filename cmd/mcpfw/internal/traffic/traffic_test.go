package traffic

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/simulate"
	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

func TestReplay(t *testing.T) {
	call := func(tool string, verdict lang.Verdict, approval string) operator.Event {
		return operator.Event{
			Kind:       operator.KindCall,
			Request:    tool,
			Tool:       tool,
			Verdict:    verdict,
			Rule:       "then",
			ApprovalID: approval,
			Args:       jsonval.NewObject(),
		}
	}
	var (
		read, send = call("read", lang.Allow, ""), call("send", lang.Allow, "")
		held, used = call("pay", lang.PendingApproval, "1"), call("pay", lang.Allow, "1")
		followUp   = operator.Event{Kind: operator.KindCall, Tool: "send", Verdict: lang.Allow, Repeat: true}
		flagged    = operator.Event{
			Kind:    operator.KindOutput,
			Request: "read",
			Tool:    "read",
			Signals: []string{lang.InjectionSignal},
		}
		price, _ = lang.ParseAmount("80")
		spend    = operator.Event{Kind: operator.KindSpend, CostCents: price}
	)
	const (
		holdPay  = `{id: hold, tool: pay, verdict: pending_approval}, `
		afterPay = `{id: g, tool: send, sequence: {after: [{tool: pay}], within: 1h}, verdict: deny}`
		twoPays  = `{id: g, tool: send, sequence: {after: [{tool: pay, count: 2}], within: 1h}, verdict: deny}`
		tainted  = `{id: g, tool: send, sequence: {after: [{output: flagged}], within: 1h}, verdict: deny}`
	)
	for _, c := range []struct {
		name, guards string
		events       []operator.Event
		want         string
	}{
		{
			"a hold with its retries and its grant is one call", holdPay + afterPay,
			[]operator.Event{held, held, send, used, send}, "3: send deny",
		},
		{
			"a call that is no longer held goes through once", twoPays,
			[]operator.Event{held, held, used, send}, "2: pay allow",
		},
		{"a receipt in advance is an approved hold", holdPay + afterPay, []operator.Event{used, send}, "2: send deny"},
		{
			"a follow-up request is not counted", `{id: g, rate: {max: 1, within: 1h}, verdict: deny}`,
			[]operator.Event{send, followUp}, "1:",
		},
		{"a flag counts from when it came", tainted, []operator.Event{read, send, flagged, send}, "3: send deny"},
		{
			"a call that is now denied has no result", `{id: no, tool: read, verdict: deny}, ` + tainted,
			[]operator.Event{read, flagged, send}, "2: read deny",
		},
		{"a flag with no call counts too", tainted, []operator.Event{flagged, send}, "1: send deny"},
		{
			"tokens add to the spend", `{id: g, verdict: cap_cost, cap_cents: 100}`,
			[]operator.Event{spend, send, spend, send}, "2: send deny",
		},
	} {
		b := compilertest.Compile(t, "policies: {p: {default_verdict: allow, guards: ["+c.guards+"]}}").Bundle
		e, err := engine.New(b.Document, b.Digest, engine.Options{})
		if err != nil {
			t.Fatal(err)
		}
		sim := simulate.New(nil, e)
		err = Replay(sim, func(yield func(operator.Event, error) bool) {
			for i, event := range c.events {
				event.Time = time.Date(2025, 3, 1, 0, i, 0, 0, time.UTC)
				yield(event, nil)
			}
		}, 1<<20)
		got := fmt.Sprintf("%d:", sim.Report().Calls)
		for _, change := range sim.Report().Changes {
			got += strings.Repeat(fmt.Sprintf(" %s %s", change.Tool, change.After.Verdict), change.Count)
		}
		if got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}
