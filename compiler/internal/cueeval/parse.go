package cueeval

import (
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

// Inspect parses a CUE file without evaluating it. It reports bad syntax, forbidden imports and duplicate keys, and
// returns the file's `include` fields.
func Inspect(errs *syntax.Errors, f File) (includes []*syntax.Node) {
	file, err := parser.ParseFile(f.Name, f.Text)
	if err != nil {
		first := errors.Errors(err)[0]
		at := placeOf(first.Position())
		if at.Line == 0 {
			at = startOf(f)
		}
		errs.Addf(at, "not valid CUE: %s", errorMessage(first)).
			Hintf("check the quotes, commas and brackets here and on the lines above; comments start with //")
		return nil
	}
	for spec := range file.ImportSpecs() {
		path, _ := literal.Unquote(spec.Path.Value)
		if first, _, _ := strings.Cut(path, "/"); strings.Contains(first, ".") || first == "tool" {
			errs.Addf(placeOf(spec.Pos()), "cannot import %s", syntax.Quote(path)).
				Hintf("only CUE's standard library, less tool, can be imported: share definitions with `include`")
		}
	}
	checkDuplicates(errs, file.Decls)
	ast.Walk(file, nil, func(n ast.Node) {
		if lit, ok := n.(*ast.StructLit); ok {
			checkDuplicates(errs, lit.Elts)
		}
	})
	for _, decl := range file.Decls {
		if isInclude(decl) {
			includes = append(includes, includeTree(errs, decl.(*ast.Field).Value))
		}
	}
	return includes
}

func isInclude(decl ast.Decl) bool {
	f, ok := decl.(*ast.Field)
	return ok && fieldName(f) == "include"
}

// fieldName returns a field's name, or "" if it has no plain one.
func fieldName(f *ast.Field) string {
	name, _, _ := ast.LabelName(f.Label)
	return name
}

// includeTree reads `include` without evaluating it, because evaluation needs the files that it names.
func includeTree(errs *syntax.Errors, e ast.Expr) *syntax.Node {
	n := &syntax.Node{Kind: syntax.List, Place: placeOf(e.Pos())}
	if list, ok := e.(*ast.ListLit); ok {
		for _, item := range list.Elts {
			n.Items = append(n.Items, includeTree(errs, item).List()...)
		}
	} else if lit, ok := e.(*ast.BasicLit); ok && lit.Kind == token.STRING {
		n.Kind = syntax.String
		n.Text, _ = literal.Unquote(lit.Value) // the parser checked it
	} else {
		errs.Addf(n.Place, "include cannot be computed").Hintf(`write the directories out, as in include: ["../base"]`)
	}
	return n
}

// checkDuplicates reports a key that has two literal values in one struct. CUE itself would accept the duplicate if the
// values are equal.
func checkDuplicates(errs *syntax.Errors, decls []ast.Decl) {
	lines := map[string]int{}
	for _, decl := range decls {
		f, ok := decl.(*ast.Field)
		if !ok || fieldName(f) == "" || f.Constraint != token.ILLEGAL || !isLiteral(f.Value) {
			continue
		}
		if line, seen := lines[fieldName(f)]; seen {
			errs.Addf(placeOf(f.Pos()), "duplicate key %s", syntax.Quote(fieldName(f))).
				Hintf("it is also on line %d; keep one, or join their values", line)
		}
		lines[fieldName(f)] = f.Pos().Line()
	}
}

func isLiteral(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.BasicLit:
		return true
	case *ast.ListLit:
		return !slices.ContainsFunc(e.Elts, func(item ast.Expr) bool { _, open := item.(*ast.Ellipsis); return open })
	}
	return false
}

// likelyRunaway guesses which expression exceeded a limit: the comprehension with the most loops, or else the first
// call.
func likelyRunaway(in Input) lang.Place {
	files := slices.Concat(in.Policy, in.Tests)
	at, most := startOf(files[0]), -1
	for _, f := range files {
		file, _ := parser.ParseFile(f.Name, f.Text) // Inspect has checked the syntax
		var loops int
		var before []int
		enter := func(ast.Node) bool {
			before = append(before, loops)
			return true
		}
		ast.Walk(file, enter, func(n ast.Node) {
			inside := loops - before[len(before)-1]
			before = before[:len(before)-1]
			switch n.(type) {
			case *ast.ForClause:
				loops++
			case *ast.Comprehension, *ast.CallExpr:
				if inside > most {
					at, most = placeOf(n.Pos()), inside
				}
			}
		})
	}
	return at
}

func placeOf(pos token.Pos) lang.Place {
	p := pos.Position()
	return lang.Place{File: p.Filename, Line: p.Line, Column: p.Column}
}
