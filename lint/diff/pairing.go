package diff

import (
	"cmp"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// pairing is a policy of each side, or "" for none, with the callers who go from one to the other.
type pairing struct {
	*comparison
	policies [2]string
	callers  prover.F
	// byName says that any caller can also be judged by both, by naming the policy.
	byName  bool
	judged  map[*prover.Tool]*[2]*prover.Judgement
	earlier *prover.Earlier
}

func (c *comparison) pairings() []*pairing {
	c.model = prover.New(c.docs[:]...)
	old, new := c.model.Sides[before], c.model.Sides[after]
	var pairs [][2]string
	for _, name := range keys(old.Doc.Policies, new.Doc.Policies) {
		a, inOld := old.Doc.Policies[name]
		if b, inNew := new.Doc.Policies[name]; inOld && inNew && !a.Disabled && !b.Disabled {
			pairs = append(pairs, [2]string{name, name})
		}
	}
	for _, caller := range append([]string{""}, keys(old.Doc.Callers, new.Doc.Callers)...) {
		if pair := [2]string{old.Doc.PolicyFor(caller), new.Doc.PolicyFor(caller)}; !slices.Contains(pairs, pair) {
			pairs = append(pairs, pair)
		}
	}
	all := make([]*pairing, len(pairs))
	for i, pair := range pairs {
		all[i] = &pairing{
			comparison: c, policies: pair, callers: c.model.And(old.Judged(pair[before]), new.Judged(pair[after])),
			byName: pair[before] == pair[after] && pair[after] != "", judged: map[*prover.Tool]*[2]*prover.Judgement{},
		}
		all[i].earlier = prover.NewEarlier(all[i].passes)
	}
	return all
}

// compare records all that the pairing's policies do differently.
func (p *pairing) compare() {
	p.compareCalls()
	p.compareOutput()
	p.compareMethods()
	p.compareHosted()
	p.compareFollowUps()
}

// has reports whether a change in this direction has been recorded for the pairing's policy.
func (p *pairing) has(direction Result) bool {
	return slices.ContainsFunc(p.Changes, func(ch Change) bool { return ch.Policy == p.name() && ch.Direction == direction })
}

// anyCall is a call with no tool by one of the pairing's callers.
func (p *pairing) anyCall() lang.Call {
	for _, caller := range append([]string{""}, keys(p.docs[before].Callers, p.docs[after].Callers)...) {
		if [2]string{p.docs[before].PolicyFor(caller), p.docs[after].PolicyFor(caller)} == p.policies {
			return lang.Call{Caller: caller}
		}
	}
	return lang.Call{Policy: p.name()}
}

// name is the policy that the pairing's changes are listed under.
func (p *pairing) name() string { return cmp.Or(p.policies[after], p.policies[before]) }

func (p *pairing) source(field ...string) []string {
	return append([]string{"policies", p.policies[after]}, field...)
}

func (p *pairing) judge(t *prover.Tool) *[2]*prover.Judgement {
	if p.judged[t] == nil {
		p.judged[t] = &[2]*prover.Judgement{p.model.Sides[before].Judge(t, p.policies[before]), p.model.Sides[after].Judge(t, p.policies[after])}
	}
	return p.judged[t]
}

// passes holds for the calls that both sides let through, if need be on approval.
func (p *pairing) passes(t *prover.Tool) prover.F {
	j := p.judge(t)
	return p.model.Or(j[before].Deny, j[after].Deny).Not()
}

// anyone holds for the callers of whom the pairing says something.
func (p *pairing) anyone() prover.F {
	if p.byName {
		return sat.True
	}
	return p.callers
}

// example is [prover.Model.Example] among the pairing's callers, and failing that by the policy's name.
func (p *pairing) example(t *prover.Tool, goal prover.F, accept func(*prover.Case) bool) sat.Answer {
	m := p.model
	if m.Impossible(t, m.And(goal, p.anyone())) {
		return sat.None
	}
	if m.Example(prover.Question{Tool: t, Goal: m.And(goal, p.callers)}, accept) == sat.Found {
		return sat.Found
	}
	if p.byName && m.Example(prover.Question{Tool: t, Goal: m.And(goal, p.callers.Not())}, accept) == sat.Found {
		return sat.Found
	}
	return sat.GaveUp
}

// addressed makes a call reach the pairing's policies.
func (p *pairing) addressed(call lang.Call) lang.Call {
	if p.byName && (p.engines[before].PolicyFor(call.Caller) != p.name() || p.engines[after].PolicyFor(call.Caller) != p.name()) {
		call.Policy = p.name()
	}
	return call
}

// shown is a series of calls whose last one the two engines treat differently.
type shown struct {
	steps []lang.Step
	last  [2]replay.Result
}

// Once a comparison has replayed this many calls, it tries only short runs.
const maxReplayed, shortRun = 20 * prover.MaxCalls, 32

// play has both engines judge some steps, up to the first on which they differ as asked.
func (p *pairing) play(steps []lang.Step, differ func([2]replay.Result) bool) *shown {
	if len(steps) > shortRun && p.replayed > maxReplayed {
		return nil
	}
	sessions := [2]*replay.Session{replay.New(p.engines[before]), replay.New(p.engines[after])}
	played := make([]lang.Step, 0, len(steps))
	for _, step := range steps {
		p.replayed++
		call := p.addressed(*step.Call)
		step.Call, step.Approve = &call, true
		results := [2]replay.Result{sessions[before].Step(step), sessions[after].Step(step)}
		step.Approve = results[before].Verdict == lang.PendingApproval || results[after].Verdict == lang.PendingApproval
		if differ(results) {
			step.Approve = step.Approve && step.Result != nil
			return &shown{append(played, step), results}
		}
		// From here on the histories would differ, and so would be no fair comparison.
		if !results[before].Passed || !results[after].Passed {
			return nil
		}
		played = append(played, step)
	}
	return nil
}

// change starts a change from the calls that show it.
func (p *pairing) change(w way, kind Kind, s *shown) Change {
	ch := Change{Policy: p.name(), Direction: w.direction, Kind: kind, Tools: []string{s.call().Tool}, Calls: make([]*jsonval.Value, len(s.steps))}
	for i, step := range s.steps {
		ch.Calls[i] = replay.Line(step)
	}
	ch.Old, ch.New = decisionOf(s.last[before]), decisionOf(s.last[after])
	return ch
}

func (s *shown) call() *lang.Call { return s.steps[len(s.steps)-1].Call }

func decisionOf(r replay.Result) *Decision {
	d := &Decision{Decision: r.Decision, Approvers: r.Approvers}
	if r.Output != nil {
		d.Output = r.Output.Outcome
	}
	return d
}
