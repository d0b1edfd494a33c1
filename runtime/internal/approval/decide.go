package approval

import (
	"cmp"
	"context"
	"net/http"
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
	By      string
	Note    string // for the audit log and, with a rejection, for the agent
}

func (d Decision) check(a approvals.Approval) error {
	switch {
	case d.By == "" || utf8.RuneCountInString(d.By) > maxBy:
		return reply.Errorf(http.StatusBadRequest,
			"a decision needs the name of who made it, of at most %d characters", maxBy)
	case utf8.RuneCountInString(d.Note) > maxNote:
		return reply.Errorf(http.StatusBadRequest, "the note is longer than %d characters", maxNote)
	case strings.EqualFold(d.By, a.Caller):
		return reply.Errorf(http.StatusForbidden, "%s made this call, and nobody decides on their own call", d.By)
	case !engine.MayApprove(d.By, a.Approvers):
		lists := make([]string, len(a.Approvers))
		for i, globs := range a.Approvers {
			lists[i] = strings.Join(globs, " or ")
		}
		return reply.Errorf(http.StatusForbidden, "%s is not among the approvers of rule %s: it takes %s",
			d.By, a.Rule, strings.Join(lists, ", who is also "))
	}
	return nil
}

// Decide approves or rejects a pending approval. Only the first decision counts. Approving sets the result's Receipt.
func (s *Service) Decide(ctx context.Context, e *engine.Engine, id string, d Decision) (a approvals.Approval, err error) {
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
		if err := cmp.Or(d.check(a), checkPending(a)); err != nil {
			return err
		}
		now := time.Now().UTC()
		a.State, a.By, a.Note = approvals.Rejected, d.By, d.Note
		a.Decided, a.Expires, a.RuleChanged = now, now.Add(time.Duration(a.Terms.TTL)), before.RuleChanged
		a.Size = 0
		if d.Approve {
			a.State, a.Size = approvals.Approved, before.Size
		}
		tx.Approvals.Update(a)
		tx.Audit.Append(a.Event(now).Encode())
		return nil
	})
	if err != nil {
		return approvals.Approval{}, err
	}
	s.watcher.notify(a.ID, a.State)
	if d.Approve {
		a.Receipt = s.keys[0].receipt(a.ID, a.CallKey, a.Expires.Unix())
	}
	return a, nil
}

func lockOf(a approvals.Approval) store.Scope {
	return store.Scope{Queue: a.Caller, Locks: []store.Lock{a.CallKey}}
}

func checkPending(a approvals.Approval) error {
	switch a.State {
	case approvals.Pending:
		return nil
	case approvals.Expired:
		return reply.Errorf(http.StatusConflict, "approval %s has expired; the agent must make the call again", a.ID)
	case approvals.Used:
		return reply.Errorf(http.StatusConflict, "approval %s was approved by %s and is used", a.ID, a.By)
	}
	return reply.Errorf(http.StatusConflict,
		"approval %s was %s by %s already, and the first decision stands", a.ID, a.State, a.By)
}

// Issue approves a call in advance. The call passes once, and only with the receipt.
func (s *Service) Issue(
	ctx context.Context, e *engine.Engine, call lang.Call, by string, ttl time.Duration,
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
	if err := (Decision{By: by}).check(a); err != nil {
		return approvals.Approval{}, err
	}
	key, _ := s.Identify(call)
	a.CallKey = s.ScopeOf(e, call).Bind(InFolders(key, call.Folders))
	a.State, a.InAdvance, a.By, a.Decided, a.Expires = approvals.Approved, true, by, call.At, call.At.Add(ttl)
	err = s.store.Update(ctx, lockOf(a), func(tx *store.Tx) error {
		if err := tx.Approvals.Add(a, false); err != nil {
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
