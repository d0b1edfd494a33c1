package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// limits reports whether a selection says which values may stand at a place.
func (one selection) limits(place schema.Place) bool {
	return !match.OperatorOf(one.Op).Screens && clause.Reaches(one.Arg, one.Kind, place.Path) &&
		(one.Op != lang.OpExists || one.Values[0].True() == one.Not)
}

// checkFree finds a permission that limits one path or URL of a tool and leaves another free.
func (c *checker) checkFree(s *subject, tools []*prover.Tool, selections []selection) {
	var gaps []string
	for _, t := range tools {
		var limited, free []string
		for _, place := range slices.Concat(c.placesOf(t, lang.KindPath), c.placesOf(t, lang.KindURL)) {
			switch {
			case slices.ContainsFunc(selections, func(one selection) bool { return one.limits(place) }):
				limited = append(limited, place.Path.String())
			case !place.Closed:
				free = append(free, place.Path.String())
			}
		}
		if limited == nil || free == nil || c.model.Impossible(t, c.side.Conditions(t, &s.Conditions, true)) {
			continue
		}
		if free = slices.DeleteFunc(free, func(path string) bool { return c.restrictedElsewhere(s, t, path) }); len(free) > 0 {
			gaps = append(gaps, fmt.Sprintf("%s of %s (it limits %s)", list(free), t.Name, list(limited)))
		}
	}
	if gaps != nil {
		c.onRule(s, selections[0].field, uncheckedArg, lang.Warning, fmt.Sprintf("%s leaves free %s", s, list(gaps)),
			"test every argument of the kind with `kind: path` or `egress`, or list them all under `arg`")
	}
}

// restrictedElsewhere reports whether another restriction that the user wrote tests an argument of a tool.
func (c *checker) restrictedElsewhere(s *subject, t *prover.Tool, path string) bool {
	places := c.side.Schema(t).Places()
	place := places[slices.IndexFunc(places, func(p schema.Place) bool { return p.Path.String() == path })]
	return c.otherRestriction(s, t, func(one selection) bool { return one.Op != lang.OpExists && one.limits(place) })
}

func (c *checker) otherRestriction(s *subject, t *prover.Tool, wanted func(selection) bool) bool {
	key := policyTool{s.policy, t}
	if _, ok := c.restrictions[key]; !ok {
		c.restrictions[key] = nil
		p, seen := c.doc.Policies[s.policy], map[string]bool{}
		for r, guard := range p.AllRules() {
			if r.IsPermission(guard) || lang.IsPreset(r.ID) || !c.fits(t, &r.Conditions) {
				continue
			}
			for _, one := range selectionsOf(nil, &r.Conditions) {
				// Rules that differ only in their operands count once.
				if shape := fmt.Sprint(one.Arg, one.Kind, one.Op, one.Not, one.Optional, one.Op == lang.OpExists && one.Values[0].True()); !seen[shape] {
					seen[shape], c.restrictions[key] = true, append(c.restrictions[key], one)
				}
			}
		}
	}
	return slices.ContainsFunc(c.restrictions[key], wanted)
}

type policyTool struct {
	policy string
	tool   *prover.Tool
}

// catchesAbsence reports whether a restriction matches a call that has no value for it.
func (one selection) catchesAbsence() bool {
	if one.Op == lang.OpExists {
		return one.Values[0].True() == one.Not
	}
	return one.Not && !one.Optional
}

// checkBypass finds a restriction that a call gets round by leaving its argument out.
func (c *checker) checkBypass(s *subject, conditions *lang.Conditions, tools []*prover.Tool, one selection) {
	switch {
	case one.Kind != "" || one.catchesAbsence() || one.Optional:
		return
	case one.Op == lang.OpExists || match.OperatorOf(one.Op).Screens:
		return // what is not there is harmless to these
	}
	var lacking, optional []string
	for _, t := range tools {
		best, kind := absent, lang.ArgKind("")
		for _, text := range one.Arg {
			path, _ := match.ParseArgPath(text)
			best = max(best, presenceOf(one.Clause, path, c.side.Shape(t)))
			if steps := path.Steps(); len(steps) > 0 && kind == "" {
				kind = match.KindOf(steps[len(steps)-1].Key)
			}
		}
		switch {
		case best == certain:
		case best == omissible && !c.otherRestriction(s, t, func(other selection) bool { return other.catchesAbsence() && slices.Equal(other.Arg, one.Arg) }):
			optional = append(optional, t.Name)
		// A rule for all tools means those that have the argument, unless one has its like under another name.
		case best == absent && (len(conditions.Tool) > 0 || kind != "" && len(c.placesOf(t, kind)) > 0):
			lacking = append(lacking, t.Name)
		}
	}
	paths := strings.Join(one.Arg, ", ")
	if lacking != nil {
		c.onRule(s, one.field, uncheckedArg, lang.Warning, fmt.Sprintf("%s never stops %s, which has no %s", s, list(lacking), paths),
			"name only the tools that have it, list the other tools' arguments under `arg` too, or select them by `kind`")
	}
	if optional != nil {
		c.onRule(s, one.field, uncheckedArg, lang.Warning,
			fmt.Sprintf("%s does not stop a call of %s that leaves %s out, and the server then picks a value", s, list(optional), paths),
			fmt.Sprintf("say which values may pass, with `not: true`, or add a rule with `{arg: %s, exists: false}`", one.Arg[0]))
	}
}

// presence says how sure a restriction can be to find its argument.
type presence uint8

const (
	absent presence = iota
	omissible
	certain // or leaving it out is known to be harmless
)

func presenceOf(c lang.Clause, path match.ArgPath, shape *toolschema.Shape) presence {
	found := certain
	for _, step := range path.Steps() {
		switch {
		case shape.Open() && step.Kind == match.StepKey, step.Kind == match.StepDeepKey, step.Kind == match.StepDeepAll:
			return certain // nothing is known
		case step.Kind != match.StepKey:
			shape = shape.Items()
			continue
		case !shape.Required(step.Key):
			found = omissible
		}
		var declared bool
		if shape, declared = shape.Property(step.Key); !declared {
			return absent
		}
	}
	if found == omissible && harmlessDefault(c, shape) {
		return certain
	}
	return found
}

// harmlessDefault reports whether the value that the server assumes would not match either.
func harmlessDefault(c lang.Clause, shape *toolschema.Shape) bool {
	assumed := shape.Keyword("default")
	if assumed == nil {
		// A flag that is left out is off, and nothing is sent to an address that is left out.
		return c.Op == lang.OpEq && c.Values[0].True() && !c.Not || c.Op == lang.OpEmailDomain
	}
	c.Arg = []string{"$[*]"}
	compiled, err := match.NewClause(c, false)
	return err == nil && !compiled.Holds(&match.Subject{Args: schema.Put(nil, schema.Keys("v"), assumed)})
}
