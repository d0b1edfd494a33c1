package diff

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
)

// compareEnforced compares what shadow mode hides. Leaving shadow is nearly always narrower,
// so a rule that is loosened in shadow would otherwise never be seen to be wider.
func (c *comparison) compareEnforced() error {
	// Rules leave shadow one by one, and one that stays may hide what the edited ones let through.
	untouched := func(policy string, r *lang.Rule) bool {
		return !slices.ContainsFunc(c.docs[:], func(doc *lang.Document) bool {
			return !slices.ContainsFunc(rulesNamed(doc, policy, r.ID), func(other lang.Rule) bool { return prover.SameJSON(other, *r) })
		})
	}
	last := c.docs
	for _, stays := range []func(string, *lang.Rule) bool{untouched, nil} {
		docs := [2]*lang.Document{c.docs[before].Enforced(stays), c.docs[after].Enforced(stays)}
		previous := last
		isNew := func(side int, policy string) bool {
			return !slices.Equal(shadows(docs[side].Policies[policy]), shadows(previous[side].Policies[policy]))
		}
		last = docs
		if !slices.ContainsFunc(keys(docs[before].Policies, docs[after].Policies), func(name string) bool { return isNew(before, name) || isNew(after, name) }) {
			continue
		}
		enforced, err := newComparison(docs, c.digests)
		if err != nil {
			return err
		}
		enforced.hintShown = c.hintShown
		for _, p := range enforced.pairings() {
			if isNew(before, p.policies[before]) || isNew(after, p.policies[after]) {
				p.compare()
			}
		}
		c.addEnforced(enforced)
	}
	return nil
}

// shadows says of a policy, and then of each of its rules, whether it is in shadow.
func shadows(p lang.Policy) []bool {
	all := []bool{p.Shadow}
	for r := range p.AllRules() {
		all = append(all, r.Shadow)
	}
	return all
}

// addEnforced takes over what only the comparison without shadow mode has found.
func (c *comparison) addEnforced(enforced *comparison) {
	const suffix = ", once enforced"
	changes, undecided := c.Changes, c.Undecided
	listed := func(policy string, direction Result, kind Kind, rules []string) bool {
		return slices.ContainsFunc(changes, func(ch Change) bool {
			return ch.Policy == policy && ch.Direction == direction && ch.Kind == kind && slices.Equal(ch.Rules, rules)
		})
	}
	for _, ch := range enforced.Changes {
		if !listed(ch.Policy, ch.Direction, ch.Kind, ch.Rules) {
			ch.OnceEnforced, ch.Message = true, ch.Message+suffix
			c.Changes = append(c.Changes, ch)
		}
	}
	for _, u := range enforced.Undecided {
		if !listed(u.Policy, Wider, u.Kind, u.Rules) && !slices.ContainsFunc(undecided, func(known Undecided) bool {
			return known.Policy == u.Policy && known.Kind == u.Kind && slices.Equal(known.Rules, u.Rules)
		}) {
			u.OnceEnforced, u.Message = true, u.Message+suffix
			c.Undecided = append(c.Undecided, u)
		}
	}
	c.mayBeNarrower = c.mayBeNarrower || enforced.mayBeNarrower
}
