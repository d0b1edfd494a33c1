package enforce

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/trust"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// This file trusts the user's prompt, looks up which values of a call are trusted, and finds what the call sends. Results
// are in vouch.go.

// TrustPrompt commits the words of the user's prompt as trusted in the run of a call, which needs no tool. It does nothing
// if the call names no run, since all such calls of a caller share one: see [Request.Prompt] for those.
func (en *Enforcer) TrustPrompt(ctx context.Context, e *engine.Engine, call lang.Call, prompt string) error {
	call = Request{Call: call}.normalized().Call
	if prompt == "" || !namesRun(call) || !e.UsesTrust(call) {
		return nil
	}
	turn := en.options.Budget.Account(call.Identity().Owner()).Judge(len(prompt))
	batch := en.store.Trust.Prepare(call.Identity(), e.PromptRecords(call, prompt))
	turn.End()
	if batch == nil {
		return nil
	}
	scope := store.Scope{Queue: call.Identity().Owner(), Locks: batch.AppendLock(nil)}
	return en.store.Update(ctx, scope, func(tx *store.Tx) error {
		tx.Trust.Add(batch)
		return nil
	})
}

// takePrompt commits the request's prompt, and removes it, so that deciding the call again does not renew its trust.
func (en *Enforcer) takePrompt(ctx context.Context, e *engine.Engine, req *Request) {
	prompt := en.cutPrompt(e, req)
	req.promptErr = en.TrustPrompt(ctx, e, req.trustCall(), prompt)
}

// cutPrompt removes and returns the request's prompt. If the call names no run, it gets one for its trust alone, which
// nobody can name.
func (en *Enforcer) cutPrompt(e *engine.Engine, req *Request) (prompt string) {
	prompt, req.Prompt = req.Prompt, ""
	if prompt != "" && e.UsesTrust(req.Call) && !namesRun(req.normalized().Call) {
		sum := en.store.Secrets.HashBytes([]byte("prompt " + prompt))
		req.promptRun = hex.EncodeToString(sum[:16])
	}
	return prompt
}

// trustCall returns the call in the run that has its prompts.
func (r Request) trustCall() lang.Call {
	if r.promptRun != "" {
		r.Call.Run = r.promptRun
	}
	return r.Call
}

// A trustReader is the state's [engine.TrustStore] during a caller's turn to have a message judged. It gives up the turn
// while it waits for the database.
type trustReader struct {
	ctx     context.Context
	store   *trust.Store
	account *budget.Account
	bytes   int
	turn    budget.Turn
	wasRead bool
}

func (r *trustReader) Has(keys []engine.Key, now time.Time) ([]bool, error) {
	r.turn.End()
	defer func() { r.turn, r.wasRead = r.account.Judge(r.bytes), true }()
	return r.store.Has(r.ctx, keys, now)
}

// readTrust is like [Enforcer.inTurn], for work that reads the store. `more` is the size of any message besides the call.
func (en *Enforcer) readTrust(ctx context.Context, call lang.Call, more int, judge func(*trustReader)) {
	account, bytes := en.options.Budget.Account(call.Identity().Owner()), call.Args.Size()+call.Inputs.Size()+more
	r := &trustReader{ctx: ctx, store: en.store.Trust, account: account, bytes: bytes, turn: account.Judge(bytes)}
	defer func() { r.turn.End() }()
	judge(r)
}

// judgeWithTrust is [attempt.judge] for a policy with `trust`. If the store fails, the call is denied as for a failed
// commit, and not held for a value that may well be trusted.
func (a *attempt) judgeWithTrust() {
	en, e := a.enforcer, a.engine
	en.readTrust(a.ctx, a.req.Call, 0, func(r *trustReader) {
		a.sent, a.req.Call.Trusted, a.trustErr = nil, nil, a.req.promptErr
		if a.trustErr == nil {
			a.req.Call.Trusted, a.trustErr = e.LookUpTrust(a.req.trustCall(), r)
		}
		a.judge()
		if a.trustErr == nil && (a.withoutHistory.Verdict != lang.Deny || len(a.match.Keys()) > 0) {
			var records []engine.TrustRecord
			records, a.trustErr = e.SentRecords(a.req.trustCall(), r)
			records = append(records, e.ScheduledRecords(a.req.Call)...)
			a.sent = en.store.Trust.Prepare(a.req.Call.Identity(), records)
		}
		a.readsTrust = r.wasRead
		a.expectedResult, a.untrusted = a.noteForResult(), approval.MaskUntrusted(a.req.Call, a.withoutHistory)
		if en.options.RecordArgs {
			a.answers = recordAnswers(e, a.req.Call, a.args, a.recordedArgs)
		}
	})
}

// recordTrust stores what a call sends, if it passes or may run with no further decision, and lets its result vouch.
func (a *attempt) recordTrust(tx *store.Tx) {
	if mayRun := a.refusal == NotRefused || a.req.Route == RouteHook && a.question != ""; !mayRun {
		return
	}
	tx.Trust.Add(a.sent)
	if a.expectedResult != nil {
		_ = tx.Notes.Put(*a.expectedResult) // if the caller's quota is full, the result vouches for nothing
	}
}

// plannedTrust is the store, with the prompts of a plan's steps so far.
type plannedTrust struct {
	stored  engine.TrustStore
	prompts *replay.Trust
}

func (p plannedTrust) Has(keys []engine.Key, now time.Time) ([]bool, error) {
	stored, err := p.stored.Has(keys, now)
	prompted, _ := p.prompts.Has(keys, now) // It is in memory, and never fails.
	for i := range stored {
		stored[i] = stored[i] || prompted[i]
	}
	return stored, err
}

// withPlannedTrust returns a plan's call with the trust that it would have, and adds its prompt to `prompts`.
func (en *Enforcer) withPlannedTrust(
	ctx context.Context, e *engine.Engine, req Request, prompts *replay.Trust,
) (_ lang.Call, err error) {
	if !e.UsesTrust(req.Call) {
		return req.Call, nil
	}
	prompt := en.cutPrompt(e, &req)
	call := req.normalized().trustCall()
	en.readTrust(ctx, call, len(prompt), func(r *trustReader) {
		prompts.Add(call.Subject, e.PromptRecords(call, prompt), call.At)
		req.Call.Trusted, err = e.LookUpTrust(call, plannedTrust{r, prompts})
	})
	return req.Call, err
}
