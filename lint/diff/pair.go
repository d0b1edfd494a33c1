package diff

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// policyPair compares an old policy with a new one, for the callers that had the old one and now have the new one.
// The name "" stands for having no policy.
type policyPair struct {
	*comparison
	policies [2]string
	callers  sat.Formula
	// sameCallers is set if the old policy had exactly the callers that the new one has.
	sameCallers bool
	// anyCall is a call to which both policies apply. It names no tool.
	anyCall lang.Call
	// byName is set if both policies have the same name. Any call can then select both by setting Call.Policy.
	byName         bool
	evaluations    map[*prover.Tool]*[2]*prover.Evaluation
	earlier        *prover.EarlierCalls
	unblocked      *[]*prover.Tool // caches unblockedTools
	replayedInPair int
	mayVouchLess   bool // more may be hidden, though no change shows it
}

func (c *comparison) newModel(docs ...*lang.Document) *prover.Model {
	const day = 24 * time.Hour
	m := prover.New(docs...)
	if !c.now.IsZero() {
		m.Now = c.now.UTC().Add(day - 1).Truncate(day)
	}
	return m
}

// policyPairs returns a pair for each policy that is enabled on both sides, and for each move of a caller
// between policies.
func (c *comparison) policyPairs() []*policyPair {
	c.model = c.newModel(c.docs[:]...)
	c.edits = c.findSharedEdits()
	old, new := c.model.Sides[before], c.model.Sides[after]
	var pairs [][2]string
	calls := map[[2]string]lang.Call{}
	for _, name := range sortedKeys(old.Doc.Policies, new.Doc.Policies) {
		a, inOld := old.Doc.Policies[name]
		if b, inNew := new.Doc.Policies[name]; inOld && inNew && !a.Disabled && !b.Disabled {
			pairs = append(pairs, [2]string{name, name})
		}
	}
	for _, caller := range append([]string{""}, sortedKeys(old.Doc.Callers, new.Doc.Callers)...) {
		pair := [2]string{c.engines[before].PolicyFor(caller), c.engines[after].PolicyFor(caller)}
		if _, known := calls[pair]; known {
			continue
		}
		calls[pair] = lang.Call{Caller: caller}
		if !slices.Contains(pairs, pair) {
			pairs = append(pairs, pair)
		}
	}
	all := make([]*policyPair, len(pairs))
	for i, pair := range pairs {
		call, hasCaller := calls[pair]
		if !hasCaller {
			call.Policy = pair[after]
		}
		oldCallers, newCallers := old.CallersOf(pair[before]), new.CallersOf(pair[after])
		all[i] = &policyPair{
			comparison:  c,
			policies:    pair,
			callers:     c.model.And(oldCallers, newCallers),
			sameCallers: oldCallers == newCallers,
			anyCall:     call,
			byName:      pair[before] == pair[after] && pair[after] != "",
			evaluations: map[*prover.Tool]*[2]*prover.Evaluation{},
		}
		all[i].earlier = prover.NewEarlierCalls(all[i].passes)
	}
	return all
}

// compare records everything that the two policies do differently.
func (p *policyPair) compare() {
	tools := p.affectedTools()
	p.compareCalls(tools)
	p.compareOutput()
	p.compareVouchingResults()
	if p.exhaustive || !p.sameMethods() {
		p.compareMethods()
	}
	if tools != nil {
		p.compareHostedTools()
	}
	p.compareFollowUps(tools)
	p.compareScripts()
	clear(p.evaluations) // they would add up to tools times policies
}

// hasChange reports whether a change in this direction has been recorded for the pair's policy.
func (p *policyPair) hasChange(direction Result) bool {
	return slices.ContainsFunc(p.Changes, func(ch Change) bool {
		return ch.Policy == p.name() && ch.Direction == direction
	})
}

// name returns the policy that the pair's changes are listed under.
func (p *policyPair) name() string { return cmp.Or(p.policies[after], p.policies[before]) }

func (p *policyPair) policy(side int) lang.Policy { return p.docs[side].Policies[p.policies[side]] }

func (p *policyPair) inShadow(side int) bool { return p.policy(side).Shadow }

// source returns the key in [lang.Sources] for a field of the new policy.
func (p *policyPair) source(field ...string) []string {
	return append([]string{"policies", p.policies[after]}, field...)
}

func (p *policyPair) evaluate(t *prover.Tool) *[2]*prover.Evaluation {
	if p.evaluations[t] == nil {
		p.evaluations[t] = &[2]*prover.Evaluation{
			p.model.Sides[before].Evaluate(t, p.policies[before]),
			p.model.Sides[after].Evaluate(t, p.policies[after]),
		}
	}
	return p.evaluations[t]
}

// passes is true for the calls that both sides let through, at once or after approval.
func (p *policyPair) passes(t *prover.Tool) sat.Formula {
	if p.alwaysDenies(t) {
		return sat.False
	}
	evals := p.evaluate(t)
	return p.model.Or(evals[before].Deny, evals[after].Deny).Not()
}

// relevantCallers is true for the callers that can reach both policies.
func (p *policyPair) relevantCallers() sat.Formula {
	if p.byName {
		return sat.True
	}
	return p.callers
}

// findWitness calls [prover.Model.FindWitness], first for the callers that are assigned to the pair's policies,
// then for other callers, who can select the policy by name.
func (p *policyPair) findWitness(t *prover.Tool, goal sat.Formula, accept func(*prover.Candidate) bool) sat.Answer {
	m := p.model
	if m.Impossible(t, m.And(goal, p.relevantCallers())) {
		return sat.Unsatisfiable
	}
	answer := m.FindWitness(prover.Query{Tool: t, Goal: m.And(goal, p.callers)}, accept)
	if answer != sat.Found && p.byName {
		answer = m.FindWitness(prover.Query{Tool: t, Goal: m.And(goal, p.callers.Not())}, accept)
	}
	if answer == sat.Found {
		return sat.Found
	}
	return sat.GaveUp
}

// withPolicy sets call.Policy to the pair's policy, if the call's caller would otherwise get another policy.
func (p *policyPair) withPolicy(call lang.Call) lang.Call {
	reaches := func(side int) bool { return p.engines[side].PolicyFor(call.Caller) == p.name() }
	if p.byName && (!reaches(before) || !reaches(after)) {
		call.Policy = p.name()
	}
	return call
}
