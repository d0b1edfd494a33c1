package enforce

import (
	"cmp"
	"context"
	"errors"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/internal/store/trust"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
)

// ruleStore is the rule that a decision names when the store, not a rule, denied the call.
const ruleStore = "store"

// An attempt is one decision on one call. [Enforcer.begin] creates it outside any lock. Then [attempt.evaluate],
// [attempt.requestApproval] and [attempt.record] run in one transaction, and [attempt.end] returns the result. A call
// that reads no history and has no approval or grant skips the transaction, and only has its event appended.
type attempt struct {
	enforcer *Enforcer
	engine   *engine.Engine
	ctx      context.Context
	endSpan  func(surface, verdict, would string)
	req      Request
	notSent  error // why the call cannot be sent, whatever its verdict

	match          *engine.Match // nil in RecordDecision
	withoutHistory engine.Outcome
	args           *jsonval.Value // the call's, after any conversion that is certain to run
	argsHash       string
	callKey        store.Lock // identifies the call with these arguments
	grantKey       store.Lock
	approvalKey    store.Lock // before it is bound to the scope, the subject and the folders
	scope          approval.Scope
	recordedArgs   *jsonval.Value      // for the audit log
	destination    string              // likewise
	folders        lang.Folders        // likewise
	draft          *approvals.Approval // made ahead of the transaction if the call will probably be held
	hookedCalls    *hookedCalls        // set on RouteHook

	// These are set only under a policy with `trust`.
	trustErr       error // the store has failed, so the call is denied
	readsTrust     bool  // the call may fare differently in another run, whose prompts differ
	sent           *trust.Batch
	expectedResult *notes.Note
	answers        *audit.Answers   // for the audit log
	untrusted      []lang.Untrusted // those of withoutHistory, masked

	progress
}

// progress is what an attempt's transaction has found so far.
type progress struct {
	outcome      engine.Outcome
	refusal      Refusal
	grant        grant
	isRepeat     bool                // the call passed before, and is now using the grant that it got then
	grantNote    *notes.Note         // where that grant is stored
	approval     *approvals.Approval // the stored approval of a call that the engine holds
	expiredID    string              // the ID of the call's earlier approval, if that has expired
	receiptCheck string              // "valid" or "invalid", if a receipt was checked
	draftAdded   bool
	question     string // as in [Result]
	shown        string // likewise
	unconfirmed  string // likewise
	confirmed    bool   // the request's yes has approved the call
	otherRun     *grant // the call's grant, if that has a run and the call names none
	hooked       *hookedCall
}

func (en *Enforcer) newAttempt(ctx context.Context, e *engine.Engine, req Request) *attempt {
	a := &attempt{enforcer: en, engine: e, req: req.normalized()}
	a.ctx, a.endSpan = telemetry.StartPolicy(ctx, req.Call.Tool)
	call := e.Coerce(req.Call)
	a.args = call.Args
	a.callKey, a.argsHash = en.approvals.Identify(call)
	return a
}

// begin does the work that needs no transaction.
func (en *Enforcer) begin(ctx context.Context, e *engine.Engine, req Request) (a *attempt) {
	req.Call.Trusted = nil // An earlier decision's may be from a policy that has since lost its `trust`.
	usesTrust := e.UsesTrust(req.Call)
	en.inTurn(req.Call, func() {
		if a = en.newAttempt(ctx, e, req); !usesTrust {
			a.judge()
		}
	})
	if usesTrust {
		a.judgeWithTrust()
	}
	return a
}

func (a *attempt) judgeAgain() {
	if a.engine.UsesTrust(a.req.Call) {
		a.judgeWithTrust()
	} else {
		a.enforcer.inTurn(a.req.Call, a.judge)
	}
}

func (a *attempt) judge() {
	en, e, req, call := a.enforcer, a.engine, a.req, a.req.Call
	a.match = e.Match(call)
	a.withoutHistory = a.match.Decide(nil)
	a.setApprovalKey()
	if a.isFollowUp() {
		a.grantKey = followUpKey(a.callKey, req.RequestState)
	} else {
		a.grantKey = a.redactedKey(a.withoutHistory)
	}
	if req.Route == RouteHook {
		a.hookedCalls = hookedCallsOf(req, a.grantKey)
	}
	if en.options.RecordArgs {
		a.recordedArgs, a.destination = approval.Mask(a.args, call.Destination)
		a.recordedArgs = cmp.Or(a.recordedArgs, jsonval.NewObject()) // {} means no arguments; nil, not recorded
		a.folders = match.CleanFolders(call.Folders).MapFolders(approval.MaskText)
	}
	if a.withoutHistory.Verdict == lang.PendingApproval {
		a.draft = new(en.approvals.Draft(e, call, a.withoutHistory))
	}
}

// setApprovalKey sets what [attempt.approvalKeys] needs besides the call's key.
func (a *attempt) setApprovalKey() {
	a.scope, a.approvalKey = a.enforcer.approvals.ScopeOf(a.engine, a.req.Call), a.callKey
	if a.isFollowUp() {
		// The key covers the inputs, so that approving the first request cannot release inputs that nobody saw.
		inputs := a.enforcer.store.Secrets.Hash(a.req.Call.Inputs)
		a.approvalKey = approval.DeriveKey(followUpKey(a.callKey, a.req.RequestState), string(inputs[:]))
	}
}

func (a *attempt) isFollowUp() bool { return a.req.RequestState != nil || a.req.Call.Inputs != nil }

func (a *attempt) appendLocks(locks []store.Lock) []store.Lock {
	for _, key := range a.match.Keys() {
		locks = append(locks, store.Lock(key))
	}
	if a.hookedCalls != nil {
		locks = append(locks, a.hookedCalls.lock())
		if a.req.CanAsk {
			locks = append(locks, unansweredLock(a.req.owner()))
		}
	}
	if a.expectedResult != nil {
		locks = append(locks, a.expectedResult.Scope().Locks...)
	}
	return append(append(a.sent.AppendLock(locks), a.grantKey), a.approvalKeys()...)
}

// approvalKeys returns the key of the call's approval, and then the key under which state schema 1 stored it, with no
// scope. No new approval gets that key, and no call of that time had reported folders.
func (a *attempt) approvalKeys() []store.Lock {
	folders := a.req.Call.Folders
	bound := a.scope.Bind(approval.InContext(a.approvalKey, a.req.Call))
	if a.req.Route != RouteMCP && folders != (lang.Folders{}) {
		return []store.Lock{bound}
	}
	return []store.Lock{bound, a.approvalKey}
}

func (a *attempt) setOutcome(out engine.Outcome) { a.outcome, a.refusal = out, refusalOf(out.Decision) }

func (a *attempt) deny(refusal Refusal, reason string) {
	a.refusal, a.outcome.Verdict, a.outcome.Reason = refusal, lang.Deny, reason
	a.outcome.Args, a.outcome.Inputs, a.question, a.unconfirmed = nil, nil, "", ""
}

var (
	errNeedsApproval = errors.New("the call would ask for an approval, or use one")
	errOtherRun      = errors.New("the call belongs to the run in its grant")
)

// commit decides and records the call. It may instead write nothing, and return errOtherRun or, with stopAtApproval,
// errNeedsApproval.
func (a *attempt) commit(stopAtApproval bool) error {
	st := a.enforcer.store
	if a.trustErr != nil {
		a.setOutcome(a.withoutHistory)
		return a.trustErr
	}
	needsTx := len(a.match.Keys()) > 0 || a.grantMatters(a.withoutHistory) || a.hookedCalls != nil ||
		a.sent != nil || a.expectedResult != nil
	if !needsTx {
		a.setOutcome(a.withoutHistory)
		a.refuseIfNotSent()
		return st.Audit.Append(a.ctx, a.event())
	}
	return st.Update(a.ctx, store.Scope{Queue: a.req.owner(), Locks: a.appendLocks(nil)}, func(tx *store.Tx) error {
		a.evaluate(tx, tx.Counters)
		if a.otherRun != nil {
			return errOtherRun
		}
		a.refuseIfNotSent()
		if stopAtApproval && (a.refusal == Held || a.refusal == NotRefused && a.outcome.ApprovalID != "") {
			return errNeedsApproval
		}
		a.requestApproval(tx, "")
		a.record(tx)
		return nil
	})
}

func (a *attempt) refuseIfNotSent() {
	if a.notSent != nil && a.outcome.Verdict != lang.Deny {
		a.refusal = NotSent
	}
}

// evaluate decides the call. The history has the stored counts and, in a batch, the calls ahead of this one.
func (a *attempt) evaluate(tx *store.Tx, history engine.History) {
	isHook := a.req.Route == RouteHook
	if isHook {
		a.findHookedCall(tx)
	}
	a.setOutcome(a.decide(tx, history))
	if (isHook || a.req.Route == RouteMCP) && a.grantMatters(a.outcome) {
		a.redeemGrant(tx)
	}
	if isHook {
		a.denyIfNotRewritable()
	}
	if a.refusal == Held {
		a.checkApproval(tx)
	}
	if a.refusal != NotRefused {
		return
	}
	a.outcome.Increments = a.uncountedIncrements(tx.Counters)
	err := tx.Counters.CheckQuota(a.outcome.Increments, a.req.Call.At)
	if err != nil && a.engine.Enforces(a.req.Call.Caller) {
		a.deny(Denied, err.Error())
		a.outcome.Rule = ruleStore
	} else if err != nil {
		a.outcome.Increments = nil
	}
}

// record appends the call's event. If the call passes, record first counts it, and consumes its approval or grant.
func (a *attempt) record(tx *store.Tx) {
	if a.refusal == NotRefused {
		if a.confirmed {
			tx.Audit.Append(a.approval.Event(a.approval.Decided).Encode())
		}
		if a.approval != nil {
			used := *a.approval
			used.State = approvals.Used
			tx.Approvals.Update(used)
		}
		if a.grantNote != nil {
			tx.Notes.Delete(*a.grantNote)
		}
		a.grant.setContext(a.req)
		a.grant.count(tx, a.outcome.Increments, a.req.Call.At)
		a.issueGrant(tx)
	}
	a.recordTrust(tx)
	if a.hooked != nil {
		a.recordHookedCall(tx)
	} else {
		tx.Audit.Append(a.event().Encode())
	}
}

func (a *attempt) event() audit.Event {
	e, out := a.req.event(audit.KindCall), &a.outcome
	e.Verdict, e.Rule, e.Reason, e.Policy, e.Bundle = out.Verdict, out.Rule, out.Reason, out.Policy, out.Bundle
	e.Would, e.WouldRule, e.Gap, e.Repeat = out.Would, out.WouldRule, out.Gap, a.isRepeat
	e.CostCents, e.Signals, e.ApprovalID = out.CostCents, out.Signals, out.ApprovalID
	e.ArgsHash, e.Args, e.Destination = a.argsHash, a.recordedArgs, a.destination
	e.Folders, e.FoldersReported = a.folders, a.req.Route != RouteMCP && a.folders != lang.Folders{}
	e.MayRunElsewhere = a.req.Call.MayRunElsewhere && a.folders.Cwd != ""
	e.Claims = a.engine.ClaimsRead(a.req.Call.Claims)
	e.Untrusted, e.Trust = a.untrustedForEvent(), a.answers
	if a.refusal == NotRefused && out.ApprovalID != "" {
		e.Approvers = a.grant.approvers()
	}
	if a.refusal == NotSent {
		e.Outcome, e.Reason = lang.NotSent, withCause(e.Reason, a.notSent)
	}
	return e
}

// end returns the result, which is a denial if the commit failed.
func (a *attempt) end(commitErr error) Result {
	if commitErr != nil {
		d := lang.Decision{Rule: ruleStore, Policy: a.outcome.Policy, Bundle: a.engine.Digest()}
		a.outcome = engine.Outcome{Decision: d}
		a.deny(StoreUnavailable, unavailableReason(commitErr))
	} else if a.draftAdded {
		a.enforcer.approvals.WakeAnnouncer()
	}
	if telemetry.Enabled(a.ctx) {
		a.emitSpans(commitErr == nil)
	}
	a.req.responded = a.expectResponse()
	return Result{
		Decision: a.outcome.Decision, Inputs: a.outcome.Inputs, Refusal: a.refusal, Request: a.req, Cause: a.notSent,
		callKey: a.callKey, scope: a.scope, grant: a.grant, expiredID: a.expiredID,
		Question: a.question, shown: a.shown, unconfirmed: a.unconfirmed,
	}
}

// emitSpans emits the spans for the schema check and the approval steps, after the fact, and ends the decision's span.
func (a *attempt) emitSpans(committed bool) {
	d := a.withoutHistory.Decision
	_, pinned := a.engine.Document().Tool(a.req.Call.Tool)
	if pinned && a.match != nil && (d.Verdict != lang.Deny || d.Rule == lang.RuleSchema) {
		telemetry.RecordSchemaCheck(a.ctx, d.Rule != lang.RuleSchema && d.WouldRule != lang.RuleSchema)
	}
	if committed && a.confirmed && a.refusal == NotRefused {
		telemetry.RecordApproval(a.ctx, telemetry.Decide, string(approvals.Approved))
	}
	if a.receiptCheck != "" {
		telemetry.RecordApproval(a.ctx, telemetry.Verify, a.receiptCheck)
	}
	switch {
	case committed && a.draftAdded:
		telemetry.RecordApproval(a.ctx, telemetry.Issue, string(approvals.Pending))
	case committed && a.approval != nil && a.refusal == NotRefused:
		telemetry.RecordApproval(a.ctx, telemetry.Consume, string(approvals.Used))
	case committed && a.approval != nil && a.outcome.Verdict == lang.Deny:
		telemetry.RecordApproval(a.ctx, telemetry.Consume, string(a.approval.State))
	}
	a.endSpan(string(a.req.Call.Surface), string(a.outcome.Verdict), string(a.outcome.Would))
}
