package diff

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// compareFollowUps compares how the sides treat follow-up requests, in which a client supplies inputs for an
// earlier call. It checks whether inputs pass for a call that the gateway does not know, and which inputs the
// call's approval covers. Nearly every other change affects these too, so they are reported only if the policy has
// no other change in that direction.
func (p *policyPair) compareFollowUps() {
	for _, d := range directions {
		passesOrphan := func(side int) bool { return p.engines[side].DecideInputsWithoutCall(p.anyCall()).Verdict.Passes() }
		if !p.hasChange(d.result) && passesOrphan(d.loose) && !passesOrphan(d.strict) {
			p.Changes = append(p.Changes, Change{
				Policy: p.name(), Direction: d.result, Kind: FollowUp, Source: p.source(),
				Message: p.describePolicyChange() + ": inputs for a call that the gateway does not know " +
					d.pick("now pass", "are now refused"),
			})
		}
		for i := 0; i < len(p.model.Tools) && !p.hasChange(d.result); i++ {
			p.compareApprovalScope(p.model.Tools[i], d)
		}
	}
}

// compareApprovalScope compares which follow-up requests pass on the approval of their call. A follow-up request is
// held again if its inputs have a value that a hold tests for. So removing a clause from a hold can be wider.
func (p *policyPair) compareApprovalScope(t *prover.Tool, d direction) {
	m, evals := p.model, p.evaluate(t)
	unchanged := slices.EqualFunc(evals[before].Causes, evals[after].Causes, func(a, b prover.Cause) bool {
		return equivalent(a, b) && (!isHold(a) || prover.SameJSON(a.Rule, b.Rule))
	})
	if unchanged {
		return
	}
	for _, hold := range evals[d.strict].Causes {
		if !isHold(hold) || !hold.Rule.ReadsArguments() && !hold.Rule.NeedsHistory() {
			continue
		}
		// Look for a call that both sides hold, but where no hold of the loose side tests what this one does.
		goal := m.And(hold.Applies, p.passes(t), evals[d.loose].HoldOrDeny)
		for _, other := range evals[d.loose].Causes {
			if isHold(other) && goal != sat.False && mayReplace(other.Rule, hold.Rule, evals[d.strict].Causes) {
				goal = m.And(goal, m.And(other.Applies, p.testsSameValues(t, d, other.Rule, hold.Rule)).Not())
			}
		}
		if goal == sat.False {
			continue
		}
		found := difference{tool: t, kind: FollowUp, blame: p.blameCause(t, hold)}
		answer := p.findWitness(t, goal, func(c *prover.Candidate) bool {
			found.counterexample = p.findFollowUp(c, d)
			return found.counterexample != nil
		})
		if answer != sat.Unsatisfiable {
			p.record(d, []difference{found})
		}
	}
}

func isHold(c prover.Cause) bool { return c.Rule != nil && c.Verdict == lang.PendingApproval }

// mayReplace reports whether the hold loose can stand in for the hold strict. If strict has a sequence, rate or
// cap, it may first match at the follow-up request, when the other holds in strictSide have already been approved.
// So in that case, loose must not be one of those others.
func mayReplace(loose, strict *lang.Rule, strictSide []prover.Cause) bool {
	return !strict.NeedsHistory() || loose.ID == strict.ID ||
		!slices.ContainsFunc(strictSide, func(c prover.Cause) bool { return isHold(c) && c.Rule.ID == loose.ID })
}

func sumOf(r *lang.Rule) string {
	if r.Rate == nil {
		return ""
	}
	return r.Rate.Sum
}

// testsSameValues returns a formula for the requests in which the rule loose provably stops each value that the
// rule strict stops.
func (p *policyPair) testsSameValues(t *prover.Tool, d direction, loose, strict *lang.Rule) sat.Formula {
	m := p.model
	// b covers a if a implies b, or if both select the same values and b matches all of them.
	covers := func(a, b lang.Conditions, sameValues bool) sat.Formula {
		onlyStrict := m.And(m.Sides[d.strict].Conditions(t, &a, false), m.Sides[d.loose].Conditions(t, &b, false).Not())
		if m.Impossible(t, onlyStrict) {
			return sat.True
		}
		if sameValues {
			return m.Sides[d.loose].Conditions(t, &b, true)
		}
		return sat.False
	}
	all := sat.Const(sumOf(strict) == "" || sumOf(strict) == sumOf(loose))
	if prover.SameJSON(loose.Args, strict.Args) && loose.Egress == nil && strict.Egress == nil && !p.schemaChanged(t) {
		return all
	}
	for _, a := range strict.Args {
		some := sat.False
		for _, b := range loose.Args {
			sameValues := slices.Equal(a.Arg, b.Arg) && a.Kind == b.Kind && a.Op == b.Op &&
				b.Op != lang.OpExists && b.Match == ""
			onlyA, onlyB := lang.Conditions{Args: []lang.Clause{a}}, lang.Conditions{Args: []lang.Clause{b}}
			some = m.Or(some, covers(onlyA, onlyB, sameValues))
		}
		all = m.And(all, some)
	}
	if a, b := strict.Egress, loose.Egress; a != nil {
		if b == nil {
			return sat.False
		}
		all = m.And(all, covers(lang.Conditions{Egress: a}, lang.Conditions{Egress: b}, slices.Equal(a.Arg, b.Arg)))
	}
	return all
}

// findFollowUp looks for a counterexample in which the candidate is approved, and a follow-up request then
// repeats its arguments as inputs.
func (p *policyPair) findFollowUp(c *prover.Candidate, d direction) *counterexample {
	differ := func(r [2]replay.Result) bool { return confirms(Verdict, r[d.strict], r[d.loose], "") }
	for steps := range c.Traces(p.earlier) {
		next := *steps[len(steps)-1].Call
		next.Inputs = jsonval.NewObject().WithPath(next.Args, "question", "content")
		example := p.replayBoth(append(slices.Clip(steps), lang.Step{Call: &next}), differ)
		if example != nil {
			return example
		}
	}
	return nil
}
