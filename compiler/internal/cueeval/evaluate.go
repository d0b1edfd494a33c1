package cueeval

import (
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

// An evaluation is the state of one request in the worker process.
type evaluation struct {
	Output
	yaml             *syntax.Node
	start            lang.Place // the start of the file, for errors that have no place of their own
	nodes, textBytes int
	partial          bool // turn non-concrete values into syntax.Open nodes, not errors
}

func evaluate(in Input) Output {
	e := evaluation{yaml: in.YAML}
	e.Policy = in.YAML
	if len(in.Policy) > 0 {
		e.start = startOf(in.Policy[0])
		e.Policy = e.export(unify(policyFiles(in.Sources)))
	}
	for _, f := range in.Tests {
		if len(e.Errors) > 0 {
			break
		}
		e.start = startOf(f)
		e.Tests = append(e.Tests, e.testFile(in, parse(f)))
	}
	for _, part := range in.Included {
		if len(e.Errors) == 0 {
			e.Included = append(e.Included, evaluateIncluded(part))
		}
	}
	return e.Output
}

func evaluateIncluded(part Sources) *syntax.Node {
	if len(part.Policy) == 0 {
		return part.YAML
	}
	// The directory may refer to names that only the including directory declares. An undeclared name would stop the
	// whole evaluation, so declare each such name as _ (any value).
	files, names, seen := policyFiles(part), &ast.File{Filename: "names"}, map[string]bool{}
	context := cuecontext.New()
	for _, file := range files {
		for _, name := range file.Unresolved {
			if !seen[name.Name] && context.CompileString(name.Name).Err() != nil {
				names.Decls = append(names.Decls, &ast.Field{Label: ast.NewIdent(name.Name), Value: ast.NewIdent("_")})
			}
			seen[name.Name] = true
		}
	}
	e := evaluation{partial: true}
	return e.toTree(unify(append(files, names)), startOf(part.Policy[0]), 0)
}

// testFile evaluates a test file. If the file refers to names that it does not declare, it is unified with the policy's
// files, and the policy's top-level fields are then removed from the result.
func (e *evaluation) testFile(in Input, file *ast.File) *syntax.Node {
	if len(file.Unresolved) == 0 {
		return e.export(unify([]*ast.File{file}))
	}
	policyOnlyKeys := slices.DeleteFunc(e.Policy.Keys(), func(key string) bool {
		return slices.ContainsFunc(file.Decls, func(d ast.Decl) bool {
			f, ok := d.(*ast.Field)
			return ok && fieldName(f) == key
		})
	})
	return e.export(unify(append(policyFiles(in.Sources), file)), policyOnlyKeys...)
}

func policyFiles(in Sources) []*ast.File {
	files := []*ast.File{{Filename: "yaml", Decls: cueDeclarations(in.YAML)}}
	for _, f := range in.Policy {
		files = append(files, parse(f))
	}
	return files
}

func parse(f File) *ast.File {
	file, _ := parser.ParseFile(f.Name, f.Text) // Inspect has checked the syntax
	file.Decls = slices.DeleteFunc(file.Decls, isInclude)
	return file
}

// unify evaluates the files as one CUE package, ignoring their package clauses, so that they see each other's names.
func unify(files []*ast.File) cue.Value {
	instance := build.NewContext().NewInstance("", nil)
	for _, file := range files {
		decls := slices.DeleteFunc(file.Decls, func(d ast.Decl) bool { _, ok := d.(*ast.Package); return ok })
		file.Decls = append([]ast.Decl{&ast.Package{Name: ast.NewIdent("policy")}}, decls...)
		_ = instance.AddSyntax(file) // any error appears again in the value that is built below
	}
	return cuecontext.New().BuildInstance(instance)
}

// cueDeclarations writes a YAML mapping as CUE.
func cueDeclarations(n *syntax.Node) []ast.Decl {
	var decls []ast.Decl
	for f := range n.Entries() {
		if f.Value.Kind == syntax.Null && slices.Contains(mayBeEmpty, f.Key) {
			continue
		}
		var label ast.Label = ast.NewString(f.Key)
		if ast.IsValidIdent(f.Key) && !strings.HasPrefix(f.Key, "_") && !strings.HasPrefix(f.Key, "#") {
			label = ast.NewIdent(f.Key) // CUE can refer to a field only if its name has no quotes
		}
		decls = append(decls, &ast.Field{Label: label, Value: cueExpression(f.Value)})
	}
	return decls
}

// mayBeEmpty lists the keys for which a YAML null means "not set", so that CUE may fill them.
var mayBeEmpty = []string{"servers", "policies", "callers", "rules", "guards", "presets"}

func cueExpression(n *syntax.Node) ast.Expr {
	switch n.Kind {
	case syntax.Null:
		return ast.NewNull()
	case syntax.Bool:
		return ast.NewBool(n.Bool(false))
	case syntax.Number:
		digits, negative := strings.CutPrefix(n.Text, "-")
		number := ast.NewLit(token.INT, digits)
		if strings.ContainsAny(digits, ".eE") {
			number.Kind = token.FLOAT
		}
		if negative {
			return &ast.UnaryExpr{Op: token.SUB, X: number}
		}
		return number
	case syntax.List:
		list := &ast.ListLit{}
		for _, item := range n.Items {
			list.Elts = append(list.Elts, cueExpression(item))
		}
		return list
	case syntax.Map:
		return &ast.StructLit{Elts: cueDeclarations(n)}
	default:
		return ast.NewString(n.Text)
	}
}
