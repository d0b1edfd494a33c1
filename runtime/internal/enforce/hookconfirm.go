package enforce

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

// A hook can have the agent ask its user to confirm a call, but hears no answer. A yes shows only in that the call runs:
// its result is reported, or it arrives on /mcp. Until then the call is held like any other; see also unanswered.go.

// An askedCall has what is to be recorded if the user says yes. The call is not decided again, since by then it has run.
type askedCall struct {
	Approval   store.Lock         `json:"approval"` // the lock of the event's approval
	Event      audit.Event        `json:"event"`
	Grant      grant              `json:"grant"`
	Increments []engine.Increment `json:"increments,omitempty"`
}

func (q *askedCall) appendLocks(locks []store.Lock, owner string) []store.Lock {
	if q == nil {
		return locks
	}
	return append(append(locks, q.Approval, unansweredLock(owner)), scopeOf("", q.Increments).Locks...)
}

// hookQuestion is shown beside the call in the agent's own prompt. With nobody to ask, the agent shows it to the model.
func hookQuestion(pending approvals.Approval, untrusted []lang.Untrusted) string {
	reason := plain.Cut(plain.Line(pending.Reason), 500) // it may quote the call
	// It names arguments alone, since the model must not read its own values as the firewall's words.
	var names []string
	for _, u := range untrusted {
		names = union(names, []string{plain.Cut(plain.Line(approval.MaskText(u.Arg)), 64)})
	}
	if names != nil {
		reason += fmt.Sprintf(" (not trusted: a value of %s, which `mcpfw approvals show %s` names)",
			strings.Join(names, ", "), pending.ID)
	}
	return fmt.Sprintf("firewall hold: %s: %s. Without the user's yes, the call needs a person's approval, "+
		"as by `mcpfw approvals approve %[1]s`, and must then be made again.", pending.ID, reason)
}

func (a *attempt) rememberQuestion(c *hookedCall) {
	if c.Asked == nil {
		call, yes := a.req.Call, *a
		yes.release(a.outcome.ApprovalID, lang.Approvers{{Caller: call.Caller, Subject: call.Subject, Confirmed: true}})
		yes.grant.setContext(a.req)
		c.Asked = &askedCall{Approval: a.approvalKeys()[0], Event: yes.event(), Grant: yes.grant}
	}
	for _, inc := range a.outcome.Increments { // Another hook's policy may count other things.
		if !slices.ContainsFunc(c.Asked.Increments, func(other engine.Increment) bool { return other.Key == inc.Key }) {
			c.Asked.Increments = append(c.Asked.Increments, inc)
		}
	}
}

// confirm records the user's yes, if they were asked. It uses up the call's approval, so that no approver's decision
// releases the call a second time.
func (c *hookedCall) confirm(tx *store.Tx, owner string, now time.Time) {
	q := c.Asked
	if q == nil {
		return
	}
	_ = saveUnanswered(tx, owner, withoutRequest(loadUnanswered(tx, owner), c.Request)) // a shorter list fits its quota
	if found, ok := tx.Approvals.Get(q.Event.ApprovalID); ok && found.State.Open() {
		if found.State == approvals.Pending {
			found = approval.Confirmed(found, now)
			tx.Audit.Append(found.Event(now).Encode())
		}
		found.State = approvals.Used
		tx.Approvals.Update(found)
	}
	if c.Grant != nil { // Another hook has passed the call, and counted it.
		q.Grant.Increments, q.Event.Repeat = c.Grant.Increments, true
	}
	uncounted := slices.DeleteFunc(q.Increments, func(inc engine.Increment) bool {
		return latestPosition(q.Grant.Increments, inc.Key) != 0
	})
	for i, inc := range uncounted {
		uncounted[i].Expires = inc.Expires.Add(now.Sub(q.Event.Time))
	}
	q.Grant.count(tx, uncounted, now)
	q.Event.Time = now
	c.logOnce(tx, q.Event)
	c.Asked, c.Grant, c.Seen = nil, &q.Grant, now
}

// mayBeConfirmed reports whether a hook may have put this call on /mcp to the user. A client that names a hook's call
// could lie about the user's yes, so only one is believed that could also give the yes itself.
func (a *attempt) mayBeConfirmed() bool {
	return a.req.Route == RouteMCP && a.req.Hook.CallID != "" && a.req.CanAsk && !a.isFollowUp()
}

// takeUsersYes gives the call the grant of the same call in a hook, if the agent has asked its user there.
func (a *attempt) takeUsersYes() {
	calls := hookedCallsOf(a.req, a.grantKey)
	isThis := func(c *hookedCall) bool {
		return c.Asked != nil && c.Call == shortHex(a.grantKey) && c.Scope == a.scopeDigest() && c.Asked.Grant.fits(a.req.Call)
	}
	if calls.peek(a.ctx, a.enforcer.store) != nil || calls.find(isThis) == nil {
		return
	}
	var confirmed *grant
	scope := store.Scope{Queue: a.req.owner(), Locks: []store.Lock{a.grantKey}}
	err := a.enforcer.updateHookedCalls(a.ctx, calls, scope, func(tx *store.Tx) {
		if c := calls.find(isThis); c != nil && c.arriveOnMCP(tx, a.req.owner()) {
			c.confirm(tx, a.req.owner(), a.req.Call.At)
			confirmed = c.Grant
		}
	})
	if err == nil {
		a.req.runningCallGrant = confirmed
	}
}

// arriveOnMCP uses up the grant that a hook has stored for the call, or might. It reports false if that is used already.
func (c *hookedCall) arriveOnMCP(tx *store.Tx, owner string) bool {
	key, wasIssued := c.ForMCP[c.Scope]
	c.setForMCP(c.Scope, key)
	note, isUnused := tx.Notes.Get(owner, notes.KindGrant, key)
	if isUnused {
		tx.Notes.Delete(note)
	}
	return isUnused || !wasIssued
}
