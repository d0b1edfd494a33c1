package enforce

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/store"
)

const (
	turnNotes = "turn"
	turnLife  = 24 * time.Hour
)

// KeepTurn keeps, for a day, what the relay must know when a caller goes on
// with a conversation whose history the provider holds.
func (j *Enforcer) KeepTurn(ctx context.Context, caller, key string, value []byte) error {
	return j.store.Keep(ctx, store.Note{Owner: caller, Kind: turnNotes, Key: key, Value: value, Expires: time.Now().Add(turnLife)})
}

// Turn returns what KeepTurn kept, or nil.
func (j *Enforcer) Turn(ctx context.Context, caller, key string) ([]byte, error) {
	note, err := j.store.Note(ctx, caller, turnNotes, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return note.Value, err
}

// OverCap records and returns a denial if the request's run may spend no more. It counts nothing.
func (j *Enforcer) OverCap(ctx context.Context, e *engine.Engine, req Request) (r Result, over bool, err error) {
	m := e.Match(req.arrived().Call)
	if len(m.Keys()) == 0 {
		return Result{}, false, nil
	}
	var d lang.Decision
	if err := j.store.Peek(ctx, func(past engine.History) { d, over = m.OverCap(past) }); err != nil || !over {
		return Result{}, false, err
	}
	return j.Record(ctx, e, req, d), true, nil
}

// Decided waits until none of the approvals is pending, and reports false if ctx ends first.
func (j *Enforcer) Decided(ctx context.Context, ids []string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool { return j.approvals.Wait(ctx, id) == store.Pending })
}
