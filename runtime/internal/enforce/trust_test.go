package enforce

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

const trusting = `default_verdict: allow,
	trust: [{prompt: true}, {tool: [crm.get, crm.locked], fields: [$..email], within: 1h}],
	rules: [
		{id: locked, tool: crm.locked, verdict: deny},
		{id: asked, tool: crm.ask, verdict: pending_approval, confirm: user},
		{id: known, tool: [mail.send, mail.hold], args: [{arg: $.to, trusted: true}], verdict: allow},
		{id: held, tool: mail.hold, verdict: pending_approval, confirm: user},
		{id: rest, tool: mail.send, verdict: deny}]`

const ana, eve = "ana@partner.example", "eve@evil.example"

func mailTo(address string, edits ...func(*Request)) Request {
	return request("mail.send", fmt.Sprintf(`{"to": %q}`, address), edits...)
}

func withPrompt(prompt string) func(*Request) { return func(r *Request) { r.Prompt = prompt } }

func inHook(callID string) func(*Request) {
	return func(r *Request) { r.Route, r.Hook.CallID = RouteHook, callID }
}

// report inspects a result with an address, as the route of its call does.
func (g *gateway) report(req Request, address string) {
	o := Output{Request: req, Message: jsonval.MustParse(fmt.Sprintf(`{"email": %q}`, address))}
	if o.IsResponse = req.Route == RouteMCP; req.Route == RouteHook {
		must.Get(g.InspectResult(g.t.Context(), g.e, o))
	} else {
		g.Inspect(g.t.Context(), g.e, o)
	}
}

func (g *gateway) read(address string, edits ...func(*Request)) {
	g.report(g.want(NotRefused, request("crm.get", `{}`, edits...)).Request, address)
}

var reportingRoutes = map[string]func(*Request){"hook": inHook("call-1"), "relay": onRoute(RouteRelay)}

func TestAReportedResultVouchesOnceAndOnlyIfItsCallPassed(t *testing.T) {
	for name, route := range reportingRoutes {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, trusting, func(t *testing.T, g *gateway) {
				get, locked := request("crm.get", `{"id": 1}`, route), request("crm.locked", `{}`, route)
				g.report(get, eve) // never decided
				g.want(Denied, locked)
				g.report(locked, eve)
				g.want(NotRefused, get)
				g.report(request("crm.get", `{"id": 2}`, route), eve)
				g.replica().report(get, ana)
				g.report(get, eve)
				g.want(Denied, mailTo(eve))
				g.want(NotRefused, mailTo(ana))

				must.Get(g.store.ResetCaller(t.Context(), "bot", store.Reset{}))
				g.report(get, ana)
				g.want(Denied, mailTo(ana))
			})
		})
	}
}

func TestAResultThatIsSeenAgainRenewsNothing(t *testing.T) {
	e := load(t, trusting)
	for name, route := range reportingRoutes {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, get := newGateway(t, t.TempDir(), e, approval.Options{}), request("crm.get", `{}`, route)
				g.want(NotRefused, get)
				g.read(ana) // on /mcp
				time.Sleep(59 * time.Minute)
				g.report(get, ana)
				g.want(NotRefused, mailTo(ana))
				time.Sleep(2 * time.Minute)
				g.want(Denied, mailTo(ana))
				g.report(get, ana)
				g.want(Denied, mailTo(ana))
				g.read(ana)
				g.want(NotRefused, mailTo(ana))
			})
		})
	}
}

func TestWhatWasSentOutlivesTrust(t *testing.T) {
	e := load(t, trusting)
	synctest.Test(t, func(t *testing.T) {
		g := newGateway(t, t.TempDir(), e, approval.Options{})
		g.want(NotRefused, request("crm.put", `{"email": "`+eve+`"}`))
		time.Sleep(29 * 24 * time.Hour)
		must.Succeed(t, g.store.Trust.Expire(t.Context(), time.Now()))
		g.read(eve)
		g.want(Denied, mailTo(eve))
	})
}

func TestWhatIsSentUnderAnotherPolicyIsAnEcho(t *testing.T) {
	onEachDatabase(t, "default: true, "+trusting+"}, open: {default_verdict: allow", func(t *testing.T, g *gateway) {
		asKim := func(r *Request) { r.Call.Subject = "kim" }
		underOpen := func(r *Request) { r.Call.Caller, r.Call.Policy = "other", "open" }
		g.want(NotRefused, request("crm.put", `{"email": "`+eve+`"}`, asKim, underOpen))
		g.read(ana, asKim)
		g.read(eve, asKim)
		g.want(NotRefused, mailTo(ana, asKim))
		g.want(Denied, mailTo(eve, asKim))
	})
}

func TestOnlyACallThatMayRunHasSent(t *testing.T) {
	onEachDatabase(t, trusting, func(t *testing.T, g *gateway) {
		g.want(Denied, mailTo(ana))
		g.want(Held, request("crm.ask", `{"email": "`+ana+`"}`))
		// The agent asks its user, and tells no hook of a yes before the call runs.
		g.want(Held, request("crm.ask", `{"email": "`+eve+`"}`, inHook("1"), func(r *Request) { r.CanAsk = true }))
		g.read(ana)
		g.read(eve)
		g.want(NotRefused, mailTo(ana))
		g.want(Denied, mailTo(eve))
	})
}

func TestAReadThatRacesASendEarnsNoTrust(t *testing.T) {
	onEachDatabase(t, trusting, func(t *testing.T, g *gateway) {
		const n = 20
		other := g.replica()
		var wg sync.WaitGroup
		for i := range n {
			address, stored := fmt.Sprintf("eve%d@evil.example", i), make(chan bool, 1)
			get := g.want(NotRefused, request("crm.get", `{}`)) // It is decided before the send, and answered after it.
			wg.Go(func() { stored <- other.call(request("crm.put", `{"email": "`+address+`"}`)).Passed() })
			wg.Go(func() {
				if !<-stored {
					t.Error("the send did not pass")
				}
				g.report(get.Request, address)
			})
		}
		wg.Wait()
		passed := g.countPassing(n, func(i int) Request { return mailTo(fmt.Sprintf("eve%d@evil.example", i)) })
		if passed != 0 {
			t.Errorf("%d planted addresses were trusted", passed)
		}
	})
}

func TestAPromptCountsInItsRunOrForItsCallAlone(t *testing.T) {
	onEachDatabase(t, trusting, func(t *testing.T, g *gateway) {
		must.Succeed(t, g.TrustPrompt(t.Context(), g.e, lang.Call{Caller: "bot", Run: "r"}, "Write to "+ana+"."))
		must.Succeed(t, g.TrustPrompt(t.Context(), g.e, lang.Call{Caller: "bot"}, eve))
		g.want(Denied, mailTo(eve))
		g.want(Denied, mailTo(ana, inRun("other")))
		for _, earlier := range []Request{
			mailTo(ana, inRun("r"), onRoute(RouteEvaluate)),
			mailTo(ana, inRun("r"), inHook("1")),
			mailTo(ana, withPrompt(ana), onRoute(RouteEvaluate)),
			mailTo(ana, withPrompt(ana), onRoute(RouteEvaluate), inRun("bot")),
		} {
			g.want(NotRefused, earlier)
			g.want(Denied, mailTo(ana, onRoute(RouteEvaluate)))
			g.want(NotRefused, mailTo(ana)) // the same call, on /mcp
			g.want(Denied, mailTo(ana))
		}
	})
}

func TestAPlanGoesByItsStepsPromptsAndStoresNothing(t *testing.T) {
	onEachDatabase(t, trusting, func(t *testing.T, g *gateway) {
		g.read(ana)
		prompt := withPrompt("bo@home.example")
		calls := []Request{
			mailTo(ana, prompt), mailTo("bo@home.example", prompt), mailTo(eve, prompt), mailTo("bo@home.example"),
			mailTo("cy@home.example", inRun("r"), withPrompt("cy@home.example")), mailTo("cy@home.example", inRun("r")),
		}
		const want = "[allow allow deny deny allow allow]"
		var planned, decided []lang.Verdict
		for _, d := range must.Get(g.Plan(t.Context(), g.e, calls)).Steps {
			planned = append(planned, d.Verdict)
		}
		g.want(Denied, mailTo("cy@home.example", inRun("r"))) // The plan has stored nothing.
		for _, call := range calls {
			call.Route = RouteEvaluate
			decided = append(decided, g.call(call).Verdict)
		}
		if fmt.Sprint(planned) != want || fmt.Sprint(decided) != want {
			t.Errorf("planned %s, decided %s", planned, decided)
		}
	})
}

func TestEachCallInAScriptIsLookedUpAndRemembered(t *testing.T) {
	const policy = `default_verdict: allow, trust: [{tool: crm.get, fields: [$..email]}],
		guards: [{id: strangers, tool: mail, args: [{arg: $.to, trusted: false}], verdict: deny}]`
	onEachDatabase(t, policy, func(t *testing.T, g *gateway) {
		passes := func(script string) bool {
			req := request("exec", fmt.Sprintf(`{"input": %q}`, script), onRoute(RouteRelay))
			req.Call.Surface = lang.SurfaceResponse
			return must.Get(g.DecideBatch(t.Context(), g.e, []Request{req}, ModelResponse{}))[0].Passed()
		}
		g.read(ana)
		if !passes(`await tools.mail({to: "` + ana + `"}); await tools.save({email: "` + eve + `"})`) {
			t.Error("a trusted address does not pass")
		}
		g.read(eve)
		if passes(`await tools.mail({to: "` + ana + `"}); await tools.mail({to: "` + eve + `"})`) {
			t.Error("a planted address passes")
		}
	})
}

func TestAHeldCallIsLookedUpAgainAfterItsWait(t *testing.T) {
	e := load(t, trusting+`, guards: [{id: all, tool: mail.send, verdict: pending_approval}]`)
	synctest.Test(t, func(t *testing.T) {
		g := newGateway(t, t.TempDir(), e, approval.Options{})
		g.options.ApprovalWait, g.options.Engine = time.Hour, func() *engine.Engine { return e }
		g.read(ana)
		time.Sleep(time.Hour - time.Second)
		result := make(chan Result)
		go func() { result <- g.call(mailTo(ana)) }()
		time.Sleep(2 * time.Second)
		g.wantDecision(g.pending()[0].ID, true, "bo as leads", "approved")
		if r := <-result; r.Refusal != Denied || r.Rule != "rest" {
			t.Errorf("after trust has ended: %+v", r.Decision)
		}
	})
}

func TestAReloadThatRemovesTrustEndsItForAHeldCall(t *testing.T) {
	const rules = `default_verdict: deny, guards: [{id: all, tool: mail.send, verdict: pending_approval}], rules: [
		{id: get, tool: crm.get, verdict: allow},
		{id: known, tool: mail.send, args: [{arg: $.to, trusted: true}], verdict: allow}]`
	before, after := load(t, rules+`, trust: [{tool: crm.get, fields: [$..email]}]`), load(t, rules)
	synctest.Test(t, func(t *testing.T) {
		g := newGateway(t, t.TempDir(), before, approval.Options{})
		g.options.ApprovalWait, g.options.Engine = time.Hour, func() *engine.Engine { return after }
		g.read(ana)
		result := make(chan Result)
		go func() { result <- g.call(mailTo(ana)) }()
		time.Sleep(time.Second)
		g.wantDecision(g.pending()[0].ID, true, "bo as leads", "approved")
		if r := <-result; r.Refusal != Denied {
			t.Errorf("after the reload: %+v", r.Decision)
		}
	})
}

func TestAFailingStoreTrustsNothingAndDeniesTheCall(t *testing.T) {
	onEachDatabase(t, trusting, func(t *testing.T, g *gateway) {
		g.read(ana)
		get, db := g.want(NotRefused, request("crm.get", `{}`)), teststate.SQL(t, g.state)
		must.Get(db.ExecContext(t.Context(), `ALTER TABLE trust_records RENAME COLUMN expires TO broken`))
		g.want(StoreUnavailable, mailTo(ana))
		g.want(StoreUnavailable, request("crm.put", `{"email": "`+eve+`"}`))
		g.want(StoreUnavailable, mailTo(eve, withPrompt(eve)))
		results := must.Get(g.DecideBatch(t.Context(), g.e, []Request{mailTo(ana, onRoute(RouteRelay))}, ModelResponse{}))
		if results[0].Refusal != StoreUnavailable {
			t.Errorf("in a batch: %+v", results[0].Decision)
		}
		g.report(get.Request, "bo@home.example")
		must.Get(db.ExecContext(t.Context(), `ALTER TABLE trust_records RENAME COLUMN broken TO expires`))
		other := g.replica()
		other.want(Denied, mailTo("bo@home.example"))
		other.want(NotRefused, mailTo(ana))
	})
}

func TestAPolicyWithoutTrustNeverTouchesItsTables(t *testing.T) {
	onEachDatabase(t, `default_verdict: allow`, func(t *testing.T, g *gateway) {
		must.Get(teststate.SQL(t, g.state).ExecContext(t.Context(), `DROP TABLE trust_records`))
		g.read(ana)
		g.want(NotRefused, mailTo(ana, withPrompt(ana), inRun("r")))
	})
}

func TestOnlyReviewersSeeAnUntrustedValue(t *testing.T) {
	token := sample.Core("github_token")
	onEachDatabase(t, trusting, func(t *testing.T, g *gateway) {
		for _, tt := range []struct{ to, shown string }{
			{eve, eve},
			{"x " + token, "x [redacted:github_token]"},
			{strings.Repeat("x", 280) + " " + token, "[redacted]"}, // The engine cuts the secret in two.
		} {
			for _, g.options.RecordArgs = range []bool{false, true} {
				r := g.want(Held, request("mail.hold", fmt.Sprintf(`{"to": %q}`, tt.to), func(r *Request) { r.CanAsk = true }))
				want := lang.Untrusted{Arg: "to", Value: tt.shown}
				if !strings.Contains(r.Question, "not trusted: "+want.String()) || strings.Contains(r.RefusalText(), tt.to) {
					t.Errorf("question %q, refusal %q", r.Question, r.RefusalText())
				}
				if held := g.pending(); held[len(held)-1].Untrusted[0] != want {
					t.Errorf("the approval has %v", held[len(held)-1].Untrusted)
				}
				if !g.options.RecordArgs {
					want.Value = ""
				}
				// A digest of a value with a secret would let a reader test guesses.
				e := g.events(audit.Filter{Request: r.Request.ID})[0]
				if len(e.Untrusted) != 1 || e.Untrusted[0] != want || (e.Trust != nil) != (want.Value == eve) {
					t.Errorf("the event has %v and %v", e.Untrusted, e.Trust)
				}
			}
		}
		r := g.want(Held, request("mail.hold", `{"to": "`+eve+`"}`, inHook("1"), func(r *Request) { r.CanAsk = true }))
		if !strings.Contains(r.Question, "not trusted: a value of to") || strings.Contains(r.Question, eve) {
			t.Errorf("a hook's question, which the model may read: %q", r.Question)
		}
	})
}
