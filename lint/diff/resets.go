package diff

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// findResets finds the limits that a reload refills. The proofs suppose that both sides know of
// the same earlier calls, which is false where a new rule reads a count that the old policy did not keep.
func (p *pairing) findResets() {
	old, kept := p.engines[before].Counts(p.policies[before])
	new, keeps := p.engines[after].Counts(p.policies[after])
	for _, was := range old {
		if slices.ContainsFunc(new, func(now engine.Count) bool {
			return now.Key == was.Key && now.Rule.ID == was.Rule.ID && prover.SameJSON(now.Rule, was.Rule)
		}) {
			continue
		}
		// A count that no rule goes on reading is lost, which is told once: under the name of the rule that starts afresh.
		lost := keeps[was.Key] == 0 && was.Rule.Cap == nil
		for _, now := range new {
			if kept[now.Key] < min(now.Within, was.Within) && p.replaces(now, was) {
				p.Resets, lost = append(p.Resets, p.policies[after]+"/"+now.Rule.ID), false
			}
		}
		if lost {
			p.Resets = append(p.Resets, p.policies[before]+"/"+was.Rule.ID)
		}
	}
}

// replaces reports whether a new rule has an old one's id, or a limit on which a proof could rest in its place.
func (p *pairing) replaces(now, was engine.Count) bool {
	m := p.model
	history := func(side int, r *lang.Rule) prover.F { return m.Sides[side].History(p.policies[side], r, false) }
	return now.Rule.ID == was.Rule.ID || m.Impossible(m.Other(), m.And(history(before, was.Rule), history(after, now.Rule).Not()))
}
