package prover

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
)

// This file compares the paths of results' fields. Each function may say false where it cannot tell. In `trust` a path
// selects exactly what it names. In `output.hide` it also takes a key in any letter case or in a list's elements, and all
// that is inside a member.

func isKey(s match.Step) bool  { return s.Kind == match.StepKey || s.Kind == match.StepDeepKey }
func isDeep(s match.Step) bool { return s.Kind == match.StepDeepKey || s.Kind == match.StepDeepAll }

// trustsAllOf reports whether the outer path vouches for all that the inner one does.
func trustsAllOf(outer, inner []match.Step) bool {
	switch {
	case len(outer) == 0: // a list stands for its elements
		return !slices.ContainsFunc(inner, func(s match.Step) bool { return s.Kind != match.StepIndex })
	case len(inner) == 0:
		return false
	case outer[0].Kind == match.StepDeepAll:
		return true
	case outer[0].Kind == match.StepDeepKey:
		return isKey(inner[0]) && inner[0].Key == outer[0].Key && trustsAllOf(outer[1:], inner[1:]) ||
			trustsAllOf(outer, inner[1:])
	}
	return (outer[0] == inner[0] || outer[0].Kind == match.StepEach && !isDeep(inner[0])) && trustsAllOf(outer[1:], inner[1:])
}

// hidesAllOf reports whether the outer path hides all that the inner one does.
func hidesAllOf(outer, inner []match.Step) bool {
	if len(outer) == 0 || len(inner) == 0 {
		return len(outer) == 0
	}
	a, b := outer[0], inner[0]
	switch a.Kind {
	case match.StepDeepAll: // it leaves the keys of an object that the other hides whole
		return inner[len(inner)-1].Kind == match.StepDeepAll
	case match.StepDeepKey:
		return isKey(b) && strings.EqualFold(a.Key, b.Key) && hidesAllOf(outer[1:], inner[1:]) || hidesAllOf(outer, inner[1:])
	case match.StepKey:
		return b.Kind == match.StepKey && strings.EqualFold(a.Key, b.Key) && hidesAllOf(outer[1:], inner[1:]) ||
			b.Kind == match.StepIndex && hidesAllOf(outer, inner[1:])
	case match.StepEach:
		return len(outer) == 1 || (b.Kind == match.StepEach || b.Kind == match.StepIndex) && hidesAllOf(outer[1:], inner[1:])
	}
	return a == b && hidesAllOf(outer[1:], inner[1:])
}

// A ResultMaker returns a tool's result that has a value in one place.
type ResultMaker func(*jsonval.Value) *jsonval.Value

// ResultsAt returns makers of results whose value a path may select, the plainest first.
func ResultsAt(path match.ArgPath) []ResultMaker {
	const maxMakers = 32
	object := func(key string, v *jsonval.Value) *jsonval.Value { return jsonval.NewObject(jsonval.Field(key, v)) }
	place := func(step match.Step, plain bool, v *jsonval.Value) *jsonval.Value {
		switch step.Kind {
		case match.StepKey:
			if plain {
				return object(step.Key, v)
			}
			return jsonval.NewArray(object(step.Key, v))
		case match.StepIndex:
			return jsonval.NewArray(append(slices.Repeat([]*jsonval.Value{jsonval.NewNull()}, min(step.Index, 64)), v)...)
		case match.StepEach:
			if plain {
				return jsonval.NewArray(v)
			}
			return object("example", v)
		}
		key := step.Key
		if step.Kind == match.StepDeepAll {
			key = "example"
		}
		if plain {
			return object(key, v)
		}
		return object("example", object(key, v))
	}
	var makers []ResultMaker
	steps := path.Steps()
	for variant := range min(1<<min(len(steps), 5), maxMakers) {
		makers = append(makers, func(v *jsonval.Value) *jsonval.Value {
			for i, step := range slices.Backward(steps) {
				v = place(step, variant>>i&1 == 0, v)
			}
			return v
		})
	}
	return makers
}
