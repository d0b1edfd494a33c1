package compiler

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/match"
)

// clauseOptions are the fields of a clause that are not operators.
var clauseOptions = []string{
	"arg", "kind", "not", "optional", "ignore_case", "ancestors", "match", "except", "redirects", "sets", "writes",
	"known_writes", "removes", "best_effort", "or_trusted",
}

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
		Redirects:  n.Get("redirects").Strings(),
		Sets:       n.Get("sets").Strings(),
		Removes:    n.Get("removes").Bool(false),
		OrTrusted:  n.Get("or_trusted").Bool(false),
		BestEffort: n.Get("best_effort").Bool(false),
	}
	clause.KnownWrites = n.Get("known_writes").Bool(false)
	clause.Writes = clause.KnownWrites || n.Get("writes").Bool(false)
	operators := slices.DeleteFunc(slices.Clone(n.Fields), func(f syntax.Field) bool {
		return slices.Contains(clauseOptions, f.Key)
	})
	switch {
	case clause.Arg == nil && clause.Kind == "":
		c.errs.Addf(n.Place, "a clause is missing the field \"arg\" or \"kind\"").
			Hintf("say which values it tests, as in `arg: $.path` or `kind: path`")
	case clause.Arg != nil && clause.Kind != "":
		c.errs.Addf(n.Field("kind").Place, "a clause has both arg and kind").Hintf("keep one")
	case len(operators) == 0 && clause.OrTrusted:
		c.errs.Addf(n.Field("or_trusted").Place, "or_trusted adds to an operator, and this clause has none").
			Hintf("add one, such as in or email_domain; to test trust alone, write `trusted: %t`", permission != clause.Not)
	case len(operators) == 2 && n.Field("trusted") != nil:
		c.errs.Addf(n.Field("trusted").Place, "a clause has one operator, and this has %s and %s",
			operators[0].Key, operators[1].Key).
			Hintf("if either is enough, write `or_trusted: true`; if both must hold, write a clause for each")
	case len(operators) == 0:
		c.errs.Addf(n.Place, "a clause is missing its operator").
			Hintf("add one, such as eq, in, glob, path_glob, lte or exists")
	case len(operators) > 1:
		c.errs.Addf(operators[1].Place, "a clause has one operator, and this has %s and %s",
			operators[0].Key, operators[1].Key).
			Hintf("write a clause for each: all the clauses of `args` must hold")
	default:
		if clause.Op = lang.Op(operators[0].Key); clause.Op == lang.OpSQL {
			clause.SQL = c.sql(operators[0].Value)
		} else {
			clause.Values = buildList(operators[0].Value, (*syntax.Node).JSON)
		}
		clause.Expands = expands(clause)
		c.checkOperator(n, operators[0], clause, permission)
		if clause.Op == lang.OpSQL {
			c.checkSQL(n, clause)
		}
		if len(c.errs) == errorsBefore {
			c.checkOperands(n, operators[0], clause, permission)
		}
	}
	return clause
}

// expands reports whether a clause has operands that are not literal.
func expands(clause lang.Clause) bool {
	operands := append(clause.Texts(), clause.Except...)
	if clause.Op == lang.OpRuns {
		isSet := func(operand string) bool { return strings.HasPrefix(operand, "@") }
		return slices.ContainsFunc(operands, isSet) || match.Placeholders(clause.Redirects...) != nil
	}
	return match.OperatorOf(clause.Op).Placeholders && match.Placeholders(operands...) != nil
}

func (c *compilation) checkOperator(n *syntax.Node, operator syntax.Field, clause lang.Clause, permission bool) {
	switch {
	case match.OperatorOf(clause.Op).Heuristic && permission && !clause.Not:
		c.errs.Addf(operator.Place, "%s cannot stand in a rule that lets calls through", clause.Op).
			Hintf("what a detector finds earns no permission: use a guard, or add `not: true` to ask that it finds nothing")
	case clause.Op == lang.OpTouches && permission != clause.Not:
		c.errs.Addf(operator.Place, "touches cannot be what lets a call through").
			Hintf("a line that names one file may do anything else: use a guard, or permit commands with runs and redirects")
	case clause.Op == lang.OpDetect:
		c.detectors(operator.Value)
	case clause.Op == lang.OpRegex:
		buildList(operator.Value, c.regex)
	}
	c.checkTrustUse(n, clause, permission)
	if clause.Ancestors && !match.OperatorOf(clause.Op).Ancestors {
		c.refuseKeys(n, "the operators path_glob and touches", "ancestors")
	}
	if !match.OperatorOf(clause.Op).Except {
		c.refuseKeys(n, "the operators path_glob, touches and runs", "except")
	}
	if clause.Op != lang.OpRuns || !permission && !clause.Not {
		c.refuseKeys(n, "runs in a rule that lets calls through, or under not", "redirects", "sets")
	}
	if clause.Op != lang.OpTouches {
		c.refuseKeys(n, "the operator touches", "writes", "removes")
	}
	if match.OperatorOf(clause.Op).Kind != lang.KindCommand || permission || clause.Not {
		c.refuseKeys(n, "runs and touches in a restriction without not", "best_effort")
	}
}

// checkOperands checks a clause by compiling it with package match. If that fails, it compiles each operand alone, so
// that the error points at the bad operand.
func (c *compilation) checkOperands(n *syntax.Node, operator syntax.Field, clause lang.Clause, permission bool) {
	_, err := match.NewClause(clause, permission)
	if err == nil {
		return
	}
	bare := clause
	bare.Except, bare.Redirects, bare.Sets = nil, nil, nil
	reports := func(key string, keep func(one *lang.Clause, i int)) bool {
		for i, item := range n.Get(key).List() {
			one := bare
			keep(&one, i)
			if _, err := match.NewClause(one, permission); err != nil {
				c.reportMatcherError(item.Place, err)
				return true
			}
		}
		return false
	}
	reported := clause.SQL == nil &&
		reports(operator.Key, func(one *lang.Clause, i int) { one.Values = clause.Values[i : i+1] })
	bare.Values = clause.Values[:min(1, len(clause.Values))]
	reported = reported || reports("except", func(one *lang.Clause, i int) { one.Except = clause.Except[i : i+1] }) ||
		reports("redirects", func(one *lang.Clause, i int) { one.Redirects = clause.Redirects[i : i+1] }) ||
		reports("sets", func(one *lang.Clause, i int) { one.Sets = clause.Sets[i : i+1] })
	if !reported {
		c.reportMatcherError(operator.Value.Place, err)
	}
}

// messageAndHint splits a matcher's error at the first colon or semicolon outside quotes.
var messageAndHint = lazyregexp.New(`^((?:[^":;]|"(?:[^"\\]|\\.)*")*)[:;] (.*)$`)

// reportMatcherError records an error from package match. Such errors read "problem: fix", and the fix becomes the
// hint.
func (c *compilation) reportMatcherError(at lang.Place, err error) {
	message, hint := err.Error(), "docs/matching.md says what each operator takes"
	if parts := messageAndHint().FindStringSubmatch(message); parts != nil {
		message, hint = parts[1], parts[2]
	}
	c.errs.Addf(at, "%s", plain.Cut(message, 300)).Hintf("%s", plain.Cut(hint, 300))
}
