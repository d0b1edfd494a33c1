package clause

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// Trust replaces the outcome of a trusted value, and leaves any other alone. So a condition that asks for it needs no
// tests of its own: its atoms have a filter, and are about only the untrusted values of a source, or only the trusted.

// Trust is the set of values that some entries of `trust` have vouched for, after the earlier calls.
type Trust interface {
	// Within reports whether each of its values is provably in the other set too.
	Within(other Trust) bool
}

// Trusting says how a rule's conditions ask for trust.
type Trusting struct {
	Trust Trust // nil if nothing is trusted
	// InRestriction makes a trusted destination an exception, even where `egress` is read as a permission.
	InRestriction bool
}

// A filter selects some values of a source. The zero filter selects all.
type filter struct {
	trust   Trust
	form    lang.TrustForm // [lang.TrustText] stands for numbers too
	trusted bool           // it selects the trusted values, and not the others
}

func (f filter) key() string { return fmt.Sprintf("%p %d %t", f.trust, f.form, f.trusted) }

// within reports whether the other filter provably selects all that f does.
func (f filter) within(other filter) bool {
	switch {
	case other.trust == nil || f == other:
		return true
	case f.trust == nil || f.form != other.form || f.trusted != other.trusted:
		return false
	case f.trusted:
		return f.trust.Within(other.trust)
	}
	return other.trust.Within(f.trust)
}

// A trustedTest is a test, with the outcome that a trusted value gets in place of the test's own.
type trustedTest struct {
	*valueTest
	untrusted filter
	passes    bool
}

func (th *Theory) trustedTestOf(c lang.Clause, trust Trust) trustedTest {
	t := trustedTest{valueTest: th.testOf(c), passes: true}
	if trust != nil && asksForTrust(c) {
		t.untrusted.trust = trust
		if c.Op == lang.OpEmailDomain {
			t.untrusted.form = lang.TrustAddress
		}
	}
	return t
}

func asksForTrust(c lang.Clause) bool { return c.OrTrusted || c.Op == lang.OpTrusted }

// someOutcome is [Theory.someValue] for a test that may ask for trust.
func (th *Theory) someOutcome(sources []*source, in scope, prop property, t trustedTest) sat.Formula {
	switch hasProperty := prop == mayPass && t.passes || prop == mayFail && !t.passes; {
	case t.op == lang.OpTrusted && prop == mayFail:
		return th.someFiltered(sources, in, exists, nil, t.untrusted)
	case t.untrusted.trust == nil || !hasProperty:
		return th.someFiltered(sources, in, prop, t.valueTest, t.untrusted)
	}
	trusted := t.untrusted
	trusted.trusted = true
	return th.graph.Or(th.someValue(sources, in, prop, t.valueTest), th.someFiltered(sources, in, exists, nil, trusted))
}

// noValue is the operand of `trusted`, which passes a value only for being trusted.
type noValue struct{}

func trustedOperands(lang.Clause) []operand { return []operand{noValue{}} }

func (noValue) subset(operand) (must, may bool)   { return false, false }
func (noValue) disjoint(operand) (must, may bool) { return false, false }
func (noValue) language() *regular.Language       { return nil }
func (noValue) samples() []*jsonval.Value         { return knownValues }

// The rest of this file builds calls with trusted values. No proof depends on it.

// A Voucher is a prompt or a result that may come before a call.
type Voucher interface {
	// AddsTo reports whether a set gains what the voucher vouches for.
	AddsTo(set Trust) bool
	// Vouches returns what the voucher vouches for if it has the value.
	Vouches(v *jsonval.Value) []lang.TrustValue
}

// Vouched is a value of a call that a voucher must have.
type Vouched struct {
	Voucher
	Value *jsonval.Value
}

// knownValues share no word with the arguments of other examples, of which they would be echoes.
var knownValues = jsonval.MustParse(`["known", "someone@known.example", "https://known.example/", 4711, "/known"]`).Elems()

// selects reports whether the filter selects a value that only the voucher, which may be nil, has vouched for.
func (f filter) selects(voucher Voucher, v *jsonval.Value) bool {
	if f.trust == nil {
		return true
	}
	form := f.form
	if form == lang.TrustText && v.Kind() == jsonval.Number {
		form = lang.TrustNumber
	}
	hasForm := func(vouched lang.TrustValue) bool { return vouched.Form == form }
	return f.trusted == (f.isMetBy(voucher) && slices.ContainsFunc(voucher.Vouches(v), hasForm))
}

func (f filter) isMetBy(voucher Voucher) bool {
	return f.trust != nil && voucher != nil && voucher.AddsTo(f.trust)
}

// TrustsIn lists the sets that the literals ask about.
func (th *Theory) TrustsIn(literals []sat.Formula) (sets []Trust) {
	for _, l := range literals {
		a := th.atoms[l.Positive()]
		if a == nil {
			continue
		}
		set := a.filter.trust
		if a.whole != nil {
			set = a.whole.untrusted.trust
		}
		if set != nil && !slices.Contains(sets, set) {
			sets = append(sets, set)
		}
	}
	return sets
}

// chooseVouched is [builder.chooseValue] for a value that may be trusted. It returns the voucher too, if one is needed.
func (b *builder) chooseVouched(sl *slot, constraints []constraint) (*jsonval.Value, Voucher) {
	for _, voucher := range append([]Voucher{nil}, b.Vouchers...) {
		helps := func(c constraint) bool {
			return c.filter.isMetBy(voucher) && c.want == c.filter.trusted || c.orTrusted.isMetBy(voucher) && c.wantsPass()
		}
		lacks := func(c constraint) bool { return c.want && c.filter.trusted && !c.filter.isMetBy(voucher) }
		spoils := func(c constraint) bool { // unless the value has one form and lacks another
			hasItsForm := func(other constraint) bool { return other.filter.trust == nil || other.filter.form == c.filter.form }
			return c.want && !c.filter.trusted && c.filter.isMetBy(voucher) && every(constraints, hasItsForm)
		}
		if voucher != nil && !slices.ContainsFunc(constraints, helps) ||
			slices.ContainsFunc(constraints, lacks) || slices.ContainsFunc(constraints, spoils) {
			continue
		}
		for i := range constraints {
			constraints[i].voucher = voucher
		}
		if v := b.chooseValue(sl, constraints); v != nil {
			return v, voucher
		}
	}
	return nil, nil
}

// filtered returns the call with only the values that a filter selects.
func (c *Call) filtered(f filter) *Call {
	selects := func(v *jsonval.Value) bool {
		makesTrusted := func(x Vouched) bool { return x.Value.Equal(v) && f.selects(x.Voucher, v) == f.trusted }
		return slices.ContainsFunc(c.Vouched, makesTrusted) == f.trusted
	}
	var keep func(jsonval.Member) jsonval.Member
	keep = func(m jsonval.Member) jsonval.Member {
		if match.IsScalar(m.Value) && !selects(m.Value) {
			m.Value = jsonval.NewNull()
		} else {
			m.Value = m.Value.MapChildren(keep)
		}
		return m
	}
	part := &Call{Tool: c.Tool, Args: c.Args.MapChildren(keep), Shape: c.Shape, Where: c.Where}
	if selects(jsonval.NewString(c.Destination)) {
		part.Destination = c.Destination
	}
	return part
}

// answers returns what the engine would look up for the call, in a set that may be nil.
func (c *Call) answers(set Trust) *lang.Trusted {
	if set == nil {
		return nil
	}
	values := map[lang.TrustValue]bool{}
	for _, x := range c.Vouched {
		for _, v := range x.Vouches(x.Value) {
			values[v] = values[v] || x.AddsTo(set)
		}
	}
	return &lang.Trusted{By: map[string]map[lang.TrustValue]bool{"": values}}
}
