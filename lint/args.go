package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/internal/mcpparams"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// A selection is a part of a rule that selects arguments: a clause, `egress`, or a rate's `sum` or `by`.
type selection struct {
	lang.Clause
	field    []string // the path of this part within the rule, such as ["args", "0"]
	argField []string // the path of the field that lists its argument paths
}

// opEgress is the operator of the selection for `egress`. The selection for a rate's `by` has no operator.
const opEgress lang.Op = "egress"

func selectionsOf(field []string, c *lang.Conditions) (all []selection) {
	for i, cl := range c.Args {
		own := subfield(field, "args", strconv.Itoa(i))
		all = append(all, selection{cl, own, subfield(own, "arg")})
	}
	if e := c.Egress; e != nil {
		own := subfield(field, "egress")
		sel := selection{lang.Clause{Arg: e.Arg, Op: opEgress, Optional: e.Optional}, own, subfield(own, "arg")}
		if len(e.Arg) == 0 {
			sel.Kind = lang.KindURL
		}
		all = append(all, sel)
	}
	return all
}

// rateSelections returns the selections of a rate's `sum` and `by`. The selection for `sum` gets the operator `gt`, so
// that its argument is checked to be a number.
func rateSelections(rate *lang.Rate) (all []selection) {
	if rate.Sum != "" {
		field := []string{"rate", "sum"}
		all = append(all, selection{lang.Clause{Arg: []string{rate.Sum}, Op: lang.OpGt}, field, field})
	}
	if rate.By != "" {
		field := []string{"rate", "by"}
		all = append(all, selection{lang.Clause{Arg: []string{rate.By}}, field, field})
	}
	return all
}

// checkArguments checks conditions against the schemas of their tools. The field path is nil for the rule's own
// conditions, and otherwise locates a step of the rule's sequence.
func (c *checker) checkArguments(rule *checkedRule, field []string, conditions *lang.Conditions) {
	selections := selectionsOf(field, conditions)
	if rule.Rate != nil && field == nil {
		selections = append(selections, rateSelections(rule.Rate)...)
	}
	if len(selections) == 0 {
		return
	}
	tools := c.applicableTools(conditions)
	if len(tools) == 0 {
		return
	}
	schemasKnown := !c.mayApplyToUnpinned(conditions)
	for _, sel := range selections {
		valid := true
		switch {
		case schemasKnown && sel.Kind != "":
			valid = c.checkKind(rule, conditions, tools, sel)
		case schemasKnown:
			valid = c.checkPaths(rule, conditions, tools, sel)
		}
		if !valid {
			rule.reported = true
		} else if !rule.isPermission() && sel.field[0] != "rate" {
			c.checkBypass(rule, conditions, tools, sel)
		}
	}
	if rule.isPermission() && field == nil && !rule.reported {
		c.checkUnlimitedPlaces(rule, tools, selections)
		c.checkOverrides(rule, tools, selections)
	}
}

// checkKind checks a selection by kind, such as `kind: path`. If none of the tools has an argument of that kind, it
// adds a finding and returns false.
func (c *checker) checkKind(rule *checkedRule, conditions *lang.Conditions, tools []*prover.Tool, sel selection) bool {
	readsDestination := sel.Op == opEgress && slices.Contains(conditions.Surface, lang.SurfaceEgress)
	if !namesTools(conditions) || readsDestination || sel.Optional && rule.isPermission() ||
		slices.ContainsFunc(tools, func(t *prover.Tool) bool { return c.mayHaveKind(t, sel.Kind) }) {
		return true
	}
	c.reportRule(rule, sel.field, unknownArg, lang.Error,
		fmt.Sprintf("%s tests arguments of kind %s, and %s has none", rule, sel.Kind, joinNames(namesOf(tools))),
		"name the argument with `arg`, as `arg: $.name`")
	return false
}

// shapesOf returns the shapes of the tools, and those of resources/read and prompts/get if the conditions can
// match them.
func (c *checker) shapesOf(conditions *lang.Conditions, tools []*prover.Tool) (shapes []*toolschema.Shape) {
	for _, t := range tools {
		// A built-in tool with no listed arguments would seem to have any, and so hide each slip in a rule for all tools.
		if shape := c.side.Shape(t); isServerTool(t) || namesTools(conditions) || !shape.Open() {
			shapes = append(shapes, shape)
		}
	}
	for _, method := range sortedKeys(mcpparams.Shapes) {
		matchesOn := func(server string) bool { return matchesAnyGlob(conditions.Tool, server+"."+method) }
		if len(conditions.Tool) == 0 || slices.ContainsFunc(c.serverNames, matchesOn) {
			shapes = append(shapes, mcpparams.Shapes[method])
		}
	}
	return shapes
}

// checkPaths finds argument paths that are in no tool's schema, or have the wrong type. It returns false if it
// finds an error.
func (c *checker) checkPaths(rule *checkedRule, conditions *lang.Conditions, tools []*prover.Tool, sel selection) bool {
	names, roots := joinNames(namesOf(tools)), c.shapesOf(conditions, tools)
	found := make([]resolution, len(sel.Arg))
	for i, path := range sel.Arg {
		found[i] = resolve(path, roots)
	}
	ok := true
	for i, path := range sel.Arg {
		place, r := subfield(sel.argField, strconv.Itoa(i)), found[i]
		if len(r.shapes) > 0 {
			if problem := typeProblem(sel.Clause, r.shapes); problem != "" {
				ok = false
				c.reportRule(rule, sel.field, typeMismatch, lang.Error,
					fmt.Sprintf("in %s, %s %s", rule, path, problem),
					"use an operator and operands that fit the schema of "+names)
			}
			continue
		}
		if r.isUnknown {
			ok = c.checkUnknownKey(rule, sel, place, path, names) && ok
			continue
		}
		unlisted := slices.DeleteFunc(slices.Clone(r.available), func(name string) bool {
			return slices.ContainsFunc(sel.Arg, func(other string) bool { return strings.HasSuffix(other, "."+name) })
		})
		hint, severity := spell.Hint(r.missing, unlisted), lang.Error
		mayBeNew := slices.ContainsFunc(tools, isBuiltIn)
		if mayBeNew && namesTools(conditions) {
			hint = cmp.Or(sameKindHint(r.missing, unlisted), hint)
		}
		// This is a warning and not an error if another path in the list exists and this path does not look like a typo. A
		// cautious author may list arguments that the tools do not have yet. And an agent may have gained one.
		if hint == "" && (mayBeNew || slices.ContainsFunc(found, func(r resolution) bool { return len(r.shapes) > 0 })) {
			severity = lang.Warning
		}
		fix := "correct the path"
		if len(r.available) > 0 {
			fix += "; what is there: " + joinNames(r.available)
		}
		ok = ok && severity != lang.Error
		c.reportRule(rule, place, unknownArg, severity,
			fmt.Sprintf("in %s, %s is no argument of %s%s", rule, path, names, hint), fix)
	}
	return ok
}

func (c *checker) placesOf(t *prover.Tool, kind lang.ArgKind) (places []schema.Place) {
	if args := c.side.Schema(t); args != nil {
		for _, place := range args.Places() {
			if place.Kind == kind && (isServerTool(t) || t.BuiltIn.Argument(place.Path[0].Key, kind).Kind == kind) {
				places = append(places, place)
			}
		}
	}
	return places
}

// mayHaveKind reports whether a tool's schema declares an argument of a kind, or allows undeclared ones.
func (c *checker) mayHaveKind(t *prover.Tool, kind lang.ArgKind) bool {
	// A URL argument may contain a file: URL, which counts as a path.
	return len(c.placesOf(t, kind)) > 0 || match.DerivesKind(t.Name, kind) ||
		kind == lang.KindPath && len(c.placesOf(t, lang.KindURL)) > 0 ||
		slices.ContainsFunc(withDescendants(c.side.Shape(t)), func(s *toolschema.Shape) bool {
			return isOpenObject(s) || s.IsUnknown() && s.Allows(jsonval.Object)
		})
}
