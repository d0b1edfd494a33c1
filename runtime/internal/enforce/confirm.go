package enforce

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// This file has the user confirm a held call, if its rules say `confirm: user`. [Enforcer.Decide] returns the question.
// A route that can keep the request open passes it on in [Enforcer.Ask]. Any other responds with the question and a
// ticket, and brings the answer to [Enforcer.Resume].

// Answer is what a user has said to a [Result.Question].
type Answer uint8

// All but Yes and No leave the call held.
const (
	NoAnswer Answer = iota
	Yes
	No
	Declined // not taken for a no, since clients that run unattended decline every question
	NoChoice // the form was accepted, but holds neither choice
)

// announceDelay is how long a user has a question to themselves, before the approvers are told of the hold.
const announceDelay = 2 * time.Minute

// Why the user has not confirmed a call that they could have.
const (
	cannotAsk = "This client cannot ask its user to confirm it."
	tooLong   = "It is too long to show to the user for confirmation."
)

// whyStillHeld has the same for each answer that decides nothing.
var whyStillHeld = map[Answer]string{
	NoAnswer: "The client was asked to have its user confirm it, and brought no yes or no.",
	Declined: "The client, or its user, declined the question whether to run it. Do not ask again unless the user says so.",
	NoChoice: "The client was asked to have its user confirm it. It accepted the form, but without yes or no as `run`.",
}

// A confirmation is a user's yes. It counts only for the request that brings it, and for the question that it answers.
type confirmation struct{ approvalID, shown string }

// shownDigest covers what can change between two questions about one call: its redactions, and the rules that hold it.
func (a *attempt) shownDigest() string {
	secrets, out := a.enforcer.store.Secrets, &a.outcome
	args, inputs := secrets.Hash(out.Args), secrets.Hash(out.Inputs)
	sum := approval.DeriveKey(store.Lock(args[:]), append(out.Requirements.Rules(), string(inputs[:]))...)
	return hex.EncodeToString(sum[:16])
}

// confirms reports whether the request brings a yes that releases the call from a pending approval.
func (a *attempt) confirms(pending approvals.Approval) bool {
	return a.req.yes.approvalID == pending.ID && a.outcome.Requirements.Confirmable() && a.req.yes.shown == a.shownDigest()
}

// prepareQuestion sets the question for a held call whose approval is pending, or else says why there is none.
func (a *attempt) prepareQuestion(pending approvals.Approval) {
	switch {
	case !a.outcome.Requirements.Confirmable():
	case pending.Subject != a.req.Call.Subject: // State schema 1 stored no subject, so the approval is not this user's.
	case a.req.Route == RouteHook:
		if a.req.CanAsk {
			a.question = hookQuestion(pending, a.outcome.Untrusted)
		}
	case !a.req.CanAsk:
		a.unconfirmed = cannotAsk
	default:
		out, call := &a.outcome, &a.req.Call
		a.question = approval.Question(a.currentDraft(), cmp.Or(out.Args, call.Args), cmp.Or(out.Inputs, call.Inputs))
		if a.question == "" {
			a.unconfirmed = tooLong
		} else {
			a.shown = a.shownDigest()
		}
	}
}

// Ask has `ask` put a held call's question to the user, and returns the call's next result. The context of `ask` ends
// when no answer is wanted any more, such as when an approver has decided.
func (en *Enforcer) Ask(ctx context.Context, req Request, held Result, ask func(context.Context) Answer) Result {
	w, answered := en.startWait(ctx, req, approval.AnswerTimeout), make(chan Answer)
	go func() {
		answer := ask(w.ctx)
		w.stop()
		answered <- answer
	}()
	state := w.wait(held.ApprovalID)
	w.stop()
	req.ID = held.Request.ID
	return en.applyAnswer(ctx, req, held, state, <-answered)
}

// NewTicket returns the ticket that must come back with the answer to a held call's question. It carries `saved`.
func (en *Enforcer) NewTicket(held Result, saved string) string {
	return en.approvals.NewTicket(held.ApprovalID, held.shown, saved)
}

// OpenTicket returns what a ticket says. If it fails, call [Enforcer.RefuseTicket].
func (en *Enforcer) OpenTicket(text string) (approval.Ticket, error) {
	return en.approvals.OpenTicket(text)
}

// Resume decides a call that has come back with a ticket and its user's answer.
func (en *Enforcer) Resume(ctx context.Context, req Request, ticket approval.Ticket, answer Answer) Result {
	e := en.options.Engine()
	a := &attempt{enforcer: en, engine: e, req: req.normalized()}
	en.inTurn(req.Call, func() {
		a.callKey, _ = en.approvals.Identify(e.Coerce(req.Call))
		a.setApprovalKey()
	})
	found, err := en.approvals.SpendTicket(ctx, ticket, req.owner(), a.approvalKeys())
	if err != nil {
		return en.RefuseTicket(ctx, req, err)
	}
	d := lang.Decision{
		Verdict: lang.PendingApproval, Rule: found.Rule, Reason: found.Reason, Policy: found.Policy,
		Bundle: e.Digest(), ApprovalID: found.ID,
	}
	held := Result{Decision: d, Refusal: Held, Request: a.req, shown: ticket.Shown}
	return en.applyAnswer(ctx, req, held, found.State, answer)
}

// RefuseTicket denies a call whose ticket is of no use, whatever the policy says of the call itself.
func (en *Enforcer) RefuseTicket(ctx context.Context, req Request, cause error) Result {
	e := en.options.Engine()
	d := lang.Decision{Rule: ruleStore, Policy: e.PolicyFor(req.Call.Caller), Bundle: e.Digest()}
	if !errors.As(cause, new(approval.TicketError)) {
		return en.recordDenial(ctx, Result{Decision: d, Request: req}, StoreUnavailable, unavailableReason(cause))
	}
	d.Rule = lang.RuleMethods // as for any answer that belongs to no call
	return en.recordDenial(ctx, Result{Decision: d, Request: req}, InvalidReceipt,
		cause.Error()+"; this request has run nothing")
}

// applyAnswer returns a held call's result after its question. `state` is that of its approval.
func (en *Enforcer) applyAnswer(
	ctx context.Context, req Request, held Result, state approvals.State, answer Answer,
) Result {
	switch {
	case answer == No: // The call is not decided again, since a reload or the passing of time might let it through.
		// If this fails, an approver has come first, the rules have changed or the store is down. The call is denied anyway.
		_ = en.approvals.Decline(context.WithoutCancel(ctx), en.options.Engine(), held.ApprovalID, req.Call.Identity())
		return en.recordDenial(ctx, held, Rejected, declinedReason(held.ApprovalID))
	case state == approvals.Expired:
		return en.recordDenial(ctx, held, Expired, expiredReason(held.ApprovalID))
	case answer == Yes:
		req.yes = confirmation{held.ApprovalID, held.shown}
	case state == approvals.Pending:
		en.approvals.AnnounceNow(context.WithoutCancel(ctx), held.ApprovalID)
		held.Question, held.unconfirmed = "", whyStillHeld[answer]
		return held
	}
	r := en.Decide(ctx, en.options.Engine(), req)
	r.Waited = true
	return r
}
