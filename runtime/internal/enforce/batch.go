package enforce

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// ErrResponseGone says that a held response was delivered to another request, or has expired.
var ErrResponseGone = errors.New("the held response is gone")

// ModelResponse is an LLM's response. If any tool call in it is held for approval, the whole response is held.
type ModelResponse struct {
	Key    string // identifies the request that the response answers
	Body   []byte
	Stored bool // the response is in the store, as one from [Enforcer.HeldResponse] is
}

// HeldResponse returns the response that DecideBatch stored for a request, or nil.
func (en *Enforcer) HeldResponse(ctx context.Context, owner, key string) ([]byte, error) {
	note, err := en.store.Notes.Get(ctx, owner, notes.KindAnswer, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return note.Value, err
}

// DecideBatch decides the tool calls of one model response, in order and in one transaction. If any is held, the
// response is stored, and the calls that would pass are neither counted nor recorded yet. It then waits for
// BatchWait, with the first request's OnWait and EndWait, and decides all the calls again once no approval is pending.
// It also waits for a call that the user may confirm, as no route of a batch can ask. Its only error is ErrResponseGone.
func (en *Enforcer) DecideBatch(
	ctx context.Context, e *engine.Engine, reqs []Request, res ModelResponse,
) ([]Result, error) {
	if len(reqs) == 0 {
		return nil, nil
	}
	results, err := en.decideAll(ctx, e, reqs, &res)
	if !slices.ContainsFunc(results, Result.isHeld) || en.options.BatchWait <= 0 {
		return results, err
	}
	isNewest := en.joinWaiters(ctx, reqs[0].owner(), res.Key)
	w := en.startWait(ctx, reqs[0], en.options.BatchWait)
	defer w.stop()
	staysPending := func(r Result) bool { return w.wait(r.ApprovalID) == approvals.Pending }
	// A call is held again if the bundle has changed, or if the same call of another request has used its approval.
	for held := HeldCalls(results); held != nil; held = HeldCalls(results) {
		if slices.ContainsFunc(held, staysPending) || !isNewest() {
			break
		}
		again, err := en.decideAll(ctx, en.options.Engine(), reqs, &res)
		if err != nil {
			break // Another request has delivered the response, so this one still reports the hold.
		}
		results = again
	}
	return results, nil
}

// joinWaiters makes a request the newest of those that wait for a response, and returns a test of whether it still is.
// Only the newest may use the approval. An older one's client has probably left, though its connection may look open.
func (en *Enforcer) joinWaiters(ctx context.Context, owner, key string) (isNewest func() bool) {
	mine := notes.Note{
		Owner: owner, Kind: "waiter", Key: key, Value: []byte(rand.Text()), Expires: time.Now().Add(en.options.BatchWait),
	}
	joined := en.store.Notes.Put(ctx, mine) == nil
	return func() bool {
		newest, err := en.store.Notes.Get(ctx, owner, mine.Kind, key)
		return !joined || err != nil || slices.Equal(newest.Value, mine.Value)
	}
}

// decideAll is DecideBatch without the wait. It sets res.Stored if it stores the response.
func (en *Enforcer) decideAll(ctx context.Context, e *engine.Engine, reqs []Request, res *ModelResponse) ([]Result, error) {
	owner, expires := reqs[0].owner(), time.Now().Add(approval.PendingTTL)
	note := notes.Note{Owner: owner, Kind: notes.KindAnswer, Key: res.Key, Value: res.Body, Expires: expires}
	scope := note.Scope()
	units, copies := make([]*unit, len(reqs)), map[store.Lock]int{}
	var trustErr error
	for i, req := range reqs {
		units[i] = en.beginUnit(ctx, e, req)
		for _, a := range units[i].attempts {
			copies[a.callKey]++
			if n := copies[a.callKey]; n > 1 { // each copy of a call needs its own approval
				a.approvalKey = approval.DeriveKey(a.callKey, "twin", strconv.Itoa(n))
			}
			scope.Locks, trustErr = a.appendLocks(scope.Locks), cmp.Or(trustErr, a.trustErr)
		}
	}
	isStored := res.Stored
	err := en.store.Update(ctx, scope, func(tx *store.Tx) error {
		if trustErr != nil {
			return trustErr
		}
		if res.Stored {
			if stored, ok := tx.Notes.Get(owner, note.Kind, note.Key); !ok || !slices.Equal(stored.Value, res.Body) {
				return ErrResponseGone
			}
		}
		attempts := evaluateAll(tx, units, *res)
		held := slices.ContainsFunc(attempts, func(a *attempt) bool { return a.refusal == Held })
		for _, a := range attempts {
			if held && a.refusal == NotRefused {
				a.approval = nil // the approval is not used up while the response is held
			} else {
				a.record(tx)
			}
		}
		switch {
		case !held && res.Stored:
			tx.Notes.Delete(note)
		case held && !res.Stored:
			err := tx.Notes.Put(note)
			if isStored = err == nil; !isStored {
				en.options.Log.Warn("a held answer is not kept, so its retry will ask the model again", "error", err)
			}
		}
		return nil
	})
	res.Stored = isStored
	results := make([]Result, len(reqs))
	for i, u := range units {
		results[i] = u.end(err)
	}
	if errors.Is(err, ErrResponseGone) {
		return nil, err
	}
	return results, nil
}

// evaluateAll evaluates each call as if the calls ahead of it had run. It returns the attempts to record.
func evaluateAll(tx *store.Tx, units []*unit, res ModelResponse) (attempts []*attempt) {
	history := historyAfter(tx, nil)
	for _, u := range units {
		for i, a := range u.attempts {
			a.evaluate(tx, history)
			if res.Stored && a.refusal == Held && a.approval != nil && a.approval.State == approvals.Expired {
				a.outcome.ApprovalID = a.approval.ID
				a.deny(Expired, expiredReason(a.approval.ID))
			}
			u.decided = i + 1
			if a.isDenied() {
				break
			}
			history.Add(a.outcome.Increments, a.req.Call.At)
		}
		// Nobody is asked to approve a call in a script that cannot run.
		for _, a := range u.counted() {
			a.requestApproval(tx, res.Key)
		}
		attempts = append(attempts, u.counted()...)
		if slices.ContainsFunc(u.counted(), (*attempt).isDenied) {
			history = historyAfter(tx, attempts)
		}
	}
	return attempts
}

// historyAfter returns the history in which those of the attempts that are not denied have run.
func historyAfter(tx *store.Tx, attempts []*attempt) *replay.History {
	history := &replay.History{Past: tx.Counters}
	for _, a := range attempts {
		if !a.isDenied() {
			history.Add(a.outcome.Increments, a.req.Call.At)
		}
	}
	return history
}
