package enforce

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

func followUp(state, inputs string) func(*Request) {
	return func(r *Request) {
		if state != "" {
			r.RequestState = jsonval.MustParse(state)
		}
		if inputs != "" {
			r.Call.Inputs = jsonval.MustParse(inputs)
		}
	}
}

func viaRelay(r *Request) { r.Route, r.Call.Surface = RouteRelay, lang.SurfaceResponse }

func (g *gateway) expectFollowUp(r Result, state string) {
	var req Request
	followUp(state, "")(&req)
	if err := g.ExpectFollowUp(g.t.Context(), r, req.RequestState); err != nil {
		g.t.Fatal(err)
	}
}

func TestAGrantCarriesOverOnce(t *testing.T) {
	const policy = holdSend + `, guards: [{id: two, tool: [s.send, s.get], rate: {max: 2, within: 1h}, verdict: deny}]`
	onEachDatabase(t, policy, func(t *testing.T, g *gateway) {
		g.holdAndApprove(request("s.send", `{}`, viaRelay))
		g.want(NotRefused, request("s.send", `{}`, viaRelay))
		g.want(Held, request("s.send", `{}`, onRoute(RouteEvaluate))) // only /mcp redeems a grant
		g.want(Held, request("s.send", `{}`, asCaller("other")))
		if n := g.countPassing(20, func(int) Request { return request("s.send", `{}`) }); n != 1 {
			t.Errorf("the approved call passed %d times on /mcp", n)
		}
		g.want(NotRefused, request("s.get", `{}`, onRoute(RouteEvaluate))) // the second of two
		g.want(Denied, request("s.get", `{"other": 1}`))
		g.want(NotRefused, request("s.get", `{}`))
		g.want(Denied, request("s.get", `{}`))
		if !g.events(audit.Filter{Tool: "s.get", Verdict: lang.Audit})[0].Repeat {
			t.Error("the event does not say that the call was counted before")
		}
	})
}

func TestAGrantDoesNotBypassRulesThatItsCallNeverMet(t *testing.T) {
	const policy = `guards: [
		{id: counted, rate: {max: 99, within: 1h}, verdict: deny},
		{id: hold, tool: s.held, surface: mcp, verdict: pending_approval},
		{id: one, tool: s.rare, surface: mcp, rate: {max: 1, within: 1h}, verdict: deny},
		{id: anyone, tool: s.strict, surface: response, verdict: pending_approval},
		{id: few, tool: s.strict, surface: mcp, verdict: pending_approval, approvers: boss},
		{id: after, tool: s.late, sequence: {after: [{tool: s.rare}], within: 1h}, verdict: deny}]`
	onEachDatabase(t, policy, func(t *testing.T, g *gateway) {
		g.holdAndApprove(request("s.strict", `{}`, viaRelay))
		for _, tool := range []string{"s.late", "s.held", "s.rare", "s.rare", "s.strict"} {
			g.want(NotRefused, request(tool, `{}`, viaRelay))
		}
		g.want(Held, request("s.held", `{}`))
		g.want(Held, request("s.strict", `{}`))
		g.want(NotRefused, request("s.rare", `{}`))
		g.want(Denied, request("s.rare", `{}`))
		g.want(Denied, request("s.late", `{}`))
	})
}

func TestAGrantFollowsTheRedactedCall(t *testing.T) {
	const policy = holdSend + `, guards: [{id: mail, redact: email, verdict: sanitize}]`
	onEachDatabase(t, policy, func(t *testing.T, g *gateway) {
		const args = `{"to": "ann@corp.example"}`
		for _, sent := range []string{args, `{"to": "[redacted:email]"}`} {
			g.holdAndApprove(request("s.send", args, viaRelay))
			g.want(NotRefused, request("s.send", args, viaRelay))
			g.want(NotRefused, request("s.send", sent))
		}
	})
}

func TestAGrantExpires(t *testing.T) {
	inFakeTime(t, holdSend, func(t *testing.T, g *gateway) {
		g.holdAndApprove(request("s.send", `{}`, viaRelay))
		g.want(NotRefused, request("s.send", `{}`, viaRelay))
		time.Sleep(approval.DefaultTTL)
		g.want(Held, request("s.send", `{}`))
	})
}

func TestFollowUpRequests(t *testing.T) {
	const policy = holdSend + `, guards: [
		{id: two, rate: {max: 2, within: 1h}, verdict: deny},
		{id: never, args: [{arg: $.mode, eq: wipe}], verdict: deny},
		{id: risky, args: [{arg: $.mode, eq: force}], verdict: pending_approval}]`
	onEachDatabase(t, policy, func(t *testing.T, g *gateway) {
		answer := func(state, mode string, edits ...func(*Request)) Request {
			inputs := fmt.Sprintf(`{"q": {"action": "accept", "content": {"mode": %q}}}`, mode)
			return request("s.send", `{}`, append(edits, followUp(state, inputs))...)
		}
		g.holdAndApprove(request("s.send", `{}`))
		g.expectFollowUp(g.want(NotRefused, request("s.send", `{}`)), `"one"`)

		g.want(Held, request("s.send", `{}`))
		g.want(Held, answer(`"made up"`, "fine"))
		g.want(Held, answer("", "fine"))
		g.want(Held, answer(`"one"`, "fine", asCaller("other")))
		g.want(Held, request("s.send", `{"n": 1}`, followUp(`"one"`, "")))
		g.want(Denied, answer(`"one"`, "wipe"))
		approved := g.holdAndApprove(answer(`"one"`, "force"))
		if shown := must.Get(g.store.Approvals.Details(t.Context(), approved.ID)); shown.Inputs == nil {
			t.Error("the reviewer does not see the inputs")
		}
		g.expectFollowUp(g.want(NotRefused, answer(`"one"`, "force")), "")
		g.want(Held, answer(`"one"`, "fine")) // the grant is used

		g.expectFollowUp(g.want(NotRefused, answer("", "fine")), `"three"`)
		if n := g.countPassing(20, func(int) Request { return answer(`"three"`, "fine") }); n != 1 {
			t.Errorf("a follow-up request passed %d times", n)
		}
		g.want(NotRefused, request("s.other", `{}`)) // all those requests counted as one call
		g.want(Denied, request("s.other", `{}`))
	})
}

func TestAnAmountInAFollowUpRequestIsCounted(t *testing.T) {
	const policy = `guards: [{id: budget, rate: {max: 10, sum: $.n, within: 1h}, verdict: deny}]`
	onEachDatabase(t, policy, func(t *testing.T, g *gateway) {
		g.expectFollowUp(g.want(NotRefused, request("s.pay", `{"n": 1}`)), `"s"`)
		g.want(Denied, request("s.pay", `{"n": 1}`, followUp(`"s"`, `{"q": {"content": {"n": 10}}}`)))
		g.want(NotRefused, request("s.pay", `{"n": 1}`, followUp(`"s"`, `{"q": {"content": {"n": 7}}}`)))
		g.want(Denied, request("s.pay", `{"n": 3}`))
		g.want(NotRefused, request("s.pay", `{"n": 2}`))
	})
}

func TestAGrantDoesNotHideWhenItsCallRan(t *testing.T) {
	const policy = `guards: [
		{id: leak, tool: s.send, sequence: {after: [{tool: s.read}, {tool: s.pack}], within: 1h}, verdict: deny},
		{id: two, tool: s.pack, rate: {max: 2, within: 1h}, verdict: deny}]`
	onEachDatabase(t, policy, func(t *testing.T, g *gateway) {
		g.want(NotRefused, request("s.pack", `{}`, onRoute(RouteEvaluate)))
		g.want(NotRefused, request("s.read", `{}`))
		g.want(NotRefused, request("s.send", `{}`))
		g.want(NotRefused, request("s.pack", `{}`))
		g.want(Denied, request("s.send", `{}`))
		g.want(NotRefused, request("s.pack", `{}`)) // it was still counted once
		g.want(Denied, request("s.pack", `{}`))
	})
}

func TestGrantsCannotBeSavedUpForABurst(t *testing.T) {
	const policy = `guards: [{id: slow, rate: {max: 1, within: 10s}, verdict: deny}]`
	inFakeTime(t, policy, func(t *testing.T, g *gateway) {
		for range 3 {
			g.want(NotRefused, request("s.get", `{}`, onRoute(RouteEvaluate)))
			time.Sleep(11 * time.Second)
		}
		g.want(NotRefused, request("s.get", `{}`))
		g.want(Denied, request("s.get", `{}`))
	})
}

func TestAnApprovalCoversNoValueThatComesLater(t *testing.T) {
	for name, test := range map[string]struct{ when, args, harmless, worse string }{
		"a bound": {`args: [{arg: $.n, gt: 100}]`, `{"n": 150}`, `{"n": 5}`, `{"n": 1000000}`},
		"a second one": {`args: [{arg: $.live, eq: true}, {arg: $.n, gt: 100}]`,
			`{"live": true, "n": 150}`, `{"ok": true}`, `{"n": 1000000}`},
		"not": {`args: [{arg: $.to, eq: us, not: true}]`, `{"to": "them"}`, `{"ok": true}`, `{"to": "others"}`},
		"exists": {`args: [{arg: $.ticket, exists: false}, {arg: $.cc, exists: true}]`,
			`{"cc": "a"}`, `{"ok": true}`, `{"cc": "b"}`},
		"egress": {`egress: {except: ours.example}`,
			`{"url": "https://a.example"}`, `{"url": "https://ours.example"}`, `{"url": "https://b.example"}`},
		"a sum": {`rate: {max: 100, sum: $.n, within: 1h}`, `{"n": 150}`, `{"ok": true}`, `{"n": 1000000}`},
	} {
		t.Run(name, func(t *testing.T) {
			e := load(t, `guards: [{id: g, tool: s.pay, `+test.when+`, verdict: pending_approval}]`)
			g := newGateway(t, t.TempDir(), e, approval.Options{})
			inputs := func(content string) string { return `{"q": {"content": ` + content + `}}` }
			g.holdAndApprove(request("s.pay", test.args))
			running := g.want(NotRefused, request("s.pay", test.args))
			answer := func(content string) Result {
				return g.DecideInput(t.Context(), g.e, running, jsonval.MustParse(inputs(content)))
			}
			if r := answer(test.harmless); !r.Passed() {
				t.Fatalf("a harmless answer: %s", r.RefusalText())
			}
			held := answer(test.worse)
			if held.Refusal != Held {
				t.Fatalf("an answer that nobody saw: %s, %s", held.Verdict, held.Reason)
			}
			g.decide(held.ApprovalID, true, "ann")
			if first, second := answer(test.worse), answer(test.worse); !first.Passed() || second.Refusal != Held {
				t.Errorf("the approved answer got %s, and then %s", first.Verdict, second.Verdict)
			}
			g.want(Held, request("s.pay", test.args)) // no answer left a grant behind

			g.expectFollowUp(running, `"s"`)
			g.want(Held, request("s.pay", test.args, followUp(`"s"`, inputs(test.worse))))
			g.want(NotRefused, request("s.pay", test.args, followUp(`"s"`, inputs(test.harmless))))
		})
	}
}
