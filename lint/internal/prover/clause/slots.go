package clause

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// kindKeys are keys to invent for a kind, in case the schema has no suitable one.
var kindKeys = map[lang.ArgKind][]string{
	lang.KindPath:    {"path", "other_path"},
	lang.KindURL:     {"url", "other_url"},
	lang.KindCommand: {"command", "other_command"},
}

// candidateSlots returns the slots that a requirement's source selects, the most natural first.
func (b *builder) candidateSlots(req requirement) []*slot {
	src := req.source
	if src.destination {
		if b.AllowsDestination {
			return []*slot{{}}
		}
		return nil
	}
	var paths []schema.Path
	for _, required := range []bool{true, false} {
		for _, place := range b.Schema.Places() {
			if place.Required == required && src.fixedPath == nil && src.selects(place.Path) {
				paths = append(paths, place.Path)
			}
		}
	}
	for _, key := range kindKeys[src.kind] {
		paths = append(paths, schema.Keys(key))
	}
	if src.path != nil {
		paths = append(paths, examplePlaces(*src.path, b.Schema)...)
	}
	var slots, further []*slot
	for _, path := range paths[:min(len(paths), 24)] {
		slots = append(slots, &slot{path: path})
		last := len(path) - 1
		if path[last].Elem {
			next := schema.Step{Elem: true, Index: path[last].Index + 1}
			further = append(further, &slot{path: path[:last].Then(next)})
			last--
		}
		if last >= 0 && req.scope > scopeExact && strings.ToUpper(path[last].Key) != path[last].Key {
			other := slices.Clone(path)
			other[last].Key = strings.ToUpper(other[last].Key)
			further = append(further, &slot{path: other, otherCase: true})
		}
	}
	return slices.DeleteFunc(append(slots, further...), func(sl *slot) bool {
		return !src.selects(sl.path) || req.property == wrongCase && !sl.otherCase
	})
}

// examplePlaces returns one or two concrete paths that an argument path selects.
func examplePlaces(path match.ArgPath, args *schema.Schema) []schema.Path {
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
	for len(place) < 12 && args.At(place).IsList() {
		place = place.Then(schema.Step{Elem: true})
	}
	return []schema.Path{place}
}

// PlaceOf returns a concrete path that an argument path, such as `$.items[*]`, selects, or nil.
func PlaceOf(text string, args *schema.Schema) schema.Path {
	path, _ := match.ParseArgPath(text)
	if places := examplePlaces(path, args); len(places) > 0 {
		return places[0]
	}
	return nil
}
