package clause

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// valueConstraints sorts the constraints on one value by what they say about its readings.
type valueConstraints struct {
	mustPass, mustFail []constraint // every reading passes, or fails, the test
	mayPass, mayFail   []constraint // some reading does, or the value cannot be read
	mayRunInCwd        bool
}

// refute looks for a proof that no single value meets all constraints. It returns the literals that the proof
// uses, or nil.
func refute(constraints []constraint, mayRunInCwd bool) []sat.Formula {
	v := valueConstraints{mayRunInCwd: mayRunInCwd}
	var given []sat.Formula // the literals that say that the value exists
	for _, c := range constraints {
		if c.want {
			given = append(given, c.literal)
		}
	}
	for _, c := range constraints {
		if c.property == exists && !c.want {
			return append(given, c.literal)
		}
		v.add(c)
		if c.test != nil && c.test.complement != nil {
			v.add(constraint{property: c.property.opposite(), test: c.test.complement, want: c.want, literal: c.literal})
		}
	}
	conflict := directConflict(constraints)
	if conflict == nil {
		conflict = v.subsetConflict()
	}
	if conflict == nil {
		conflict = v.exclusionConflict()
	}
	if conflict == nil {
		conflict = v.enumeratedConflict(constraints)
	}
	if conflict == nil {
		conflict = sqlConflict(constraints)
	}
	if conflict == nil {
		return nil
	}
	return append(conflict, given...)
}

func (v *valueConstraints) add(c constraint) {
	switch {
	case c.property == mayFail && c.want:
		v.mayFail = append(v.mayFail, c)
	case c.property == mayFail:
		v.mustPass = append(v.mustPass, c)
	case c.property == mayPass && c.want:
		v.mayPass = append(v.mayPass, c)
	case c.property == mayPass:
		v.mustFail = append(v.mustFail, c)
	}
}

// directConflict finds a property that is both required and ruled out. It also counts unsafeValue as implying
// itself and mayFail, for every test with the same operator that permits no further effects.
func directConflict(constraints []constraint) []sat.Formula {
	for _, c := range constraints {
		if !c.want {
			continue
		}
		for _, other := range constraints {
			same := other.property == c.property && other.test == c.test
			implied := c.property == unsafeValue && !other.want && (other.property == mayFail || other.property == unsafeValue) &&
				other.test.op == c.test.op && other.test.effects.within(c.test.effects)
			if !other.want && same || implied {
				return []sat.Formula{c.literal, other.literal}
			}
		}
	}
	return nil
}

// subsetConflict finds two constraints "the value must pass A" and "the value may fail B", where A is a subset of
// B.
func (v *valueConstraints) subsetConflict() []sat.Formula {
	for _, failed := range v.mayFail {
		for _, passed := range v.mustPass {
			if used, ok := v.proveSubset(passed.test, failed.test); ok {
				return append([]sat.Formula{failed.literal, passed.literal}, used...)
			}
		}
	}
	return nil
}

// proveSubset reports whether a value that must pass the inner test must also pass the outer one. It also returns
// the other literals that the proof uses.
func (v *valueConstraints) proveSubset(inner, outer *valueTest) (used []sat.Formula, ok bool) {
	// An empty egress list gives a test with no operands. Such a test would count as a subset of every test, even of a
	// test that cannot read the value.
	if len(inner.operands) == 0 && inner.op != outer.op || !inner.effects.within(outer.effects) {
		return nil, false
	}
	for _, a := range inner.operands {
		if slices.ContainsFunc(outer.operands, func(b operand) bool { must, _ := a.subset(b); return must }) {
			continue
		}
		// An operand need not be a subset if another constraint says that no reading matches it.
		i := slices.IndexFunc(v.mustFail, func(c constraint) bool {
			return inner.op == outer.op && c.test.op == outer.op && c.test.subsumes(a)
		})
		if i < 0 {
			return nil, false
		}
		used = append(used, v.mustFail[i].literal)
	}
	return used, true
}

// exclusionConflict finds a test that the value may or must pass, although each of its operands is ruled out by
// another constraint.
func (v *valueConstraints) exclusionConflict() []sat.Formula {
	var excluded []*hostSet
	var excluding []sat.Formula
	for _, c := range v.mustFail {
		if c.test.op == opEgress && len(c.test.egress.Except) == 0 {
			excluding = append(excluding, c.literal)
			for _, o := range c.test.operands {
				excluded = append(excluded, o.(*hostSet))
			}
		}
	}
nextConstraint:
	for _, c := range slices.Concat(v.mayPass, v.mustPass) {
		conflict := []sat.Formula{c.literal}
		if len(c.test.operands) == 0 && c.want {
			continue // a value that cannot be read matches even an empty list
		}
		for _, a := range c.test.operands {
			literal, ok := v.excludingLiteral(a, c)
			if h, isHost := a.(*hostSet); !ok && isHost && excluded != nil {
				literal, ok = v.excludingLiteral(hostsExcluding{h, excluded}, c)
				conflict = append(conflict, excluding...)
			}
			if l, isLine := a.(lineOperand); !ok && isLine {
				if readable, known := v.readableLine(c.test); known {
					literal, ok = v.excludingLiteral(l.inReadableLine(), c)
					conflict = append(conflict, readable)
				}
			}
			if !ok {
				continue nextConstraint
			}
			conflict = append(conflict, literal)
		}
		return conflict
	}
	return nil
}

// readableLine finds a constraint that keeps a line from matching t merely because it cannot be read.
func (v *valueConstraints) readableLine(t *valueTest) (sat.Formula, bool) {
	for _, c := range v.mustFail {
		if (c.test.op == t.op || c.test.op == lang.OpRuns) && !c.test.written.BestEffort && !isOpaque(c.test.op) {
			return c.literal, true
		}
	}
	for _, c := range v.mustPass {
		// An allow-list does not look at an indirect command, whose program may be known only at run time.
		all := commandsOf(c.test)
		if all != nil && (t.op == lang.OpTouches || !slices.ContainsFunc(all, (*commandSet).mayRunIndirectly)) {
			return c.literal, true
		}
	}
	return sat.True, false
}

// hostsExcluding is a hostSet minus some other sets.
type hostsExcluding struct {
	*hostSet
	excluded []*hostSet
}

func (b hostsExcluding) subset(other operand) (must, may bool) {
	return b.subsetExcluding(other, b.excluded)
}

// excludingLiteral finds a constraint that keeps the value from matching the given operand of the constraint c, and
// returns its literal. The property of c says whether the value has to match in all readings, or only in some.
func (v *valueConstraints) excludingLiteral(a operand, c constraint) (sat.Formula, bool) {
	inAllReadings := c.property == mayFail
	for _, other := range v.mustPass {
		if other.test != c.test && len(other.test.operands) > 0 && every(other.test.operands, func(b operand) bool {
			must, may := b.disjoint(a)
			may = may && (!v.mayRunInCwd || c.test.op != lang.OpPathGlob)
			return may || must && inAllReadings
		}) {
			return other.literal, true
		}
	}
	for _, other := range v.mustFail {
		if slices.ContainsFunc(other.test.operands, func(b operand) bool {
			must, may := a.subset(b)
			return may || must && inAllReadings
		}) {
			return other.literal, true
		}
	}
	return sat.True, false
}

// enumeratedConflict finds an `eq` test that leaves the value only a few possibilities, each of which violates
// some constraint.
func (v *valueConstraints) enumeratedConflict(constraints []constraint) []sat.Formula {
	for _, c := range v.mustPass {
		if c.test.op != lang.OpEq {
			continue
		}
		if used, ok := v.refuteEach(c.test, constraints); ok {
			return append([]sat.Formula{c.literal}, used...)
		}
	}
	return nil
}

// refuteEach uses the engine's matchers to check every value that passes an `eq` test. If each value violates one of
// the constraints, it returns the literals of the violated constraints.
func (v *valueConstraints) refuteEach(eq *valueTest, constraints []constraint) (used []sat.Formula, ok bool) {
	for _, a := range eq.operands {
		literal, isLiteral := a.(*textSet)
		if !isLiteral || literal.finiteValues() == nil {
			return nil, false
		}
		for _, value := range literal.finiteValues() {
			i := slices.IndexFunc(constraints, func(c constraint) bool { return c.alwaysViolatedBy(value, v.mayRunInCwd) })
			if i < 0 {
				return nil, false
			}
			used = append(used, constraints[i].literal)
		}
	}
	return used, true
}

// alwaysViolatedBy reports whether a value violates the constraint, whatever its key and the rest of the call.
func (c constraint) alwaysViolatedBy(v *jsonval.Value, mayRunInCwd bool) bool {
	// An operator such as `runs` also reads the `args` beside the value, so the value alone does not decide the result.
	// And a filter may select only some of the addresses in it.
	if c.filter.form == lang.TrustAddress || !c.property.isTestResult() || match.OperatorOf(c.test.op).ReadsWordLists ||
		!c.test.resultHoldsAnywhere(c.property, !c.want, v, mayRunInCwd) {
		return false
	}
	violatedUnder := func(key string) bool { return c.test.hasProperty(c.property, key, v, Where{}) != c.want }
	// path_glob and egress read a value differently if its key is named like a URL.
	return violatedUnder("v") && (c.test.op != lang.OpPathGlob && c.test.op != opEgress || violatedUnder("uri"))
}

func every[T any](list []T, f func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !f(item) })
}
