// Package scope finds the rules and guards of a policy that can match a tool.
//
// Start with [New].
package scope

import (
	"slices"
	"strings"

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

// Index files a policy's rules under the servers that they name, so that a lookup tests few of them.
type Index struct {
	rules     Policy
	byServer  map[string][]int
	anyServer []int
}

// NewIndex indexes the rules.
func NewIndex(rules Policy) *Index {
	x := &Index{rules: rules, byServer: map[string][]int{}}
	for i, r := range rules {
		for _, pattern := range r.ToolGlobs() {
			server, _, named := strings.Cut(match.NewGlob(pattern).Prefix(), ".")
			if named {
				x.byServer[server] = append(x.byServer[server], i)
			} else {
				x.anyServer = append(x.anyServer, i)
			}
		}
	}
	return x
}

// For returns the rules whose `tool`, `except_tool` and `read_only` match the tool.
func (x *Index) For(tool string, readOnly bool) Policy {
	server, _ := lang.SplitTool(tool)
	candidates := slices.Concat(x.anyServer, x.byServer[server])
	slices.Sort(candidates)
	matching := make(Policy, 0, len(candidates))
	for _, i := range slices.Compact(candidates) {
		r := x.rules[i]
		if (len(r.tool) == 0 || r.tool.Match(tool)) && !r.except.Match(tool) && r.MatchesReadOnly(tool, readOnly) {
			matching = append(matching, r)
		}
	}
	return matching
}
