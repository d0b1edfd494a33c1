package enforce

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/hide"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
)

// Output is a message from an upstream, or a tool's result on its way to a model.
type Output struct {
	Request      Request // the call that the output belongs to
	Message      *jsonval.Value
	Original     *jsonval.Value // as it arrived; default: Message
	Source       hide.Source    // what the route knows besides, such as that the call has failed
	OnlyFindings bool           // record no event if the output is clean
	DedupKey     string         // identifies an output that is sent repeatedly, so that it is recorded only once a day
	Before       *Delivered     // how it was delivered before, if that must not change; it is still scanned and recorded

	// These say whether the output may vouch for values. In a hook and the relay, one without OnlyFindings may.
	IsResponse    bool     // on RouteMCP: it is the final response to a call
	ToolOutputAt  []string // in a hook: where the agent's report has the tool's own output
	MayHaveFailed bool     // in a hook or the relay: the route would not say so
	TaskResultAt  []string // on RouteMCP: where it may have the result of the call's task

	// A hook is limited by its agent.
	CannotRedact   bool // what would be redacted is blocked
	CannotWithhold bool // what is blocked reaches the model all the same, and its event says so

	isRecorded bool // its DedupKey is known to be in the store
}

// Delivered is how an output has reached a model.
type Delivered struct {
	Outcome lang.OutputOutcome // Redacted or Blocked; any other means that it was not changed
	Value   *jsonval.Value     // what took its place
}

// repeat makes an inspection deliver the same again.
func (d *Delivered) repeat(in *engine.Inspection, message *jsonval.Value) {
	switch {
	case d.Value != nil:
		in.Outcome, in.Would, in.Value = d.Outcome, "", d.Value
	case in.Outcome == lang.Redacted || in.Outcome == lang.Blocked:
		in.Outcome, in.Would, in.Value = lang.Flagged, "", message
	}
}

// signalStoreUnavailable is the signal of an output that is blocked because its findings cannot be recorded.
const signalStoreUnavailable = "store_unavailable"

// recordedNotes is the kind of note that says that the output with a DedupKey is in the audit log.
const recordedNotes = "output"

// InspectAll inspects outputs of one owner that all have a DedupKey. Most are usually recorded already, and one read finds
// those. It fails where [Enforcer.Inspect] would block an output for a failed commit.
func (en *Enforcer) InspectAll(ctx context.Context, e *engine.Engine, outputs []Output) ([]engine.Inspection, error) {
	if len(outputs) == 0 {
		return nil, nil
	}
	keys := make([]string, len(outputs))
	for i, o := range outputs {
		keys[i] = o.DedupKey
	}
	recorded, _ := en.store.Notes.GetAll(ctx, outputs[0].Request.owner(), recordedNotes, keys) // each commit checks again
	inspections := make([]engine.Inspection, len(outputs))
	for i, o := range outputs {
		_, o.isRecorded = recorded[o.DedupKey]
		inspections[i] = en.Inspect(ctx, e, o)
		if slices.Contains(inspections[i].Signals, signalStoreUnavailable) {
			return nil, store.ErrUnavailable
		}
	}
	return inspections, nil
}

// Inspect scans an output and returns what may be delivered. It commits any findings, and the increments for a flagged or
// redacted output, before it returns. If that commit fails and the caller's policy is enforced, it blocks the output. It
// also commits the trust that the output gives.
func (en *Enforcer) Inspect(ctx context.Context, e *engine.Engine, o Output) engine.Inspection {
	endSpan := telemetry.StartInspection(ctx)
	in, event, increments := en.scan(e, o)
	if !o.OnlyFindings {
		en.floods.end(o.Request)
	}
	switch clean := isClean(in); {
	case o.isRecorded, clean && o.OnlyFindings:
	case clean && o.DedupKey == "":
		en.store.Audit.AppendAsync(event)
	default:
		var err error
		if o.OnlyFindings && o.DedupKey == "" && en.floods.leavesOut(o.Request, event) {
			err = en.count(ctx, o.Request.owner(), event, increments)
		} else {
			err = en.recordAndCount(ctx, o.Request.owner(), event, increments, o.DedupKey, en.flagCounterOf(e, o, in))
		}
		if err != nil && !clean && in.Outcome != lang.Blocked && e.Enforces(o.Request.Call.Caller) {
			in.Outcome, in.Value, in.Signals = lang.Blocked, nil, append(in.Signals, signalStoreUnavailable)
		}
	}
	en.vouch(ctx, e, o, in)
	endSpan(string(in.Outcome))
	return in
}

func isClean(in engine.Inspection) bool {
	return in.Outcome == lang.Clean && len(in.Signals) == 0 && !in.Injection
}

// scan does the part of an inspection that needs no store, in the caller's turn.
func (en *Enforcer) scan(e *engine.Engine, o Output) (in engine.Inspection, event audit.Event, incs []engine.Increment) {
	account := en.options.Budget.Account(o.Request.owner())
	defer account.Judge(o.Message.Size()).End()
	in = e.InspectFrom(o.Request.Call, o.Message, o.Source)
	if in.Outcome == lang.Redacted && o.CannotRedact {
		in.Outcome, in.Value = lang.Blocked, nil
	}
	if o.Before != nil {
		o.Before.repeat(&in, o.Message)
	} else if in.Outcome == lang.Redacted {
		// Text with an index takes less memory than the edited tree, and its size is known.
		in.Value = in.Value.Compact()
		budget.Tie(in.Value, account.Requests().Charge(in.Value.Size()+in.Value.Footprint()))
	}
	if o.isRecorded {
		return in, event, nil
	}
	if !isClean(in) {
		call := o.Request.normalized().Call
		incs = e.RedactionIncrements(call, in)
		if in.Injection {
			incs = append(incs, e.Match(call).FlagIncrements()...)
		}
	}
	if !isClean(in) || !o.OnlyFindings {
		event = o.event(e, in)
	}
	return in, event, incs
}

// shadowVerdicts maps outcomes to verdicts, so that shadow mode's reports count outputs together with calls.
var shadowVerdicts = map[lang.OutputOutcome]lang.Verdict{lang.Blocked: lang.Deny, lang.Redacted: lang.Sanitize}

func (o Output) event(e *engine.Engine, in engine.Inspection) audit.Event {
	hash := sha256.New()
	length, _ := cmp.Or(o.Original, o.Message).WriteTo(hash) // A hash never fails.
	event := o.Request.normalized().event(audit.KindOutput)
	event.SHA256, event.Length, event.Signals = hex.EncodeToString(hash.Sum(nil)), int(length), in.Signals
	event.Outcome, event.WouldOutcome, event.Would = in.Outcome, in.Would, shadowVerdicts[in.Would]
	if event.Would != "" {
		event.Policy, event.WouldRule = e.PolicyFor(event.Caller), "output:"+strings.Join(in.Signals, ",")
	}
	if in.Outcome != lang.Clean {
		event.Bundle = e.Digest()
	}
	return event
}

// recordAndCount commits an event with its increments, unless it has committed one with the same dedupKey within a day.
// It commits even if the client has disconnected, since the client may have read part of a stream already.
func (en *Enforcer) recordAndCount(
	ctx context.Context, owner string, e audit.Event, incs []engine.Increment, dedupKey string, flag *flagCounter,
) error {
	scope, entry := flag.lock(scopeOf(owner, incs)), e.Encode()
	dedup := notes.Note{Owner: owner, Kind: recordedNotes, Key: dedupKey, Expires: e.Time.Add(24 * time.Hour)}
	if dedupKey != "" {
		scope.Locks = append(scope.Locks, notes.Lock(dedup.Owner, dedup.Kind, dedup.Key))
	}
	return en.store.Update(context.WithoutCancel(ctx), scope, func(tx *store.Tx) error {
		if dedupKey != "" {
			if _, seen := tx.Notes.Get(dedup.Owner, dedup.Kind, dedup.Key); seen {
				return nil
			}
			_ = tx.Notes.Put(dedup) // if the caller's quota is full, the event is recorded each time
		}
		flag.count(tx, incs, e.Time)
		tx.Audit.Append(entry)
		return nil
	})
}

// count commits the increments of an event that is left out of the audit log, since later decisions depend on them.
func (en *Enforcer) count(ctx context.Context, owner string, e audit.Event, incs []engine.Increment) error {
	if len(incs) == 0 {
		return nil
	}
	return en.store.Update(context.WithoutCancel(ctx), scopeOf(owner, incs), func(tx *store.Tx) error {
		tx.Counters.Increment(incs, e.Time)
		return nil
	})
}

func scopeOf(owner string, incs []engine.Increment) store.Scope {
	scope := store.Scope{Queue: owner}
	for _, inc := range incs {
		scope.Locks = append(scope.Locks, store.Lock(inc.Key))
	}
	return scope
}

// RecordUnreadableOutput records an output that was blocked unscanned, because it was too large or did not parse.
func (en *Enforcer) RecordUnreadableOutput(
	ctx context.Context, e *engine.Engine, req Request, signal, cause string, size int,
) {
	endSpan := telemetry.StartInspection(ctx)
	endSpan(string(lang.Blocked))
	event := req.normalized().event(audit.KindOutput)
	event.Outcome, event.Signals, event.Length, event.Bundle = lang.Blocked, []string{signal}, size, e.Digest()
	event.Reason = cause
	_ = en.store.Audit.Append(context.WithoutCancel(ctx), event) // blocked either way, and the store logs its outages
}

// RecordLateNotSent records that a call which has passed could not be sent after all.
func (en *Enforcer) RecordLateNotSent(ctx context.Context, req Request, cause error) {
	event := req.normalized().event(audit.KindOutput)
	event.Outcome, event.Reason = lang.NotSent, withCause("", cause)
	_ = en.store.Audit.Append(context.WithoutCancel(ctx), event) // the store logs its outages
}
