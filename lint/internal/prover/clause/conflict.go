package clause

import (
	"slices"
	"strconv"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// demand says that one value has a trait, or with has unset that it lacks it.
type demand struct {
	trait trait
	test  *test
	has   bool
	why   sat.F
	// skips says that a value which cannot be read is passed over.
	skips bool
}

func (a *atom) demand(has bool) demand { return demand{a.trait, a.test, has, a.formula.Is(has), false} }

// split returns the atoms that the literals affirm and those that they deny.
func (s *Space) split(literals []sat.F) (affirmed, denied []*atom) {
	for _, l := range literals {
		if a := s.atoms[l.Plain()]; a != nil && l.Negated() {
			denied = append(denied, a)
		} else if a != nil {
			affirmed = append(affirmed, a)
		}
	}
	return affirmed, denied
}

// Conflict returns literals that no call can make true together, or nil if it
// finds none. The shape is the tool's, and is only relied on if known.
func (s *Space) Conflict(literals []sat.F, shape *toolschema.Shape, known bool) []sat.F {
	affirmed, denied := s.split(literals)
	lean := map[claim][]demand{}
	for _, a := range affirmed {
		if a.whole != nil {
			if i := slices.IndexFunc(denied, func(b *atom) bool { return b.whole != nil && a.whole.implies(b.whole) }); i >= 0 {
				return []sat.F{a.formula, denied[i].formula.Not()}
			}
		}
		if a.opaque != "" {
			continue
		}
		src, in := a.source, a.scope
		if own := src.shapeFor(shape); known && src.plain != nil && in == firm && !declares(own, src.plain) {
			return []sat.F{a.formula}
		} else if known && in == all && (src.destination || src.plain != nil && declares(own, src.plain) || own == nil) && !src.hasViews {
			in = seen // nothing here is undeclared
		}
		demands, pool := []demand{a.demand(true)}, claim{source: src, scope: in}
		// A long list of permissions makes a claim for each that a value fails it, to which few others matter.
		if few, ok := lean[pool]; ok && a.trait == mayFail {
			demands = append(demands, few...)
		} else {
			for _, b := range denied {
				if b.opaque == "" && in <= b.scope && (b.source == src || b.scope == all && b.source == src.base) {
					demands = append(demands, b.demand(false))
				}
			}
			if a.trait == mayFail {
				lean[pool] = againstFailing(demands[1:])
			}
		}
		if conflict := refute(append(demands, a.byKind(demands, denied)...)); conflict != nil {
			return append(conflict, a.formula)
		}
	}
	return nil
}

// againstFailing keeps the denials that can show a value not to fail a test:
// that it passes another, and that it fits some operand of that one in no reading.
func againstFailing(denials []demand) []demand {
	var passed []operand
	for _, d := range denials {
		if d.trait == mayFail {
			passed = append(passed, d.test.operands...)
		}
	}
	return slices.DeleteFunc(slices.Clone(denials), func(d demand) bool {
		return d.trait == mayPass && d.test.flipped == nil && every(passed, func(a operand) bool {
			return every(d.test.operands, func(b operand) bool { sure, _ := a.within(b); return !sure })
		})
	})
}

// Outline returns the same text for two shapes only if [Space.Conflict] cannot tell them apart.
func (s *Space) Outline(shape *toolschema.Shape, known bool) string {
	if !known || shape == nil {
		return strconv.FormatBool(known)
	}
	outline := s.outlines[shape]
	for _, src := range s.plain[len(outline):] {
		outline += strconv.FormatBool(declares(shape, src.plain))[:1]
	}
	s.outlines[shape] = outline
	return "." + outline
}

// Alike reports whether two atoms differ only in their operands.
func (s *Space) Alike(x, y sat.F) bool {
	a, b := s.atoms[x], s.atoms[y]
	return a != nil && b != nil && a.opaque+b.opaque == "" && a.source == b.source && a.scope == b.scope && a.trait == b.trait
}

// kind is what the test takes a value for. If it can read the value at all, that is of the kind's type.
func (t *test) kind() lang.ArgKind {
	if t.op == opEgress {
		return lang.KindURL
	}
	return match.OperatorOf(t.op).Kind
}

// byKind adds what is said of all values of a kind, for a firm value whose name is of that kind.
func (a *atom) byKind(demands []demand, denied []*atom) (more []demand) {
	src := a.source
	if a.scope != firm || src.plain == nil || src.viewed || src.plain[len(src.plain)-1].Elem {
		return nil
	}
	kind := match.KindOf(src.plain.Key())
	if kind == "" || match.KindOfValue(src.plain.Key(), "file:///") != kind {
		return nil
	}
	i := slices.IndexFunc(demands, func(d demand) bool {
		return !d.has && (d.trait == mayPass || d.trait == mayFail) && d.test.kind() == kind
	})
	for _, b := range denied {
		if i >= 0 && b.opaque == "" && b.source.kind == kind && !b.source.viewed {
			more = append(more, b.demand(false))
		}
	}
	if more != nil {
		more = append(more, demand{has: true, why: demands[i].why})
	}
	return more
}

// satisfied lists what a value must be like to satisfy the clause.
func (w *whole) satisfied() demand {
	if w.permission == w.not {
		return demand{trait: mayPass, test: w.test, has: !w.permission}
	}
	return demand{trait: mayFail, test: w.test, has: !w.permission}
}

func (w *whole) implies(other *whole) bool {
	if w.frame != other.frame || w.test.op != other.test.op && (w.permission && w.not || operators[w.test.op].several) {
		return false
	}
	broken := other.satisfied()
	broken.has = !broken.has
	return refute([]demand{w.satisfied(), broken}) != nil
}
