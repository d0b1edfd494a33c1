package cueeval

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/literal"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
)

// export converts a file's value to a tree, without the given top-level keys.
func (e *evaluation) export(v cue.Value, without ...string) *syntax.Node {
	if err := v.Validate(cue.Concrete(true)); err != nil {
		e.report(v, err)
		return &syntax.Node{}
	}
	n := e.toTree(v, e.start, 0)
	n.Fields = slices.DeleteFunc(n.Fields, func(f syntax.Field) bool { return slices.Contains(without, f.Key) })
	return n
}

func (e *evaluation) toTree(v cue.Value, at lang.Place, depth int) *syntax.Node {
	n := &syntax.Node{Place: at}
	e.nodes++
	if e.nodes > syntax.MaxNodes || e.textBytes > syntax.MaxText || depth > syntax.MaxDepth {
		if len(e.Errors) == 0 {
			e.Errors.Addf(at, "the document grows past %d values, %d MiB of text or a depth of %d here",
				syntax.MaxNodes, syntax.MaxText>>20, syntax.MaxDepth).
				Hintf("generate less; share rules with extends")
		}
		return n
	}
	v, _ = v.Default()
	kind := v.Kind()
	if e.partial && kind == cue.BottomKind {
		// A struct with an incomplete part still has its other fields.
		n.Fields = e.fields(v, at, depth)
		switch {
		case n.Fields != nil:
			n.Kind = syntax.Map
		case isChoice(v):
			n.Kind = syntax.Choice
		default:
			n.Kind = syntax.Open
		}
		return n
	}
	switch kind {
	case cue.NullKind:
	case cue.StructKind:
		n.Kind, n.Fields = syntax.Map, e.fields(v, at, depth)
	case cue.ListKind:
		n.Kind = syntax.List
		for items, _ := v.List(); items.Next(); {
			_, item := keyAndValuePlaces(items.Value(), at)
			n.Items = append(n.Items, e.toTree(items.Value(), item, depth+1))
		}
	case cue.StringKind:
		n.Kind = syntax.String
		n.Text, _ = v.String()
	case cue.BoolKind:
		value, _ := v.Bool()
		n.Kind, n.Text = syntax.Bool, strconv.FormatBool(value)
	case cue.IntKind, cue.FloatKind:
		text, _ := v.MarshalJSON()
		n.Kind, n.Text = syntax.Number, string(text)
	default:
		e.Errors.Addf(at, "a policy cannot hold %s", v.Kind()).
			Hintf(`write text in "double quotes": in CUE, 'single' ones make bytes`)
	}
	e.textBytes += len(n.Text)
	return n
}

// isChoice reports whether a value is a disjunction of structs. For a & b with an error, it checks a and b separately,
// because an error in either would hide a disjunction in the other.
func isChoice(v cue.Value) bool {
	if op, conjuncts := v.Expr(); op == cue.AndOp && v.Err() != nil {
		return slices.ContainsFunc(conjuncts, isChoice)
	}
	asStruct := v.FillPath(cue.Path{}, struct{}{})
	return asStruct.Err() == nil && !asStruct.IsConcrete()
}

func (e *evaluation) fields(v cue.Value, at lang.Place, depth int) (all []syntax.Field) {
	fields, err := v.Fields(cue.Optional(true)) // without this option, a required field looks merely incomplete
	for err == nil && fields.Next() && fields.Selector().IsString() {
		if fields.FieldType().ConstraintType() == cue.OptionalConstraint {
			continue
		}
		key, value := keyAndValuePlaces(fields.Value(), at)
		f := syntax.Field{
			Key:   fields.Selector().Unquoted(),
			Place: key,
			Value: &syntax.Node{Kind: syntax.Required, Place: value},
		}
		if fields.FieldType().ConstraintType() != cue.RequiredConstraint {
			f.Value = e.toTree(fields.Value(), value, depth+1)
		}
		all = append(all, f)
	}
	return all
}

// keyAndValuePlaces returns where a value's key and the value itself were written, or the fallback place if that is
// unknown. If several expressions contribute to the value, it prefers concrete data, such as 5, to a constraint, such
// as int.
func keyAndValuePlaces(v cue.Value, fallback lang.Place) (key, value lang.Place) {
	source := v.Source()
	if _, single := source.(*ast.Field); !single {
		if op, parts := v.Expr(); op == cue.AndOp {
			for _, part := range parts {
				if part.Source() != nil && part.Source().Pos().IsValid() && part.IsConcrete() {
					source = part.Source()
				}
			}
		}
	}
	key = placeOf(v.Pos())
	if source != nil && source.Pos().IsValid() {
		key = placeOf(source.Pos())
	}
	value = key
	if f, ok := source.(*ast.Field); ok && f.Value.Pos().IsValid() {
		value = placeOf(f.Value.Pos())
	}
	if key.Line == 0 {
		return fallback, fallback
	}
	return key, value
}

// report records one message for each path that has CUE errors.
func (e *evaluation) report(root cue.Value, err error) {
	var paths []string
	byPath := map[string][]errors.Error{}
	for _, one := range errors.Errors(err) {
		path := strings.Join(one.Path(), ".")
		// The errors of a disjunction's branches lie at or below its own path.
		if i := slices.IndexFunc(paths, func(p string) bool { return p != "" && strings.HasPrefix(path, p+".") }); i >= 0 {
			path = paths[i]
		}
		if byPath[path] == nil {
			paths = append(paths, path)
			if len(paths) > 50 {
				break
			}
		}
		byPath[path] = append(byPath[path], one)
	}
	for _, path := range paths {
		if group := byPath[path]; group != nil {
			e.reportPath(root, path, group)
		}
	}
}

func (e *evaluation) reportPath(root cue.Value, path string, group []errors.Error) {
	var written []lang.Place
	count := map[lang.Place]int{}
	for _, one := range group {
		for _, pos := range errors.Positions(one) {
			if at := placeOf(pos); at.Line > 0 {
				count[at]++
				if count[at] == 1 {
					written = append(written, at)
				}
			}
		}
	}
	text := errorMessage(group[0])
	if strings.Contains(text, "empty disjunction") && len(group) > 1 {
		text = "it fits none of the choices, as in: " + errorMessage(group[1])
	}
	at, inYAML := e.yamlPlace(group[0].Path())
	switch incomplete := strings.Contains(text, "incomplete") || strings.Contains(text, "required"); {
	case inYAML:
	case incomplete && len(group[0].Path()) > 1: // point at the struct that lacks the field, not at the definition
		parent := group[0].Path()[:len(group[0].Path())-1]
		at, inYAML = e.yamlPlace(parent)
		if !inYAML {
			_, at = keyAndValuePlaces(lookUp(root, parent), e.start)
		}
	case len(written) > 0:
		// Point at the position that most errors mention: a bad value conflicts with every branch of a disjunction. On a
		// tie take the last, because CUE lists data after its constraints.
		at = slices.MaxFunc(written, func(a, b lang.Place) int {
			return cmp.Or(count[a]-count[b], slices.Index(written, a)-slices.Index(written, b))
		})
	default:
		at = e.start
	}
	if path != "" {
		text = plain.Line(path) + ": " + text
	}
	e.Errors.Addf(at, "%s", text).
		Hintf("%s", hintFor(text, slices.DeleteFunc(written, func(p lang.Place) bool { return p == at })))
}

func hintFor(text string, others []lang.Place) string {
	switch has := func(part string) bool { return strings.Contains(text, part) }; {
	case has("reference") && has("not found"):
		return `if it is meant as text, put it in "quotes"; else declare it, here or in a directory that is included`
	case has("incomplete"), has("required"):
		return "give it a value"
	case has("import"):
		return "import only what is used, and only from CUE's standard library"
	case has("cycle"):
		return "a value cannot depend on itself"
	case len(others) > 0:
		return fmt.Sprintf("it must also agree with %s", others[0])
	}
	return "CUE itself refuses this, before the policy's schema is applied"
}

// yamlPlace looks up the path of a CUE error in the YAML sources, and returns the position of the value there.
func (e *evaluation) yamlPlace(path []string) (lang.Place, bool) {
	n := e.yaml
	for _, step := range path {
		if i, err := strconv.Atoi(step); err == nil && n != nil && i < len(n.Items) {
			n = n.Items[i]
		} else if key, err := literal.Unquote(step); err == nil {
			n = n.Get(key)
		} else {
			n = n.Get(step)
		}
	}
	if n == nil || len(path) == 0 {
		return lang.Place{}, false
	}
	return n.Place, true
}

func lookUp(v cue.Value, path []string) cue.Value {
	for _, step := range path {
		if i, err := strconv.Atoi(step); err == nil {
			v = v.LookupPath(cue.MakePath(cue.Index(i)))
		} else {
			v = v.LookupPath(cue.ParsePath(step))
		}
	}
	return v
}

func errorMessage(err errors.Error) string {
	format, args := err.Msg()
	text := fmt.Sprintf(format, args...)
	if cause := errors.Unwrap(err); cause != nil {
		text = strings.TrimPrefix(text+": "+cause.Error(), ": ")
	}
	return plain.Line(plain.Cut(text, 300))
}
