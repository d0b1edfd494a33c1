// Package sat builds propositional formulas and searches for a way to make one
// true. What the atoms mean is the caller's business. Start at [Graph], then
// [Graph.Search].
package sat

import (
	"encoding/binary"
	"slices"
)

// F is a formula of a [Graph]: an atom, a conjunction, or the negation of either.
// Formulas that are built alike are equal.
type F int32

// The constants.
const (
	True  F = 0
	False F = 1
)

// Not negates.
func (f F) Not() F { return f ^ 1 }

// Negated reports whether f is the negation of an atom or a conjunction.
func (f F) Negated() bool { return f&1 == 1 }

// Plain is f without its negation.
func (f F) Plain() F { return f &^ 1 }

// Is returns f, or with false its negation.
func (f F) Is(value bool) F {
	if value {
		return f
	}
	return f.Not()
}

// Const returns True or False.
func Const(value bool) F { return True.Is(value) }

// Key returns a map key for a list of formulas.
func Key(list []F) string {
	var key []byte
	for _, f := range list {
		key = binary.AppendUvarint(key, uint64(f)) //nolint:gosec // never negative
	}
	return string(key)
}

// Graph holds formulas, each once.
type Graph struct {
	parts [][]F // of each node; none for an atom
	known map[string]F
	key   []byte
}

// NewGraph returns an empty graph.
func NewGraph() *Graph { return &Graph{parts: [][]F{nil}, known: map[string]F{}} }

// Atom returns a new atom.
func (g *Graph) Atom() F { return g.add(nil) }

func (g *Graph) add(parts []F) F {
	g.parts = append(g.parts, parts)
	return F(len(g.parts)-1) << 1 //nolint:gosec // memory runs out long before
}

// And is true if all are.
func (g *Graph) And(all ...F) F {
	if slices.Contains(all, False) {
		return False
	}
	parts := slices.DeleteFunc(slices.Clone(all), func(f F) bool { return f == True })
	slices.Sort(parts)
	parts = slices.Compact(parts)
	switch len(parts) {
	case 0:
		return True
	case 1:
		return parts[0]
	}
	g.key = g.key[:0]
	for i, f := range parts {
		if i > 0 && parts[i-1] == f.Not() {
			return False
		}
		g.key = binary.AppendUvarint(g.key, uint64(f)) //nolint:gosec // never negative
	}
	f, ok := g.known[string(g.key)]
	if !ok {
		f = g.add(parts)
		g.known[string(g.key)] = f
	}
	return f
}

// Or is true if any is.
func (g *Graph) Or(some ...F) F {
	negated := make([]F, len(some))
	for i, f := range some {
		negated[i] = f.Not()
	}
	return g.And(negated...).Not()
}

// If is then where when holds, and otherwise elsewhere.
func (g *Graph) If(when, then, otherwise F) F {
	switch then {
	case otherwise:
		return then
	case True:
		return g.Or(when, otherwise)
	case False:
		return g.And(when.Not(), otherwise)
	}
	return g.Or(g.And(when, then), g.And(when.Not(), otherwise))
}

// World gives formulas their values from those of the atoms, each worked out once.
type World struct {
	graph *Graph
	atom  func(F) bool
	known map[F]bool
}

// World returns the world in which the atoms have the given values.
func (g *Graph) World(atom func(F) bool) *World {
	return &World{g, atom, map[F]bool{True: true}}
}

// Holds returns the value of f.
func (w *World) Holds(f F) bool {
	value, ok := w.known[f.Plain()]
	if !ok {
		if parts := w.graph.parts[f>>1]; parts == nil {
			value = w.atom(f.Plain())
		} else {
			value = !slices.ContainsFunc(parts, func(part F) bool { return !w.Holds(part) })
		}
		w.known[f.Plain()] = value
	}
	return value != f.Negated()
}
