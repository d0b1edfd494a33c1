package lint

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// index files each rule under text that some value of a matching call starts
// with, so that a long list is not tried rule by rule for each of its rules.
// It misses a rule that matches only an odd spelling, which can cost a finding and never makes one.
type index struct {
	byStart map[string][]int
	rest    []int
}

const maxStart = 64

func (x *index) add(rule int, c *lang.Conditions, byTool bool) {
	var best []string
	load := 0
	consider := func(patterns []string, wild bool) {
		starts, n := make([]string, len(patterns)), 0
		for i, pattern := range patterns {
			if wild {
				pattern = strings.TrimSuffix(match.NewGlob(pattern).Prefix(), "/")
			}
			if pattern = match.Fold(pattern); pattern == "" {
				return
			}
			starts[i] = pattern[:min(len(pattern), maxStart)]
			n += len(x.byStart[starts[i]])
		}
		if len(starts) > 0 && (best == nil || n < load) {
			best, load = starts, n
		}
	}
	if byTool {
		consider(c.Tool, true)
	}
	consider(c.Caller, true)
	for _, written := range c.Args {
		wild := written.Op == lang.OpGlob || written.Op == lang.OpPathGlob && !written.Ancestors
		if !written.Not && !written.Optional && (wild || written.Op == lang.OpEq || written.Op == lang.OpIn || written.Op == lang.OpRuns) {
			consider(written.Texts(), wild)
		}
	}
	if best == nil {
		x.rest = append(x.rest, rule)
	} else if x.byStart == nil {
		x.byStart = map[string][]int{}
	}
	for _, start := range best {
		x.byStart[start] = append(x.byStart[start], rule)
	}
}

// near lists, in order, the rules that may match a call.
func (x *index) near(call *lang.Call) []int {
	rules := slices.Clone(x.rest)
	look := func(text string) {
		text = match.Fold(text)
		for n := range min(len(text), maxStart) {
			rules = append(rules, x.byStart[text[:n+1]]...)
		}
	}
	var walk func(*jsonval.Value)
	walk = func(v *jsonval.Value) {
		look(v.Literal())
		for _, m := range v.Children() {
			walk(m.Value)
		}
	}
	walk(call.Args)
	_, tool := lang.SplitTool(call.Tool)
	for _, name := range []string{call.Tool, tool, call.Caller} {
		look(name)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}
