package compiler

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// An included entry cannot be changed (closed.go), but what it refers to could be: its approvers' names,
// the tokens of its callers, and the pins behind `read_only`. This file ties those to the included side too.

func (c *compilation) bindIncluded(doc *lang.Document, disputed []string) lang.Included {
	var callers []string // the included ones
	for _, name := range slices.Sorted(maps.Keys(doc.Callers)) {
		if c.owner("callers", name) != c.own {
			callers = append(callers, name)
		}
	}
	for name, caller := range doc.Callers {
		for _, other := range callers {
			if caller.SharesTokens(doc.Callers[other]) && slices.Contains(c.owner("callers", name).reach[1:], c.owner("callers", other)) {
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
		// The policy's own directory has the first say, so that a directory beside it cannot join its approvers.
		sides := [][]string{nil, callers}
		for _, caller := range callers {
			if slices.Contains(owner.reach, c.owner("callers", caller)) {
				sides[0] = append(sides[0], caller)
			}
		}
		for r := range p.AllRules() {
			r.Approvers = namedApprovers(r.Approvers, sides)
		}
		for i := range p.Written.Presets {
			p.Written.Presets[i].Approvers = namedApprovers(p.Written.Presets[i].Approvers, sides)
		}
		p.Written.DisputedTools = disputed
		doc.Policies[name], included[name] = p, lang.IncludedPolicy{Directory: owner.path, Callers: sides[0]}
	}
	return included
}

// namedApprovers replaces globs by the callers whom they fit, on the first side that has any.
func namedApprovers(globs []string, sides [][]string) []string {
	for _, callers := range sides {
		fitting := slices.DeleteFunc(slices.Clone(callers), func(caller string) bool {
			return !slices.ContainsFunc(globs, func(glob string) bool { return match.NewGlob(glob).Match(caller) })
		})
		if len(fitting) > 0 {
			return fitting
		}
	}
	return globs
}

// markDisputed makes a policy's own guards match the tools of which its pins and the document's disagree.
func markDisputed(p *lang.Policy) {
	for i := range p.Guards {
		guard := &p.Guards[i]
		if guard.Sequence != nil {
			// A preset's steps are shared by all policies.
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
