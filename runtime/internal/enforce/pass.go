package enforce

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"math/big"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

// roundLife is how long a client may take to answer an input_required.
const roundLife = time.Hour

// A pass says what a call that was let through has behind it. It is kept for when the same
// call comes again: on /mcp after /v1/evaluate or the relay, or as a later round.
type pass struct {
	Marks    []stamp  `json:"marks,omitempty"`
	Approval string   `json:"approval,omitempty"`
	By       string   `json:"by,omitempty"`
	Held     []string `json:"held,omitempty"` // the rules that the approval answered
}

type earlierPass struct {
	pass
	note notes.Note
}

// note gives each pass a key of its own, since the same call may pass several times.
func (p pass) note(caller string, key store.Lock, expires time.Time) (notes.Note, error) {
	value, err := json.Marshal(p)
	return notes.Note{Owner: caller, Kind: notes.KindGrant, Key: hex.EncodeToString(key[:]) + rand.Text(), Value: value, Expires: expires}, err
}

// roundKey tells an absent state from every one that can be sent.
func roundKey(call store.Lock, state *jsonval.Value) store.Lock {
	if state == nil {
		return approval.Narrow(call, "round")
	}
	return approval.Narrow(call, "round", string(state.Canonical()))
}

// takePass judges the call again without its own marks, if it has passed before.
func (a *attempt) takePass(tx *store.Tx) {
	if p := a.req.running; p != nil {
		a.earlier, a.pass = &earlierPass{pass: *p}, *p
		a.decided(a.match.Decide(&view{past: tx.Counters, minus: p.Marks}))
		return
	}
	note, ok := tx.Notes.FirstWithPrefix(a.req.Call.Caller, notes.KindGrant, hex.EncodeToString(a.passKey[:]))
	var p pass
	if !ok || json.Unmarshal(note.Value, &p) != nil {
		return
	}
	if out := a.match.Decide(&view{past: tx.Counters, minus: p.Marks}); a.isLaterRound() || a.fitsPassKey(out) {
		a.earlier, a.pass = &earlierPass{p, note}, p
		a.decided(out)
	}
}

// fitsPassKey reports whether history left the redaction that the pass's key was made from.
func (a *attempt) fitsPassKey(out engine.Outcome) bool {
	return a.fresh.Args == nil || out.Verdict == lang.Deny || out.Args.Equal(a.fresh.Args)
}

func (a *attempt) leavePass(tx *store.Tx) {
	if a.req.Route == RouteMCP || len(a.pass.Marks) == 0 && a.pass.Approval == "" && a.out.CostCents.IsZero() {
		return
	}
	key, call := a.passKey, a.req.Call
	if a.out.Args != a.fresh.Args {
		if a.out.Args != nil {
			call.Args = a.out.Args
		}
		key, _ = a.judge.approvals.Identify(call)
	}
	note, err := a.pass.note(call.Caller, key, call.At.Add(a.judge.approvals.TTL()))
	if err = errors.Join(err, tx.Notes.Put(note)); err != nil {
		a.judge.options.Log.Warn("a pass will not carry over, so its call is counted twice", "error", err)
	}
}

// ExpectFollowUp notes that a call which passed was answered with input_required, so that one later round counts as the same call.
func (en *Enforcer) ExpectFollowUp(ctx context.Context, r Result, requestState *jsonval.Value) error {
	if !r.Passed() {
		return errors.New("only a call that passed can have a later round")
	}
	note, err := r.pass.note(r.Request.Call.Caller, roundKey(r.key, requestState), time.Now().Add(roundLife))
	if err != nil {
		return err
	}
	return en.store.Notes.Put(ctx, note)
}

// DecideInput judges what a client supplies to a call that has passed and is still running, as it would
// a later round. It leaves no pass behind, which a new run of the tool could take.
func (en *Enforcer) DecideInput(ctx context.Context, e *engine.Engine, of Result, inputs *jsonval.Value) Result {
	req := of.Request
	req.Call.Inputs, req.RequestState, req.running = inputs, nil, new(of.pass)
	return en.decideOnce(ctx, e, req)
}

// uncounted returns what the call's marks add beyond the pass's own: a rule for another surface, or an amount in a round's inputs.
// A pass must not hide when its call ran, so a mark of it that has left its window is made again, and so is, with no amount, one that is out of order.
func (a *attempt) uncounted(h engine.History) []engine.Increment {
	if len(a.pass.Marks) == 0 {
		return a.out.Increments
	}
	var rest []engine.Increment
	for _, m := range a.out.Increments {
		var since time.Time
		if now := a.req.Call.At; !a.isLaterRound() {
			since = now.Add(-m.Expires.Sub(now))
		}
		more := new(big.Rat).Sub(m.Amount.Rat(), total(a.pass.Marks, m.Key, since))
		if more.Sign() <= 0 {
			if !a.match.Overtaken(h, m.Key, a.pass.position(m.Key)) {
				continue
			}
			more.SetInt64(0)
		}
		digits, _ := more.FloatPrec()
		if amount, err := lang.ParseAmount(more.FloatString(digits)); err == nil {
			m.Amount = amount
		}
		rest = append(rest, m)
	}
	return rest
}

// position is that of the pass's latest mark under key.
func (p pass) position(key engine.Key) (latest engine.Position) {
	for _, s := range p.Marks {
		if s.Key == key {
			latest = max(latest, s.Position)
		}
	}
	return latest
}
