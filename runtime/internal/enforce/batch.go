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
	"github.com/mcpfw/mcpfw/runtime/store"
)

// ErrGone says that a kept answer was delivered to another request, or has expired.
var ErrGone = errors.New("the kept answer is gone")

// Answer is a model's answer, which is delivered whole or held whole.
type Answer struct {
	Key    string // identifies the request that it answers
	Body   []byte
	Stored bool // it came from KeptAnswer
}

// KeptAnswer returns the answer that Batch kept for a request, or nil.
func (j *Enforcer) KeptAnswer(ctx context.Context, caller, key string) ([]byte, error) {
	note, err := j.store.Note(ctx, caller, store.AnswerNotes, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return note.Value, err
}

// Batch judges the calls of one answer to one caller, in order and in one transaction. If any is
// held, the answer is kept, and the calls that would pass are neither counted nor recorded yet. ErrGone is its only error.
func (j *Enforcer) Batch(ctx context.Context, e *engine.Engine, reqs []Request, answer Answer) ([]Result, error) {
	if len(reqs) == 0 {
		return nil, nil
	}
	attempts := make([]*attempt, len(reqs))
	twins := map[store.Lock]int{}
	for i, req := range reqs {
		a := j.begin(ctx, e, req)
		// The same call twice in one answer needs two approvals.
		if twins[a.key]++; twins[a.key] > 1 {
			a.holdKey = approval.Narrow(a.key, "twin", strconv.Itoa(twins[a.key]))
		}
		attempts[i] = a
	}
	note := store.Note{Owner: reqs[0].Call.Caller, Kind: store.AnswerNotes, Key: answer.Key, Value: answer.Body, Expires: time.Now().Add(approval.PendingTTL)}
	err := j.update(ctx, attempts, []store.Lock{store.NoteLock(note.Owner, note.Kind, note.Key)}, func(tx *store.Tx) error {
		if answer.Stored {
			if kept, ok := tx.Note(note.Owner, note.Kind, note.Key); !ok || !slices.Equal(kept.Value, answer.Body) {
				return ErrGone
			}
		}
		held := assessAll(tx, attempts, answer)
		for _, a := range attempts {
			if !held || a.refusal != None {
				a.settle(tx)
			} else {
				a.found = nil // not spent
			}
		}
		switch {
		case !held && answer.Stored:
			tx.Drop(note)
		case held && !answer.Stored:
			if err := tx.Keep(note); err != nil {
				j.Log.Warn("a held answer is not kept, so its retry will ask the model again", "error", err)
			}
		}
		return nil
	})
	results := make([]Result, len(reqs))
	for i, a := range attempts {
		results[i] = a.end(err)
	}
	if errors.Is(err, ErrGone) {
		return nil, err
	}
	return results, nil
}

// assessAll reports whether any call is held.
func assessAll(tx *store.Tx, attempts []*attempt, answer Answer) (held bool) {
	const afterStored = engine.Position(math.MaxInt64 / 2)
	var ahead []stamp
	for i, a := range attempts {
		a.assess(tx, ahead)
		if answer.Stored && a.refusal == Held && a.found != nil && a.found.State == store.Expired {
			a.out.ApprovalID = a.found.ID
			a.deny(Expired, expiredReason(a.found.ID))
		}
		if a.hold(tx, answer.Key); a.refusal == None || a.refusal == Held {
			ahead = append(ahead, stamps(a.out.Increments, a.req.Call.At, afterStored+engine.Position(i))...)
		}
		held = held || a.refusal == Held
	}
	return held
}
