// Package clause turns clauses into formulas over simple claims about a call's
// arguments, knows which claims contradict each other, and builds arguments
// that meet the rest. Start at [NewSpace].
//
// Nearly every claim has one shape: among the values at some place, one may
// pass (or may fail) a test, in some reading. A restriction is such a claim. A
// permission denies one: no value may fail. A set of claims is contradictory
// if a value that one of them demands breaks what the denied ones say of all.
package clause

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// Space holds the atoms about arguments of one graph.
type Space struct {
	graph   *sat.Graph
	atoms   map[sat.F]*atom
	known   map[claim]sat.F
	sources map[sourceKey]*source
	tests   map[string]*test

	plain    []*source // those with a plain path
	outlines map[*toolschema.Shape]string
}

// NewSpace returns a space with no atoms yet.
func NewSpace(g *sat.Graph) *Space {
	return &Space{g, map[sat.F]*atom{}, map[claim]sat.F{}, map[sourceKey]*source{}, map[string]*test{}, nil, map[*toolschema.Shape]string{}}
}

// scope says which values of a source count. Each takes in those before it.
type scope uint8

const (
	firm scope = iota // under the exact, declared key
	seen              // or where a server may find it instead: what a permission checks
	all               // or undeclared: what a restriction checks
)

// trait is what a claim says of a value.
type trait uint8

const (
	exists  trait = iota
	mayPass       // some reading passes, or it cannot be read
	mayFail       // some reading fails, or it cannot be read, or is unsafe
	unsafe        // it passes no permission, even with `not`
	stray         // its key is in another letter case, and the exact key is missing
)

// claim says that a source has a value with a trait, unless opaque is set.
type claim struct {
	source *source
	scope  scope
	trait  trait
	test   *test
	// opaque names a claim that no proof looks into.
	opaque string
}

type atom struct {
	claim
	formula sat.F
	// whole is set for a clause that overrides `match`, or whose operator is opaque.
	whole *whole
	// alike is a claim that helps to build a call, and has no part in proofs.
	alike *claim
}

// whole is a clause that is kept in one piece. Of two with one frame, a value
// that satisfies the first satisfying the second means that the first implies the second.
type whole struct {
	frame      string
	sources    []*source
	test       *test
	permission bool
	not        bool
	every      bool // all values must satisfy it, not just one
	holds      func(*match.Subject) bool
}

func (s *Space) atom(c claim) *atom {
	if c.scope == all && c.source != nil && (c.test == nil || c.test.op != lang.OpRuns) {
		c.source = c.source.base // no schema hides a value from a restriction
	}
	f, ok := s.known[c]
	if !ok {
		f = s.graph.Atom()
		s.known[c], s.atoms[f] = f, &atom{claim: c, formula: f}
	}
	return s.atoms[f]
}

// some holds if one of the sources has a value with the trait.
func (s *Space) some(sources []*source, in scope, is trait, t *test) sat.F {
	if is == mayFail && t.flipped != nil {
		is, t = mayPass, t.flipped
	}
	var each []sat.F
	for _, src := range sources {
		each = append(each, s.atom(claim{source: src, scope: in, trait: is, test: t}).formula)
	}
	return s.graph.Or(each...)
}

// present holds if the arguments surely have a value, whatever a server makes of letter case.
func (s *Space) present(sources []*source) sat.F {
	f := s.some(sources, firm, exists, nil)
	for _, src := range sources {
		if src.path != nil {
			f = s.graph.And(f, s.atom(claim{source: src, opaque: "a key in another case is empty"}).formula.Not())
		}
	}
	return f
}

// missing holds if the arguments, or a later round's inputs that have some value, lack a sure one.
func (s *Space) missing(sources []*source) sat.F {
	return s.graph.Or(s.present(sources).Not(), s.atom(claim{opaque: "inputs lack " + identify(sources)}).formula)
}

func identify(sources []*source) string {
	ids := make([]string, len(sources))
	for i, src := range sources {
		ids[i] = fmt.Sprintf("%p", src)
	}
	slices.Sort(ids)
	return strings.Join(slices.Compact(ids), " ")
}

// Clause returns the formula of a clause. It fails if the engine would refuse the clause.
func (s *Space) Clause(c lang.Clause, permission bool, view *View) (sat.F, error) {
	compiled, err := match.NewClause(c, permission)
	if err != nil {
		return sat.False, err
	}
	sources := s.sourcesOf(c, permission, view)
	inOnePiece := func(frame string) sat.F {
		t := s.test(c)
		a := s.atom(claim{test: t, opaque: frame})
		a.whole = &whole{frame, sources, t, permission, c.Not, c.Match == lang.All || c.Match == "" && permission, compiled.Holds}
		return a.formula
	}
	if isOpaque(c.Op) {
		written, err := json.Marshal(c)
		return inOnePiece(fmt.Sprintf("%s %v %p", written, permission, view.own())), err
	}
	if c.Op == lang.OpExists {
		wanted := c.Values[0].True() != c.Not
		if wanted == permission {
			return s.present(sources).Is(wanted), nil
		}
		return s.some(sources, all, exists, nil).Is(wanted), nil
	}
	t := s.test(c)
	usual := s.restriction(sources, t, c.Not, c.Optional)
	if permission {
		usual = s.permission(sources, t, c.Not, c.Optional)
	}
	if c.Match == "" || (c.Match == lang.All) == permission {
		return usual, nil
	}
	overridden := inOnePiece(fmt.Sprint(identify(sources), permission, c.Not, c.Optional, match.OperatorOf(c.Op).Lists))
	switch {
	case !permission:
		return s.graph.And(usual, overridden), nil
	case c.Optional:
		return s.graph.Or(usual, overridden), nil
	}
	return s.graph.Or(usual, s.graph.And(overridden, s.missing(sources).Not(), s.restriction(sources, t, c.Not, true))), nil
}

func (s *Space) permission(sources []*source, t *test, not, optional bool) sat.F {
	refused := []sat.F{s.some(sources, seen, stray, nil)}
	if !optional {
		refused = append(refused, s.missing(sources))
	}
	if !not {
		return s.graph.Or(append(refused, s.some(sources, seen, mayFail, t))...).Not()
	}
	if operators[t.op].unsafe {
		refused = append(refused, s.some(sources, seen, unsafe, s.anyOf(t.op)))
	}
	return s.graph.Or(append(refused, s.some(sources, seen, mayPass, t))...).Not()
}

func (s *Space) restriction(sources []*source, t *test, not, optional bool) sat.F {
	switch {
	case !not:
		return s.some(sources, all, mayPass, t)
	case optional:
		return s.some(sources, all, mayFail, t)
	}
	return s.graph.Or(s.missing(sources), s.some(sources, all, mayFail, t))
}

// Egress returns the formula of an `egress` condition.
func (s *Space) Egress(e lang.Egress, lists map[string][]string, permission bool, view *View) (sat.F, error) {
	if _, err := match.NewEgress(e, lists, permission); err != nil {
		return sat.False, err
	}
	selects := lang.Clause{Arg: e.Arg, Op: opEgress}
	if len(e.Arg) == 0 {
		selects.Kind = lang.KindURL
	}
	sources := s.sourcesOf(selects, permission, view)
	sources = append([]*source{s.source(sourceKey{destination: true}, nil)}, sources...)
	to, except := entries(e.To, lists), entries(e.Except, lists)
	if !permission {
		return s.restriction(sources, s.hostTest(to, except), false, true), nil
	}
	f := s.permission(sources, s.hostTest(to, nil), false, e.Optional)
	if len(except) > 0 {
		f = s.graph.And(f, s.some(sources, seen, mayPass, s.hostTest(except, nil)).Not())
	}
	return f, nil
}

// Like returns a new atom, of which nothing is known but that a call which meets the restriction c may make it true.
func (s *Space) Like(c lang.Clause) sat.F {
	f := s.graph.Atom()
	alike := claim{source: s.sourcesOf(c, false, nil)[0], scope: all, trait: mayPass, test: s.test(c)}
	s.atoms[f] = &atom{claim: claim{opaque: "like"}, formula: f, alike: &alike}
	return f
}

// Owns reports whether a literal is about arguments.
func (s *Space) Owns(literal sat.F) bool { return s.atoms[literal.Plain()] != nil }
