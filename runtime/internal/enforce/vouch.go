package enforce

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/internal/store/trust"
)

// This file trusts the fields of a result. Only the response on /mcp is known to be that of a call which passed. Hooks
// and the relay are told of results, and a task's result can be fetched again and again. So a call that passes there leaves
// a note, and the first result that vouches for anything uses it up.

// expectedResults is the kind of that note.
const expectedResults = "result"

// expectResultFor is how long after its call a result that a hook or the relay is told of may vouch.
const expectResultFor = 24 * time.Hour

// resultNote returns the note, without its expiry, for a call whose key on every route is callKey.
func resultNote(e *engine.Engine, req Request, callKey store.Lock) notes.Note {
	var key store.Lock
	switch req.Route {
	case RouteMCP:
		key = approval.DeriveKey(callKey, "task", req.ID)
	case RouteHook: // Each of a call's hooks may have a bundle of its own.
		key = approval.DeriveKey(callKey, "hook", req.Hook.CallID, e.Digest())
	default:
		key = approval.DeriveKey(callKey, "relay", req.Hook.CallID)
	}
	return notes.Note{Owner: req.owner(), Kind: expectedResults, Key: shortHex(key)}
}

// noteForResult returns the note that the call leaves if it passes, or nil.
func (a *attempt) noteForResult() *notes.Note {
	if a.req.Route != RouteHook && a.req.Route != RouteRelay || !a.engine.MayVouch(a.req.Call) {
		return nil
	}
	note := resultNote(a.engine, a.req, a.grantKey)
	note.Expires = a.req.Call.At.Add(expectResultFor)
	return &note
}

// expectResponse returns a new [Request.responded] if the call's response may vouch. That of a follow-up request with no
// grant may not: its requestState is not from this call, and may hold values that the server will echo.
func (a *attempt) expectResponse() *atomic.Bool {
	hasForeignState := a.req.RequestState != nil && !a.isRepeat
	if a.req.Route != RouteMCP || a.refusal != NotRefused || hasForeignState || !a.engine.MayVouch(a.req.Call) {
		return nil
	}
	return new(atomic.Bool)
}

// takeResponse reports whether a response may vouch. Only the first may, since a client can resume a stream repeatedly.
func (r Request) takeResponse() bool { return r.responded != nil && !r.responded.Swap(true) }

// ExpectTaskResult lets the result of the task that a call has started vouch, once.
func (en *Enforcer) ExpectTaskResult(ctx context.Context, e *engine.Engine, r Result, until time.Time) {
	if !r.Request.takeResponse() {
		return
	}
	callKey, _ := en.approvals.Identify(onEveryRoute(e, r.Request.Call))
	note := resultNote(e, r.Request, callKey)
	note.Expires = until
	_ = en.store.Notes.Put(ctx, note) // without it, the result vouches for nothing
}

// isToolResult reports whether an output has what a tool has just returned.
func (o Output) isToolResult() bool {
	if o.Request.Route == RouteMCP {
		return o.IsResponse || o.TaskResultAt != nil
	}
	return !o.OnlyFindings && !o.Source.Failed
}

// vouch commits the trust that an inspected output gives. If the store fails, it gives none, and may still be delivered.
//
// A send that runs in parallel cannot slip past: it is committed before its call leaves, and this reads what was sent only
// when the result is here.
func (en *Enforcer) vouch(ctx context.Context, e *engine.Engine, o Output, in engine.Inspection) {
	if in.Value == nil || !o.isToolResult() || !e.MayVouch(o.Request.Call) || o.IsResponse && !o.Request.takeResponse() {
		return
	}
	ctx, req := context.WithoutCancel(ctx), o.Request.normalized()
	scope := store.Scope{Queue: req.owner()}
	var expected notes.Note
	if !o.IsResponse {
		callKey, _ := en.approvals.Identify(onEveryRoute(e, req.Call))
		var err error
		if expected, err = en.store.Notes.Get(ctx, req.owner(), expectedResults, resultNote(e, req, callKey).Key); err != nil {
			return
		}
		scope = expected.Scope()
	}
	if req.Route != RouteMCP { // Trust counts from the call, so that a result which another route has seen renews nothing.
		req.Call.At = expected.Expires.Add(-expectResultFor)
	}
	in.Value = in.Value.GetPath(o.ToolOutputAt...)
	if o.MayHaveFailed && mayBeFailure(in.Value) {
		return
	}
	if o.TaskResultAt != nil {
		result := in.Value.GetPath(o.TaskResultAt...)
		in.Value = jsonval.NewObject(jsonval.TextField("jsonrpc", "2.0")).With("result", result)
	}
	var batch *trust.Batch
	en.readTrust(ctx, req.Call, o.Message.Size(), func(r *trustReader) {
		records, _ := e.ResultRecords(req.Call, in, r) // There are none after an error.
		batch = en.store.Trust.Prepare(req.Call.Identity(), records)
	})
	if batch == nil {
		return
	}
	scope.Locks = batch.AppendLock(scope.Locks)
	_ = en.store.Update(ctx, scope, func(tx *store.Tx) error { // the store logs its outages
		if expected.Key != "" {
			if _, isUnused := tx.Notes.Get(expected.Owner, expected.Kind, expected.Key); !isUnused {
				return nil
			}
			tx.Notes.Delete(expected)
		}
		tx.Trust.Add(batch)
		return nil
	})
}
