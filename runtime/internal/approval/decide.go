package approval

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// The maximum lengths, in characters, of a decision's Note and By.
const (
	maxNote = 1000
	maxBy   = 200
)

// Decision is a person's approval or rejection of a held call.
type Decision struct {
	Approve bool
	By      lang.Approver // with no subject, it counts as the operator
	Note    string        // for the audit log and, with a rejection, for the agent
}

func (d Decision) check(a approvals.Approval) error {
	switch by := d.By; {
	case by.Caller == "" || utf8.RuneCountInString(by.Caller) > maxBy:
		return reply.Errorf(http.StatusBadRequest,
			"a decision needs the name of who made it, of at most %d characters", maxBy)
	case len(by.Subject) > lang.MaxSubjectBytes:
		return reply.Errorf(http.StatusBadRequest, "the subject is longer than %d bytes", lang.MaxSubjectBytes)
	case utf8.RuneCountInString(d.Note) > maxNote:
		return reply.Errorf(http.StatusBadRequest, "the note is longer than %d characters", maxNote)
	case strings.EqualFold(by.Caller, a.Caller) || engine.SameSubject(by.Subject, a.Subject):
		return reply.Errorf(http.StatusForbidden, "%s made this call, and nobody decides on their own call", by)
	case !a.Requirements.Admits(by.Caller):
		return reply.Errorf(http.StatusForbidden, "%s is not among the approvers: %s", by, a.Requirements.Awaited(nil))
	}
	return nil
}

// Decide approves or rejects a pending approval. It stays pending until every rule has its quorum, and then the result
// has the Receipt. One rejection ends it.
func (s *Service) Decide(ctx context.Context, e *engine.Engine, id string, d Decision) (approvals.Approval, error) {
	d.By.Subject, d.By.Confirmed = cmp.Or(strings.TrimSpace(d.By.Subject), lang.OperatorSubject), false
	a, err := s.decide(ctx, e, id, d, d.check)
	if a.State == approvals.Approved {
		a.Receipt = s.keys[0].receipt(a.ID, a.CallKey, a.Expires.Unix())
	}
	return a, err
}

// Confirmed returns a pending approval as approved by the user who made its call. The caller must use it up in the same
// transaction, so that the yes releases no other request.
func Confirmed(a approvals.Approval, now time.Time) approvals.Approval {
	Decision{Approve: true, By: lang.Approver{Caller: a.Caller, Subject: a.Subject, Confirmed: true}}.apply(&a, now.UTC())
	return a
}

// Decline applies the no of the person at the client that made the call, if every rule says `confirm: user`.
func (s *Service) Decline(ctx context.Context, e *engine.Engine, id string, user lang.Identity) error {
	d := Decision{By: lang.Approver{Caller: user.Caller, Subject: user.Subject, Confirmed: true}}
	_, err := s.decide(ctx, e, id, d, func(a approvals.Approval) error {
		if a.Caller != user.Caller || a.Subject != user.Subject || !a.Requirements.Confirmable() {
			return reply.Errorf(http.StatusForbidden, "approval %s is not for this user to decline", a.ID)
		}
		return nil
	})
	return err
}

func (s *Service) decide(
	ctx context.Context, e *engine.Engine, id string, d Decision, check func(approvals.Approval) error,
) (a approvals.Approval, err error) {
	endSpan := telemetry.StartApproval(ctx, telemetry.Decide)
	defer func() { endSpan(spanOutcome(a, err)) }()
	before, err := s.Get(ctx, e, id)
	if err != nil {
		return approvals.Approval{}, err
	}
	err = s.store.Update(ctx, lockOf(before), func(tx *store.Tx) error {
		var found bool
		a, found = tx.Approvals.Get(id)
		if !found {
			return reply.Errorf(http.StatusNotFound, "approval %s: %w", id, store.ErrNotFound)
		}
		if err := cmp.Or(check(a), checkPending(a), d.checkCounts(a)); err != nil {
			return err
		}
		now := time.Now().UTC()
		a.RuleChanged = before.RuleChanged
		d.apply(&a, now)
		tx.Approvals.Update(a)
		event := a.Event(now)
		event.By, event.BySubject, event.Reason = d.By.Caller, d.By.Subject, d.Note
		tx.Audit.Append(event.Encode())
		return nil
	})
	if err != nil {
		return approvals.Approval{}, err
	}
	if a.State != approvals.Pending {
		s.watcher.notify(a.ID, a.State)
	}
	return a, nil
}

// checkCounts refuses an approval that brings the call no nearer to its release, such as a person's second one.
func (d Decision) checkCounts(a approvals.Approval) error {
	with := append(slices.Clip(a.ApprovedBy), d.By)
	if !d.Approve || a.Requirements.MetBy(with) || a.Requirements.Missing(with) < a.Missing {
		return nil
	}
	return reply.Errorf(http.StatusConflict, "approval %s is %s so far, and one by %s would not count: %s",
		a.ID, a.ApprovedBy, d.By, a.Requirements.Awaited(a.ApprovedBy))
}

func (d Decision) apply(a *approvals.Approval, now time.Time) {
	if d.Approve && !slices.Contains(a.ApprovedBy, d.By) {
		a.ApprovedBy = append(a.ApprovedBy, d.By)
	}
	switch {
	case !d.Approve:
		a.State, a.Size = approvals.Rejected, 0
	case a.Requirements.MetBy(a.ApprovedBy):
		a.State = approvals.Approved
	}
	if a.State != approvals.Pending {
		a.By, a.BySubject, a.Note = d.By.Caller, d.By.Subject, d.Note
		a.Decided, a.Expires = now, now.Add(time.Duration(a.Terms.TTL))
	}
	if a.Declined() {
		a.Expires = now.Add(DeclineTTL)
	}
	a.Require(a.Requirements)
}

func lockOf(a approvals.Approval) store.Scope {
	return store.Scope{Queue: a.Owner(), Locks: []store.Lock{a.CallKey}}
}

func checkPending(a approvals.Approval) error {
	switch a.State {
	case approvals.Pending:
		return nil
	case approvals.Expired:
		return reply.Errorf(http.StatusConflict, "approval %s has expired; the agent must make the call again", a.ID)
	case approvals.Used:
		return reply.Errorf(http.StatusConflict, "approval %s was %s and is used", a.ID, a.ApprovedBy)
	}
	return reply.Errorf(http.StatusConflict,
		"approval %s was %s by %s already, and the first decision stands", a.ID, a.State, a.Decider())
}

// Issue approves a call in advance. The call passes once, and only with the receipt.
func (s *Service) Issue(
	ctx context.Context, e *engine.Engine, call lang.Call, by lang.Approver, ttl time.Duration,
) (a approvals.Approval, err error) {
	endSpan := telemetry.StartApproval(ctx, telemetry.Issue)
	defer func() { endSpan(spanOutcome(a, err)) }()
	ttl = cmp.Or(ttl, s.ttl)
	if err := checkTTL(ttl); err != nil {
		return approvals.Approval{}, err
	}
	if call.Caller == "" || call.Tool == "" {
		return a, reply.Errorf(http.StatusBadRequest, "a receipt is for one caller and one call: give caller, tool and args")
	}
	call.At, call.Run = time.Now().UTC(), cmp.Or(call.Run, call.Caller)
	a = s.Draft(e, call, replay.New(e).Step(lang.Step{Call: &call}).Outcome)
	a.Untrusted = nil // Trust is looked up only when the call is made.
	by.Subject = cmp.Or(by.Subject, lang.OperatorSubject)
	if err := (Decision{By: by}).check(a); err != nil {
		return approvals.Approval{}, err
	}
	a.InAdvance, a.Terms.TTL = true, lang.Duration(ttl)
	Decision{Approve: true, By: by}.apply(&a, call.At)
	if a.State != approvals.Approved {
		return approvals.Approval{}, reply.Errorf(http.StatusForbidden,
			"a receipt is one person's approval, and %s; make the call, and have its hold approved",
			a.Requirements.Awaited(a.ApprovedBy))
	}
	key, _ := s.Identify(e.Coerce(call))
	a.CallKey = s.ScopeOf(e, call).Bind(InContext(key, call))
	err = s.store.Update(ctx, lockOf(a), func(tx *store.Tx) error {
		if err := tx.Approvals.Add(a, approvals.Announcement{}); err != nil {
			return reply.Errorf(http.StatusTooManyRequests, "%w", err) // the caller's quota is full
		}
		tx.Audit.Append(a.Event(call.At).Encode())
		return nil
	})
	if err != nil {
		return approvals.Approval{}, err
	}
	a.Receipt = s.keys[0].receipt(a.ID, a.CallKey, a.Expires.Unix())
	return a, nil
}

func spanOutcome(a approvals.Approval, err error) string {
	if err != nil {
		return "error"
	}
	return string(a.State)
}
