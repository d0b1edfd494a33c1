package clause

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// View is for a tool whose schema differs between two documents: the shape
// under which a clause is read, and the other document's.
type View struct{ Own, Other *toolschema.Shape }

func (v *View) own() *toolschema.Shape {
	if v == nil {
		return nil
	}
	return v.Own
}

// differsInJSON reports whether one schema may have a string read as JSON where the other has not.
// Then even a restriction sees other values on each side.
func (v *View) differsInJSON() bool {
	type place struct {
		shape *toolschema.Shape
		text  bool // by its name
	}
	seen := map[place]bool{}
	var has func(place) bool
	has = func(p place) bool {
		s := p.shape
		if s == nil || seen[p] {
			return false
		}
		seen[p] = true
		return s.TakesTextOrJSON() || p.text && s.AllowsTextAndJSON() || has(place{s.Items(), p.text}) ||
			slices.ContainsFunc(s.Names(), func(name string) bool {
				property, _ := s.Property(name)
				return has(place{property, match.NamesText(name)})
			})
	}
	return has(place{shape: v.Own}) || has(place{shape: v.Other})
}

// source is one path, one kind, or the call's destination.
type source struct {
	sourceKey
	path  *match.ArgPath
	plain schema.Path // if the path has only keys and indexes
	base  *source     // the same under no view, if a restriction sees the same values there
	// hasViews says that some tool's two schemas disagree about it.
	hasViews bool

	anyValue, firmValue *match.Clause
}

type sourceKey struct {
	text        string
	kind        lang.ArgKind
	destination bool
	// skips names the operators whose unreadable values are left out, as under `$..*`.
	skips lang.Op
	// viewed says that shape, and not the tool's one shape, says what is declared.
	viewed bool
	shape  *toolschema.Shape
	// apart says that it has no base, since the two schemas read JSON in other strings.
	apart bool
}

func (s *Space) sourcesOf(c lang.Clause, permission bool, view *View) []*source {
	viewOf := func(plain schema.Path) *View {
		// What a command runs depends on whether the `args` beside it are declared.
		oneKey := len(plain) == 1 && !match.OperatorOf(c.Op).Lists
		if view == nil || !view.differsInJSON() && (sameNames(view.Own, view.Other, map[*toolschema.Shape]*toolschema.Shape{}) ||
			oneKey && declares(view.Own, plain) == declares(view.Other, plain)) {
			return nil
		}
		return view
	}
	if c.Kind != "" {
		return []*source{s.source(sourceKey{kind: c.Kind}, viewOf(nil))}
	}
	var sources []*source
	for _, text := range c.Arg {
		path, _ := match.ParseArgPath(text)
		key := sourceKey{text: path.String()}
		if steps := path.Steps(); !permission && len(steps) > 0 && steps[len(steps)-1].Kind == match.StepDeepAll {
			key.skips = readsLike(c)
		}
		sources = append(sources, s.source(key, viewOf(plainPath(path))))
	}
	return sources
}

// readsLike returns one name for all clauses that can read the same values under `$..*`.
func readsLike(c lang.Clause) lang.Op {
	switch c.Op {
	case lang.OpEq, lang.OpIn:
		return lang.OpEq
	case lang.OpContains, lang.OpGlob, lang.OpRegex, lang.OpLongerThan, lang.OpExists:
		return ""
	case lang.OpGt, lang.OpGte, lang.OpLt, lang.OpLte:
		return lang.OpGt
	case lang.OpDetect:
		if !c.Not && c.Match != lang.All {
			return "whole" // the tree is scanned in one piece, keys too
		}
	}
	return c.Op
}

func (s *Space) source(key sourceKey, view *View) *source {
	var base *source
	if view != nil && !view.differsInJSON() {
		base = s.source(key, nil)
		base.hasViews = true
	}
	if view != nil {
		key.viewed, key.shape, key.apart = true, view.Own, base == nil
	}
	src := s.sources[key]
	if src == nil {
		src = &source{sourceKey: key, base: base}
		if path, err := match.ParseArgPath(key.text); err == nil {
			src.path, src.plain = &path, plainPath(path)
		}
		if src.plain != nil {
			s.plain = append(s.plain, src)
		}
		if s.sources[key] = src; base == nil {
			src.base = src
		}
	}
	return src
}

func plainPath(path match.ArgPath) schema.Path {
	var plain schema.Path
	for _, step := range path.Steps() {
		if step.Kind != match.StepKey && step.Kind != match.StepIndex {
			return nil
		}
		plain = append(plain, schema.Step{Key: step.Key, Elem: step.Kind == match.StepIndex, Index: step.Index})
	}
	return plain
}

func declares(shape *toolschema.Shape, path schema.Path) bool {
	for _, step := range path {
		if step.Elem {
			shape = shape.Items()
			continue
		}
		var declared bool
		if shape, declared = shape.Property(step.Key); !declared {
			return false
		}
	}
	return true
}

// sameNames reports whether two shapes declare the same keys at every depth.
func sameNames(a, b *toolschema.Shape, assumed map[*toolschema.Shape]*toolschema.Shape) bool {
	if a == b {
		return true
	}
	if other, ok := assumed[a]; ok && a != nil {
		return other == b
	}
	if a.Open() != b.Open() || len(a.Names()) != len(b.Names()) || len(assumed) > 10_000 || a == nil && b.Items() != nil {
		return false
	}
	assumed[a] = b
	return sameNames(a.Items(), b.Items(), assumed) && !slices.ContainsFunc(a.Names(), func(name string) bool {
		x, _ := a.Property(name)
		y, declared := b.Property(name)
		return !declared || !sameNames(x, y, assumed)
	})
}

// shapeFor returns the shape that says what is declared at this source, given the tool's.
func (src *source) shapeFor(tool *toolschema.Shape) *toolschema.Shape {
	if src.viewed {
		return src.shape
	}
	return tool
}

// clause writes the source as a clause's selection.
func (src *source) clause(c lang.Clause) lang.Clause {
	if c.Arg, c.Kind = nil, src.kind; src.path != nil {
		c.Arg = []string{src.text}
	}
	return c
}

var marker = jsonval.NewString("marker")

// reaches reports whether a string at a place would be one of the source's values.
func (src *source) reaches(place schema.Path) bool {
	switch {
	case src.destination || place == nil:
		return src.destination && place == nil
	case src.path == nil:
		return match.KindOf(place.Key()) == src.kind
	case src.plain != nil && !src.plain[0].Elem && !strings.EqualFold(src.plain[0].Key, place[0].Key):
		return false
	}
	root := place.Then()
	for i := range root {
		root[i].Index = min(root[i].Index, 64)
	}
	return slices.Contains(src.path.Values(&match.Subject{Args: only(root)}), marker)
}

// only is arguments that have nothing but the marker, at a place.
func only(place schema.Path) *jsonval.Value {
	v := marker
	for _, step := range slices.Backward(place) {
		if step.Elem {
			v = jsonval.NewArray(append(slices.Repeat([]*jsonval.Value{jsonval.NewNull()}, step.Index), v)...)
		} else {
			v = jsonval.NewObject(jsonval.Field(step.Key, v))
		}
	}
	return v
}

// Reaches reports whether a string at a place is among the values that some paths select, or with none a kind.
func Reaches(paths []string, kind lang.ArgKind, place schema.Path) bool {
	if len(paths) == 0 {
		return match.KindOf(place.Key()) == kind
	}
	return slices.ContainsFunc(paths, func(text string) bool {
		path, err := match.ParseArgPath(text)
		return err == nil && (&source{path: &path, plain: plainPath(path)}).reaches(place)
	})
}
