package diff

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// compareFollowUps compares the two decisions that only a follow-up request meets. Nearly every
// other change has them differ too, so they are reported only if nothing else goes the same way.
func (p *pairing) compareFollowUps() {
	for _, w := range ways {
		orphan := func(side int) bool { return p.engines[side].OrphanInputs(p.anyCall()).Verdict.Passes() }
		if !p.has(w.direction) && orphan(w.loose) && !orphan(w.strict) {
			p.Changes = append(p.Changes, Change{
				Policy: p.name(), Direction: w.direction, Kind: FollowUp, Source: p.source(),
				Message: p.wholeStory() + ": inputs for a call that the gateway does not know " + map[Result]string{Wider: "now pass", Narrower: "are now refused"}[w.direction],
			})
		}
		for i := 0; i < len(p.model.Tools) && !p.has(w.direction); i++ {
			p.compareCover(p.model.Tools[i], w)
		}
	}
}

// compareCover compares what an approval covers. A follow-up request is held again if its inputs have
// a value that a holding rule tests for, so a hold that loses a test lets more through on one approval.
func (p *pairing) compareCover(t *prover.Tool, w way) {
	m, j := p.model, p.judge(t)
	if slices.EqualFunc(j[before].Causes, j[after].Causes, func(a, b prover.Cause) bool {
		return sameAs(a)(b) && (!isHold(a) || prover.SameJSON(a.Rule, b.Rule))
	}) {
		return
	}
	for _, hold := range j[w.strict].Causes {
		if !isHold(hold) || !hold.Rule.ReadsArguments() && !hold.Rule.NeedsHistory() {
			continue
		}
		goal := m.And(hold.Applies, p.passes(t), j[w.loose].Hold)
		for _, other := range j[w.loose].Causes {
			if isHold(other) && goal != sat.False && mayReplace(other.Rule, hold.Rule, j[w.strict].Causes) {
				goal = m.And(goal, m.And(other.Applies, p.testsAll(t, w, other.Rule, hold.Rule)).Not())
			}
		}
		if goal == sat.False {
			continue
		}
		l := lead{tool: t, kind: FollowUp, blame: p.blameCause(t, hold)}
		answer := p.example(t, goal, func(c *prover.Case) bool {
			l.shown = p.showCover(c, w)
			return l.shown != nil
		})
		if answer != sat.None {
			p.record(w, []lead{l})
		}
	}
}

func isHold(c prover.Cause) bool { return c.Rule != nil && c.Verdict == lang.PendingApproval }

// mayReplace reports whether a hold of the loose side can stand in for one of the strict side. One with history may
// match only from the follow-up request on, and by then any other of the strict side's holds may have been approved.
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

// testsAll holds for the requests in which a rule of the loose side surely stops each value that one of the strict side does.
func (p *pairing) testsAll(t *prover.Tool, w way, loose, strict *lang.Rule) prover.F {
	m := p.model
	// With the same values before them, b also stops what a does if it matches them all.
	covers := func(a, b lang.Conditions, sameValues bool) prover.F {
		if m.Impossible(t, m.And(m.Sides[w.strict].Conditions(t, &a, false), m.Sides[w.loose].Conditions(t, &b, false).Not())) {
			return sat.True
		}
		if sameValues {
			return m.Sides[w.loose].Conditions(t, &b, true)
		}
		return sat.False
	}
	all := sat.Const(sumOf(strict) == "" || sumOf(strict) == sumOf(loose))
	if prover.SameJSON(loose.Args, strict.Args) && loose.Egress == nil && strict.Egress == nil && !p.hasOtherSchema(t) {
		return all
	}
	for _, a := range strict.Args {
		some := sat.False
		for _, b := range loose.Args {
			sameValues := slices.Equal(a.Arg, b.Arg) && a.Kind == b.Kind && a.Op == b.Op && b.Op != lang.OpExists && b.Match == ""
			some = m.Or(some, covers(lang.Conditions{Args: []lang.Clause{a}}, lang.Conditions{Args: []lang.Clause{b}}, sameValues))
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

// showCover has a held call approved, and then follows it up with its own arguments as the inputs.
func (p *pairing) showCover(c *prover.Case, w way) *shown {
	for steps := range c.Runs(p.earlier) {
		next := *steps[len(steps)-1].Call
		next.Inputs = jsonval.NewObject().WithPath(next.Args, "question", "content")
		if s := p.play(append(slices.Clip(steps), lang.Step{Call: &next}), func(r [2]replay.Result) bool { return shows(Verdict, r[w.strict], r[w.loose], "") }); s != nil {
			return s
		}
	}
	return nil
}
