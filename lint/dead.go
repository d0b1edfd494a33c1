package lint

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
)

// possible reports whether some call may meet the conditions.
func (c *checker) possible(conditions *lang.Conditions, permission bool) bool {
	return slices.ContainsFunc(c.model.Tools, func(t *prover.Tool) bool {
		return !c.model.Impossible(t, c.side.Conditions(t, conditions, permission))
	})
}

// checkMatches reports whether a rule, and each step of its sequence, may match some call.
func (c *checker) checkMatches(s *subject) bool {
	for field, conditions := range s.AllConditions() {
		if c.possible(conditions, s.permits()) {
			continue
		}
		if !s.explained {
			what := s.String()
			if len(field) > 0 {
				what = "a step of " + what
			}
			c.onRule(s, field, neverMatches, lang.Error,
				fmt.Sprintf("%s can never match: no call meets %s", what, c.contradiction(*conditions, s.permits())),
				"all conditions of a rule must hold at once; for either of two, write two rules or a list of operands")
		}
		return false
	}
	return true
}

// contradiction names the fewest conditions that leave no call.
func (c *checker) contradiction(conditions lang.Conditions, permission bool) string {
	var needed []string
	try := func(name string, written bool, drop func(*lang.Conditions)) {
		fewer := conditions
		if drop(&fewer); !written {
			return
		}
		if c.possible(&fewer, permission) {
			needed = append(needed, name)
		} else {
			conditions = fewer
		}
	}
	try("`egress`", conditions.Egress != nil, func(c *lang.Conditions) { c.Egress = nil })
	for i := len(conditions.Args) - 1; i >= 0; i-- {
		try("`"+describe(conditions.Args[i])+"`", true, func(c *lang.Conditions) { c.Args = slices.Delete(slices.Clone(c.Args), i, i+1) })
	}
	try("`read_only`", conditions.ReadOnly != nil, func(c *lang.Conditions) { c.ReadOnly = nil })
	try("`except_tool`", len(conditions.ExceptTool) > 0, func(c *lang.Conditions) { c.ExceptTool = nil })
	try("`tool`", len(conditions.Tool) > 0, func(c *lang.Conditions) { c.Tool = nil })
	switch slices.Reverse(needed); len(needed) {
	case 0:
		return "its conditions"
	case 1:
		return needed[0]
	}
	return list(needed) + " together"
}
