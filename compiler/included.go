package compiler

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// An included entry cannot be changed (closed.go), but the things that it refers to could be: the names of its
// approvers, the tokens of its callers, and the pins behind `read_only`. This file binds those to the included
// directories too.

func (c *compilation) bindIncluded(doc *lang.Document, disputed []string) lang.Included {
	var callers []string // the included ones
	for _, name := range slices.Sorted(maps.Keys(doc.Callers)) {
		if c.owner("callers", name) != c.own {
			callers = append(callers, name)
		}
	}
	for name, caller := range doc.Callers {
		for _, other := range callers {
			includesOther := slices.Contains(c.owner("callers", name).closure[1:], c.owner("callers", other))
			if includesOther && caller.MayShareToken(doc.Callers[other]) {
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
		// Callers of the policy's own directory come first, so that a sibling directory cannot add approvers.
		groups := [][]string{nil, callers}
		for _, caller := range callers {
			if slices.Contains(owner.closure, c.owner("callers", caller)) {
				groups[0] = append(groups[0], caller)
			}
		}
		for r := range p.AllRules() {
			r.Approvers = expandApprovers(r.Approvers, groups)
		}
		for i := range p.Written.Presets {
			p.Written.Presets[i].Approvers = expandApprovers(p.Written.Presets[i].Approvers, groups)
		}
		p.Written.DisputedTools = disputed
		doc.Policies[name], included[name] = p, lang.IncludedPolicy{Directory: owner.path, Callers: groups[0]}
	}
	return included
}

// expandApprovers replaces globs with the callers that they match, from the first group that has a match.
func expandApprovers(globs []string, groups [][]string) []string {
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

// markDisputed makes a policy's `read_only` guards match every tool on which the policy's pins and the document's pins
// disagree.
func markDisputed(p *lang.Policy) {
	for i := range p.Guards {
		guard := &p.Guards[i]
		if guard.Sequence != nil {
			// Copy the steps first, because all policies share those of a preset.
			guard.Sequence = new(*guard.Sequence)
			guard.Sequence.After = slices.Clone(guard.Sequence.After)
		}
		for _, conditions := range guard.AllConditions() {
			if conditions.ReadOnly != nil {
				conditions.DisputedTools = p.Written.DisputedTools
			}
		}
	}
}
