// Package replay runs the engine over history kept in memory, for eval, tests,
// plans and simulations.
//
// Start with [New] and [Session.Step].
package replay

import (
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// start is when a session begins, if its first call does not say. Any fixed time would do.
var start = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// Session is a series of calls, each judged after those before it. It is for one goroutine at a time.
type Session struct {
	engine  *engine.Engine
	history memory
	now     time.Time
	last    passed
}

// passed is the latest call, if it went through. A follow-up request may go on with it.
type passed struct {
	call     lang.Call
	marks    []engine.Increment
	approved []string // the rules whose hold a person has released
}

func (p *passed) isFollowedUpBy(call lang.Call) bool {
	return call.Inputs != nil && call.Tool == p.call.Tool && call.Caller == p.call.Caller && call.Args.Equal(p.call.Args)
}

// New starts a session with no history.
func New(e *engine.Engine) *Session { return After(e, nil) }

// After starts a session whose calls come after those in past, which it only reads.
func After(e *engine.Engine, past engine.History) *Session {
	return &Session{engine: e, history: memory{past: past}, now: start}
}

// Result is what came of a step.
type Result struct {
	engine.Outcome
	// Passed says that the call went through, at once or on approval.
	Passed bool
	// Output is set if the call went through and the step has a result.
	Output *engine.Inspection
}

// Step waits, and then judges and counts the step's call, once, if it has one.
// A call with a time of its own sets the clock.
func (s *Session) Step(step lang.Step) Result {
	s.now = s.now.Add(time.Duration(step.Wait))
	if step.Call == nil {
		return Result{}
	}
	call := s.timed(*step.Call)
	s.now = call.At
	if call.Method != "" {
		d, _ := s.engine.Method(call)
		return Result{Outcome: engine.Outcome{Decision: d}, Passed: d.Verdict.Passes()}
	}
	// A follow-up request is the same call again, so it is judged without that call's own marks.
	var first passed
	if s.last.isFollowedUpBy(call) {
		first = s.last
		s.history.takeBack(first.marks)
	}
	m := s.engine.Match(call)
	r := Result{Outcome: m.Decide(&s.history)}
	if r.Verdict == lang.PendingApproval && m.CoversFollowUp(first.approved, r.Outcome) {
		r.Release("a person")
	}
	r.Passed = r.Verdict.Passes() || r.Verdict == lang.PendingApproval && step.Approve
	if !r.Passed {
		s.history.add(first.marks, first.call.At)
		s.last = first
		return r
	}
	s.history.add(r.Increments, s.now)
	s.last = passed{call, r.Increments, slices.Concat(first.approved, r.Holders)}
	if step.Result != nil {
		output := s.engine.Inspect(call, step.Result)
		r.Output = &output
		if output.Injection {
			s.history.add(m.FlagIncrements(), s.now)
		}
	}
	return r
}

// Explain says what the rules make of call, were it the next step.
func (s *Session) Explain(call lang.Call) []engine.Trial {
	return s.engine.Match(s.timed(call)).Explain(&s.history)
}

// Mark stores marks that no step of this session made, such as a model's spend, at the time of the last step.
func (s *Session) Mark(marks []engine.Increment) {
	s.history.add(marks, s.now)
	s.last = passed{}
}

func (s *Session) timed(call lang.Call) lang.Call {
	if call.At.IsZero() {
		call.At = s.now
	}
	return call
}
