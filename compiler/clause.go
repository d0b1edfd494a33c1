package compiler

import (
	"regexp"
	"slices"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// clauseOptions are the fields of a clause that are not operators.
var clauseOptions = []string{"arg", "kind", "not", "optional", "ignore_case", "ancestors", "match", "except"}

func (c *compilation) clause(n *syntax.Node, permission bool) lang.Clause {
	errorsBefore := len(c.errs)
	clause := lang.Clause{
		Arg:        buildList(n.Get("arg"), c.argPath),
		Kind:       enum[lang.ArgKind](n.Get("kind")),
		Match:      enum[lang.Quantifier](n.Get("match")),
		Not:        n.Get("not").Bool(false),
		Optional:   n.Get("optional").Bool(false),
		IgnoreCase: n.Get("ignore_case").Bool(false),
		Ancestors:  n.Get("ancestors").Bool(false),
		Except:     n.Get("except").Strings(),
	}
	operators := slices.DeleteFunc(slices.Clone(n.Fields), func(f syntax.Field) bool {
		return slices.Contains(clauseOptions, f.Key)
	})
	switch {
	case clause.Arg == nil && clause.Kind == "":
		c.errs.Addf(n.Place, "a clause is missing the field \"arg\" or \"kind\"").
			Hintf("say which values it tests, as in `arg: $.path` or `kind: path`")
	case clause.Arg != nil && clause.Kind != "":
		c.errs.Addf(n.Field("kind").Place, "a clause has both arg and kind").Hintf("keep one")
	case len(operators) == 0:
		c.errs.Addf(n.Place, "a clause is missing its operator").
			Hintf("add one, such as eq, in, glob, path_glob, lte or exists")
	case len(operators) > 1:
		c.errs.Addf(operators[1].Place, "a clause has one operator, and this has %s and %s",
			operators[0].Key, operators[1].Key).
			Hintf("write a clause for each: all the clauses of `args` must hold")
	default:
		clause.Op, clause.Values = lang.Op(operators[0].Key), buildList(operators[0].Value, (*syntax.Node).JSON)
		clause.Expands = expands(clause)
		c.checkOperator(n, operators[0], clause, permission)
		if len(c.errs) == errorsBefore {
			c.checkOperands(n, operators[0], clause, permission)
		}
	}
	return clause
}

// expands reports whether a clause has operands that are not literal.
func expands(clause lang.Clause) bool {
	return match.OperatorOf(clause.Op).Placeholders && match.Placeholders(append(clause.Texts(), clause.Except...)...) != nil
}

func (c *compilation) checkOperator(n *syntax.Node, operator syntax.Field, clause lang.Clause, permission bool) {
	switch {
	case match.OperatorOf(clause.Op).Heuristic && permission && !clause.Not:
		c.errs.Addf(operator.Place, "%s cannot stand in a rule that lets calls through", clause.Op).
			Hintf("what a detector finds earns no permission: use a guard, or add `not: true` to ask that it finds nothing")
	case clause.Op == lang.OpDetect:
		c.detectors(operator.Value)
	case clause.Op == lang.OpRegex:
		buildList(operator.Value, c.regex)
	}
	if clause.Ancestors && !match.OperatorOf(clause.Op).Ancestors {
		c.refuseKeys(n, "the operator path_glob", "ancestors")
	}
	if !match.OperatorOf(clause.Op).Except {
		c.refuseKeys(n, "an operator that takes patterns of paths", "except")
	}
}

// checkOperands checks a clause by compiling it with package match. If that fails, it compiles each operand alone, so
// that the error points at the bad operand.
func (c *compilation) checkOperands(n *syntax.Node, operator syntax.Field, clause lang.Clause, permission bool) {
	_, err := match.NewClause(clause, permission)
	if err == nil {
		return
	}
	for _, item := range n.Get("except").List() {
		if _, one := (match.PathPatterns{Match: []string{item.Text}, Expands: clause.Expands}).Compile(); one != nil {
			c.reportMatcherError(item.Place, one)
			return
		}
	}
	at, values := operator.Value.Place, clause.Values
	for i, item := range operator.Value.List() {
		clause.Values = values[i : i+1]
		if _, one := match.NewClause(clause, permission); one != nil {
			at, err = item.Place, one
			break
		}
	}
	c.reportMatcherError(at, err)
}

// messageAndHint splits a matcher's error at the first colon or semicolon outside quotes.
var messageAndHint = regexp.MustCompile(`^((?:[^":;]|"(?:[^"\\]|\\.)*")*)[:;] (.*)$`)

// reportMatcherError records an error from package match. Such errors read "problem: fix", and the fix becomes the
// hint.
func (c *compilation) reportMatcherError(at lang.Place, err error) {
	message, hint := err.Error(), "docs/matching.md says what each operator takes"
	if parts := messageAndHint.FindStringSubmatch(message); parts != nil {
		message, hint = parts[1], parts[2]
	}
	c.errs.Addf(at, "%s", plain.Cut(message, 300)).Hintf("%s", plain.Cut(hint, 300))
}
