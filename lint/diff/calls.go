package diff

import (
	"fmt"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// The search in one tool stops after this many differences of one kind. The report notes if there are more.
const (
	maxDifferences = 12
	maxUnconfirmed = 6 // differences with no counterexample
)

// looserCalls returns a formula for the calls that the loose side treats more leniently, for one kind of change.
func (p *policyPair) looserCalls(kind Kind, strict, loose *prover.Evaluation) sat.Formula {
	m := p.model
	neitherDenies := m.Or(strict.Deny, loose.Deny).Not()
	switch kind {
	case Redaction:
		var unredacted []sat.Formula
		for _, redactor := range sortedKeys(strict.Redacts, nil) {
			unredacted = append(unredacted, m.And(strict.Redacted(redactor), loose.Redacted(redactor).Not()))
		}
		return m.And(neitherDenies, m.Or(unredacted...))
	case Approvers:
		return m.And(neitherDenies, strict.HoldOrDeny, loose.HoldOrDeny, m.EasierToRelease(strict, loose))
	}
	return m.Or(m.And(strict.Deny, loose.Deny.Not()), m.And(strict.HoldOrDeny, loose.HoldOrDeny.Not()))
}

// confirms reports whether the engines' results for one call show the change that looserCalls describes.
func (p *policyPair) confirms(kind Kind, strict, loose replay.Result) bool {
	switch kind {
	case Redaction:
		return strict.RedactedArgs() != nil && loose.Verdict != lang.Deny && !strict.Args.Equal(loose.Args)
	case Approvers:
		held := strict.Verdict == lang.PendingApproval && loose.Verdict == lang.PendingApproval
		return held && p.newlyEnough(strict.Requirements, loose.Requirements) != nil
	}
	return !strict.Verdict.Passes() && strict.Verdict.Strictness() > loose.Verdict.Strictness()
}

// difference is one way in which the sides treat a tool differently.
type difference struct {
	tool *prover.Tool
	kind Kind
	blame
	*counterexample // nil if none was found
}

// compareCalls compares verdicts, redaction and approvers, tool by tool.
func (p *policyPair) compareCalls(tools []*prover.Tool) {
	for _, d := range directions {
		var diffs []difference
		for _, t := range tools {
			// A new server's tools could not be called before, whatever the engine would have said.
			server, _ := lang.SplitTool(t.Name)
			if _, known := p.docs[before].Servers[server]; !known && t.Name != "" && t.BuiltIn == nil && d.result == Narrower {
				continue
			}
			for _, kind := range []Kind{Verdict, Redaction, Approvers} {
				diffs = append(diffs, p.findDifferences(t, d, kind)...)
			}
		}
		p.record(d, diffs)
	}
}

// findDifferences finds the differences of one kind in a tool. After each one, it excludes the calls that the
// blamed edit accounts for, and searches again.
func (p *policyPair) findDifferences(t *prover.Tool, d direction, kind Kind) (diffs []difference) {
	m, evals := p.model, p.evaluate(t)
	goal := p.looserCalls(kind, evals[d.strict], evals[d.loose])
	for unconfirmed := 0; len(diffs) < maxDifferences && unconfirmed < maxUnconfirmed; {
		found := difference{tool: t, kind: kind}
		answer, assignment := p.findExample(&found, d, goal)
		if answer == sat.Unsatisfiable {
			return diffs
		}
		if answer == sat.GaveUp {
			unconfirmed++
			assignment, _, answer = m.Satisfy(t, m.And(goal, p.relevantCallers()))
			if answer != sat.Found {
				return append(diffs, difference{tool: t, kind: kind, blame: p.blameAll(evals)})
			}
		}
		found.blame = p.blame(t, d, kind, assignment)
		diffs, goal = append(diffs, found), m.And(goal, found.applies.Not())
	}
	if d.result == Wider && !m.Impossible(t, m.And(goal, p.relevantCallers())) {
		p.noteUnlisted()
	}
	return diffs
}

// findExample looks for a counterexample that satisfies the goal, and stores it in found. The assignment describes it.
func (p *policyPair) findExample(
	found *difference, d direction, goal sat.Formula,
) (answer sat.Answer, assignment *sat.Assignment) {
	answer = p.findWitness(found.tool, goal, func(c *prover.Candidate) bool {
		assignment = c.Assignment
		differ := func(r [2]replay.Result) bool { return p.confirms(found.kind, r[d.strict], r[d.loose]) }
		for steps := range c.Traces(p.earlier) {
			found.counterexample = p.replayBoth(steps, differ)
			if found.counterexample != nil {
				return true
			}
		}
		return false
	})
	return answer, assignment
}

func (p *policyPair) noteUnlisted() {
	p.addNote(fmt.Sprintf("policy %q has more such changes than are listed", p.name()))
}
