// Package enforce applies the policy for every route: it decides a call, waits for its approval, and inspects its
// output. A decision's counters, approval and audit event are written in one transaction.
//
// Start at [Enforcer.Decide] and [Enforcer.Inspect]. The steps of one decision are in attempt.go.
package enforce

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

type Options struct {
	ApprovalWait time.Duration         // how long a held call waits for a person; with zero, it does not wait
	BatchWait    time.Duration         // the same for the calls of a model's response
	Engine       func() *engine.Engine // returns the current engine, to decide a call again after its wait
	RecordArgs   bool                  // put each call's arguments, with secrets masked, in the audit log
	Log          *slog.Logger
	Budget       *budget.Budget
}

// Enforcer applies the engine's decisions to the store. It is safe for concurrent use.
type Enforcer struct {
	store     *store.Store
	approvals *approval.Service
	options   Options
	planning  chan struct{} // a semaphore for Plan
	floods    floods
	draining  context.Context
	drain     context.CancelFunc
}

func New(st *store.Store, service *approval.Service, options Options) *Enforcer {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	en := &Enforcer{store: st, approvals: service, options: options, planning: make(chan struct{}, 1)}
	en.floods.log, en.floods.sources = st.Audit, map[floodSource]*flood{}
	en.draining, en.drain = context.WithCancel(context.Background())
	return en
}

// Route is the entry point by which a call arrived.
type Route uint8

// A call that passes on RouteEvaluate or RouteRelay may then arrive on RouteHook, and after any of them on RouteMCP.
// A [grant] avoids counting it twice.
const (
	RouteMCP Route = iota
	RouteEvaluate
	RouteRelay
	RouteHook
)

// Request is a call, with the facts about it that the engine does not need.
type Request struct {
	Call         lang.Call // the enforcer sets its At
	Route        Route
	ID           string // default: a new one
	Conversation string
	Model        string
	Receipt      string
	RequestState *jsonval.Value // MCP's requestState; if it or Call.Inputs is set, this is a follow-up request

	// OnWait, if set, lets a route send progress or a keep-alive while the call waits for approval. It is called
	// after one second and then every ten, on the goroutine that called Decide. An error ends the wait.
	OnWait func(approvalID string) error
	// EndWait lists further contexts that end the wait for approval, but do not cancel a decision.
	EndWait []context.Context
	// CheckServer, if set, is called before the call asks for an approval or uses one. An error says that the call
	// cannot be sent, and it is then treated as by [Enforcer.RecordNotSent].
	CheckServer func() error
	// CanAsk says that the route can put a [Result.Question] to the user.
	CanAsk bool
	// Hook is set on RouteHook. On other routes it has the CallID, if the client or the model names one.
	Hook Hook
	// Prompt is the user's own words, if [Enforcer.Decide] gets them with the call. They are trusted in the call's run. If it
	// names none, they are trusted for this call alone, also when it then arrives on /mcp.
	Prompt string

	promptRun        string       // the run in which Prompt is trusted, if the call names none
	promptErr        error        // why Prompt could not be stored
	responded        *atomic.Bool // set in a Result if its response on /mcp may vouch; true once that has come
	runningCallGrant *grant       // how this very call has passed before
	yes              confirmation // set by applyAnswer
}

func NewRequestID() string { return audit.NewRequestID(time.Now()) }

// normalized returns the request with Call.At set to the current time, and with its defaults filled in.
func (r Request) normalized() Request {
	// These refer to the route's request, which a Result must not keep alive.
	r.OnWait, r.EndWait, r.CheckServer = nil, nil, nil
	c := &r.Call
	c.At, c.Run, c.Surface = time.Now(), cmp.Or(c.Run, c.Caller), cmp.Or(c.Surface, lang.SurfaceMCP)
	if r.ID == "" {
		r.ID = audit.NewRequestID(c.At)
	}
	return r
}

func (r Request) owner() string { return r.Call.Identity().Owner() }

func (r Request) event(kind audit.Kind) audit.Event {
	c := r.Call
	return audit.Event{
		Kind: kind, Time: c.At, Request: r.ID, Caller: c.Caller, Subject: c.Subject, Run: c.Run,
		Conversation: r.Conversation, Surface: c.Surface, Tool: c.Tool, Skill: c.Skill, Model: r.Model,
	}
}

// Decide decides a call with engine e. If the call is held, Decide waits for a person, and then decides again with the
// current engine. It does not wait if the user may confirm the call, since they would not know of it. When it returns,
// the call's audit event is committed, or the call is denied because that failed.
func (en *Enforcer) Decide(ctx context.Context, e *engine.Engine, req Request) Result {
	if req.Prompt != "" {
		en.takePrompt(ctx, e, &req)
	}
	r := en.decideOnce(ctx, e, req)
	limit := en.options.ApprovalWait
	if req.Route == RouteHook {
		limit = req.Hook.Wait
	}
	if !r.awaitsApprover() || limit <= 0 {
		return r
	}
	w := en.startWait(ctx, req, limit)
	defer w.stop()
	for r.awaitsApprover() && w.ctx.Err() == nil {
		switch w.wait(r.ApprovalID) {
		case approvals.Pending: // the wait has ended
		case approvals.Expired:
			r = en.recordDenial(ctx, r, Expired, expiredReason(r.ApprovalID))
		default:
			r.Request.CheckServer = req.CheckServer
			r = en.decideOnce(ctx, en.options.Engine(), r.Request)
		}
	}
	r.Waited = true
	return r
}

func (en *Enforcer) decideOnce(ctx context.Context, e *engine.Engine, req Request) Result {
	a := en.begin(ctx, e, req)
	for stopAtApproval := req.CheckServer != nil || a.mayBeConfirmed(); ; a.progress = (progress{}) {
		switch err := a.commit(stopAtApproval); {
		case errors.Is(err, errOtherRun):
			a.req.Call.Run, a.req.promptRun = cmp.Or(a.otherRun.Run, a.req.Call.Run), a.otherRun.PromptRun
			a.judgeAgain()
		case errors.Is(err, errNeedsApproval):
			stopAtApproval = false
			if req.CheckServer != nil {
				a.notSent = req.CheckServer()
			}
			if a.notSent == nil && a.mayBeConfirmed() {
				a.takeUsersYes()
			}
		default:
			return a.end(err)
		}
	}
}

// RecordNotSent decides and records a call that cannot be sent to its server. The call gets its real verdict, but never
// passes: it is not counted, and neither asks for an approval nor uses one.
func (en *Enforcer) RecordNotSent(ctx context.Context, e *engine.Engine, req Request, cause error) Result {
	a := en.begin(ctx, e, req)
	a.notSent = cause
	return a.end(a.commit(false))
}

// RecordDecision logs a decision that was made outside [Enforcer.Decide], such as on an MCP method or an offered tool.
func (en *Enforcer) RecordDecision(ctx context.Context, e *engine.Engine, req Request, d lang.Decision) Result {
	var a *attempt
	en.inTurn(req.Call, func() { a = en.newAttempt(ctx, e, req) })
	a.setOutcome(engine.Outcome{Decision: d, Gap: d.Rule == lang.RuleDefault && d.Policy != ""})
	return a.end(en.store.Audit.Append(ctx, a.event()))
}

// inTurn judges a call in its caller's turn.
func (en *Enforcer) inTurn(call lang.Call, judge func()) {
	defer en.options.Budget.Account(call.Identity().Owner()).Judge(call.Args.Size() + call.Inputs.Size()).End()
	judge()
}

// Plan has the decisions that a series of calls would get.
type Plan struct {
	Verdict lang.Verdict    `json:"verdict"` // the strictest
	Steps   []lang.Decision `json:"steps"`
}

// Plan is a dry run: it decides calls in order, on top of the stored history and trust, and writes nothing. Later steps
// assume that a held call was approved. Plans run one at a time, since each takes one of the store's few read connections.
func (en *Enforcer) Plan(ctx context.Context, e *engine.Engine, steps []Request) (Plan, error) {
	select {
	case en.planning <- struct{}{}:
		defer func() { <-en.planning }()
	case <-ctx.Done():
		return Plan{}, ctx.Err()
	}
	plan, calls, prompts := Plan{Verdict: lang.Allow}, make([]lang.Call, len(steps)), new(replay.Trust)
	for i, step := range steps {
		var err error
		if calls[i], err = en.withPlannedTrust(ctx, e, step, prompts); err != nil {
			return Plan{}, err
		}
	}
	err := en.store.Counters.Read(ctx, func(history engine.History) {
		session := replay.NewWithHistory(e, history)
		session.ExpectNoResults()
		for _, call := range calls {
			call.At = time.Now()
			var d lang.Decision
			en.inTurn(call, func() { d = session.Step(lang.Step{Call: &call, Approve: true}).Decision })
			plan.Steps = append(plan.Steps, d)
			if d.Verdict.Strictness() > plan.Verdict.Strictness() {
				plan.Verdict = d.Verdict
			}
		}
	})
	return plan, err
}
