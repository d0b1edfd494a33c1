package enforce

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// checkApproval looks for a person's decision on a call that the engine holds, and applies it.
func (a *attempt) checkApproval(tx *store.Tx) {
	if a.grantCoversHold() {
		a.release(a.grant.ApprovalID, a.grant.ApprovedBy)
		return
	}
	if a.req.Receipt != "" {
		a.checkReceipt(tx)
		return
	}
	found, ok := tx.Approvals.LatestHold(a.approvalKey)
	if !ok {
		return
	}
	a.approval = &found
	switch {
	case found.State == approvals.Approved && engine.MayApprove(found.By, a.outcome.Approvers):
		a.release(found.ID, found.By)
	case found.State == approvals.Rejected && a.req.Call.At.Before(found.Expires):
		a.outcome.ApprovalID = found.ID
		a.deny(Rejected, rejectedReason(found))
	}
}

// grantCoversHold reports whether the approval that the call passed with before still covers it.
func (a *attempt) grantCoversHold() bool {
	return a.grant.ApprovalID != "" && engine.MayApprove(a.grant.ApprovedBy, a.outcome.Approvers) &&
		(!a.isFollowUp() || a.match.CoversFollowUp(a.grant.ApprovedRules, a.outcome))
}

func (a *attempt) checkReceipt(tx *store.Tx) {
	a.receiptCheck = "invalid"
	id, err := a.enforcer.approvals.Verify(a.req.Receipt, a.approvalKey)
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
	case !engine.MayApprove(found.By, a.outcome.Approvers):
		a.deny(InvalidReceipt,
			fmt.Sprintf("the receipt is from %s, who is not among the approvers of rule %s", found.By, a.outcome.Rule))
	default:
		a.receiptCheck, a.approval = "valid", &found
		a.release(found.ID, found.By)
	}
}

// release lets a held call pass.
func (a *attempt) release(approvalID, by string) {
	rules := slices.Sorted(slices.Values(slices.Concat(a.grant.ApprovedRules, a.outcome.HoldingRules)))
	a.grant.ApprovalID, a.grant.ApprovedBy, a.grant.ApprovedRules = approvalID, by, slices.Compact(rules)
	a.outcome.Release(by)
	a.refusal, a.outcome.ApprovalID = NotRefused, approvalID
}

// requestApproval gives a call that is still held a pending approval: the one that it has, or a new one. If the call is
// part of a model's response, responseKey identifies that response.
func (a *attempt) requestApproval(tx *store.Tx, responseKey string) {
	if a.refusal != Held {
		return
	}
	out, base := &a.outcome, &a.withoutHistory
	switch old := a.approval; {
	case old == nil:
	case old.State == approvals.Pending:
		out.ApprovalID, responseKey = old.ID, cmp.Or(responseKey, old.Terms.AnswerKey)
		if responseKey != old.Terms.AnswerKey || !slices.EqualFunc(old.Approvers, out.Approvers, slices.Equal) {
			old.Approvers, old.Terms.AnswerKey = out.Approvers, responseKey
			tx.Approvals.Update(*old)
		}
		return
	case old.State == approvals.Approved: // by someone whom the rules no longer name
		approval.Revoke(tx, *old, a.req.Call.At)
		a.expiredID = old.ID
	case old.State == approvals.Expired:
		a.expiredID = old.ID
	}
	if a.draft == nil || out.RuleDigest != base.RuleDigest || out.Args != base.Args || out.Inputs != base.Inputs {
		a.draft = new(a.enforcer.approvals.Draft(a.engine, a.req.Call, *out))
	}
	d := a.draft
	d.CallKey, d.Request, d.Conversation, d.Terms.AnswerKey = a.approvalKey, a.req.ID, a.req.Conversation, responseKey
	if err := a.enforcer.approvals.Add(tx, *d); err != nil {
		a.deny(Denied, "the call needs approval, but "+err.Error())
		return
	}
	out.ApprovalID, a.draftAdded = d.ID, true
}
