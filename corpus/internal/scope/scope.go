// Package scope finds the rules and guards of a policy that can match a tool.
//
// Start with [New].
package scope

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// Globs is a list of tool globs.
type Globs []match.ToolGlob

// NewGlobs compiles patterns.
func NewGlobs(patterns []string) Globs {
	globs := make(Globs, len(patterns))
	for i, pattern := range patterns {
		globs[i] = match.NewToolGlob(pattern)
	}
	return globs
}

// Match reports whether one of the globs matches the tool.
func (g Globs) Match(tool string) bool {
	return slices.ContainsFunc(g, func(glob match.ToolGlob) bool { return glob.Match(tool) })
}

// Rule is a rule or a guard.
type Rule struct {
	*lang.Rule
	Guard bool

	tool, except Globs
}

// Policy is a policy's rules in their order, followed by its guards.
type Policy []*Rule

// New compiles the tool globs of p.
func New(p lang.Policy) Policy {
	var all Policy
	for i, rule := range slices.Concat(p.Rules, p.Guards) {
		all = append(all, &Rule{&rule, i >= len(p.Rules), NewGlobs(rule.Tool), NewGlobs(rule.ExceptTool)})
	}
	return all
}

// For returns the rules whose `tool`, `except_tool` and `read_only` match the tool.
func (p Policy) For(tool string, readOnly bool) Policy {
	var matching Policy
	for _, r := range p {
		if (len(r.tool) == 0 || r.tool.Match(tool)) && !r.except.Match(tool) && r.MatchesReadOnly(tool, readOnly) {
			matching = append(matching, r)
		}
	}
	return matching
}
