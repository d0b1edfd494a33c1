package match

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Clause is a compiled clause, as a permission or as a restriction. Goroutines may share it.
type Clause struct {
	condition
	source lang.Clause
}

// NewClause checks and compiles a clause.
func NewClause(source lang.Clause, permission bool) (*Clause, error) {
	if err := checkClause(source, permission); err != nil {
		return nil, err
	}
	paths, err := parseArgPaths(source.Arg)
	if err != nil {
		return nil, err
	}
	c := &Clause{source: source, condition: condition{
		paths: paths, kind: source.Kind,
		lists:      source.Op == lang.OpRuns || source.Op == lang.OpDetect,
		permission: permission, not: source.Not, optional: source.Optional,
		every:   source.Match == lang.All || source.Match == "" && permission,
		holding: holding(permission, source.Not),
	}}
	if c.test, err = newTest(source); err != nil {
		return nil, err
	}
	if len(paths) == 1 && len(paths[0].steps) == 1 && paths[0].steps[0].Kind == StepKey {
		c.key = paths[0].steps[0].Key
	}
	if source.Op == lang.OpDetect {
		c.scanWhole()
	}
	return c, nil
}

func checkClause(c lang.Clause, permission bool) error {
	switch {
	case (len(c.Arg) == 0) == (c.Kind == ""):
		return errors.New("a clause needs either `arg` or `kind`")
	case !slices.Contains([]lang.ArgKind{"", lang.KindPath, lang.KindURL, lang.KindCommand}, c.Kind):
		return fmt.Errorf("%q is not a kind of argument: write path, url or command", c.Kind)
	case c.Match != "" && c.Match != lang.Any && c.Match != lang.All:
		return fmt.Errorf("`match` is any or all, not %q", c.Match)
	case len(c.Values) == 0:
		return fmt.Errorf("`%s` has nothing to compare with: give it a value", c.Op)
	case slices.ContainsFunc(c.Values, func(v *jsonval.Value) bool { return !isScalar(v) }):
		return fmt.Errorf("`%s` takes text, numbers or booleans; to test for null or [], write `exists: false`", c.Op)
	case c.Ancestors && c.Op != lang.OpPathGlob:
		return errors.New("`ancestors` goes only with `path_glob`")
	case c.Op == lang.OpDetect && permission && !c.Not:
		return errors.New("`detect` here would let a call through because a detector found something: use a guard, or add `not: true`")
	}
	return nil
}

func newTest(c lang.Clause) (test, error) {
	switch c.Op {
	case lang.OpEq, lang.OpIn:
		return newEquals(c), nil
	case lang.OpContains, lang.OpGlob:
		return newTextPatterns(c), nil
	case lang.OpRegex:
		return newRegexps(c)
	case lang.OpGt, lang.OpGte, lang.OpLt, lang.OpLte:
		return newComparison(c)
	case lang.OpExists:
		if len(c.Values) != 1 || c.Values[0].Kind() != jsonval.Bool {
			return nil, errors.New("`exists` takes true or false")
		}
		return present{}, nil
	case lang.OpLongerThan:
		return newLongerThan(c)
	case lang.OpPathGlob:
		return newPathGlobs(c)
	case lang.OpCIDR:
		return newRanges(c)
	case lang.OpEmailDomain:
		return newEmailDomains(c)
	case lang.OpRuns:
		return newRuns(c)
	case lang.OpDetect:
		return newDetectors(c)
	}
	return nil, fmt.Errorf("%q is not an operator", c.Op)
}

// Holds reports whether the clause holds for a call.
func (c *Clause) Holds(s *Subject) bool {
	if c.source.Op != lang.OpExists {
		return c.holds(s)
	}
	// A value under a variant or undeclared key may or may not be seen, which makes two readings.
	p := c.gather(s, false)
	seen := answer(!p.missing()) | answer(p.all() != 0)
	if s.Inputs != nil {
		if p = c.gather(s, true); p.all() != 0 {
			seen |= Pass
		}
	}
	return seen.Holds(c.permission, c.not == c.source.Values[0].True())
}

// Why says why the clause holds or fails. It repeats no argument's value.
func (c *Clause) Why(s *Subject) string {
	if c.source.Op != lang.OpExists {
		return c.String() + ": " + c.why(s)
	}
	switch p, inputs := c.gather(s, false), c.gather(s, true); {
	case !p.missing():
		return c.String() + ": it is there"
	case p.all()|inputs.all() != 0:
		return c.String() + ": it is there only under an undeclared key, in another letter case or in a later round"
	}
	return c.String() + ": it is not there"
}

// String is the clause in a line, as in `$.path not path_glob "/etc/**"`.
func (c *Clause) String() string {
	selects := "kind " + string(c.kind)
	if len(c.paths) > 0 {
		selects = strings.Join(c.source.Arg, ", ")
	}
	if c.not {
		selects += " not"
	}
	operands := make([]string, len(c.source.Values))
	for i, v := range c.source.Values {
		operands[i] = string(v.Canonical())
	}
	return fmt.Sprintf("%s %s %s", selects, c.source.Op, abridge(operands))
}
