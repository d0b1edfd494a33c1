package clause

import (
	"slices"
	"strconv"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// constraint says that a value has a property or, if want is false, lacks it.
type constraint struct {
	property property
	test     *valueTest
	want     bool
	literal  sat.Formula // the literal that it comes from
	// skipUnreadable lets a value that cannot be read meet the constraint.
	skipUnreadable bool
	filter         filter // selects the values that it is about

	// These are set only for building a call.
	where     Where
	voucher   Voucher
	orTrusted filter // of a [wholeClause]: a value that it does not select passes the test
}

func (a *atom) constraint(want bool) constraint {
	return constraint{property: a.property, test: a.test, want: want, literal: a.formula.Is(want), filter: a.filter}
}

// split returns the atoms of the positive literals and of the negated ones. It ignores atoms that are not about
// arguments.
func (th *Theory) split(literals []sat.Formula) (asserted, negated []*atom) {
	for _, l := range literals {
		if a := th.atoms[l.Positive()]; a != nil && l.Negated() {
			negated = append(negated, a)
		} else if a != nil {
			asserted = append(asserted, a)
		}
	}
	return asserted, negated
}

// ToolTraits says what a tool may do that a server's tool never does. Each trait leaves fewer conflicts.
type ToolTraits struct {
	RunsInCwd bool
	// Searches is set for [match.SearchTools]. Their file patterns are paths that count as undeclared.
	Searches bool
}

// Conflict returns some of the literals that no call can make true together. It is sound but not complete: nil means
// only that it found no conflict. It ignores the tool's shape unless shapeKnown is set. It covers a tool with no
// other traits than those given.
//
// An asserted atom (a positive literal) says that some value exists. A negated atom constrains every value of its
// source. So each asserted atom is checked against the negated atoms that constrain its value.
func (th *Theory) Conflict(
	literals []sat.Formula, shape *toolschema.Shape, shapeKnown bool, tool ToolTraits,
) []sat.Formula {
	asserted, negated := th.split(literals)
	if conflict := onlyArgsConflict(asserted, negated); conflict != nil {
		return conflict
	}
	relevant := map[predicate][]constraint{} // caches relevantToMayFail, by source and scope
	for _, a := range asserted {
		if a.whole != nil {
			implied := func(b *atom) bool { return b.whole != nil && a.whole.implies(b.whole) }
			if i := slices.IndexFunc(negated, implied); i >= 0 {
				return []sat.Formula{a.formula, negated[i].formula.Not()}
			}
		}
		if a.opaque != "" {
			continue
		}
		src, in := a.source, a.scope
		own := src.shapeFor(shape)
		if shapeKnown && in == scopeExact && src.fixedPath != nil && standingOf(own, src.fixedPath) < named {
			return []sat.Formula{a.formula} // the exact scope has only declared keys
		}
		if shapeKnown && in == scopeAll && src.allDeclared(own) && (!tool.Searches || src.kind != lang.KindPath) {
			in = scopeDeclared
		}
		constraints, key := []constraint{a.constraint(true)}, predicate{source: src, scope: in, filter: a.filter}
		// A long list of permissions asserts one mayFail atom for each rule. Few negated atoms are relevant to a mayFail
		// atom, so the relevant ones are found once and cached.
		if cached, ok := relevant[key]; ok && a.property == mayFail {
			constraints = append(constraints, cached...)
		} else {
			for _, b := range negated {
				sameValues := b.source == src || b.scope == scopeAll && b.source == src.shared
				if b.opaque == "" && in <= b.scope && sameValues && a.filter.within(b.filter) {
					constraints = append(constraints, b.constraint(false))
				}
			}
			if a.property == mayFail {
				relevant[key] = relevantToMayFail(constraints[1:])
			}
		}
		// Only a key inside an argument can be [named].
		isExactForKind := own == nil || len(src.fixedPath) == 1 || shapeKnown && standingOf(own, src.fixedPath) != named
		constraints = append(constraints, a.kindConstraints(constraints, negated, isExactForKind)...)
		if conflict := refute(constraints, tool.RunsInCwd); conflict != nil {
			return append(conflict, a.formula)
		}
	}
	return nil
}

// allDeclared reports whether every value that the source can select is under a key that the shape declares.
func (src *source) allDeclared(shape *toolschema.Shape) bool {
	return !src.hasPerSide &&
		(src.destination || shape == nil || src.fixedPath != nil && standingOf(shape, src.fixedPath) >= named)
}

// relevantToMayFail filters negated constraints down to those that can help to refute "the value may fail a test".
// A constraint "the value must fail T" helps only if T has a complement, is on SQL, or covers an operand of some test
// that the value must pass. All other constraints are kept.
func relevantToMayFail(negated []constraint) []constraint {
	var passed []operand
	for _, c := range negated {
		if c.property == mayFail {
			passed = append(passed, c.test.operands...)
		}
	}
	return slices.DeleteFunc(slices.Clone(negated), func(c constraint) bool {
		isPlain := c.property == mayPass && c.test.complement == nil && c.test.op != lang.OpSQL
		return isPlain && every(passed, func(a operand) bool {
			return every(c.test.operands, func(b operand) bool { must, _ := a.subset(b); return !must })
		})
	})
}

// ShapeKey returns a cache key for a shape. [Theory.Conflict] gives the same answers for shapes with equal keys.
func (th *Theory) ShapeKey(shape *toolschema.Shape, shapeKnown bool) string {
	if shape == nil {
		return strconv.FormatBool(shapeKnown)
	}
	key := th.shapeKeys[shape]
	for _, src := range th.fixedSources[len(key):] {
		key += strconv.Itoa(int(standingOf(shape, src.fixedPath)))
	}
	th.shapeKeys[shape] = key
	return strconv.FormatBool(shapeKnown) + "." + key
}

// DifferOnlyInOperands reports whether two atoms differ only in their operands.
func (th *Theory) DifferOnlyInOperands(x, y sat.Formula) bool {
	a, b := th.atoms[x], th.atoms[y]
	return a != nil && b != nil && a.opaque == "" && b.opaque == "" &&
		a.source == b.source && a.scope == b.scope && a.property == b.property
}

// kind returns what the test reads a value as: a path, a URL, a command, or "" for none of these. Any value that the
// test can read has a JSON type that a clause on this kind also selects.
func (t *valueTest) kind() lang.ArgKind {
	if t.op == opEgress {
		return lang.KindURL
	}
	return match.OperatorOf(t.op).Kind
}

// kindConstraints returns the constraints that the atom's value inherits from negated atoms about a whole kind. For
// example, "no path may fail T" also constrains $.file. The value inherits a constraint only if its key has the kind,
// and one of the given constraints shows that the value can be read as that kind.
func (a *atom) kindConstraints(constraints []constraint, negated []*atom, isExactForKind bool) (more []constraint) {
	src := a.source
	if a.scope != scopeExact || src.fixedPath == nil || src.perSide || src.links ||
		src.fixedPath[len(src.fixedPath)-1].Elem {
		return nil
	}
	kind := match.KindOf(src.fixedPath.Key())
	if kind == "" || match.KindOfValue(src.fixedPath.Key(), "file:///") != kind || match.MayLoseKind(src.fixedPath.Key()) {
		return nil
	}
	i := slices.IndexFunc(constraints, func(c constraint) bool {
		return !c.want && c.property.isTestResult() && c.test.kind() == kind && !c.test.written.BestEffort
	})
	for _, b := range negated {
		if i >= 0 && b.opaque == "" && b.source.kind == kind && !b.source.perSide && !b.source.links &&
			(isExactForKind || b.scope > scopeExact) && a.filter.within(b.filter) {
			more = append(more, b.constraint(false))
		}
	}
	if more != nil {
		// Any conflict then also depends on the literal that shows the value to be readable.
		more = append(more, constraint{want: true, literal: constraints[i].literal})
	}
	return more
}

// constraint returns the constraint that one value must meet to satisfy the clause.
func (w *wholeClause) constraint() constraint {
	if w.permission == w.not {
		return constraint{property: mayPass, test: w.test, want: !w.permission}
	}
	return constraint{property: mayFail, test: w.test, want: !w.permission}
}

// implies reports whether every call that matches w provably matches the other clause.
func (w *wholeClause) implies(other *wholeClause) bool {
	if w.signature != other.signature {
		return false
	}
	if w.test.op != other.test.op && (w.permission && w.not || operators[w.test.op].multiValued) {
		return false
	}
	violated := other.constraint()
	violated.want = !violated.want
	return refute([]constraint{w.constraint(), violated}, true) != nil
}
