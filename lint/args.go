package lint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/internal/mcpparams"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// selection is something in a rule that picks arguments: a clause, `egress`, or a rate's `sum` or `by`.
type selection struct {
	lang.Clause
	field []string // of the whole
	paths []string // of its list of paths
}

// opEgress stands for `egress` in a selection. A `by` has no operator.
const opEgress lang.Op = "egress"

func selectionsOf(field []string, c *lang.Conditions) (all []selection) {
	for i, written := range c.Args {
		own := at(field, "args", strconv.Itoa(i))
		all = append(all, selection{written, own, at(own, "arg")})
	}
	if e := c.Egress; e != nil {
		one := selection{lang.Clause{Arg: e.Arg, Op: opEgress, Optional: e.Optional}, at(field, "egress"), at(field, "egress", "arg")}
		if len(e.Arg) == 0 {
			one.Kind = lang.KindURL
		}
		all = append(all, one)
	}
	return all
}

func (c *checker) checkArguments(s *subject, field []string, conditions *lang.Conditions) {
	selections := selectionsOf(field, conditions)
	if r := s.Rate; r != nil && field == nil && r.Sum != "" {
		selections = append(selections, selection{lang.Clause{Arg: []string{r.Sum}, Op: lang.OpGt}, []string{"rate", "sum"}, []string{"rate", "sum"}})
	}
	if r := s.Rate; r != nil && field == nil && r.By != "" {
		selections = append(selections, selection{lang.Clause{Arg: []string{r.By}}, []string{"rate", "by"}, []string{"rate", "by"}})
	}
	if len(selections) == 0 {
		return
	}
	tools := c.targets(conditions)
	if len(tools) == 0 {
		return
	}
	open := c.reachesUnpinned(conditions)
	for _, one := range selections {
		if !open && !c.checkSelection(s, conditions, tools, one) {
			s.explained = true
		} else if !s.permits() && one.field[0] != "rate" {
			c.checkBypass(s, conditions, tools, one)
		}
	}
	if s.permits() && field == nil && !s.explained {
		c.checkFree(s, tools, selections)
		c.checkOverrides(s, tools, selections)
	}
}

// checkSelection reports whether each path of a selection fits some tool's schema.
func (c *checker) checkSelection(s *subject, conditions *lang.Conditions, tools []*prover.Tool, one selection) bool {
	names := list(namesOf(tools))
	if one.Kind != "" {
		if !namesTools(conditions) || one.Op == opEgress && slices.Contains(conditions.Surface, lang.SurfaceEgress) || one.Optional && s.permits() ||
			slices.ContainsFunc(tools, func(t *prover.Tool) bool { return c.mayHaveKind(t, one.Kind) }) {
			return true
		}
		c.onRule(s, one.field, unknownArg, lang.Error, fmt.Sprintf("%s tests arguments of kind %s, and %s has none", s, one.Kind, names),
			"name the argument with `arg`, as `arg: $.name`")
		return false
	}
	var roots []*toolschema.Shape
	for _, t := range tools {
		roots = append(roots, c.side.Shape(t))
	}
	var methods []*toolschema.Shape
	for _, method := range sorted(mcpparams.Shapes) {
		if len(conditions.Tool) == 0 || slices.ContainsFunc(sorted(c.doc.Servers), func(server string) bool { return fitsAny(conditions.Tool, server+"."+method) }) {
			methods = append(methods, mcpparams.Shapes[method])
		}
	}
	found := make([]reach, len(one.Arg))
	for i, path := range one.Arg {
		found[i] = resolve(path, slices.Concat(roots, methods))
	}
	ok := true
	for i, path := range one.Arg {
		place, r := at(one.paths, strconv.Itoa(i)), found[i]
		if len(r.shapes) > 0 {
			if problem := misfit(one.Clause, r.shapes); problem != "" {
				ok = false
				c.onRule(s, one.field, typeMismatch, lang.Error, fmt.Sprintf("in %s, %s %s", s, path, problem), "use an operator and operands that fit the schema of "+names)
			}
			continue
		}
		unlisted := slices.DeleteFunc(slices.Clone(r.instead), func(name string) bool {
			return slices.ContainsFunc(one.Arg, func(other string) bool { return strings.HasSuffix(other, "."+name) })
		})
		hint, severity := spell.Hint(r.missing, unlisted), lang.Error
		// A list may name more than today's tools have, to be safe.
		if hint == "" && slices.ContainsFunc(found, func(r reach) bool { return len(r.shapes) > 0 }) {
			severity = lang.Warning
		}
		fix := "correct the path"
		if len(r.instead) > 0 {
			fix += "; what is there: " + list(r.instead)
		}
		ok = ok && severity != lang.Error
		c.onRule(s, place, unknownArg, severity, fmt.Sprintf("in %s, %s is no argument of %s%s", s, path, names, hint), fix)
	}
	return ok
}

func (c *checker) placesOf(t *prover.Tool, kind lang.ArgKind) (places []schema.Place) {
	if read := c.side.Schema(t); read != nil {
		for _, place := range read.Places() {
			if place.Kind == kind {
				places = append(places, place)
			}
		}
	}
	return places
}

// mayHaveKind reports whether a tool's schema has room for an argument of a kind.
func (c *checker) mayHaveKind(t *prover.Tool, kind lang.ArgKind) bool {
	// A file: URL counts as a path, and a path that is a URL as one.
	return len(c.placesOf(t, kind)) > 0 || kind == lang.KindPath && len(c.placesOf(t, lang.KindURL)) > 0 ||
		slices.ContainsFunc(descend(c.side.Shape(t)), isOpenObject)
}

// describe writes a clause in a line, with any credential in it hidden.
func describe(c lang.Clause) string {
	compiled, err := match.NewClause(c, false)
	if err != nil {
		return string(c.Op)
	}
	return quotable(compiled.String())
}

func quotable(text string) string {
	text, _ = detect.Redact(text, detect.Secret)
	return plain.Cut(text, 120)
}
