package compiler

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// An included entry cannot be changed (closed.go), but the including directory could still change its meaning in three
// ways, which this file prevents. The directory could declare a caller that matches an included policy's `approvers` or
// `except_caller`. It could declare a caller that matches an included caller's token. Or it could make a tool
// read-only, by pinning another readOnlyHint or by declaring a coding agent.

// bindIncluded protects included entries from the including directory. A token that matches two callers is given to the
// included caller. Those globs of included policies are replaced with the names of included callers. Those
// policies also get the list of disputed tools from applyPins. bindIncluded returns the origin of each included policy.
func (c *compilation) bindIncluded(doc *lang.Document, disputed []string) lang.Included {
	var callers []string // the callers that included directories declare
	for _, name := range slices.Sorted(maps.Keys(doc.Callers)) {
		if c.owner("callers", name) != c.own {
			callers = append(callers, name)
		}
	}
	c.checkAgainstIncludedCallers(doc, callers)
	for name, caller := range doc.Callers {
		for _, other := range callers {
			if c.owner("callers", name).includes(c.owner("callers", other)) && caller.MayShareToken(doc.Callers[other]) {
				caller.YieldsTo = append(caller.YieldsTo, other)
			}
		}
		doc.Callers[name] = caller
	}
	included := lang.Included{}
	for _, name := range slices.Sorted(maps.Keys(doc.Policies)) {
		owner, p := c.owner("policies", name), doc.Policies[name]
		if owner == c.own {
			continue
		}
		// Prefer the callers that the policy's directory declares or includes, so that a sibling directory cannot add
		// approvers. Fall back on all included callers.
		groups := [][]string{nil, callers}
		for _, caller := range callers {
			if slices.Contains(owner.closure, c.owner("callers", caller)) {
				groups[0] = append(groups[0], caller)
			}
		}
		for r, isGuard := range p.AllRules() {
			r.Approvers = expandCallers(r.Approvers, groups)
			if r.IsPermission(isGuard) { // to except fewer callers would widen it
				continue
			}
			c.checkExemptKeys(doc, r, groups[0])
			for _, conditions := range r.AllConditions() {
				conditions.ExceptCaller = expandCallers(conditions.ExceptCaller, groups)
			}
		}
		for i := range p.Written.Presets {
			p.Written.Presets[i].Approvers = expandCallers(p.Written.Presets[i].Approvers, groups)
		}
		p.Written.DisputedTools = slices.Concat(disputed, disputedAgentTools(doc, owner))
		doc.Policies[name], included[name] = p, lang.IncludedPolicy{Directory: owner.path, Callers: groups[0]}
	}
	return included
}

// expandCallers returns the names of the callers that match the globs. It tries each group of callers in order, and
// uses the first group with a match. If no group has one, it returns the globs unchanged.
func expandCallers(globs []string, groups [][]string) []string {
	for _, callers := range groups {
		matching := slices.DeleteFunc(slices.Clone(callers), func(caller string) bool {
			return !slices.ContainsFunc(globs, func(glob string) bool { return match.NewGlob(glob).Match(caller) })
		})
		if len(matching) > 0 {
			return matching
		}
	}
	return globs
}

// markDisputed copies disputed tools into `read_only` conditions, which then match those tools whatever their pins say.
// Guards get the policy's own, and every restriction gets those whose forms disagree. See [lang.Conditions].
func markDisputed(p *lang.Policy, betweenForms []string) {
	for r, isGuard := range p.AllRules() {
		disputed := betweenForms
		if isGuard {
			disputed = slices.Concat(p.Written.DisputedTools, betweenForms)
		}
		if len(disputed) == 0 || r.IsPermission(isGuard) {
			continue
		}
		if r.Sequence != nil {
			// Copy the steps before changing them, because every policy that uses a preset shares that preset's steps.
			r.Sequence = new(*r.Sequence)
			r.Sequence.After = slices.Clone(r.Sequence.After)
		}
		for _, conditions := range r.AllConditions() {
			if conditions.ReadOnly != nil {
				conditions.DisputedTools = disputed
			}
		}
	}
}
