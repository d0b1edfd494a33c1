package clause

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

var kindKeys = map[lang.ArgKind][]string{
	lang.KindPath: {"path", "other_path"}, lang.KindURL: {"url", "other_url"}, lang.KindCommand: {"command", "other_command"},
}

// places lists where a value of a rule's source could be put, the most natural first.
func (b *builder) places(one rule) []*spot {
	src := one.source
	if src.destination {
		if b.Reported {
			return []*spot{{}}
		}
		return nil
	}
	var paths []schema.Path
	for _, required := range []bool{true, false} {
		for _, place := range b.Schema.Places() {
			if place.Required == required && src.plain == nil && src.reaches(place.Path) {
				paths = append(paths, place.Path)
			}
		}
	}
	for _, key := range kindKeys[src.kind] {
		paths = append(paths, schema.Keys(key))
	}
	if src.path != nil {
		paths = append(paths, spell(*src.path, b.Schema)...)
	}
	var spots, further []*spot
	for _, path := range paths[:min(len(paths), 24)] {
		spots = append(spots, &spot{path: path})
		last := len(path) - 1
		if path[last].Elem {
			further = append(further, &spot{path: path[:last].Then(schema.Step{Elem: true, Index: path[last].Index + 1})})
			last--
		}
		if last >= 0 && one.scope > firm && strings.ToUpper(path[last].Key) != path[last].Key {
			other := path.Then()
			other[last].Key = strings.ToUpper(other[last].Key)
			further = append(further, &spot{path: other, variant: true})
		}
	}
	return slices.DeleteFunc(append(spots, further...), func(at *spot) bool {
		return !src.reaches(at.path) || one.trait == stray && !at.variant
	})
}

// spell makes up places that a path selects.
func spell(path match.ArgPath, read *schema.Schema) []schema.Path {
	var place schema.Path
	for _, step := range path.Steps() {
		switch {
		case step.Kind == match.StepIndex, step.Kind == match.StepEach && place != nil:
			place = place.Then(schema.Step{Elem: true, Index: min(step.Index, 64)})
		case step.Kind == match.StepEach, step.Kind == match.StepDeepAll:
			return []schema.Path{place.Then(schema.Step{Key: "text"}), place.Then(schema.Step{Key: "other_text"})}
		default:
			place = place.Then(schema.Step{Key: step.Key})
		}
	}
	if place == nil {
		return nil
	}
	for len(place) < 12 && read.At(place).IsList() {
		place = place.Then(schema.Step{Elem: true})
	}
	return []schema.Path{place}
}

// PlaceOf returns a place that a path selects, or nil.
func PlaceOf(text string, read *schema.Schema) schema.Path {
	path, _ := match.ParseArgPath(text)
	if places := spell(path, read); len(places) > 0 {
		return places[0]
	}
	return nil
}
