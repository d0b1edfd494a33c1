package enforce

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

var noArguments = jsonval.NewObject()

// consult looks for a person's answer to a call that the engine holds.
func (a *attempt) consult(tx *store.Tx) {
	if a.passReleases() {
		a.release(a.pass.Approval, a.pass.By)
		return
	}
	if a.req.Receipt != "" {
		a.redeem(tx)
		return
	}
	found, ok := tx.Approvals.LatestHold(a.holdKey)
	if !ok {
		return
	}
	a.found = &found
	switch {
	case found.State == approvals.Approved && engine.MayApprove(found.By, a.out.Approvers):
		a.release(found.ID, found.By)
	case found.State == approvals.Rejected && a.req.Call.At.Before(found.Expires):
		a.out.ApprovalID = found.ID
		a.deny(Rejected, rejectedReason(found))
	}
}

// passReleases reports whether the approval that the call passed with before still covers it.
func (a *attempt) passReleases() bool {
	return a.pass.Approval != "" && engine.MayApprove(a.pass.By, a.out.Approvers) &&
		(!a.isLaterRound() || a.match.CoversFollowUp(a.pass.Held, a.out))
}

func (a *attempt) redeem(tx *store.Tx) {
	a.receipt = "invalid"
	id, err := a.judge.approvals.Verify(a.req.Receipt, a.holdKey)
	if err != nil {
		a.deny(InvalidReceipt, err.Error())
		return
	}
	found, ok := tx.Approvals.Get(id)
	a.out.ApprovalID = id
	switch {
	case found.State == approvals.Used:
		a.deny(InvalidReceipt, "the receipt is spent: its call has passed once")
	case !ok || found.State != approvals.Approved:
		a.deny(InvalidReceipt, "the receipt has expired")
	case !engine.MayApprove(found.By, a.out.Approvers):
		a.deny(InvalidReceipt, fmt.Sprintf("the receipt is from %s, who is not among the approvers of rule %s", found.By, a.out.Rule))
	default:
		a.receipt, a.found = "valid", &found
		a.release(found.ID, found.By)
	}
}

func (a *attempt) release(id, by string) {
	a.pass.Approval, a.pass.By = id, by
	a.pass.Held = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.pass.Held, a.out.Holders))))
	a.out.Release(by)
	a.refusal, a.out.ApprovalID = NotRefused, id
}

// hold gives a call that is still held its approval: the pending one, or a new one. Answer is the key of a model's answer that waits for it.
func (a *attempt) hold(tx *store.Tx, answer string) {
	if a.refusal != Held {
		return
	}
	switch old := a.found; {
	case old == nil:
	case old.State == approvals.Pending:
		a.out.ApprovalID = old.ID
		if answer != "" && answer != old.Terms.AnswerKey || !slices.EqualFunc(old.Approvers, a.out.Approvers, slices.Equal) {
			if old.Approvers = a.out.Approvers; answer != "" {
				old.Terms.AnswerKey = answer
			}
			tx.Approvals.Update(*old)
		}
		return
	case old.State == approvals.Approved: // by someone whom the rules no longer name
		approval.Withdraw(tx, *old, a.req.Call.At)
		a.lapsed = old.ID
	case old.State == approvals.Expired:
		a.lapsed = old.ID
	}
	if a.draft == nil || a.out.RuleDigest != a.fresh.RuleDigest || a.out.Args != a.fresh.Args || a.out.Inputs != a.fresh.Inputs {
		a.draft = new(a.judge.approvals.Draft(a.engine, a.req.Call, a.out))
	}
	d := a.draft
	d.CallKey, d.Request, d.Conversation, d.Terms.AnswerKey = a.holdKey, a.req.ID, a.req.Conversation, answer
	if err := a.judge.approvals.Hold(tx, *d); err != nil {
		a.deny(Denied, "the call needs approval, but "+err.Error())
		return
	}
	a.out.ApprovalID, a.issued = d.ID, true
}
