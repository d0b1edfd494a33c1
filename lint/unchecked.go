package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// limits reports whether a selection restricts the values at a place.
func (sel selection) limits(place schema.Place) bool {
	return !match.OperatorOf(sel.Op).OpenEnded && clause.Selects(sel.Arg, sel.Kind, place.Path) &&
		(sel.Op != lang.OpExists || sel.Values[0].True() == sel.Not)
}

// checkUnlimitedPlaces finds a permission that limits one path or URL of a tool and does not limit another.
func (c *checker) checkUnlimitedPlaces(rule *checkedRule, tools []*prover.Tool, selections []selection) {
	var problems []string
	for _, t := range tools {
		var limited, free []string
		for _, place := range slices.Concat(c.placesOf(t, lang.KindPath), c.placesOf(t, lang.KindURL)) {
			switch {
			case forbidsArgument(&rule.Conditions, place.Path[0].Key):
			case slices.ContainsFunc(selections, func(sel selection) bool { return sel.limits(place) }):
				limited = append(limited, place.Path.String())
			case !place.Constrained:
				free = append(free, place.Path.String())
			}
		}
		if limited == nil || free == nil || c.model.Impossible(t, c.side.Conditions(t, &rule.Conditions, true)) {
			continue
		}
		free = slices.DeleteFunc(free, func(path string) bool { return c.restrictedElsewhere(rule, t, path) })
		if len(free) > 0 {
			problem := fmt.Sprintf("%s of %s (it limits %s)", joinNames(free), t.Name, joinNames(limited))
			problems = append(problems, problem)
		}
	}
	if problems != nil {
		c.reportRule(rule, selections[0].field, uncheckedArg, lang.Warning,
			fmt.Sprintf("%s leaves free %s", rule, joinNames(problems)),
			"test every argument of the kind with `kind: path` or `egress`, list them all under `arg`, "+
				"or leave the others out of `only_args`")
	}
}

// restrictedElsewhere reports whether a restriction in the same policy limits this argument of the tool.
func (c *checker) restrictedElsewhere(rule *checkedRule, t *prover.Tool, path string) bool {
	places := c.side.Schema(t).Places()
	place := places[slices.IndexFunc(places, func(p schema.Place) bool { return p.Path.String() == path })]
	return c.hasRestriction(rule, t, func(sel selection) bool { return sel.Op != lang.OpExists && sel.limits(place) })
}

// hasRestriction reports whether the rule's policy has a restriction on the tool with a selection that satisfies the
// predicate. Presets do not count.
func (c *checker) hasRestriction(rule *checkedRule, t *prover.Tool, matches func(selection) bool) bool {
	key := policyTool{rule.policy, t}
	if _, ok := c.restrictions[key]; !ok {
		c.restrictions[key] = nil
		p, seen := c.doc.Policies[rule.policy], map[string]bool{}
		for r, guard := range p.AllRules() {
			if r.IsPermission(guard) || lang.IsPreset(r.ID) || !c.applicable(t, &r.Conditions) {
				continue
			}
			for _, sel := range selectionsOf(nil, &r.Conditions) {
				// Rules that differ only in their operands count once.
				wantsPresent := sel.Op == lang.OpExists && sel.Values[0].True()
				signature := fmt.Sprint(sel.Arg, sel.Kind, sel.Op, sel.Not, sel.Optional, wantsPresent)
				if !seen[signature] {
					seen[signature] = appliesAlways(&r.Conditions)
					c.restrictions[key] = append(c.restrictions[key], restriction{sel, &r.Conditions})
				}
			}
		}
	}
	return slices.ContainsFunc(c.restrictions[key], func(r restriction) bool {
		return matches(r.selection) && appliesWhenever(r.conditions, &rule.Conditions)
	})
}

// A restriction is a selection with the conditions that it stands in.
type restriction struct {
	selection
	conditions *lang.Conditions
}

// catchesAbsence reports whether the selection, as a restriction, matches a call that lacks the argument.
func (sel selection) catchesAbsence() bool {
	if sel.Op == lang.OpExists {
		return sel.Values[0].True() == sel.Not
	}
	return sel.Not && !sel.Optional
}

// checkBypass finds a restriction that a call can bypass by leaving out the argument.
func (c *checker) checkBypass(rule *checkedRule, conditions *lang.Conditions, tools []*prover.Tool, sel selection) {
	switch {
	case sel.Kind != "" || sel.catchesAbsence() || sel.Optional:
		return
	case sel.Op == lang.OpExists || match.OperatorOf(sel.Op).OpenEnded:
		return // these operators look for something harmful, so a missing argument is harmless
	}
	catchesIt := func(other selection) bool { return other.catchesAbsence() && slices.Equal(other.Arg, sel.Arg) }
	var lacking, optional []string
	for _, t := range tools {
		best, kind := absent, lang.ArgKind("")
		for _, text := range sel.Arg {
			path, _ := match.ParseArgPath(text)
			best = max(best, presenceOf(sel.Clause, path, c.side.Shape(t)))
			if steps := path.Steps(); len(steps) > 0 && kind == "" {
				kind = match.KindOf(steps[len(steps)-1].Key)
			}
		}
		switch {
		case best == guaranteed:
		case best == optionalArg && isBuiltIn(t) && t.BuiltIn.Class == agenttools.Shell && kind == lang.KindCommand:
			// Without its command, the tool runs nothing.
		case best == optionalArg && !c.hasRestriction(rule, t, catchesIt):
			optional = append(optional, t.Name)
		case best == absent && (len(conditions.Tool) > 0 || kind != "" && len(c.placesOf(t, kind)) > 0):
			// A rule that names no tool is meant for the tools that have the argument. Another tool is reported
			// only if it has an argument of the same kind under another name.
			lacking = append(lacking, t.Name)
		}
	}
	paths := strings.Join(sel.Arg, ", ")
	if lacking != nil {
		c.reportRule(rule, sel.field, uncheckedArg, lang.Warning,
			fmt.Sprintf("%s never stops %s, which has no %s", rule, joinNames(lacking), paths),
			"name only the tools that have it, list the other tools' arguments under `arg` too, "+
				"or select them by `kind`")
	}
	if optional != nil {
		c.reportRule(rule, sel.field, uncheckedArg, lang.Warning,
			fmt.Sprintf("%s does not stop a call of %s that leaves %s out, and the server then picks a value",
				rule, joinNames(optional), paths),
			fmt.Sprintf("say which values may pass, with `not: true`, or add a rule with `{arg: %s, exists: false}`",
				sel.Arg[0]))
	}
}

// presence says whether a valid call has the argument that a restriction tests.
type presence uint8

const (
	absent presence = iota
	optionalArg
	guaranteed // the argument is required, or leaving it out is harmless
)

func presenceOf(c lang.Clause, path match.ArgPath, shape *toolschema.Shape) presence {
	found := guaranteed
	for _, step := range path.Steps() {
		switch {
		case shape.Open() && step.Kind == match.StepKey, step.Kind == match.StepDeepKey, step.Kind == match.StepDeepAll:
			return guaranteed // the schema says nothing, so do not warn
		case step.Kind != match.StepKey:
			shape = shape.Items()
			continue
		case !shape.Required(step.Key):
			found = optionalArg
		}
		property, declared := shape.Property(step.Key)
		if !declared && shape.IsUnknown() {
			return guaranteed
		} else if !declared {
			return absent
		}
		shape = property
	}
	if found == optionalArg && harmlessDefault(c, shape) {
		return guaranteed
	}
	return found
}

// harmlessDefault reports whether leaving out the argument is harmless, because the restriction would not match the
// server's default value.
func harmlessDefault(c lang.Clause, shape *toolschema.Shape) bool {
	assumed := shape.Keyword("default")
	if assumed == nil {
		// An omitted flag is off, and no mail goes to an omitted address.
		return c.Op == lang.OpEq && c.Values[0].True() && !c.Not || c.Op == lang.OpEmailDomain
	}
	c.Arg = []string{"$[*]"}
	compiled, err := match.NewClause(c, false)
	return err == nil && !compiled.Matches(&match.ParsedCall{Args: schema.Put(nil, schema.Keys("v"), assumed)})
}
