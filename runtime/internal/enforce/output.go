package enforce

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
)

// signalStoreUnavailable is the signal of an output that is blocked because what was found in it could not be recorded.
const signalStoreUnavailable = "store_unavailable"

// Output is a message from an upstream.
type Output struct {
	Request      Request // of the call that it belongs to
	Message      *jsonval.Value
	Raw          []byte // as it came; Message's bytes unless set
	OnlyFindings bool   // leave no record if it is clean
	// DedupKey identifies an output that is sent again and again, as in a model's context. What is found in it is recorded once a day.
	DedupKey string
}

const (
	seenNotes = "output"
	seenLife  = 24 * time.Hour
)

// Inspect says what to deliver. Whatever it found is committed by then, with the marks that a flag makes.
func (en *Enforcer) Inspect(ctx context.Context, e *engine.Engine, o Output) engine.Inspection {
	span := telemetry.StartInspection(ctx)
	in := e.Inspect(o.Request.Call, o.Message)
	switch clean := in.Outcome == lang.Clean && len(in.Signals) == 0 && !in.Injection; {
	case clean && o.OnlyFindings:
	case clean && o.DedupKey == "":
		en.store.Audit.AppendAsync(o.event(e, in))
	case en.recordFindings(ctx, e, o, in) != nil && !clean && in.Outcome != lang.Blocked && e.Enforces(o.Request.Call.Caller):
		in.Outcome, in.Value, in.Signals = lang.Blocked, nil, append(in.Signals, signalStoreUnavailable)
	}
	span.End(string(in.Outcome))
	return in
}

// outputVerdicts lets what shadow mode spared a result be counted and found beside what it spared calls.
var outputVerdicts = map[lang.OutputOutcome]lang.Verdict{lang.Blocked: lang.Deny, lang.Redacted: lang.Sanitize}

func (o Output) event(e *engine.Engine, in engine.Inspection) audit.Event {
	if o.Raw == nil {
		o.Raw = o.Message.Bytes()
	}
	sum := sha256.Sum256(o.Raw)
	event := o.Request.arrived().event(audit.KindOutput)
	event.Outcome, event.WouldOutcome, event.Signals = in.Outcome, in.Would, in.Signals
	if event.Would = outputVerdicts[in.Would]; event.Would != "" {
		event.Policy, event.WouldRule = e.PolicyFor(event.Caller), "output:"+strings.Join(in.Signals, ",")
	}
	if event.SHA256, event.Length = hex.EncodeToString(sum[:]), len(o.Raw); in.Outcome != lang.Clean {
		event.Bundle = e.Digest()
	}
	return event
}

func (en *Enforcer) recordFindings(ctx context.Context, e *engine.Engine, o Output, in engine.Inspection) error {
	call, entry := o.Request.arrived().Call, o.event(e, in).Encode()
	var marks []engine.Increment
	if in.Injection {
		marks = e.Match(call).FlagIncrements()
	}
	scope := markScope(call.Caller, marks)
	if o.DedupKey != "" {
		scope.Locks = append(scope.Locks, notes.Lock(call.Caller, seenNotes, o.DedupKey))
	}
	// A client that has hung up may have read part of a stream already.
	return en.store.Update(context.WithoutCancel(ctx), scope, func(tx *store.Tx) error {
		if o.DedupKey != "" {
			if _, seen := tx.Notes.Get(call.Caller, seenNotes, o.DedupKey); seen {
				return nil
			}
			_ = tx.Notes.Put(notes.Note{Owner: call.Caller, Kind: seenNotes, Key: o.DedupKey, Expires: call.At.Add(seenLife)}) // at the bound it is recorded each time
		}
		tx.Counters.Increment(marks, call.At)
		tx.Audit.Append(entry)
		return nil
	})
}

func markScope(caller string, marks []engine.Increment) store.Scope {
	scope := store.Scope{Queue: caller}
	for _, m := range marks {
		scope.Locks = append(scope.Locks, store.Lock(m.Key))
	}
	return scope
}

// RecordUnreadableOutput records an output that was blocked before it could be inspected.
func (en *Enforcer) RecordUnreadableOutput(ctx context.Context, e *engine.Engine, req Request, signal string, length int) {
	telemetry.StartInspection(ctx).End(string(lang.Blocked))
	event := req.arrived().event(audit.KindOutput)
	event.Outcome, event.Signals, event.Length, event.Bundle = lang.Blocked, []string{signal}, length, e.Digest()
	_ = en.store.Audit.Append(context.WithoutCancel(ctx), event) // blocked either way, and the store logs its outages
}

// RecordSpend adds what a model's tokens cost to the spend of the request's run, caller and policy.
func (en *Enforcer) RecordSpend(ctx context.Context, e *engine.Engine, req Request, cents lang.Amount) error {
	req = req.arrived()
	event := req.event(audit.KindSpend)
	event.CostCents, event.Policy, event.Bundle = cents, e.PolicyFor(req.Call.Caller), e.Digest()
	marks, entry := e.SpendIncrements(req.Call, cents), event.Encode()
	return en.store.Update(context.WithoutCancel(ctx), markScope(req.Call.Caller, marks), func(tx *store.Tx) error {
		tx.Counters.Increment(marks, req.Call.At)
		tx.Audit.Append(entry)
		return nil
	})
}
