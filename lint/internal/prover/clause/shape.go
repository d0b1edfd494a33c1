package clause

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// ShapePair describes a tool whose schema differs between the two documents. Own is the shape that a clause is
// read under, and Other is the shape in the other document.
type ShapePair struct{ Own, Other *toolschema.Shape }

func (pair *ShapePair) own() *toolschema.Shape {
	if pair == nil {
		return nil
	}
	return pair.Own
}

// differsInJSON reports whether the two schemas may disagree on which strings are parsed as JSON. If so, even a
// restriction sees different values on each side.
func (pair *ShapePair) differsInJSON() bool {
	type place struct {
		shape *toolschema.Shape
		text  bool // its key suggests free text, according to match.IsTextKey
	}
	seen := map[place]bool{}
	var mayBeJSON func(place) bool
	mayBeJSON = func(p place) bool {
		s := p.shape
		if s == nil || seen[p] {
			return false
		}
		seen[p] = true
		return s.DeclaresTextAndJSON() || p.text && s.AllowsTextAndJSON() || mayBeJSON(place{s.Items(), p.text}) ||
			slices.ContainsFunc(s.Names(), func(name string) bool {
				property, _ := s.Property(name)
				return mayBeJSON(place{property, match.IsTextKey(name)})
			})
	}
	return mayBeJSON(place{shape: pair.Own}) || mayBeJSON(place{shape: pair.Other})
}

// A standing says how far a shape vouches for the keys on a path.
type standing byte

const (
	undeclared standing = iota
	unreadable          // a part that was left out may declare a key, so a value there is never exact
	named               // a value there is exact for a clause that spells out the path, but not for a kind
	declared
)

func standingOf(shape *toolschema.Shape, path schema.Path) standing {
	found := declared
	for _, step := range path {
		if step.Elem {
			shape = shape.Items()
			continue
		}
		_, isDeclared := shape.Property(step.Key)
		property, isNamed := shape.NamedProperty(step.Key)
		switch {
		case isDeclared:
		case isNamed:
			found = named
		case shape.IsUnknown():
			return unreadable
		default:
			return undeclared
		}
		shape = property
	}
	return found
}

// sameNames reports whether two shapes declare the same keys at every depth. It records the pairs of shapes that it has
// visited, so that it terminates on recursive schemas.
func sameNames(a, b *toolschema.Shape, visited map[*toolschema.Shape]*toolschema.Shape) bool {
	if a == b {
		return true
	}
	if other, ok := visited[a]; ok && a != nil {
		return other == b
	}
	if a.Open() != b.Open() || a.IsUnknown() != b.IsUnknown() || len(a.Names()) != len(b.Names()) ||
		a == nil && b.Items() != nil || len(visited) > 10_000 {
		return false
	}
	visited[a] = b
	return sameNames(a.Items(), b.Items(), visited) && !slices.ContainsFunc(a.Names(), func(name string) bool {
		x, _ := a.Property(name)
		y, isDeclared := b.Property(name)
		return !isDeclared || !sameNames(x, y, visited)
	})
}
