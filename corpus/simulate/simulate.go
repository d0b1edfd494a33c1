// Package simulate replays calls, in order, under two policies, and counts what differs.
//
// Start with [New], give each call to [Run.Add], and end with [Run.Report].
package simulate

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// Call is one call to replay.
type Call struct {
	lang.Step
	// Name says where the call is from, and Kind sets a sort of call apart in the counts.
	Name, Kind string
	// Then is what was decided when the call was recorded.
	Then *Outcome
	// Recorded says that secrets in the arguments are redacted, or that there are none because none were kept.
	Recorded bool
}

// Run is a simulation in progress. It is for one goroutine at a time.
type Run struct {
	before, after *side // before may be nil
	tally         tally
}

// New starts a run. With no engine before, calls are compared with their [Call.Then], if they have one.
func New(before, after *engine.Engine) *Run {
	r := &Run{after: newSide(after), tally: newTally()}
	if before != nil {
		r.before = newSide(before)
	}
	return r
}

// Knows reports whether a side has a policy of this name.
func (r *Run) Knows(policy string) bool {
	return slices.ContainsFunc(r.sides(), func(s *side) bool {
		_, known := s.engine.Document().Policies[policy]
		return known
	})
}

// Passage says on which sides a call went through, for what follows from it.
type Passage struct{ Before, After bool }

// Add judges and counts a call.
func (r *Run) Add(call Call) Passage {
	before, after := r.judge(call, Passage{})
	if call.Call != nil {
		r.tally.add(call, before, after)
	}
	return Passage{before.passed, after.passed}
}

// Resume is for a held call that comes again, now approved. It goes through where it had not, and is not counted again.
func (r *Run) Resume(call Call, earlier Passage) Passage {
	call.Approve = true
	before, after := r.judge(call, earlier)
	return Passage{earlier.Before || before.passed, earlier.After || after.passed}
}

func (r *Run) judge(call Call, skip Passage) (before, after judgement) {
	switch {
	case r.before != nil && !skip.Before:
		before = r.before.judge(call)
	case call.Then != nil:
		before.Outcome = *call.Then
	}
	if !skip.After {
		after = r.after.judge(call)
	}
	return before, after
}

// Flag says that the result of an earlier call carried an injection signal.
func (r *Run) Flag(call Call, p Passage) {
	if r.before != nil && p.Before {
		r.before.flag(call)
	}
	if p.After {
		r.after.flag(call)
	}
}

// Spend adds what a model's tokens cost to the spend of the call's caller and run.
func (r *Run) Spend(call lang.Call, cents lang.Amount) {
	for _, s := range r.sides() {
		s.session.Mark(s.engine.SpendIncrements(call, cents))
	}
}

// forget clears all history, so that the next call stands by itself.
func (r *Run) forget() {
	for _, s := range r.sides() {
		s.forget()
	}
}

func (r *Run) sides() []*side {
	if r.before == nil {
		return []*side{r.after}
	}
	return []*side{r.before, r.after}
}

// Report returns the counts so far.
func (r *Run) Report() *Report { return r.tally.report() }
