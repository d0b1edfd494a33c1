// Package enforce is the one stateful step that every route takes: it asks the
// engine, settles approvals, counts, and records, all in one transaction.
//
// Start at Judge.Call. An attempt (attempt.go) first only reads, and then writes what follows.
package enforce

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/replay"
	"github.com/mcpfw/mcpfw/runtime/store"
)

// Options are a judge's settings.
type Options struct {
	RecordArgs bool
	Log        *slog.Logger
}

// Enforcer is safe for concurrent use.
type Enforcer struct {
	store     *store.Store
	approvals *approval.Service
	Options
	planning chan struct{}
}

// New returns a judge.
func New(st *store.Store, desk *approval.Service, options Options) *Enforcer {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	return &Enforcer{st, desk, options, make(chan struct{}, 1)}
}

// Route is the way a call came in.
type Route uint8

// A pass on Evaluate or Relay carries over, once, to the same call on MCP.
const (
	MCP Route = iota
	Evaluate
	Relay
)

// Request is a call with what the engine does not need to know of it.
type Request struct {
	Call         lang.Call // its At is set here
	Route        Route
	ID           string // made here unless set
	Conversation string
	Model        string
	Receipt      string
	// RequestState, like Call.Inputs, claims that this is a later round of an earlier call.
	RequestState *jsonval.Value

	running *pass // of the call that [Judge.Input] judges again
}

// NewRequestID returns an id for Request.ID.
func NewRequestID() string { return store.NewRequestID(time.Now()) }

func (r Request) arrived() Request {
	c := &r.Call
	c.At, c.Run, c.Surface = time.Now(), cmp.Or(c.Run, c.Caller), cmp.Or(c.Surface, lang.SurfaceMCP)
	if r.ID == "" {
		r.ID = store.NewRequestID(c.At)
	}
	return r
}

func (r Request) event(kind store.EventKind) store.Event {
	c := r.Call
	return store.Event{
		Kind: kind, Time: c.At, Request: r.ID, Caller: c.Caller, Run: c.Run, Conversation: r.Conversation,
		Surface: c.Surface, Tool: c.Tool, Skill: c.Skill, Model: r.Model,
	}
}

// Decide judges a call. When it returns, the call's event is committed, or the call is denied because that failed.
func (j *Enforcer) Decide(ctx context.Context, e *engine.Engine, req Request) Result {
	a := j.begin(ctx, e, req)
	if a.needsNoState() {
		a.assess(nil, nil)
		return a.end(j.store.Append(ctx, a.event()))
	}
	return a.end(j.update(ctx, []*attempt{a}, nil, func(tx *store.Tx) error {
		a.assess(tx, nil)
		a.hold(tx, "")
		a.settle(tx)
		return nil
	}))
}

// update runs work under the locks of all the attempts.
func (j *Enforcer) update(ctx context.Context, attempts []*attempt, locks []store.Lock, work func(*store.Tx) error) error {
	scope := store.Scope{Lane: attempts[0].req.Call.Caller, Locks: locks}
	for _, a := range attempts {
		scope.Locks = a.appendLocks(scope.Locks)
	}
	return j.store.Update(ctx, scope, work)
}

// Record records a decision that was made without history: on a method, or an offered tool.
func (j *Enforcer) Record(ctx context.Context, e *engine.Engine, req Request, d lang.Decision) Result {
	a := &attempt{judge: j, engine: e, req: req.arrived()}
	a.ctx, a.span = telemetry.StartPolicy(ctx, req.Call.Tool)
	_, a.argsHash = j.approvals.Identify(req.Call)
	a.decided(engine.Outcome{Decision: d, Gap: d.Rule == lang.RuleDefault && d.Policy != ""})
	return a.end(j.store.Append(ctx, a.event()))
}

// Await keeps a held call waiting for up to wait, and judges it again, by the current engine, once a person has decided.
func (j *Enforcer) Await(ctx context.Context, r Result, wait time.Duration, current func() *engine.Engine) Result {
	if r.Refusal != Held || wait <= 0 {
		return r
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for r.Refusal == Held {
		switch state := j.approvals.Wait(waiting, r.ApprovalID); {
		case state == store.Pending || ctx.Err() != nil:
			return r
		case state == store.Expired:
			d := r.Decision
			d.Verdict, d.Reason, d.Args = lang.Deny, expiredReason(r.ApprovalID), nil
			if r = j.Record(ctx, current(), r.Request, d); r.Refusal == Denied {
				r.Refusal = Expired
			}
		default:
			r = j.Decide(ctx, current(), r.Request)
		}
	}
	return r
}

// Plan is what some calls would come to.
type Plan struct {
	Verdict lang.Verdict    `json:"verdict"` // the strictest
	Steps   []lang.Decision `json:"steps"`
}

// Plan judges calls in order, after the stored history, and changes nothing. A held step counts as approved for the steps after it.
func (j *Enforcer) Plan(ctx context.Context, e *engine.Engine, calls []lang.Call) (Plan, error) {
	select { // one at a time: a long plan keeps one of the few connections that the relay and approvals read by
	case j.planning <- struct{}{}:
		defer func() { <-j.planning }()
	case <-ctx.Done():
		return Plan{}, ctx.Err()
	}
	plan := Plan{Verdict: lang.Allow, Steps: []lang.Decision{}}
	err := j.store.Peek(ctx, func(past engine.History) {
		session := replay.After(e, past)
		for _, call := range calls {
			call.At = time.Now()
			d := session.Step(lang.Step{Call: &call, Approve: true}).Decision
			if plan.Steps = append(plan.Steps, d); d.Verdict.Strictness() > plan.Verdict.Strictness() {
				plan.Verdict = d.Verdict
			}
		}
	})
	if err != nil {
		return Plan{}, err
	}
	return plan, nil
}
