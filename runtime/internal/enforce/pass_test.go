package enforce

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

func round(state, inputs string) func(*Request) {
	return func(r *Request) {
		if state != "" {
			r.RequestState = jsonval.MustParse(state)
		}
		if inputs != "" {
			r.Call.Inputs = jsonval.MustParse(inputs)
		}
	}
}

func relayed(r *Request) { r.Route, r.Call.Surface = RouteRelay, lang.SurfaceResponse }

func (c *court) inputRequired(r Result, state string) {
	var req Request
	round(state, "")(&req)
	if err := c.ExpectFollowUp(c.t.Context(), r, req.RequestState); err != nil {
		c.t.Fatal(err)
	}
}

func TestAPassCarriesOverOnce(t *testing.T) {
	onBoth(t, holdSend+`, guards: [{id: two, tool: [s.send, s.get], rate: {max: 2, within: 1h}, verdict: deny}]`, func(t *testing.T, c *court) {
		c.approved(ask("s.send", `{}`, relayed))
		c.want(NotRefused, ask("s.send", `{}`, relayed))
		c.want(Held, ask("s.send", `{}`, via(RouteEvaluate))) // only /mcp takes a pass
		c.want(Held, ask("s.send", `{}`, by("other")))
		if n := c.passing(20, func(int) Request { return ask("s.send", `{}`) }); n != 1 {
			t.Errorf("the approved call passed %d times on /mcp", n)
		}
		c.want(NotRefused, ask("s.get", `{}`, via(RouteEvaluate))) // the second of two
		c.want(Denied, ask("s.get", `{"other": 1}`))
		c.want(NotRefused, ask("s.get", `{}`))
		c.want(Denied, ask("s.get", `{}`))
		if !c.events(audit.Filter{Tool: "s.get", Verdict: lang.Audit})[0].Repeat {
			t.Error("the event does not say that the call was counted before")
		}
	})
}

func TestAPassOpensNothingThatItWasNotAskedAbout(t *testing.T) {
	onBoth(t, `guards: [
		{id: counted, rate: {max: 99, within: 1h}, verdict: deny},
		{id: hold, tool: s.held, surface: mcp, verdict: pending_approval},
		{id: one, tool: s.rare, surface: mcp, rate: {max: 1, within: 1h}, verdict: deny},
		{id: anyone, tool: s.strict, surface: response, verdict: pending_approval},
		{id: few, tool: s.strict, surface: mcp, verdict: pending_approval, approvers: boss},
		{id: after, tool: s.late, sequence: {after: [{tool: s.rare}], within: 1h}, verdict: deny}]`, func(t *testing.T, c *court) {
		c.approved(ask("s.strict", `{}`, relayed))
		for _, tool := range []string{"s.late", "s.held", "s.rare", "s.rare", "s.strict"} {
			c.want(NotRefused, ask(tool, `{}`, relayed))
		}
		c.want(Held, ask("s.held", `{}`))
		c.want(Held, ask("s.strict", `{}`))
		c.want(NotRefused, ask("s.rare", `{}`))
		c.want(Denied, ask("s.rare", `{}`))
		c.want(Denied, ask("s.late", `{}`))
	})
}

func TestAPassFollowsTheRedactedCall(t *testing.T) {
	onBoth(t, holdSend+`, guards: [{id: mail, redact: email, verdict: sanitize}]`, func(t *testing.T, c *court) {
		const args = `{"to": "ann@corp.example"}`
		for _, sent := range []string{args, `{"to": "[redacted:email]"}`} {
			c.approved(ask("s.send", args, relayed))
			c.want(NotRefused, ask("s.send", args, relayed))
			c.want(NotRefused, ask("s.send", sent))
		}
	})
}

func TestAPassExpires(t *testing.T) {
	inFakeTime(t, holdSend, func(t *testing.T, c *court) {
		c.approved(ask("s.send", `{}`, relayed))
		c.want(NotRefused, ask("s.send", `{}`, relayed))
		time.Sleep(approval.DefaultTTL)
		c.want(Held, ask("s.send", `{}`))
	})
}

func TestLaterRounds(t *testing.T) {
	onBoth(t, holdSend+`, guards: [
		{id: two, rate: {max: 2, within: 1h}, verdict: deny},
		{id: never, args: [{arg: $.mode, eq: wipe}], verdict: deny},
		{id: risky, args: [{arg: $.mode, eq: force}], verdict: pending_approval}]`, func(t *testing.T, c *court) {
		answer := func(state, mode string, edits ...func(*Request)) Request {
			return ask("s.send", `{}`, append(edits, round(state, fmt.Sprintf(`{"q": {"action": "accept", "content": {"mode": %q}}}`, mode)))...)
		}
		c.approved(ask("s.send", `{}`))
		c.inputRequired(c.want(NotRefused, ask("s.send", `{}`)), `"one"`)

		c.want(Held, ask("s.send", `{}`))
		c.want(Held, answer(`"made up"`, "fine"))
		c.want(Held, answer("", "fine"))
		c.want(Held, answer(`"one"`, "fine", by("other")))
		c.want(Held, ask("s.send", `{"n": 1}`, round(`"one"`, "")))
		c.want(Denied, answer(`"one"`, "wipe"))
		if shown := c.approved(answer(`"one"`, "force")).Inputs; shown == nil {
			t.Error("the reviewer does not see the inputs")
		}
		c.inputRequired(c.want(NotRefused, answer(`"one"`, "force")), "")
		c.want(Held, answer(`"one"`, "fine")) // spent

		c.inputRequired(c.want(NotRefused, answer("", "fine")), `"three"`)
		if n := c.passing(20, func(int) Request { return answer(`"three"`, "fine") }); n != 1 {
			t.Errorf("a round passed %d times", n)
		}
		c.want(NotRefused, ask("s.other", `{}`)) // all those rounds counted as one call
		c.want(Denied, ask("s.other", `{}`))
	})
}

func TestAnAmountInALaterRoundIsCounted(t *testing.T) {
	onBoth(t, `guards: [{id: budget, rate: {max: 10, sum: $.n, within: 1h}, verdict: deny}]`, func(t *testing.T, c *court) {
		c.inputRequired(c.want(NotRefused, ask("s.pay", `{"n": 1}`)), `"s"`)
		c.want(Denied, ask("s.pay", `{"n": 1}`, round(`"s"`, `{"q": {"content": {"n": 10}}}`)))
		c.want(NotRefused, ask("s.pay", `{"n": 1}`, round(`"s"`, `{"q": {"content": {"n": 7}}}`)))
		c.want(Denied, ask("s.pay", `{"n": 3}`))
		c.want(NotRefused, ask("s.pay", `{"n": 2}`))
	})
}

func TestAnAnswerIsHeldWholeAndDeliveredOnce(t *testing.T) {
	onBoth(t, holdSend+`, guards: [{id: one, tool: s.get, rate: {max: 1, within: 1h}, verdict: deny}]`, func(t *testing.T, c *court) {
		reqs := []Request{ask("s.get", `{}`, relayed), ask("s.get", `{}`, relayed), ask("s.send", `{}`, relayed), ask("s.send", `{}`, relayed), ask("s.send", `{"n": 1}`, relayed)}
		answer := ModelResponse{Key: "request", Body: []byte("answer")}
		batch := func(want ...Refusal) []Result {
			t.Helper()
			results := must(c.DecideBatch(t.Context(), c.e, reqs, answer))
			for i, r := range results {
				if r.Refusal != want[i] {
					t.Fatalf("call %d: got %+v, want refusal %d", i, r, want[i])
				}
			}
			return results
		}
		held := batch(NotRefused, Denied, Held, Held, Held)
		answer.Body, answer.Stored = must(c.HeldResponse(t.Context(), "bot", "request")), true
		c.decide(held[2].ApprovalID, true, "ann")
		c.decide(held[4].ApprovalID, false, "ann")
		batch(NotRefused, Denied, NotRefused, Held, Rejected)
		c.decide(held[3].ApprovalID, true, "ann")
		batch(NotRefused, Denied, NotRefused, NotRefused, Rejected)
		if _, err := c.DecideBatch(t.Context(), c.e, reqs, answer); !errors.Is(err, ErrResponseGone) || must(c.HeldResponse(t.Context(), "bot", "request")) != nil {
			t.Errorf("a second delivery: %v", err)
		}
		if n := c.passing(9, func(int) Request { return ask("s.send", `{}`) }); n != 2 {
			t.Errorf("%d of two approved calls passed on /mcp", n)
		}
	})
}

func TestAKeptAnswerEndsWithItsApproval(t *testing.T) {
	inFakeTime(t, holdSend, func(t *testing.T, c *court) {
		held := must(c.DecideBatch(t.Context(), c.e, []Request{ask("s.send", `{}`, relayed)}, ModelResponse{Key: "k", Body: []byte("x")}))
		time.Sleep(time.Hour)
		c.decide(held[0].ApprovalID, true, "ann")
		before := must(c.HeldResponse(t.Context(), "bot", "k"))
		if time.Sleep(approval.DefaultTTL); before == nil || must(c.HeldResponse(t.Context(), "bot", "k")) != nil {
			t.Error("the answer is not kept exactly as long as its approval")
		}
	})
}

func TestAViewIsTheHistoryWithoutSomeMarks(t *testing.T) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "2000"), flag.Set("rapid.nofailfile", "true")); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var all, minus, rest []stamp
		for i, out := range rapid.SliceOfN(rapid.Bool(), 0, 12).Draw(t, "left out") {
			s := stamp{engine.Key{byte(rapid.IntRange(0, 1).Draw(t, "key"))}, must(lang.ParseAmount(fmt.Sprint(i + 1))), time.Unix(int64(i), 0), engine.Position(i)}
			if all = append(all, s); out {
				minus = append(minus, s)
			} else {
				rest = append(rest, s)
			}
		}
		got, want := &view{past: &view{plus: all}, minus: minus}, &view{plus: slices.Clone(rest)}
		since, n := time.Unix(rapid.Int64Range(-1, 12).Draw(t, "since"), 0), rapid.IntRange(1, 4).Draw(t, "n")
		before := engine.Position(rapid.OneOf(rapid.Int64Range(0, 12), rapid.Just[int64](math.MaxInt64)).Draw(t, "before"))
		answers := func(v *view) string {
			position, found := v.Latest(engine.Key{}, since, before, n)
			return fmt.Sprint(v.Total(engine.Key{}, since), position, found)
		}
		if answers(got) != answers(want) {
			t.Fatalf("got %s, want %s", answers(got), answers(want))
		}
	})
}

func TestAPassDoesNotHideWhenItsCallRan(t *testing.T) {
	onBoth(t, `guards: [
		{id: leak, tool: s.send, sequence: {after: [{tool: s.read}, {tool: s.pack}], within: 1h}, verdict: deny},
		{id: two, tool: s.pack, rate: {max: 2, within: 1h}, verdict: deny}]`, func(t *testing.T, c *court) {
		c.want(NotRefused, ask("s.pack", `{}`, via(RouteEvaluate)))
		c.want(NotRefused, ask("s.read", `{}`))
		c.want(NotRefused, ask("s.send", `{}`))
		c.want(NotRefused, ask("s.pack", `{}`))
		c.want(Denied, ask("s.send", `{}`))
		c.want(NotRefused, ask("s.pack", `{}`)) // it was still counted once
		c.want(Denied, ask("s.pack", `{}`))
	})
}

func TestPassesCannotBeSavedUpForABurst(t *testing.T) {
	inFakeTime(t, `guards: [{id: slow, rate: {max: 1, within: 10s}, verdict: deny}]`, func(t *testing.T, c *court) {
		for range 3 {
			c.want(NotRefused, ask("s.get", `{}`, via(RouteEvaluate)))
			time.Sleep(11 * time.Second)
		}
		c.want(NotRefused, ask("s.get", `{}`))
		c.want(Denied, ask("s.get", `{}`))
	})
}

func TestAnApprovalCoversNoValueThatComesLater(t *testing.T) {
	for name, c := range map[string]struct{ when, args, harmless, worse string }{
		"a bound":      {`args: [{arg: $.n, gt: 100}]`, `{"n": 150}`, `{"n": 5}`, `{"n": 1000000}`},
		"a second one": {`args: [{arg: $.live, eq: true}, {arg: $.n, gt: 100}]`, `{"live": true, "n": 150}`, `{"ok": true}`, `{"n": 1000000}`},
		"not":          {`args: [{arg: $.to, eq: us, not: true}]`, `{"to": "them"}`, `{"ok": true}`, `{"to": "others"}`},
		"exists":       {`args: [{arg: $.ticket, exists: false}, {arg: $.cc, exists: true}]`, `{"cc": "a"}`, `{"ok": true}`, `{"cc": "b"}`},
		"egress":       {`egress: {except: ours.example}`, `{"url": "https://a.example"}`, `{"url": "https://ours.example"}`, `{"url": "https://b.example"}`},
		"a sum":        {`rate: {max: 100, sum: $.n, within: 1h}`, `{"n": 150}`, `{"ok": true}`, `{"n": 1000000}`},
	} {
		t.Run(name, func(t *testing.T) {
			court := newCourt(t, t.TempDir(), load(t, `guards: [{id: g, tool: s.pay, `+c.when+`, verdict: pending_approval}]`), approval.Options{})
			inputs := func(content string) string { return `{"q": {"content": ` + content + `}}` }
			court.approved(ask("s.pay", c.args))
			running := court.want(NotRefused, ask("s.pay", c.args))
			answer := func(content string) Result {
				return court.DecideInput(t.Context(), court.e, running, jsonval.MustParse(inputs(content)))
			}
			if r := answer(c.harmless); !r.Passed() {
				t.Fatalf("a harmless answer: %s", r.RefusalText())
			}
			held := answer(c.worse)
			if held.Refusal != Held {
				t.Fatalf("an answer that nobody saw: %s, %s", held.Verdict, held.Reason)
			}
			court.decide(held.ApprovalID, true, "ann")
			if first, second := answer(c.worse), answer(c.worse); !first.Passed() || second.Refusal != Held {
				t.Errorf("the approved answer got %s, and then %s", first.Verdict, second.Verdict)
			}
			court.want(Held, ask("s.pay", c.args)) // no answer left a pass behind

			court.inputRequired(running, `"s"`)
			court.want(Held, ask("s.pay", c.args, round(`"s"`, inputs(c.worse))))
			court.want(NotRefused, ask("s.pay", c.args, round(`"s"`, inputs(c.harmless))))
		})
	}
}
