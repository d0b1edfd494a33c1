package enforce

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
)

// checkApproval looks for a person's decision on a call that the engine holds, and applies it.
func (a *attempt) checkApproval(tx *store.Tx) {
	if a.grantCoversHold() {
		a.release(a.grant.ApprovalID, a.grant.approvers())
		return
	}
	if a.req.Receipt != "" {
		a.checkReceipt(tx)
		return
	}
	found, ok := tx.Approvals.LatestHold(a.approvalKeys()...)
	if !ok {
		return
	}
	a.approval = &found
	switch {
	case found.State == approvals.Pending && a.confirms(found):
		found.Require(a.outcome.Requirements)
		found, a.confirmed = approval.Confirmed(found, a.req.Call.At), true
		a.release(found.ID, found.ApprovedBy)
	case found.State == approvals.Approved && a.releasedBy(found.ApprovedBy):
		a.release(found.ID, found.ApprovedBy)
	case found.State == approvals.Rejected && a.req.Call.At.Before(found.Expires):
		a.outcome.ApprovalID = found.ID
		a.deny(Rejected, rejectedReason(found))
	}
}

// releasedBy reports whether the approvers are enough for the rules that hold the call now.
func (a *attempt) releasedBy(approvers lang.Approvers) bool {
	return a.outcome.Requirements.MetBy(a.withoutRequester(approvers))
}

// withoutRequester leaves out the call's own subject, who could approve it if the approval was stored with no subject.
func (a *attempt) withoutRequester(approvers lang.Approvers) lang.Approvers {
	return slices.DeleteFunc(slices.Clone(approvers), func(by lang.Approver) bool {
		return !by.Confirmed && by.Subject != "" && engine.SameSubject(by.Subject, a.req.Call.Subject)
	})
}

// grantCoversHold reports whether the approval recorded in the call's grant also releases the call from this hold.
func (a *attempt) grantCoversHold() bool {
	return a.grant.ApprovalID != "" && a.releasedBy(a.grant.approvers()) &&
		(!a.isFollowUp() || a.match.CoversFollowUp(a.grant.ApprovedRules, a.outcome))
}

func (a *attempt) checkReceipt(tx *store.Tx) {
	a.receiptCheck = "invalid"
	id, err := a.enforcer.approvals.Verify(a.req.Receipt, a.approvalKeys()...)
	if err != nil {
		a.deny(InvalidReceipt, err.Error())
		return
	}
	found, ok := tx.Approvals.Get(id)
	a.outcome.ApprovalID = id
	switch {
	case found.State == approvals.Used:
		a.deny(InvalidReceipt, "the receipt is spent: its call has passed once")
	case !ok || found.State != approvals.Approved:
		a.deny(InvalidReceipt, "the receipt has expired")
	case !a.releasedBy(found.ApprovedBy):
		awaited := a.outcome.Requirements.Awaited(a.withoutRequester(found.ApprovedBy))
		a.deny(InvalidReceipt, fmt.Sprintf("the receipt was %s, but %s", found.ApprovedBy, awaited))
	default:
		a.receiptCheck, a.approval = "valid", &found
		a.release(found.ID, found.ApprovedBy)
	}
}

func (a *attempt) release(approvalID string, by lang.Approvers) {
	rules := slices.Sorted(slices.Values(slices.Concat(a.grant.ApprovedRules, a.outcome.Requirements.Rules())))
	a.grant.ApprovalID, a.grant.Approvers, a.grant.ApprovedRules = approvalID, by, slices.Compact(rules)
	a.outcome.Release(by)
	a.refusal, a.outcome.ApprovalID = NotRefused, approvalID
}

// requestApproval makes sure that a held call has a pending approval, and creates one if needed. If the call is part of
// a model's response, responseKey identifies that response.
func (a *attempt) requestApproval(tx *store.Tx, responseKey string) {
	if a.refusal != Held {
		return
	}
	out := &a.outcome
	switch old := a.approval; {
	case old == nil:
	case old.State == approvals.Pending:
		out.ApprovalID, responseKey = old.ID, cmp.Or(responseKey, old.Terms.AnswerKey)
		if responseKey != old.Terms.AnswerKey || !old.Requirements.Equal(out.Requirements) {
			old.Terms.AnswerKey = responseKey
			old.Require(out.Requirements)
			tx.Approvals.Update(*old)
		}
		a.prepareQuestion(*old)
		return
	case old.State == approvals.Approved: // but its approvers are no longer enough for the rules
		expire(tx, *old, a.req.Call.At)
		a.expiredID = old.ID
	case old.State == approvals.Expired:
		a.expiredID = old.ID
	}
	d, delay := a.currentDraft(), time.Duration(0)
	a.prepareQuestion(d)
	if a.question != "" {
		delay = announceDelay
	}
	d.CallKey = a.approvalKeys()[0]
	d.Request, d.Conversation, d.Terms.AnswerKey = a.req.ID, a.req.Conversation, responseKey
	if err := a.enforcer.approvals.Add(tx, d, delay); err != nil {
		a.deny(Denied, "the call needs approval, but "+err.Error())
		return
	}
	out.ApprovalID, a.draftAdded = d.ID, true
}

// expire ends an approval before its time.
func expire(tx *store.Tx, a approvals.Approval, now time.Time) {
	a.State, a.Expires = approvals.Expired, now
	tx.Approvals.Update(a)
	tx.Audit.Append(a.Event(now).Encode())
}

// currentDraft returns a pending approval for the call's outcome.
func (a *attempt) currentDraft() approvals.Approval {
	out, base := &a.outcome, &a.withoutHistory
	if a.draft != nil && out.RuleDigest == base.RuleDigest && out.Requirements.Equal(base.Requirements) &&
		out.Args == base.Args && out.Inputs == base.Inputs && slices.Equal(out.Untrusted, base.Untrusted) {
		return *a.draft
	}
	return a.enforcer.approvals.Draft(a.engine, a.req.Call, *out)
}

// Drain ends all waits for approval, and any that begin later, so that their calls are answered as held.
func (en *Enforcer) Drain() { en.drain() }

// A waiter keeps one request waiting for its approvals, up to one time limit for all. Call stop when done.
type waiter struct {
	approvals *approval.Service
	ctx       context.Context // ends with the wait
	stop      context.CancelFunc
	onWait    func(approvalID string) error
	onWaitDue *time.Timer
}

func (en *Enforcer) startWait(ctx context.Context, req Request, limit time.Duration) *waiter {
	ctx, cancel := context.WithTimeout(ctx, limit)
	ctx, unmerge := wait.Merge(ctx, append(slices.Clip(req.EndWait), en.draining)...)
	stop := func() {
		unmerge()
		cancel()
	}
	return &waiter{en.approvals, ctx, stop, req.OnWait, time.NewTimer(time.Second)}
}

// wait returns the state of an approval once it is no longer pending. It returns Pending if the wait ends first.
func (w *waiter) wait(approvalID string) approvals.State {
	const onWaitInterval = 10 * time.Second // well below the idle limits of clients and load balancers
	ended, stop := w.approvals.Watch(approvalID)
	defer stop()
	for {
		select {
		case <-w.ctx.Done():
			return approvals.Pending
		case state := <-ended:
			if w.ctx.Err() == nil { // a client that has left must not consume the approval
				return state
			}
		case <-w.onWaitDue.C:
			if w.onWait == nil {
				continue
			}
			w.onWaitDue.Reset(onWaitInterval)
			if err := w.onWait(approvalID); err != nil {
				w.stop()
			}
		}
	}
}

// recordDenial denies a held call without deciding it again.
func (en *Enforcer) recordDenial(ctx context.Context, held Result, refusal Refusal, reason string) Result {
	d := held.Decision
	d.Verdict, d.Reason, d.Args = lang.Deny, reason, nil
	r := en.RecordDecision(ctx, en.options.Engine(), held.Request, d)
	if r.Refusal == Denied {
		r.Refusal = refusal
	}
	return r
}
