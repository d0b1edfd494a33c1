// Package replay runs the engine over a history that is kept in memory, for eval, tests, plans and simulations.
// Start with [New] and [Session.Step].
package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// DefaultStart is when a session begins if its first call has no time. It is fixed, so that tests do not depend on the day.
var DefaultStart = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// Session decides a series of calls, each with the earlier ones as its history. It is not safe for concurrent use.
type Session struct {
	engine  *engine.Engine
	cache   *Cache // may be nil
	history *History
	trust   Trust
	now     time.Time
	last    passedCall

	hasNoResults bool
}

// passedCall is the latest call, if it went through. The next step may be its follow-up request.
type passedCall struct {
	call       lang.Call
	increments []engine.Increment
	approved   []string // the IDs of the rules that held the call until a person approved it
}

func (p *passedCall) isFollowedUpBy(e *engine.Engine, call lang.Call) bool {
	return call.Inputs != nil && call.Folders == p.call.Folders && call.Tool == p.call.Tool &&
		call.Caller == p.call.Caller && call.Subject == p.call.Subject && e.Coerce(call).Args.Equal(e.Coerce(p.call).Args)
}

// New starts a session with no history.
func New(e *engine.Engine) *Session { return NewWithHistory(e, nil) }

// NewWithHistory starts a session whose calls come after an existing history. It only reads that history.
func NewWithHistory(e *engine.Engine, past engine.History) *Session {
	return &Session{engine: e, history: &History{Past: past}, now: DefaultStart}
}

// StartAt sets the clock of a new session, unless the time is zero.
func (s *Session) StartAt(at time.Time) {
	if !at.IsZero() {
		s.now = at
	}
}

// ExpectNoResults says that no step will have a result, so that the session need not remember what calls send.
func (s *Session) ExpectNoResults() { s.hasNoResults = true }

type Result struct {
	engine.Outcome
	// Passed says that the call went through, at once or on approval.
	Passed bool
	// Output is set if the call went through and the step has a result.
	Output  *engine.Inspection
	Vouched engine.Vouched
}

// Step advances the clock by the step's wait. If the step has a call, it then decides that call once, and counts it. A
// call with a time of its own sets the clock to that time.
func (s *Session) Step(step lang.Step) Result {
	s.now = s.now.Add(time.Duration(step.Wait))
	if step.Call == nil {
		return Result{}
	}
	call := s.withDefaults(*step.Call)
	s.now = call.At
	s.Prompt(call, step.Prompt)
	if call.Method != "" {
		d, _ := s.engine.Method(call)
		return Result{Outcome: engine.Outcome{Decision: d}, Passed: d.Verdict.Passes()}
	}
	// A follow-up request is the same call again, so it is decided without that call's own increments.
	var original passedCall
	if s.last.isFollowedUpBy(s.engine, call) {
		original = s.last
		s.history.remove(original.increments)
	}
	var m *engine.Match
	if call = s.withTrust(call); s.cache != nil && call.Trusted == nil {
		m = s.cache.match(call)
	} else {
		m = s.engine.Match(call)
	}
	r := Result{Outcome: m.Decide(s.history.orNil())}
	if r.Verdict == lang.PendingApproval && m.CoversFollowUp(original.approved, r.Outcome) {
		r.Release(lang.Approvers{{Caller: "a person"}})
	}
	r.Passed = r.Verdict.Passes() || r.Verdict == lang.PendingApproval && step.Approve
	if !r.Passed {
		s.history.Add(original.increments, original.call.At)
		s.last = original
		return r
	}
	s.history.Add(r.Increments, s.now)
	if !s.hasNoResults {
		sent, _ := s.engine.SentRecords(call, &s.trust) // The store in memory never fails.
		s.addTrust(&call, sent)
	}
	s.last = passedCall{call, r.Increments, slices.Concat(original.approved, r.Requirements.Rules())}
	if step.Result != nil {
		output := s.engine.Inspect(call, step.Result)
		r.Output = &output
		if output.Injection {
			s.history.Add(m.FlagIncrements(), s.now)
		}
		s.history.Add(s.engine.RedactionIncrements(call, output), s.now)
		r.Vouched, _ = s.engine.Vouch(call, output, &s.trust)
		s.addTrust(&call, r.Vouched.Records)
	}
	return r
}

// Prompt notes what the user has said in the run of a call, as [Session.Step] does for a step's Prompt.
func (s *Session) Prompt(call lang.Call, prompt string) {
	if prompt != "" {
		call = s.withDefaults(call)
		s.addTrust(&call, s.engine.PromptRecords(call, prompt))
	}
}

// withTrust looks up which of the call's values are trusted, unless it has the answers already.
func (s *Session) withTrust(call lang.Call) lang.Call {
	if call.Trusted == nil && len(s.trust.records) > 0 {
		call.Trusted, _ = s.engine.LookUpTrust(call, &s.trust)
	}
	return call
}

func (s *Session) addTrust(call *lang.Call, records []engine.TrustRecord) {
	s.trust.Add(cmp.Or(call.Subject, call.Caller), records, call.At)
}

// Explain tests each rule against a call as if it were the next step. It changes nothing.
func (s *Session) Explain(call lang.Call) []engine.RuleResult {
	return s.engine.Match(s.withTrust(s.withDefaults(call))).Explain(s.history)
}

// Peek decides a call as if it were the next step. It changes nothing.
func (s *Session) Peek(call lang.Call) engine.Outcome {
	return s.engine.Match(s.withTrust(s.withDefaults(call))).Decide(s.history.orNil())
}

// AddIncrements stores increments that no step made, such as a model's spend, at the time of the last step.
func (s *Session) AddIncrements(increments []engine.Increment) {
	s.history.Add(increments, s.now)
	s.last = passedCall{}
}

// HistorySize returns how many increments the session keeps.
func (s *Session) HistorySize() int { return s.history.size }

// Prune forgets the increments that are too old for any rule to see. No later step may have an earlier time.
func (s *Session) Prune() {
	s.history.prune(s.now)
	s.trust.prune(s.now)
	s.last = passedCall{}
}

func (s *Session) withDefaults(call lang.Call) lang.Call {
	if call.At.IsZero() {
		call.At = s.now
	}
	return call.MadeBy(s.engine.Document().CompleteIdentity(call.Identity()))
}
