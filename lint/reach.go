package lint

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

func isOpenObject(s *toolschema.Shape) bool { return s.Open() && s.Allows(jsonval.Object) }

// reach is where a path leads in some schemas.
type reach struct {
	shapes []*toolschema.Shape
	// If it leads nowhere, missing is the key at which it ends, and instead the keys that are there.
	missing string
	instead []string
}

func resolve(text string, roots []*toolschema.Shape) reach {
	path, _ := match.ParseArgPath(text)
	r := reach{shapes: roots}
	for _, step := range path.Steps() {
		var next []*toolschema.Shape
		var names []string
		for _, shape := range r.shapes {
			from := []*toolschema.Shape{shape}
			if step.Kind == match.StepDeepKey || step.Kind == match.StepDeepAll {
				from = descend(shape)
			}
			for _, shape := range from {
				next, names = append(next, follow(shape, step)...), append(names, shape.Names()...)
			}
		}
		if len(next) == 0 {
			return reach{missing: step.Key, instead: slices.Compact(slices.Sorted(slices.Values(names)))}
		}
		r.shapes = next[:min(len(next), maxShapes)]
	}
	return r
}

const maxShapes = 5000

func follow(shape *toolschema.Shape, step match.Step) []*toolschema.Shape {
	switch step.Kind {
	case match.StepKey, match.StepDeepKey:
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
		return children(shape)
	case match.StepDeepAll:
		return []*toolschema.Shape{nil}
	}
	return nil
}

func children(shape *toolschema.Shape) (all []*toolschema.Shape) {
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

// descend lists a shape and all within it.
func descend(root *toolschema.Shape) []*toolschema.Shape {
	all, seen := []*toolschema.Shape{root}, map[*toolschema.Shape]bool{root: true}
	for i := 0; i < len(all) && len(all) < maxShapes; i++ {
		for _, child := range children(all[i]) {
			// An object's schema often leaves its type out, and is still not meant for a list.
			if !seen[child] && (child != nil || all[i].Open()) {
				seen[child], all = true, append(all, child)
			}
		}
	}
	return all
}
