package clause

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// A source supplies the values that a clause tests. It is one argument path, one kind, or the call's destination.
type source struct {
	sourceKey
	path      *match.ArgPath
	fixedPath schema.Path // set if path has only keys and indexes
	// shared is the version of this source that does not depend on a side's schema. Restrictions use that version,
	// because they also see undeclared values. It points to this source itself, unless perSide is set and jsonDiffers is
	// not.
	shared *source
	// hasPerSide is set if there are also per-side versions of this source.
	hasPerSide bool

	existsRestriction, existsPermission *match.Clause // caches for existsClause
}

type sourceKey struct {
	text        string // the argument path
	kind        lang.ArgKind
	destination bool
	links       bool // the values are the links inside the selected texts
	// skipGroup is set if values that the operator cannot read are skipped, as in a restriction on `$..*`. See
	// skipGroupOf.
	skipGroup lang.Op
	// perSide is set if the tool's schema differs between the two documents, so that each document has its own version of
	// this source. The next field is then the shape of the schema in this version's document.
	perSide bool
	shape   *toolschema.Shape
	// jsonDiffers is set if the sides may parse different strings as JSON, and so share no source.
	jsonDiffers bool
}

// sourcesOf returns the sources of a clause. pair is nil unless the tool's schema differs between the sides.
func (th *Theory) sourcesOf(c lang.Clause, permission bool, pair *ShapePair) []*source {
	return th.sourcesUnder(nil, c, permission, pair)
}

// sourcesUnder is [Theory.sourcesOf] for a clause that may ask for trust.
func (th *Theory) sourcesUnder(trust Trust, c lang.Clause, permission bool, pair *ShapePair) []*source {
	// pairFor returns nil if the difference between the schemas does not affect this source.
	pairFor := func(fixed schema.Path) *ShapePair {
		if pair == nil || pair.differsInJSON() {
			return pair
		}
		// `runs` never depends on one key alone: it also reads the `args` next to a command, if they are declared.
		oneKey := len(fixed) == 1 && !match.OperatorOf(c.Op).ReadsWordLists
		if sameNames(pair.Own, pair.Other, map[*toolschema.Shape]*toolschema.Shape{}) ||
			oneKey && standingOf(pair.Own, fixed) == standingOf(pair.Other, fixed) {
			return nil
		}
		return pair
	}
	if c.Kind != "" {
		return []*source{th.source(sourceKey{kind: c.Kind, links: c.Op == opLinks}, pairFor(nil))}
	}
	var sources []*source
	for _, text := range c.Arg {
		path, _ := match.ParseArgPath(text)
		key := sourceKey{text: path.String(), links: c.Op == opLinks}
		if steps := path.Steps(); !permission && len(steps) > 0 && steps[len(steps)-1].Kind == match.StepDeepAll {
			key.skipGroup = skipGroupOf(c)
			if c.OrTrusted && trust != nil { // a trusted value is never skipped
				key.skipGroup += lang.Op(fmt.Sprintf(" %p", trust))
			}
		}
		sources = append(sources, th.source(key, pairFor(fixedPathOf(path))))
	}
	return sources
}

// skipGroupOf classifies a clause on `$..*` by which values it skips as unreadable. Clauses that skip the same
// values get the same result, and so can share a source. It returns "" for a clause that skips none.
func skipGroupOf(c lang.Clause) lang.Op {
	switch c.Op {
	case lang.OpEq, lang.OpIn:
		return lang.OpEq
	case lang.OpExists:
		return ""
	case lang.OpContains, lang.OpGlob, lang.OpRegex, lang.OpLongerThan:
		return lang.OpContains // these skip only an object that is parsed from a string of JSON
	case lang.OpGt, lang.OpGte, lang.OpLt, lang.OpLte:
		return lang.OpGt
	case lang.OpRuns, lang.OpTouches: // each mode has its own lines that it cannot read
		return c.Op + lang.Op(fmt.Sprint(c.Not, c.BestEffort))
	case lang.OpSQL:
		return c.Op + lang.Op(c.SQL.Dialect)
	case lang.OpDetect:
		if !c.Not && c.Match != lang.All {
			return "whole" // a detector scans all the values together, and their keys too
		}
	}
	return c.Op
}

func (th *Theory) source(key sourceKey, pair *ShapePair) *source {
	var shared *source
	if pair != nil && !pair.differsInJSON() {
		shared = th.source(key, nil)
		shared.hasPerSide = true
	}
	if pair != nil {
		key.perSide, key.shape, key.jsonDiffers = true, pair.Own, shared == nil
	}
	src := th.sources[key]
	if src == nil {
		src = &source{sourceKey: key, shared: shared}
		if path, err := match.ParseArgPath(key.text); err == nil {
			src.path, src.fixedPath = &path, fixedPathOf(path)
		}
		if src.fixedPath != nil {
			th.fixedSources = append(th.fixedSources, src)
		}
		th.sources[key] = src
		if shared == nil {
			src.shared = src
		}
	}
	return src
}

func fixedPathOf(path match.ArgPath) schema.Path {
	var fixed schema.Path
	for _, step := range path.Steps() {
		if step.Kind != match.StepKey && step.Kind != match.StepIndex {
			return nil
		}
		fixed = append(fixed, schema.Step{Key: step.Key, Elem: step.Kind == match.StepIndex, Index: step.Index})
	}
	return fixed
}

// shapeFor returns the shape that says what is declared for this source, given the tool's shape.
func (src *source) shapeFor(tool *toolschema.Shape) *toolschema.Shape {
	if src.perSide {
		return src.shape
	}
	return tool
}

// clause returns c, changed to select this source.
func (src *source) clause(c lang.Clause) lang.Clause {
	c.Arg, c.Kind = nil, src.kind
	if src.path != nil {
		c.Arg = []string{src.text}
	}
	return c
}

// marker is a value that can be recognised by its address among the values that a path selects.
var marker = jsonval.NewString("marker")

// selects reports whether a string at a place would be one of the source's values. A nil place means the
// destination.
func (src *source) selects(place schema.Path) bool {
	switch {
	case src.destination || place == nil:
		return src.destination && place == nil
	case src.path == nil:
		return match.KindOf(place.Key()) == src.kind
	case src.fixedPath != nil && !src.fixedPath[0].Elem && !strings.EqualFold(src.fixedPath[0].Key, place[0].Key):
		return false
	}
	root := slices.Clone(place)
	for i := range root {
		root[i].Index = min(root[i].Index, 64)
	}
	return slices.Contains(src.path.Values(&match.ParsedCall{Args: argsWithMarker(root)}), marker)
}

// argsWithMarker returns arguments that contain only the marker, at the given place.
func argsWithMarker(place schema.Path) *jsonval.Value {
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

// Selects reports whether one of the argument paths selects a string at a place. If there are no paths, it
// reports whether the kind does.
func Selects(paths []string, kind lang.ArgKind, place schema.Path) bool {
	if len(paths) == 0 {
		return match.KindOf(place.Key()) == kind
	}
	return slices.ContainsFunc(paths, func(text string) bool {
		path, err := match.ParseArgPath(text)
		return err == nil && (&source{path: &path, fixedPath: fixedPathOf(path)}).selects(place)
	})
}
