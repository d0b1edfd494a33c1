package schema

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// Place is somewhere that a schema declares a scalar.
type Place struct {
	Path     Path
	Type     jsonval.Kind // String wherever one may stand
	Kind     lang.ArgKind // by its name, and only for a string
	Required bool         // all the way down
	Format   string
	// Closed says that not any text, or for a URL's format not any URL, will do: there is an enum, a pattern or a format.
	Closed bool
}

// Places lists them in the schema's order. An array is seen through its first element.
func (s *Schema) Places() []Place {
	if s.places == nil {
		s.places = []Place{}
		budget := 20 * maxPlaces
		s.collect(s.root, nil, true, nil, &budget)
	}
	return s.places
}

// collect stops where a schema comes round to itself: above holds the objects' schemas on the way.
func (s *Schema) collect(slot *Slot, path Path, required bool, above []*jsonval.Value, budget *int) {
	for _, f := range slot.forms {
		*budget -= 1 + len(f)*len(f)
	}
	if *budget < 0 || len(path) > maxDepth || len(s.places) == maxPlaces {
		return
	}
	if place, ok := slot.place(); ok && len(path) > 0 {
		place.Path, place.Required = path, required
		s.places = append(s.places, place)
	}
	var own []*jsonval.Value
	for _, f := range slot.forms {
		own = append(own, f.get("properties"), f.get("items"))
	}
	own = slices.DeleteFunc(own, func(v *jsonval.Value) bool { return v == nil })
	if len(own) > 0 && !slices.ContainsFunc(own, func(v *jsonval.Value) bool { return !slices.Contains(above, v) }) {
		return
	}
	above = slices.Concat(above, own)
	for _, name := range slot.Names() {
		step := Step{Key: name}
		s.collect(slot.Child(step), path.Then(step), required && slot.Requires(name), above, budget)
	}
	if step := (Step{Elem: true}); len(path) > 0 && (slot.IsList() || slot.Child(step).declared) {
		s.collect(slot.Child(step), path.Then(step), required, above, budget)
	}
}

func (s *Slot) place() (Place, bool) {
	for _, kind := range []jsonval.Kind{jsonval.String, jsonval.Number, jsonval.Bool} {
		place := Place{Type: kind, Closed: true}
		found := false
		for _, f := range s.forms {
			if !f.allows(kind) || f.kind() == jsonval.Object {
				continue
			}
			found, place.Format = true, f.get("format").Text()
			open := slices.Contains([]string{"", "uri", "url", "iri", "uri-reference"}, place.Format)
			place.Closed = place.Closed && (f.choices() != nil || f.get("pattern") != nil || !open)
		}
		if kind == jsonval.String {
			place.Kind = match.KindOf(s.key)
		}
		if found {
			return place, true
		}
	}
	return Place{}, false
}
