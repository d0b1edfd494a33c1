package enforce

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

// ErrResponseGone says that a kept answer was delivered to another request, or has expired.
var ErrResponseGone = errors.New("the kept answer is gone")

// ModelResponse is a model's answer, which is delivered whole or held whole.
type ModelResponse struct {
	Key    string // identifies the request that it answers
	Body   []byte
	Stored bool // it came from KeptAnswer
}

// HeldResponse returns the answer that Batch kept for a request, or nil.
func (en *Enforcer) HeldResponse(ctx context.Context, caller, key string) ([]byte, error) {
	note, err := en.store.Notes.Get(ctx, caller, notes.KindAnswer, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return note.Value, err
}

// DecideBatch decides the tool calls of one model response, in order and in one transaction. If any is held, the
// response is stored, and the calls that would pass are neither counted nor recorded yet. It then waits as Decide
// does, with the first request's OnWait and EndWait, and decides all the calls again once no approval is pending.
// Its only error is ErrResponseGone.
func (en *Enforcer) DecideBatch(
	ctx context.Context, e *engine.Engine, reqs []Request, answer ModelResponse,
) ([]Result, error) {
	if len(reqs) == 0 {
		return nil, nil
	}
	results, err := en.decideBatchOnce(ctx, e, reqs, answer)
	isHeld := func(r Result) bool { return r.Refusal == Held }
	if !slices.ContainsFunc(results, isHeld) || en.options.ApprovalWait <= 0 {
		return results, err
	}
	w := en.startWait(ctx, reqs[0])
	defer w.stop()
	for _, r := range results {
		if !isHeld(r) {
			continue
		}
		if state := w.wait(r.ApprovalID); state == approvals.Pending {
			return results, nil
		}
	}
	answer.Stored = true
	if again, err := en.decideBatchOnce(ctx, en.options.Engine(), reqs, answer); err == nil {
		return again, nil
	}
	return results, nil // Another request has taken the response, so for this one it stays held.
}

func (en *Enforcer) decideBatchOnce(
	ctx context.Context, e *engine.Engine, reqs []Request, answer ModelResponse,
) ([]Result, error) {
	attempts := make([]*attempt, len(reqs))
	twins := map[store.Lock]int{}
	for i, req := range reqs {
		a := en.begin(ctx, e, req)
		// The same call twice in one answer needs two approvals.
		if twins[a.key]++; twins[a.key] > 1 {
			a.holdKey = approval.Narrow(a.key, "twin", strconv.Itoa(twins[a.key]))
		}
		attempts[i] = a
	}
	note := notes.Note{Owner: reqs[0].Call.Caller, Kind: notes.KindAnswer, Key: answer.Key, Value: answer.Body, Expires: time.Now().Add(approval.PendingTTL)}
	err := en.update(ctx, attempts, []store.Lock{notes.Lock(note.Owner, note.Kind, note.Key)}, func(tx *store.Tx) error {
		if answer.Stored {
			if kept, ok := tx.Notes.Get(note.Owner, note.Kind, note.Key); !ok || !slices.Equal(kept.Value, answer.Body) {
				return ErrResponseGone
			}
		}
		held := assessAll(tx, attempts, answer)
		for _, a := range attempts {
			if !held || a.refusal != NotRefused {
				a.settle(tx)
			} else {
				a.found = nil // not spent
			}
		}
		switch {
		case !held && answer.Stored:
			tx.Notes.Delete(note)
		case held && !answer.Stored:
			if err := tx.Notes.Put(note); err != nil {
				en.options.Log.Warn("a held answer is not kept, so its retry will ask the model again", "error", err)
			}
		}
		return nil
	})
	results := make([]Result, len(reqs))
	for i, a := range attempts {
		results[i] = a.end(err)
	}
	if errors.Is(err, ErrResponseGone) {
		return nil, err
	}
	return results, nil
}

// assessAll reports whether any call is held.
func assessAll(tx *store.Tx, attempts []*attempt, answer ModelResponse) (held bool) {
	const afterStored = engine.Position(math.MaxInt64 / 2)
	var ahead []stamp
	for i, a := range attempts {
		a.assess(tx, ahead)
		if answer.Stored && a.refusal == Held && a.found != nil && a.found.State == approvals.Expired {
			a.out.ApprovalID = a.found.ID
			a.deny(Expired, expiredReason(a.found.ID))
		}
		if a.hold(tx, answer.Key); a.refusal == NotRefused || a.refusal == Held {
			ahead = append(ahead, stamps(a.out.Increments, a.req.Call.At, afterStored+engine.Position(i))...)
		}
		held = held || a.refusal == Held
	}
	return held
}
