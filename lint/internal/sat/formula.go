// Package sat builds propositional formulas and decides whether they are satisfiable. It does not know what the
// atoms mean. Start at [Graph], then [Graph.NewSolver].
//
// A literal is an atom or a negated atom.
package sat

import (
	"encoding/binary"
	"slices"
)

// Formula is a node of a [Graph]: an atom, a conjunction, or the negation of either. The lowest bit is the
// negation. Formulas with the same structure are equal under ==.
type Formula int32

// The constant formulas.
const (
	True  Formula = 0
	False Formula = 1
)

// Not returns the negation of f.
func (f Formula) Not() Formula { return f ^ 1 }

// Negated reports whether f is the negation of an atom or a conjunction.
func (f Formula) Negated() bool { return f&1 == 1 }

// Positive returns f without its negation.
func (f Formula) Positive() Formula { return f &^ 1 }

// Is returns the formula "f has this value": f for true, and its negation for false.
func (f Formula) Is(value bool) Formula {
	if value {
		return f
	}
	return f.Not()
}

// Const returns True or False.
func Const(value bool) Formula { return True.Is(value) }

// Key returns a map key for a list of formulas.
func Key(list []Formula) string {
	var key []byte
	for _, f := range list {
		key = binary.AppendUvarint(key, uint64(f)) //nolint:gosec // never negative
	}
	return string(key)
}

// Graph stores formulas, and shares those with the same structure.
type Graph struct {
	conjuncts [][]Formula // by node; nil for an atom
	interned  map[string]Formula
	key       []byte // scratch space for And
}

// NewGraph returns an empty graph.
func NewGraph() *Graph { return &Graph{conjuncts: [][]Formula{nil}, interned: map[string]Formula{}} }

// Atom returns a new atom.
func (g *Graph) Atom() Formula { return g.add(nil) }

func (g *Graph) add(parts []Formula) Formula {
	g.conjuncts = append(g.conjuncts, parts)
	return Formula(len(g.conjuncts)-1) << 1 //nolint:gosec // memory runs out long before
}

// And returns the conjunction of the formulas.
func (g *Graph) And(all ...Formula) Formula {
	if slices.Contains(all, False) {
		return False
	}
	parts := slices.DeleteFunc(slices.Clone(all), func(f Formula) bool { return f == True })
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
	f, ok := g.interned[string(g.key)]
	if !ok {
		f = g.add(parts)
		g.interned[string(g.key)] = f
	}
	return f
}

// Or returns the disjunction of the formulas.
func (g *Graph) Or(some ...Formula) Formula {
	negated := make([]Formula, len(some))
	for i, f := range some {
		negated[i] = f.Not()
	}
	return g.And(negated...).Not()
}

// If returns the formula "if condition then a else b".
func (g *Graph) If(condition, a, b Formula) Formula {
	switch a {
	case b:
		return a
	case True:
		return g.Or(condition, b)
	case False:
		return g.And(condition.Not(), b)
	}
	return g.Or(g.And(condition, a), g.And(condition.Not(), b))
}

// Assignment gives each atom a truth value. It evaluates formulas lazily, and caches the results.
type Assignment struct {
	graph *Graph
	atom  func(Formula) bool
	cache map[Formula]bool
}

// Assign returns the assignment in which valueOf gives the value of each atom.
func (g *Graph) Assign(valueOf func(Formula) bool) *Assignment {
	return &Assignment{g, valueOf, map[Formula]bool{True: true}}
}

// Satisfies reports whether f is true under the assignment.
func (a *Assignment) Satisfies(f Formula) bool {
	value, ok := a.cache[f.Positive()]
	if !ok {
		if parts := a.graph.conjuncts[f>>1]; parts == nil {
			value = a.atom(f.Positive())
		} else {
			value = !slices.ContainsFunc(parts, func(part Formula) bool { return !a.Satisfies(part) })
		}
		a.cache[f.Positive()] = value
	}
	return value != f.Negated()
}
