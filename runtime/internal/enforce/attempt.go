package enforce

import (
	"context"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
)

// ruleStore is what a decision names when the store, not a rule, denied the call.
const ruleStore = "store"

// An attempt is one call on its way through the judge: begin, outside any lock;
// then in a transaction assess, which only reads, and hold and settle, which write; then end.
type attempt struct {
	judge  *Enforcer
	engine *engine.Engine
	ctx    context.Context
	span   telemetry.Policy
	req    Request

	match    *engine.Match
	fresh    engine.Outcome // with no history
	argsHash string
	key      store.Lock // of the call as it was sent
	passKey  store.Lock // of the pass that it may take or leave
	holdKey  store.Lock // of its approval
	shown    approvals.Details
	draft    *approvals.Approval

	out     engine.Outcome
	refusal Refusal
	earlier *earlierPass
	pass    pass
	found   *approvals.Approval // what the store has on a call that the engine holds
	lapsed  string
	receipt string // "valid" or "invalid", once one was checked
	issued  bool
}

func (en *Enforcer) begin(ctx context.Context, e *engine.Engine, req Request) *attempt {
	a := &attempt{judge: en, engine: e, req: req.arrived()}
	a.ctx, a.span = telemetry.StartPolicy(ctx, req.Call.Tool)
	call := a.req.Call
	a.match = e.Match(call)
	a.fresh = a.match.Decide(nil)
	a.key, a.argsHash = en.approvals.Identify(call)
	a.passKey, a.holdKey = a.key, a.key
	switch {
	case a.isLaterRound():
		// An approval of the first round must not release inputs that nobody saw.
		a.passKey = roundKey(a.key, req.RequestState)
		inputs := en.store.Secrets.Hash(call.Inputs.Canonical())
		a.holdKey = approval.Narrow(a.passKey, string(inputs[:]))
	case a.fresh.Args != nil:
		// Whether or not the agent goes on with the redacted arguments, those are what the tool gets.
		call.Args = a.fresh.Args
		a.passKey, _ = en.approvals.Identify(call)
	}
	if en.options.RecordArgs {
		a.shown = approval.Show(a.req.Call, engine.Outcome{})
	}
	if a.fresh.Verdict == lang.PendingApproval {
		a.draft = new(en.approvals.Draft(e, a.req.Call, a.fresh))
	}
	return a
}

func (a *attempt) isLaterRound() bool { return a.req.RequestState != nil || a.req.Call.Inputs != nil }

// needsNoState reports whether the call needs nothing of the store but its event.
func (a *attempt) needsNoState() bool { return len(a.match.Keys()) == 0 && !a.passMatters(a.fresh) }

// passMatters reports whether it makes a difference that this call has passed before.
func (a *attempt) passMatters(out engine.Outcome) bool {
	if out.Verdict == lang.Deny {
		return len(a.match.Keys()) > 0
	}
	return !out.Verdict.Passes() || len(out.Increments) > 0 || !out.CostCents.IsZero() || a.isLaterRound()
}

func (a *attempt) appendLocks(locks []store.Lock) []store.Lock {
	for _, key := range a.match.Keys() {
		locks = append(locks, store.Lock(key))
	}
	return append(locks, a.passKey, a.holdKey)
}

func (a *attempt) decided(out engine.Outcome) { a.out, a.refusal = out, refusalOf(out.Decision) }

func (a *attempt) deny(refusal Refusal, reason string) {
	a.refusal, a.out.Verdict, a.out.Reason = refusal, lang.Deny, reason
	a.out.Args, a.out.Inputs = nil, nil
}

// assess finds what the call comes to, after the stored history and the marks of the calls ahead of it in a batch.
func (a *attempt) assess(tx *store.Tx, ahead []stamp) {
	if tx == nil {
		a.decided(a.fresh)
		return
	}
	a.decided(a.match.Decide(&view{past: tx.Counters, plus: ahead}))
	if a.req.Route == RouteMCP && a.passMatters(a.out) {
		a.takePass(tx)
	}
	if a.refusal == Held {
		a.consult(tx)
	}
	if a.refusal != NotRefused {
		return
	}
	a.out.Increments = a.uncounted(tx.Counters)
	switch err := tx.Counters.CheckQuota(a.out.Increments, a.req.Call.At); {
	case err == nil:
	case a.engine.Enforces(a.req.Call.Caller):
		a.deny(Denied, err.Error())
		a.out.Rule = ruleStore
	default:
		a.out.Increments = nil
	}
}

// settle writes what follows from the call's verdict.
func (a *attempt) settle(tx *store.Tx) {
	if a.refusal == NotRefused {
		if a.found != nil {
			approval.Spend(tx, *a.found)
		}
		if a.earlier != nil && a.req.running == nil {
			tx.Notes.Delete(a.earlier.note)
		}
		if a.found != nil || a.earlier != nil && a.earlier.Approval != "" {
			tx.Durable() // a power cut must not bring the approval back
		}
		a.pass.Marks = append(slices.Clip(a.pass.Marks), stamps(a.out.Increments, a.req.Call.At, tx.Counters.Increment(a.out.Increments, a.req.Call.At))...)
		a.leavePass(tx)
	}
	tx.Audit.Append(a.event().Encode())
}

func (a *attempt) event() audit.Event {
	e, d := a.req.event(audit.KindCall), &a.out
	e.Verdict, e.Rule, e.Reason, e.Policy, e.Bundle, e.Would, e.WouldRule = d.Verdict, d.Rule, d.Reason, d.Policy, d.Bundle, d.Would, d.WouldRule
	e.CostCents, e.Signals, e.ApprovalID, e.Gap, e.Repeat = d.CostCents, d.Signals, d.ApprovalID, d.Gap, a.earlier != nil
	e.ArgsHash, e.Args, e.Destination = a.argsHash, a.shown.Args, a.shown.Destination
	if a.judge.options.RecordArgs && e.Args == nil && a.match != nil {
		e.Args = noArguments // so that a reader can tell "none" from "not recorded"
	}
	return e
}

// end takes the outcome of the commit.
func (a *attempt) end(err error) Result {
	if err != nil {
		a.out = engine.Outcome{Decision: lang.Decision{Rule: ruleStore, Policy: a.out.Policy, Bundle: a.engine.Digest()}}
		a.deny(StoreUnavailable, unavailableReason(err))
	} else if a.issued {
		a.judge.approvals.Held()
	}
	if telemetry.On(a.ctx) {
		a.report(err == nil)
	}
	return Result{Decision: a.out.Decision, Inputs: a.out.Inputs, Refusal: a.refusal, Request: a.req, Engine: a.engine, key: a.key, pass: a.pass, lapsed: a.lapsed}
}

// report sends the steps that were taken inside the engine and the transaction.
func (a *attempt) report(committed bool) {
	d := a.fresh.Decision
	if _, pinned := a.engine.Document().Tool(a.req.Call.Tool); pinned && a.match != nil && (d.Verdict != lang.Deny || d.Rule == lang.RuleSchema) {
		telemetry.StartSchema(a.ctx).End(d.Rule != lang.RuleSchema && d.WouldRule != lang.RuleSchema)
	}
	if a.receipt != "" {
		telemetry.StartApproval(a.ctx, telemetry.Verify).End(a.receipt)
	}
	switch {
	case committed && a.issued:
		telemetry.StartApproval(a.ctx, telemetry.Issue).End(string(approvals.Pending))
	case committed && a.found != nil && a.refusal == NotRefused:
		telemetry.StartApproval(a.ctx, telemetry.Consume).End(string(approvals.Used))
	case committed && a.found != nil && a.refusal != Held:
		telemetry.StartApproval(a.ctx, telemetry.Consume).End(string(a.found.State))
	}
	a.span.End(string(a.req.Call.Surface), string(a.out.Verdict), string(a.out.Would))
}
