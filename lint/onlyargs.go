package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// forbidsArgument reports whether the conditions have an `only_args` that leaves a name out.
func forbidsArgument(c *lang.Conditions, name string) bool {
	return c.OnlyArgs != nil && !slices.Contains(c.OnlyArgs, name)
}

// needsUnlisted reports whether a permission's clause needs a value, and looks for it only outside `only_args`.
func needsUnlisted(cl lang.Clause, conditions *lang.Conditions) bool {
	mayBeListed := func(text string) bool {
		path, _ := match.ParseArgPath(text)
		steps := path.Steps()
		return len(steps) == 0 || steps[0].Kind != match.StepKey ||
			slices.ContainsFunc(conditions.OnlyArgs, func(name string) bool { return strings.EqualFold(name, steps[0].Key) })
	}
	needsValue := !cl.Not && !cl.Optional && (cl.Op != lang.OpExists || cl.Values[0].True())
	return needsValue && len(cl.Arg) > 0 && !slices.ContainsFunc(cl.Arg, mayBeListed)
}

// checkOnlyArgs finds a name in `only_args` that no tool has, and a tested or required argument that the list leaves out.
func (c *checker) checkOnlyArgs(rule *checkedRule, field []string, conditions *lang.Conditions) {
	if conditions.OnlyArgs == nil {
		return
	}
	if i := slices.IndexFunc(conditions.Args, func(cl lang.Clause) bool { return needsUnlisted(cl, conditions) }); i >= 0 {
		rule.reported = true
		c.reportRule(rule, subfield(field, "only_args"), neverMatches, lang.Error,
			fmt.Sprintf("%s can never match: `%s` needs an argument that `only_args` leaves out",
				rule, describeClause(conditions.Args[i])),
			"list each argument that the rule tests")
	}
	tools, field := c.applicableTools(conditions), subfield(field, "only_args")
	if len(tools) == 0 || c.mayApplyToUnpinned(conditions) {
		return
	}
	var declared []string
	shapes := c.shapesOf(conditions, tools)
	for _, shape := range shapes {
		declared = append(declared, shape.Names()...)
	}
	declared = slices.Compact(slices.Sorted(slices.Values(declared)))
	isListed := func(name string) bool { return !forbidsArgument(conditions, name) }
	unlisted := slices.DeleteFunc(slices.Clone(declared), isListed)
	for _, name := range conditions.OnlyArgs {
		if slices.Contains(declared, name) || slices.ContainsFunc(shapes, isOpenObject) {
			continue
		}
		hint, severity, fix := spell.Hint(name, unlisted), lang.Warning, "correct the name"
		if hint != "" {
			severity, rule.reported = lang.Error, true
		}
		if len(declared) > 0 {
			fix += "; what is there: " + joinNames(declared)
		}
		c.reportRule(rule, field, unknownArg, severity,
			fmt.Sprintf("in %s, %q is no argument of %s%s", rule, name, joinNames(namesOf(tools)), hint), fix)
	}
	var lacking []string
	for _, t := range tools {
		if i := slices.IndexFunc(unlisted, c.side.Shape(t).Required); i >= 0 {
			lacking = append(lacking, unlisted[i]+" of "+t.Name)
		}
	}
	// A rule for whole servers may be meant for only those tools that its list fits.
	severity := lang.Warning
	if len(lacking) == len(tools) {
		severity = lang.Error
	}
	if lacking != nil && !rule.reported && (severity == lang.Error || namesTools(conditions)) {
		rule.reported = severity == lang.Error
		// The rule is not dead, since no schema applies on the surfaces inbound and egress.
		c.reportRule(rule, field, unlistedArg, severity,
			fmt.Sprintf("in %s, `only_args` leaves out %s, which every valid call has", rule, joinNames(lacking)),
			"list the required arguments too")
	}
}
