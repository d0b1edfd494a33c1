package diff

import (
	"iter"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// compareFollowUps compares how the sides treat follow-up requests, in which a client supplies inputs for an earlier
// call. It checks whether inputs pass for a call that the gateway does not know, and which inputs the call's approval
// covers. Nearly every other change affects follow-up requests too, so a difference here is reported only if the policy
// has no other change in the same direction.
func (p *policyPair) compareFollowUps(tools []*prover.Tool) {
	for _, d := range directions {
		passesOrphan := func(side int) bool { return p.engines[side].DecideInputsWithoutCall(p.anyCall).Verdict.Passes() }
		if passesOrphan(d.loose) && !passesOrphan(d.strict) && !p.hasChange(d.result) {
			p.Changes = append(p.Changes, Change{
				Policy: p.name(), Direction: d.result, Kind: FollowUp, Source: p.source(),
				Message: p.describePolicyChange() + ": inputs for a call that the gateway does not know " +
					d.pick("now pass", "are now refused"),
			})
		}
		for i := 0; i < len(tools) && !p.hasChange(d.result); i++ {
			p.compareApprovalScope(tools[i], d)
			if !p.hasChange(d.result) {
				p.compareLateHolds(tools[i], d)
			}
		}
	}
}

// compareApprovalScope compares which follow-up requests pass because their call was approved. A follow-up request
// needs its own approval if its inputs have a value that a hold (a `pending_approval` rule) tests for. So removing a
// clause from a hold can be wider.
func (p *policyPair) compareApprovalScope(t *prover.Tool, d direction) {
	m, evals := p.model, p.evaluate(t)
	edited := p.editApplies(evals[before].Causes, evals[after].Causes)
	if edited == sat.False {
		return
	}
	looseHolds := holdsOf(evals[d.loose])
	holds := slices.DeleteFunc(holdsOf(evals[d.strict]), func(c prover.Cause) bool {
		return !c.Rule.ReadsArguments() && !mayStartLater(c.Rule)
	})
	goals := p.unreplacedByCopies(t, d, holds, looseHolds)
	bothHold, differences := m.And(p.passes(t), evals[d.loose].HoldOrDeny), 0
	for i := range possibleGoals(m, t, m.And(bothHold, edited), goals) {
		found := difference{tool: t, kind: FollowUp}
		goal := m.And(bothHold, p.unreplaced(t, d, holds[i], looseHolds))
		answer := p.findWitness(t, goal, func(c *prover.Candidate) bool {
			found.counterexample = p.findFollowUp(c, d, holds[i].Rule)
			return found.counterexample != nil
		})
		if answer == sat.Unsatisfiable {
			continue
		}
		if differences == maxDifferences {
			p.noteUnlisted()
			return
		}
		differences++
		found.blame = p.blameCause(t, holds[i])
		p.record(d, []difference{found})
	}
}

func holdsOf(e *prover.Evaluation) []prover.Cause {
	return slices.DeleteFunc(slices.Clone(e.Causes), func(c prover.Cause) bool { return !isHold(c) })
}

// unreplaced is true for the calls of a strict side's hold for which none of the loose holds tests the same values.
func (p *policyPair) unreplaced(t *prover.Tool, d direction, hold prover.Cause, looseHolds []prover.Cause) sat.Formula {
	m, goal := p.model, hold.Applies
	for _, other := range looseHolds {
		if goal != sat.False && mayReplace(other.Rule, hold.Rule, p.evaluate(t)[d.strict].Causes) {
			goal = m.And(goal, m.And(other.Applies, p.testsSameValues(t, d, other, hold)).Not())
		}
	}
	return goal
}

// unreplacedByCopies is [policyPair.unreplaced] for each hold, against only the loose holds with its name or its calls.
// Nearly every hold is replaced by such a copy, and to try every pair is quadratic.
func (p *policyPair) unreplacedByCopies(t *prover.Tool, d direction, holds, looseHolds []prover.Cause) []sat.Formula {
	byName, byMatches := map[string][]prover.Cause{}, map[sat.Formula][]prover.Cause{}
	for _, c := range looseHolds {
		byName[c.Name], byMatches[c.Matches] = append(byName[c.Name], c), append(byMatches[c.Matches], c)
	}
	goals := make([]sat.Formula, len(holds))
	for i, hold := range holds {
		goals[i] = p.unreplaced(t, d, hold, slices.Concat(byName[hold.Name], byMatches[hold.Matches]))
	}
	return goals
}

// editApplies is true for the calls to which, on either side, a cause from the first changed one to the last applies. Any
// other call meets the same holds on both sides.
func (p *policyPair) editApplies(old, new []prover.Cause) sat.Formula {
	if p.exhaustive {
		return sat.True
	}
	same := func(a, b prover.Cause) bool {
		return equivalent(a, b) && a.Ends == b.Ends && (!isHold(a) || prover.SameJSON(a.Rule, b.Rule))
	}
	for len(old) > 0 && len(new) > 0 && same(old[0], new[0]) {
		old, new = old[1:], new[1:]
	}
	for len(old) > 0 && len(new) > 0 && same(old[len(old)-1], new[len(new)-1]) {
		old, new = old[:len(old)-1], new[:len(new)-1]
	}
	var applies []sat.Formula
	for _, c := range slices.Concat(old, new) {
		applies = append(applies, c.Applies)
	}
	return p.model.Or(applies...)
}

// possibleGoals yields, in order, the index of each goal that may be true together with `given`. It rules out the others
// many at a time, by bisection, because each query takes time in proportion to the whole policy.
func possibleGoals(m *prover.Model, t *prover.Tool, given sat.Formula, goals []sat.Formula) iter.Seq[int] {
	return func(yield func(int) bool) {
		var search func(from, to int) bool
		search = func(from, to int) bool {
			some := m.And(given, m.Or(goals[from:to]...))
			if some == sat.False || m.Impossible(t, some) {
				return true
			}
			if to-from == 1 {
				return yield(from)
			}
			middle := (from + to) / 2
			return search(from, middle) && search(middle, to)
		}
		// If `given` alone is impossible, that is far quicker to prove.
		if len(goals) > 0 && !m.Impossible(t, given) {
			search(0, len(goals))
		}
	}
}

func isHold(c prover.Cause) bool { return c.Rule != nil && c.Verdict == lang.PendingApproval }

// mayStartLater reports whether a hold may first match at a follow-up request, whatever its inputs.
func mayStartLater(hold *lang.Rule) bool { return hold.NeedsHistory() || hold.ReadsTime() }

// mayReplace reports whether looseHold can stand in for strictHold. If strictHold may first match at the follow-up
// request, the strict side's other holds have been approved by then. So in that case, looseHold must not be one of them.
func mayReplace(looseHold, strictHold *lang.Rule, strictSide []prover.Cause) bool {
	return !mayStartLater(strictHold) || looseHold.ID == strictHold.ID ||
		!slices.ContainsFunc(strictSide, func(c prover.Cause) bool { return isHold(c) && c.Rule.ID == looseHold.ID })
}

func sumOf(r *lang.Rule) string {
	if r.Rate == nil {
		return ""
	}
	return r.Rate.Sum
}

// testsSameValues returns a formula for the requests in which the loose hold provably stops each value that the strict one
// stops.
func (p *policyPair) testsSameValues(t *prover.Tool, d direction, loose, strict prover.Cause) sat.Formula {
	m, looseHold, strictHold := p.model, loose.Rule, strict.Rule
	looseSide := m.Sides[d.loose].For(p.policies[d.loose], looseHold, loose.Guard)
	strictSide := m.Sides[d.strict].For(p.policies[d.strict], strictHold, strict.Guard)
	// The loose side's conditions b cover the strict side's conditions a in two cases: every call that meets a also meets
	// b, or both select the same values and b matches all of those values.
	covers := func(a, b lang.Conditions, sameValues bool) sat.Formula {
		onlyStrict := m.And(strictSide.Conditions(t, &a, false), looseSide.Conditions(t, &b, false).Not())
		if m.Impossible(t, onlyStrict) {
			return sat.True
		}
		if sameValues {
			return looseSide.Conditions(t, &b, true)
		}
		return sat.False
	}
	all := sat.Const(sumOf(strictHold) == "" || sumOf(strictHold) == sumOf(looseHold))
	if prover.SameJSON(looseHold.Args, strictHold.Args) && looseHold.Egress == nil && strictHold.Egress == nil &&
		!p.schemaChanged(t) && !strictHold.ReadsTrust() {
		return all
	}
	for _, a := range strictHold.Args {
		some := sat.False
		for _, b := range looseHold.Args {
			sameValues := slices.Equal(a.Arg, b.Arg) && a.Kind == b.Kind && a.Op == b.Op &&
				b.Op != lang.OpExists && b.Op != lang.OpSQL && b.Match == ""
			onlyA, onlyB := lang.Conditions{Args: []lang.Clause{a}}, lang.Conditions{Args: []lang.Clause{b}}
			some = m.Or(some, covers(onlyA, onlyB, sameValues))
		}
		all = m.And(all, some)
	}
	if a, b := strictHold.Egress, looseHold.Egress; a != nil {
		if b == nil {
			return sat.False
		}
		sameValues := slices.Equal(a.Arg, b.Arg) && a.Links == b.Links
		all = m.And(all, covers(lang.Conditions{Egress: a}, lang.Conditions{Egress: b}, sameValues))
	}
	return all
}

// findFollowUp looks for a counterexample in which the candidate is approved, and a follow-up request then
// repeats its arguments as inputs. If that shows nothing, the call is made a second before the hold's hours begin.
func (p *policyPair) findFollowUp(c *prover.Candidate, d direction, hold *lang.Rule) *counterexample {
	differ := func(r [2]replay.Result) bool { return p.confirms(Verdict, r[d.strict], r[d.loose]) }
	for steps := range c.Traces(p.earlier) {
		last := *steps[len(steps)-1].Call
		if example := p.replayBoth(append(slices.Clip(steps), followUp(last, last.Args)), differ); example != nil {
			return example
		}
	}
	for _, start := range p.model.Starts(hold.During, c.Call.At) {
		if example := p.replayAcross(c.Call, start, differ); example != nil {
			return example
		}
	}
	return nil
}

// followUp returns a follow-up request to a call, whose inputs have some content.
func followUp(call lang.Call, content *jsonval.Value) lang.Step {
	call.Inputs = jsonval.NewObject().WithPath(content, "question", "content")
	return lang.Step{Call: &call}
}

// replayAcross replays a call one second before a time, and its follow-up request at that time.
func (p *policyPair) replayAcross(call lang.Call, at time.Time, differ func([2]replay.Result) bool) *counterexample {
	call.At = at
	next := followUp(call, call.Args)
	call.At = at.Add(-time.Second)
	return p.replayBoth([]lang.Step{{Call: &call}, next}, differ)
}
