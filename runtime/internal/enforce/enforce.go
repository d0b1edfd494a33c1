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
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// Options are an enforcer's settings.
type Options struct {
	// ApprovalWait is how long a held call waits for a person. With zero, it is answered as held at once.
	ApprovalWait time.Duration
	// Engine returns the engine in force, which decides a call again after its wait. ApprovalWait requires it.
	Engine     func() *engine.Engine
	RecordArgs bool // put each call's arguments, with secrets masked, in the audit log
	Log        *slog.Logger
}

// Enforcer applies the engine's decisions to the state. It is safe for concurrent use.
type Enforcer struct {
	store     *store.Store
	approvals *approval.Service
	options   Options
	planning  chan struct{} // a semaphore for Plan
	draining  context.Context
	drain     context.CancelFunc
}

// New returns an enforcer.
func New(st *store.Store, approvals *approval.Service, options Options) *Enforcer {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	en := &Enforcer{store: st, approvals: approvals, options: options, planning: make(chan struct{}, 1)}
	en.draining, en.drain = context.WithCancel(context.Background())
	return en
}

// Route is the way a call came in.
type Route uint8

// A pass on Evaluate or Relay carries over, once, to the same call on MCP.
const (
	RouteMCP Route = iota
	RouteEvaluate
	RouteRelay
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

	// OnWait, if set, lets a route send progress or a keep-alive while the call waits for approval. It is called
	// after one second and then every ten, on the goroutine that called Decide. An error ends the wait.
	OnWait func(approvalID string) error
	// EndWait lists further contexts that end the wait for approval, but do not cancel a decision.
	EndWait []context.Context

	running *pass // of the call that [Judge.Input] judges again
}

// NewRequestID returns an id for Request.ID.
func NewRequestID() string { return audit.NewRequestID(time.Now()) }

func (r Request) arrived() Request {
	r.OnWait, r.EndWait = nil, nil // a Result may outlive the route's request, which these refer to
	c := &r.Call
	c.At, c.Run, c.Surface = time.Now(), cmp.Or(c.Run, c.Caller), cmp.Or(c.Surface, lang.SurfaceMCP)
	if r.ID == "" {
		r.ID = audit.NewRequestID(c.At)
	}
	return r
}

func (r Request) event(kind audit.Kind) audit.Event {
	c := r.Call
	return audit.Event{
		Kind: kind, Time: c.At, Request: r.ID, Caller: c.Caller, Run: c.Run, Conversation: r.Conversation,
		Surface: c.Surface, Tool: c.Tool, Skill: c.Skill, Model: r.Model,
	}
}

// Decide decides a call by e. If the call is held, Decide waits for a person, and then decides it again by the engine
// in force. When it returns, the call's event is committed, or the call is denied because that failed.
func (en *Enforcer) Decide(ctx context.Context, e *engine.Engine, req Request) Result {
	r := en.decideOnce(ctx, e, req)
	if r.Refusal != Held || en.options.ApprovalWait <= 0 {
		return r
	}
	w := en.startWait(ctx, req)
	defer w.stop()
	for r.Refusal == Held {
		state := w.wait(r.ApprovalID)
		if state == approvals.Pending {
			break
		}
		if state == approvals.Expired {
			r = en.denyExpired(ctx, r)
		} else {
			r = en.decideOnce(ctx, en.options.Engine(), r.Request)
		}
	}
	r.Waited = true
	return r
}

func (en *Enforcer) decideOnce(ctx context.Context, e *engine.Engine, req Request) Result {
	a := en.begin(ctx, e, req)
	if a.needsNoState() {
		a.assess(nil, nil)
		return a.end(en.store.Audit.Append(ctx, a.event()))
	}
	return a.end(en.update(ctx, []*attempt{a}, nil, func(tx *store.Tx) error {
		a.assess(tx, nil)
		a.hold(tx, "")
		a.settle(tx)
		return nil
	}))
}

// update runs work under the locks of all the attempts.
func (en *Enforcer) update(ctx context.Context, attempts []*attempt, locks []store.Lock, work func(*store.Tx) error) error {
	scope := store.Scope{Queue: attempts[0].req.Call.Caller, Locks: locks}
	for _, a := range attempts {
		scope.Locks = a.appendLocks(scope.Locks)
	}
	return en.store.Update(ctx, scope, work)
}

// RecordDecision records a decision that was made without history: on a method, or an offered tool.
func (en *Enforcer) RecordDecision(ctx context.Context, e *engine.Engine, req Request, d lang.Decision) Result {
	a := &attempt{judge: en, engine: e, req: req.arrived()}
	a.ctx, a.span = telemetry.StartPolicy(ctx, req.Call.Tool)
	_, a.argsHash = en.approvals.Identify(req.Call)
	a.decided(engine.Outcome{Decision: d, Gap: d.Rule == lang.RuleDefault && d.Policy != ""})
	return a.end(en.store.Audit.Append(ctx, a.event()))
}

// denyExpired denies a held call whose approval expired while it waited.
func (en *Enforcer) denyExpired(ctx context.Context, held Result) Result {
	d := held.Decision
	d.Verdict, d.Reason, d.Args = lang.Deny, expiredReason(held.ApprovalID), nil
	r := en.RecordDecision(ctx, en.options.Engine(), held.Request, d)
	if r.Refusal == Denied {
		r.Refusal = Expired
	}
	return r
}

// Plan is what some calls would come to.
type Plan struct {
	Verdict lang.Verdict    `json:"verdict"` // the strictest
	Steps   []lang.Decision `json:"steps"`
}

// Plan judges calls in order, after the stored history, and changes nothing. A held step counts as approved for the steps after it.
func (en *Enforcer) Plan(ctx context.Context, e *engine.Engine, calls []lang.Call) (Plan, error) {
	select { // one at a time: a long plan keeps one of the few connections that the relay and approvals read by
	case en.planning <- struct{}{}:
		defer func() { <-en.planning }()
	case <-ctx.Done():
		return Plan{}, ctx.Err()
	}
	plan := Plan{Verdict: lang.Allow, Steps: []lang.Decision{}}
	err := en.store.Counters.Read(ctx, func(past engine.History) {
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
