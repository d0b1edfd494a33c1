package lint

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// ruleIndex finds the rules that may match a call, so that checking a long list of rules is not quadratic. It
// indexes each rule by a prefix that some value of a matching call must have.
//
// The index can miss a rule that matches only through an unusual spelling. Lint may then miss a finding, but never
// reports a false one.
type ruleIndex struct {
	byPrefix  map[string][]int
	unindexed []int
}

const maxPrefix = 64

// add indexes a rule under the prefixes of one of its conditions. To keep lookups short, it picks the condition whose
// prefixes have the fewest rules so far. It considers the rule's tool globs only if byTool is set.
func (x *ruleIndex) add(rule int, c *lang.Conditions, byTool bool) {
	var best []string
	bestLoad := 0
	consider := func(patterns []string, isGlob bool) {
		prefixes, n := make([]string, len(patterns)), 0
		for i, pattern := range patterns {
			if isGlob {
				pattern = strings.TrimSuffix(match.NewGlob(pattern).Prefix(), "/")
			}
			pattern = match.Fold(pattern)
			if pattern == "" {
				return
			}
			prefixes[i] = pattern[:min(len(pattern), maxPrefix)]
			n += len(x.byPrefix[prefixes[i]])
		}
		if len(prefixes) > 0 && (best == nil || n < bestLoad) {
			best, bestLoad = prefixes, n
		}
	}
	if byTool {
		consider(c.Tool, true)
	}
	consider(c.Caller, true)
	for _, cl := range c.Args {
		isGlob := cl.Op == lang.OpGlob || cl.Op == lang.OpPathGlob && !cl.Ancestors
		needsOperand := !cl.Not && !cl.Optional && !cl.Expands && !cl.OrTrusted
		if needsOperand && (isGlob || cl.Op == lang.OpEq || cl.Op == lang.OpIn || cl.Op == lang.OpRuns) {
			consider(cl.Texts(), isGlob)
		}
	}
	if best == nil {
		x.unindexed = append(x.unindexed, rule)
	} else if x.byPrefix == nil {
		x.byPrefix = map[string][]int{}
	}
	for _, prefix := range best {
		x.byPrefix[prefix] = append(x.byPrefix[prefix], rule)
	}
}

// candidates lists, in order, the rules that may match a call.
func (x *ruleIndex) candidates(call *lang.Call) []int {
	rules := slices.Clone(x.unindexed)
	lookUp := func(text string) {
		text = match.Fold(text)
		for n := range min(len(text), maxPrefix) {
			rules = append(rules, x.byPrefix[text[:n+1]]...)
		}
	}
	var walk func(*jsonval.Value)
	walk = func(v *jsonval.Value) {
		lookUp(v.Literal())
		for _, m := range v.Children() {
			walk(m.Value)
		}
	}
	walk(call.Args)
	_, tool := lang.SplitTool(call.Tool)
	for _, name := range []string{call.Tool, tool, call.Caller} {
		lookUp(name)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}
