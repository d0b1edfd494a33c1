package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Bash runs the substitutions in a subscript, as in a[$(cmd)], when a test takes the text for a variable or for
// arithmetic. This file tells the tests that cannot do so.

// isPlainTest reports whether no argument of test or [ can be -v with a word after it. An unquoted variable can be
// both, so it is accepted only if the line gives no variable a text that it does not show.
func (r *reader) isPlainTest(args []Word) bool {
	for i, w := range args {
		if w.Text == "-v" || w.Text == "-R" || w.wildcard || w.Dynamic && i > 0 && args[i-1].Dynamic ||
			w.splits && slices.ContainsFunc(w.gaps, func(gap string) bool { return !plainVariable().MatchString(gap) }) ||
			w.splits && (len(w.gaps) == 0 || shellVariable().MatchString(w.Text)) {
			return false
		}
		r.testsVariable = r.testsVariable || w.splits
	}
	return true
}

var (
	plainVariable = lazyRegexp(`^\$\{?[A-Za-z]\w*\}?$`)
	// The shell itself fills these with text from the line or from the disk.
	shellVariable = lazyRegexp(`BASH|PWD|DIRSTACK`)
)

// evaluatesOperand reports whether a part of [[ ]] takes a word for a variable or for arithmetic.
func evaluatesOperand(node syntax.Node) bool {
	switch test := node.(type) {
	case *syntax.UnaryTest:
		return test.Op == syntax.TsVarSet || test.Op == syntax.TsRefVar
	case *syntax.BinaryTest:
		arithmetic := []syntax.BinTestOperator{
			syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr,
		}
		return slices.Contains(arithmetic, test.Op) && !(isNumber(test.X) && isNumber(test.Y))
	}
	return false
}

func isNumber(operand syntax.TestExpr) bool {
	w, ok := operand.(*syntax.Word)
	if !ok || len(w.Parts) != 1 {
		return false
	}
	p, ok := w.Parts[0].(*syntax.ParamExp)
	return ok && isNumericParameter(p) || w.Lit() != "" && strings.Trim(w.Lit(), "0123456789") == ""
}

func isNumericParameter(p *syntax.ParamExp) bool {
	return p.Short && p.Param != nil && strings.Contains("?#$", p.Param.Value)
}

// failsInPOSIX reports whether a statement is a [[ that was read as a plain command, which a POSIX shell does not find.
func failsInPOSIX(stmt *syntax.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		return !stmt.Negated && len(cmd.Args) > 0 && cmd.Args[0].Lit() == "[["
	case *syntax.BinaryCmd:
		return !stmt.Negated && cmd.Op == syntax.AndStmt && failsInPOSIX(cmd.Y)
	}
	return false
}
