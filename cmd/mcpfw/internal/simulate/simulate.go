// Package simulate replays calls, in order, under an old and a new policy, and counts what differs. The
// two policies are called sides.
//
// Start with [New], give each call to [Simulation.Add], and end with [Simulation.Report].
package simulate

import (
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// Call is one call to replay.
type Call struct {
	lang.Step
	// Name says where the call is from. Kind is a category, such as attack or benign. Changes are counted separately for
	// each Kind.
	Name, Kind string
	// Original is the gateway's decision at the time when the call was recorded.
	Original *Outcome
	// Recorded says that the call comes from the audit log. Its arguments are then missing, or
	// their secrets are redacted.
	Recorded bool
	// FoldersReported says that the call's folders count only under a policy that trusts its client.
	FoldersReported bool
	// Answers says which of a recorded call's values were trusted. It may be nil.
	Answers Answers

	byKey bool // the recorded subject is that of the caller's key
}

// wroteMarker reports whether the gateway found that the call would write a redaction marker into a file.
func (c Call) wroteMarker() bool { return c.Original != nil && c.Original.Rule == lang.RuleRedacted }

// Simulation is a replay in progress. It is not safe for concurrent use.
type Simulation struct {
	before, after *side // the old and the new policy; the old may be nil
	tally         *tally
}

// New starts a simulation. If there is no old policy (before is nil), each call is compared with its [Call.Original],
// if it has one.
func New(before, after *engine.Engine) *Simulation {
	sim := &Simulation{after: newSide(after), tally: newTally()}
	if before != nil {
		sim.before = newSide(before)
	}
	for _, s := range sim.sides() {
		s.prepareForRecord(sim.sides()[0].engine.Document())
	}
	return sim
}

// StartAt sets the time of the first call, if it has none and a rule reads the time.
func (sim *Simulation) StartAt(at time.Time) {
	if slices.ContainsFunc(sim.sides(), func(s *side) bool { return s.readsTime }) {
		for _, s := range sim.sides() {
			s.session.StartAt(at)
		}
	}
}

// LimitReport keeps the report small. It gets about maxRows changes and decisions, and then counts further calls
// under one name for all tools. It gets examples only if withExamples is set.
func (sim *Simulation) LimitReport(maxRows int, withExamples bool) {
	sim.tally.maxRows = maxRows
	if !withExamples {
		sim.tally.maxExamples = 0
	}
}

// HistorySize returns how many increments the two sides keep of earlier calls.
func (sim *Simulation) HistorySize() (size int) {
	for _, s := range sim.sides() {
		size += s.session.HistorySize()
	}
	return size
}

// PruneHistory forgets the calls that are too old for any rule to see. No later call may have an earlier time.
func (sim *Simulation) PruneHistory() {
	for _, s := range sim.sides() {
		s.session.Prune()
	}
}

// HasPolicy reports whether either side has a policy of this name.
func (sim *Simulation) HasPolicy(policy string) bool {
	return slices.ContainsFunc(sim.sides(), func(s *side) bool {
		_, known := s.engine.Document().Policies[policy]
		return known
	})
}

// Passed says whether the old (Before) and the new (After) policy let a call through. Later events of the call, such as
// its result, apply only under a policy that let it through.
type Passed struct{ Before, After bool }

// Add evaluates and counts a call.
func (sim *Simulation) Add(call Call) Passed {
	before, after := sim.evaluate(call, Passed{})
	if call.Call != nil {
		sim.tally.add(call, before, after)
	}
	return Passed{before.passed, after.passed}
}

// Resume replays the approved retry of a held call, under each policy that has not yet let the call through. It does
// not count the call again.
func (sim *Simulation) Resume(call Call, earlier Passed) Passed {
	call.Approve = true
	before, after := sim.evaluate(call, earlier)
	return Passed{earlier.Before || before.passed, earlier.After || after.passed}
}

func (sim *Simulation) evaluate(call Call, skip Passed) (before, after evaluation) {
	switch {
	case sim.before != nil && !skip.Before:
		before = sim.before.evaluate(call)
	case call.Original != nil:
		before.Outcome = *call.Original
	}
	if !skip.After {
		after = sim.after.evaluate(call)
	}
	return before, after
}

// AddOutput records what the gateway found in an earlier call's result, under each policy that let the call through.
func (sim *Simulation) AddOutput(call Call, found engine.Inspection, p Passed) {
	if sim.before != nil && p.Before {
		sim.before.recordOutput(call, found)
	}
	if p.After {
		sim.after.recordOutput(call, found)
	}
}

// Spend adds the cost of a model's tokens to the spend of the call's caller, subject and run.
func (sim *Simulation) Spend(from Call, cents lang.Amount) {
	for _, s := range sim.sides() {
		own, _ := s.identify(from)
		s.session.AddIncrements(s.engine.SpendIncrements(*s.adapt(own), cents))
	}
}

// clearHistory makes the next call independent of all earlier ones.
func (sim *Simulation) clearHistory() {
	for _, s := range sim.sides() {
		s.clearHistory()
	}
}

func (sim *Simulation) sides() []*side {
	if sim.before == nil {
		return []*side{sim.after}
	}
	return []*side{sim.before, sim.after}
}

// Report returns the counts so far.
func (sim *Simulation) Report() *Report { return sim.tally.report() }
