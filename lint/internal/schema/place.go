package schema

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// Place is a location in the arguments at which the schema declares a scalar.
type Place struct {
	Path     Path
	Type     jsonval.Kind // String if a string is allowed, even among other types
	Kind     lang.ArgKind // derived from the name; set only for a string
	Required bool         // every key on the path is required
	Format   string
	// Constrained is set if an enum, a pattern or a format restricts the value. A URL format does not count.
	Constrained bool
	Enum        bool // the schema lists every value
}

// Places lists the places in the schema's order. The first element of an array stands for all of them.
func (s *Schema) Places() []Place {
	if s.places == nil {
		s.places = []Place{}
		budget := 20 * maxPlaces
		s.collectPlaces(s.root(), nil, true, nil, &budget)
	}
	return s.places
}

// collectPlaces adds the places at and below a node. The ancestors are the `properties` and `items` values seen on the
// way to the node, so that a recursive schema is not followed forever.
func (s *Schema) collectPlaces(node *Node, path Path, required bool, ancestors []*jsonval.Value, budget *int) {
	for _, alt := range node.alternatives {
		*budget -= 1 + len(alt)*len(alt)
	}
	if *budget < 0 || len(path) > maxDepth || len(s.places) == maxPlaces {
		return
	}
	if place, ok := node.place(); ok && len(path) > 0 {
		place.Path, place.Required = path, required
		s.places = append(s.places, place)
	}
	var own []*jsonval.Value
	for _, alt := range node.alternatives {
		own = append(own, alt.get("properties"), alt.get("items"))
	}
	own = slices.DeleteFunc(own, func(v *jsonval.Value) bool { return v == nil })
	isNew := func(v *jsonval.Value) bool { return !slices.Contains(ancestors, v) }
	if len(own) > 0 && !slices.ContainsFunc(own, isNew) {
		return
	}
	ancestors = slices.Concat(ancestors, own)
	for _, name := range node.Names() {
		step := Step{Key: name}
		s.collectPlaces(node.Child(step), path.Then(step), required && node.Requires(name), ancestors, budget)
	}
	if step := (Step{Elem: true}); len(path) > 0 && (node.IsList() || node.Child(step).declared) {
		s.collectPlaces(node.Child(step), path.Then(step), required, ancestors, budget)
	}
}

func (n *Node) place() (Place, bool) {
	for _, kind := range []jsonval.Kind{jsonval.String, jsonval.Number, jsonval.Bool} {
		place := Place{Type: kind, Constrained: true, Enum: true}
		found := false
		for _, alt := range n.alternatives {
			if !alt.allows(kind) || alt.preferredKind() == jsonval.Object {
				continue
			}
			found, place.Format = true, alt.get("format").Text()
			place.Enum = place.Enum && alt.enum() != nil
			freeForm := slices.Contains([]string{"", "uri", "url", "iri", "uri-reference"}, place.Format)
			place.Constrained = place.Constrained && (alt.enum() != nil || alt.get("pattern") != nil || !freeForm)
		}
		if kind == jsonval.String {
			place.Kind = match.KindOf(n.key)
		}
		if found {
			return place, true
		}
	}
	return Place{}, false
}
