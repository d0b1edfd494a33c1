package match

import (
	"cmp"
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
	op, known := registry[source.Op]
	if !known {
		return nil, fmt.Errorf("%q is not an operator", source.Op)
	}
	if err := checkClause(source, op, permission); err != nil {
		return nil, err
	}
	paths, err := parseArgPaths(source.Arg)
	if err != nil {
		return nil, err
	}
	not := source.Not != (source.Op == lang.OpTrusted && !source.Values[0].True())
	c := &Clause{source: source, condition: condition{
		paths: paths, kind: source.Kind, lists: op.ReadsWordLists,
		permission: permission, not: not, optional: source.Optional,
		every:      source.Match == lang.All || source.Match == "" && permission,
		satisfying: satisfyingOutcomes(permission, not),
	}}
	if source.Op == lang.OpSQL {
		c.test, err = NewSQL(source.SQL, permission != source.Not)
	} else {
		c.test, err = op.compile(source)
	}
	if err != nil {
		return nil, err
	}
	if source.OrTrusted || source.Op == lang.OpTrusted {
		c.addTrust()
	}
	if len(paths) == 1 && len(paths[0].steps) == 1 && paths[0].steps[0].Kind == StepKey {
		c.key = paths[0].steps[0].Key
	}
	if _, ok := c.test.(detectors); ok {
		c.scanTreeAtOnce()
	}
	if r, ok := c.test.(*runs); ok {
		r.allowList = permission != source.Not
	}
	return c, nil
}

func checkClause(c lang.Clause, op Operator, permission bool) error {
	switch {
	case (len(c.Arg) == 0) == (c.Kind == ""):
		return errors.New("a clause needs either `arg` or `kind`")
	case !slices.Contains([]lang.ArgKind{"", lang.KindPath, lang.KindURL, lang.KindCommand}, c.Kind):
		return fmt.Errorf("%q is not a kind of argument: write path, url or command", c.Kind)
	case c.Match != "" && c.Match != lang.Any && c.Match != lang.All:
		return fmt.Errorf("`match` is any or all, not %q", c.Match)
	case len(c.Values) == 0 && c.Op != lang.OpSQL:
		return fmt.Errorf("`%s` has nothing to compare with: give it a value", c.Op)
	case slices.ContainsFunc(c.Values, func(v *jsonval.Value) bool { return !IsScalar(v) }):
		return fmt.Errorf("`%s` takes text, numbers or booleans; to test for null or [], write `exists: false`", c.Op)
	case c.OrTrusted && !op.TakesOrTrusted():
		return fmt.Errorf("`or_trusted` does not go with `%s`", c.Op)
	case c.Ancestors && !op.Ancestors:
		return errors.New("`ancestors` goes only with `path_glob` and `touches`")
	case len(c.Except) > 0 && !op.Except:
		return errors.New("`except` goes only with `path_glob`, `touches` and `runs`")
	case len(c.Redirects)+len(c.Sets) > 0 && c.Op != lang.OpRuns:
		return errors.New("`redirects` and `sets` go only with `runs`")
	case c.KnownWrites && c.Op != lang.OpTouches:
		return errors.New("`known_writes` goes only with `touches`")
	case c.Removes && (c.Op != lang.OpTouches || c.Writes || c.KnownWrites):
		return errors.New("`removes` goes only with `touches`, and not beside `writes` or `known_writes`")
	case c.Writes && c.Op != lang.OpTouches:
		return errors.New("`writes` goes only with `touches`")
	case c.BestEffort && (op.Kind != lang.KindCommand || permission || c.Not):
		return errors.New("`best_effort` goes only with `runs` and `touches`, in a restriction without `not`")
	case c.Op == lang.OpTouches && permission != c.Not:
		return errors.New("`touches` here would let a line through because it names a file, whatever else it does: " +
			"use it in a guard, and permit commands with `runs` and `redirects`")
	case op.Heuristic && permission && !c.Not:
		return fmt.Errorf("`%s` here would let a call through because a detector found something: "+
			"use a guard, or add `not: true`", c.Op)
	}
	return nil
}

// Matches reports whether the clause is true for a call.
func (c *Clause) Matches(call *ParsedCall) bool {
	if c.source.Op == lang.OpExists {
		return c.matchesExists(call)
	}
	return c.matches(call)
}

// MatchesInputs is like [Clause.Matches] for a restriction, but tests only [ParsedCall.Inputs]. It is false if the clause
// selects no value there.
func (c *Clause) MatchesInputs(call *ParsedCall) bool {
	if c.source.Op == lang.OpExists {
		sel := c.selectAndTest(call, true)
		return sel.all() != 0 && c.not != c.source.Values[0].True()
	}
	return c.matchesInputs(call)
}

// Why explains the clause's result. It never quotes an argument's value.
func (c *Clause) Why(call *ParsedCall) string {
	if c.source.Op == lang.OpExists {
		return c.String() + ": " + c.existsWhy(call)
	}
	call.takeMissing()
	why := c.why(call)
	if c.source.Op == lang.OpTrusted {
		why = strings.NewReplacer("does not fit", "is not trusted", "fits", "is trusted").Replace(why)
	}
	missing := call.takeMissing()
	switch matched := c.Matches(call); {
	case missing != "" && matched != c.permission:
		why = missing
	case matched != c.permission:
		why = cmp.Or(c.exactMiss(call, false), why)
	}
	return c.String() + ": " + c.withOrigin(call, why)
}

// String returns the clause on one line, as in `$.path not path_glob "/etc/**"`.
func (c *Clause) String() string {
	selects := "kind " + string(c.kind)
	if len(c.paths) > 0 {
		selects = strings.Join(c.source.Arg, ", ")
	}
	if c.source.Not {
		selects += " not"
	}
	operands := make([]string, len(c.source.Values))
	for i, v := range c.source.Values {
		operands[i] = string(v.Canonical())
	}
	if c.source.SQL != nil {
		operands = []string{sqlOperandText(c.source.SQL)}
	}
	text := fmt.Sprintf("%s %s %s", selects, c.source.Op, abridge(operands))
	if c.source.KnownWrites {
		text += " where it is known to write"
	} else if c.source.Removes {
		text += " for removing"
	} else if c.source.Writes {
		text += " for writing"
	}
	if c.source.OrTrusted {
		text += " or trusted"
	}
	return text + optionText("except", c.source.Except) + optionText("redirects", c.source.Redirects) +
		optionText("sets", c.source.Sets)
}

func optionText(name string, values []string) string {
	if len(values) == 0 {
		return ""
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = jsonval.NewString(value).String()
	}
	return " " + name + " " + abridge(quoted)
}
