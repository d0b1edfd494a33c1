package approval

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// The most characters of a ruling's note and name.
const (
	maxNote = 1000
	maxBy   = 200
)

// Ruling is a person's answer to a hold.
type Ruling struct {
	Approve bool
	By      string
	Note    string // for the record and, with a rejection, for the agent
}

func (r Ruling) check(a approvals.Approval) error {
	switch {
	case r.By == "" || utf8.RuneCountInString(r.By) > maxBy:
		return refuse(badRequest, "a decision needs the name of who made it, of at most %d characters", maxBy)
	case utf8.RuneCountInString(r.Note) > maxNote:
		return refuse(badRequest, "the note is longer than %d characters", maxNote)
	case strings.EqualFold(r.By, a.Caller):
		return refuse(forbidden, "%s made this call, and nobody decides on their own call", r.By)
	case !engine.MayApprove(r.By, a.Approvers):
		lists := make([]string, len(a.Approvers))
		for i, globs := range a.Approvers {
			lists[i] = strings.Join(globs, " or ")
		}
		return refuse(forbidden, "%s is not among the approvers of rule %s: it takes %s", r.By, a.Rule, strings.Join(lists, ", who is also "))
	}
	return nil
}

// Decide approves or rejects a pending approval. The first decision stands. An approved one comes back with a receipt.
func (d *Service) Decide(ctx context.Context, e *engine.Engine, id string, ruling Ruling) (a approvals.Approval, err error) {
	span := telemetry.StartApproval(ctx, telemetry.Decide)
	defer func() { span.End(outcome(a, err)) }()
	seen, err := d.Get(ctx, e, id)
	if err != nil {
		return approvals.Approval{}, err
	}
	err = d.store.Update(ctx, store.Scope{Queue: seen.Caller, Locks: []store.Lock{seen.CallKey}}, func(tx *store.Tx) error {
		var found bool
		if a, found = tx.Approvals.Get(id); !found {
			return fmt.Errorf("approval %s: %w", id, store.ErrNotFound)
		}
		if err := cmp.Or(ruling.check(a), checkPending(a)); err != nil {
			return err
		}
		if a.State = approvals.Rejected; ruling.Approve {
			a.State, a.Details = approvals.Approved, seen.Details
		}
		now := time.Now().UTC()
		a.By, a.Note, a.Decided, a.Expires = ruling.By, ruling.Note, now, now.Add(time.Duration(a.Terms.TTL))
		tx.Durable()
		tx.Approvals.Update(a)
		tx.Audit.Append(a.Event(now).Encode())
		return nil
	})
	if err != nil {
		return approvals.Approval{}, err
	}
	d.wakeWaiters()
	if a.RuleChanged = seen.RuleChanged; ruling.Approve {
		a.Receipt = d.keys[0].receipt(a.ID, a.CallKey, a.Expires.Unix())
	}
	return a, nil
}

func checkPending(a approvals.Approval) error {
	switch a.State {
	case approvals.Pending:
		return nil
	case approvals.Expired:
		return refuse(conflict, "approval %s has expired; the agent must make the call again", a.ID)
	case approvals.Used:
		return refuse(conflict, "approval %s was approved by %s and is used", a.ID, a.By)
	}
	return refuse(conflict, "approval %s was %s by %s already, and the first decision stands", a.ID, a.State, a.By)
}

// Issue approves a call that was not made yet. It passes once, and only with the receipt.
func (d *Service) Issue(ctx context.Context, e *engine.Engine, call lang.Call, by string, ttl time.Duration) (a approvals.Approval, err error) {
	span := telemetry.StartApproval(ctx, telemetry.Issue)
	defer func() { span.End(outcome(a, err)) }()
	ttl = cmp.Or(ttl, d.ttl)
	if err := checkTTL(ttl); err != nil {
		return approvals.Approval{}, err
	}
	if call.Caller == "" || call.Tool == "" {
		return approvals.Approval{}, refuse(badRequest, "a receipt is for one caller and one call: give caller, tool and args")
	}
	call.At, call.Run = time.Now().UTC(), cmp.Or(call.Run, call.Caller)
	a = d.Draft(e, call, replay.New(e).Step(lang.Step{Call: &call}).Outcome)
	if err := (Ruling{By: by}).check(a); err != nil {
		return approvals.Approval{}, err
	}
	a.CallKey, _ = d.Identify(call)
	a.State, a.InAdvance, a.By, a.Decided, a.Expires = approvals.Approved, true, by, call.At, call.At.Add(ttl)
	err = d.store.Update(ctx, store.Scope{Queue: a.Caller, Locks: []store.Lock{a.CallKey}}, func(tx *store.Tx) error {
		if err := tx.Approvals.Add(a, false); err != nil {
			return err
		}
		tx.Audit.Append(a.Event(call.At).Encode())
		return nil
	})
	if err != nil {
		return approvals.Approval{}, err
	}
	a.Receipt = d.keys[0].receipt(a.ID, a.CallKey, a.Expires.Unix())
	return a, nil
}

func outcome(a approvals.Approval, err error) string {
	if err != nil {
		return "error"
	}
	return string(a.State)
}
