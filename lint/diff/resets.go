package diff

import (
	"slices"

	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// findResets finds the sequences, rates and caps that start again with no history after a reload. The proofs assume
// that both sides know the same earlier calls, which is false if a new rule reads a counter that the old policy did not
// keep.
func (p *policyPair) findResets() {
	old, oldRetention := p.engines[before].CounterUses(p.policies[before])
	new, newRetention := p.engines[after].CounterUses(p.policies[after])
	for _, was := range old {
		unchanged := slices.ContainsFunc(new, func(now engine.CounterUse) bool {
			return now.Key == was.Key && now.Rule.ID == was.Rule.ID && prover.SameJSON(now.Rule, was.Rule)
		})
		if unchanged {
			continue
		}
		// A counter that no new rule reads is lost. Report the reset under the new rule that replaces the old rule, if
		// there is one.
		lost := newRetention[was.Key] == 0 && was.Rule.Cap == nil
		for _, now := range new {
			if oldRetention[now.Key] < min(now.Within, was.Within) && p.replaces(now, was) {
				p.Resets = append(p.Resets, p.policies[after]+"/"+now.Rule.ID)
				lost = false
			}
		}
		if lost {
			p.Resets = append(p.Resets, p.policies[before]+"/"+was.Rule.ID)
		}
	}
}

// replaces reports whether a new rule takes the place of an old one: it has the same ID, or it provably triggers
// whenever the old one does.
func (p *policyPair) replaces(now, was engine.CounterUse) bool {
	m := p.model
	history := func(side int, use engine.CounterUse) sat.Formula {
		return m.Sides[side].History(p.policies[side], use.Rule, use.Guard, false)
	}
	return now.Rule.ID == was.Rule.ID ||
		m.Impossible(m.Unpinned(), m.And(history(before, was), history(after, now).Not()))
}
