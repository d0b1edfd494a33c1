package lint

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

func isOpenObject(s *toolschema.Shape) bool { return s.Open() && s.Allows(jsonval.Object) }

// A resolution is the result of following an argument path through some schemas: the shapes that the path selects.
type resolution struct {
	shapes []*toolschema.Shape
	// These are set if the path selects nothing: the key that was not found, and the keys that the schemas declare at
	// that point.
	missing   string
	available []string
	// isUnknown says that the key may be declared by a part of a schema that was left out.
	isUnknown bool
}

// resolve follows an argument path from each of the roots. A nil shape allows anything.
func resolve(text string, roots []*toolschema.Shape) resolution {
	path, _ := match.ParseArgPath(text)
	r := resolution{shapes: roots}
	for _, step := range path.Steps() {
		var next []*toolschema.Shape
		var names []string
		var isUnknown bool
		for _, shape := range r.shapes {
			from := []*toolschema.Shape{shape}
			if step.Kind == match.StepDeepKey || step.Kind == match.StepDeepAll {
				from = withDescendants(shape)
			}
			for _, shape := range from {
				next = append(next, follow(shape, step)...)
				names = append(names, shape.Names()...)
				isUnknown = isUnknown || shape.IsUnknown()
			}
		}
		if len(next) == 0 {
			available := slices.Compact(slices.Sorted(slices.Values(names)))
			return resolution{missing: step.Key, available: available, isUnknown: isUnknown}
		}
		r.shapes = next[:min(len(next), maxShapes)]
	}
	return r
}

// maxShapes bounds the shapes that are collected from a large or recursive schema.
const maxShapes = 5000

func follow(shape *toolschema.Shape, step match.Step) []*toolschema.Shape {
	switch step.Kind {
	case match.StepKey:
		if child, ok := shape.NamedProperty(step.Key); ok && shape.Allows(jsonval.Object) {
			return []*toolschema.Shape{child}
		}
	case match.StepDeepKey:
		if child, ok := shape.Property(step.Key); ok && shape.Allows(jsonval.Object) {
			return []*toolschema.Shape{child}
		}
	case match.StepIndex:
		if shape.Allows(jsonval.Array) {
			return []*toolschema.Shape{shape.Items()}
		}
	case match.StepEach:
		if !shape.Allows(jsonval.Array) && !shape.Allows(jsonval.Object) {
			return []*toolschema.Shape{shape}
		}
		return childShapes(shape)
	case match.StepDeepAll:
		return []*toolschema.Shape{nil}
	}
	return nil
}

func childShapes(shape *toolschema.Shape) (all []*toolschema.Shape) {
	if shape.Allows(jsonval.Array) {
		all = append(all, shape.Items())
	}
	if isOpenObject(shape) {
		all = append(all, nil)
	}
	for _, name := range shape.Names() {
		child, _ := shape.Property(name)
		all = append(all, child)
	}
	return all
}

// withDescendants returns a shape and all shapes below it.
func withDescendants(root *toolschema.Shape) []*toolschema.Shape {
	all, seen := []*toolschema.Shape{root}, map[*toolschema.Shape]bool{root: true}
	for i := 0; i < len(all) && len(all) < maxShapes; i++ {
		for _, child := range childShapes(all[i]) {
			// An object's schema often omits `type`, which by accident also allows an array of any values. So skip a nil
			// child, which allows any value, unless the schema allows undeclared keys.
			if !seen[child] && (child != nil || all[i].Open()) {
				seen[child] = true
				all = append(all, child)
			}
		}
	}
	return all
}
