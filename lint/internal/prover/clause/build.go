package clause

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// Request describes the arguments that [Theory.Build] is to build.
type Request struct {
	Literals []sat.Formula
	Schema   *schema.Schema
	// MustBeValid requires values that Schema accepts. Otherwise they are only preferred.
	MustBeValid bool
	// Fixed lists values that the arguments must have, whatever the literals say.
	Fixed []schema.Setting
	// Wanted, if set, is a path in the arguments that must have a value.
	Wanted schema.Path
	// NeedsDestination requires the call to have a destination.
	NeedsDestination bool
	// AllowsDestination lets a literal be satisfied by the destination, in place of an argument.
	AllowsDestination bool
	Where             Where
	// Vouchers may make values trusted. A value gets one only if it cannot do without.
	Vouchers []Voucher
}

// requirement is a constraint on the values of a source.
type requirement struct {
	constraint
	source *source
	scope  scope
}

// slot is a place in the arguments, with its value so far and the constraints assigned to it. The slot with a
// nil path is the call's destination.
type slot struct {
	path        schema.Path
	otherCase   bool // its key differs from the clause's in letter case
	constraints []constraint
	value       *jsonval.Value
	voucher     Voucher // nil unless the value is trusted
}

// builder fills slots greedily, and never backtracks.
type builder struct {
	Request
	universal   []requirement // every value of the source must meet these
	existential []requirement // some value of the source must meet these
	slots       []*slot
	noLine      map[string]bool
}

// Build tries to build arguments that make the literals true. It may fail, so check the result with [Theory.Eval].
func (th *Theory) Build(r Request) (call Call) {
	b := &builder{Request: r, noLine: th.noLine}
	asserted, negated := th.split(r.Literals)
	for _, a := range negated {
		b.addLiteral(a, false)
	}
	for _, a := range asserted {
		b.addLiteral(a, true)
	}
	if r.Wanted != nil {
		b.assign(&slot{path: r.Wanted}, constraint{want: true})
	}
	if r.NeedsDestination {
		b.assign(&slot{}, constraint{want: true})
	}
	// Requirements that only ask for a value to exist go last, because meeting the other requirements may already add
	// such a value.
	slices.SortStableFunc(b.existential, func(x, y requirement) int {
		return int(min(y.property, 1)) - int(min(x.property, 1))
	})
	for _, req := range b.existential {
		b.satisfy(req)
	}
	call.Inputs = b.addOtherArguments(asserted, negated)
	call.Args, _ = r.Schema.Args(b.settings()...)
	changed := b.repair(call.Args, nil)
	if changed {
		call.Args, _ = r.Schema.Args(b.settings()...)
	}
	for _, sl := range b.slots {
		if sl.path == nil {
			call.Destination = sl.value.Text()
		}
		if sl.voucher != nil {
			call.Vouched = append(call.Vouched, Vouched{sl.voucher, sl.value})
		}
	}
	return call
}

// addLiteral turns an atom with a truth value into requirements.
func (b *builder) addLiteral(a *atom, value bool) {
	p := a.predicate
	if a.hint != nil {
		p = *a.hint
	}
	if w := a.whole; w != nil {
		c := w.constraint()
		c.want = c.want == value
		c.where, c.orTrusted = b.Where, w.untrusted
		if w.ignoresFolders {
			c.where = b.Where.withoutFolders()
		}
		if value == w.every {
			for _, src := range w.sources {
				b.universal = append(b.universal, requirement{c, src, scopeDeclared})
			}
		}
		if value || w.every {
			b.existential = append(b.existential, requirement{c, w.sources[0], scopeExact})
		}
		return
	}
	c := constraint{property: p.property, test: p.test, want: value, filter: p.filter, where: b.Where}
	req := requirement{c, p.source, p.scope}
	switch {
	case p.opaque != "":
	case value:
		b.existential = append(b.existential, req)
	case p.property != wrongCase:
		b.universal = append(b.universal, req)
	}
}

func (b *builder) settings() []schema.Setting {
	var set []schema.Setting
	for _, sl := range b.slots {
		if sl.path != nil {
			set = append(set, schema.Setting{Path: sl.path, Value: sl.value})
		}
	}
	return append(set, b.Fixed...)
}

// isFixed reports whether a fixed setting is at, above or below the path.
func (b *builder) isFixed(path schema.Path) bool {
	return slices.ContainsFunc(b.Fixed, func(f schema.Setting) bool {
		n := min(len(f.Path), len(path))
		return path != nil && slices.Equal(f.Path[:n], path[:n])
	})
}

// satisfy assigns an existential requirement to the first slot that can meet it. It tries the slots in use
// before it adds one.
func (b *builder) satisfy(req requirement) {
	for _, f := range b.Fixed {
		if f.Value == nil || !req.source.selects(f.Path) {
			continue
		}
		if req.metBy(f.Path.Key(), f.Value) {
			return
		}
	}
	for _, sl := range b.slots {
		if req.property == wrongCase || !req.source.selects(sl.path) || !sl.inScope(req.scope) {
			continue
		}
		assigned := b.assign(sl, req.constraint)
		if assigned {
			return
		}
	}
	for _, sl := range b.candidateSlots(req) {
		taken := slices.ContainsFunc(b.slots, func(other *slot) bool { return slices.Equal(other.path, sl.path) })
		if taken || b.isFixed(sl.path) {
			continue
		}
		assigned := b.assign(sl, req.constraint)
		if assigned {
			return
		}
	}
}

func (sl *slot) inScope(in scope) bool { return !sl.otherCase || in > scopeExact }

// assign adds a constraint to a slot, and changes its value if need be. If no value meets all of the slot's
// constraints, it returns false and changes nothing.
func (b *builder) assign(sl *slot, c constraint) bool {
	constraints := append(slices.Clip(sl.constraints), c)
	v, voucher := sl.value, sl.voucher
	c.voucher = voucher
	if v == nil || !c.metBy(sl.path.Key(), v) {
		v, voucher = b.chooseVouched(sl, slices.Concat(constraints, b.universalAt(sl)))
	}
	if v == nil {
		return false
	}
	if sl.value == nil {
		b.slots = append(b.slots, sl)
	}
	sl.value, sl.voucher, sl.constraints = v, voucher, constraints
	return true
}

// universalAt returns the universal constraints that apply to a slot's value.
func (b *builder) universalAt(sl *slot) (constraints []constraint) {
	selects := map[*source]bool{}
	for _, r := range b.universal {
		selected, known := selects[r.source]
		if !known {
			selected = r.source.selects(sl.path)
			selects[r.source] = selected
		}
		if selected && sl.inScope(r.scope) {
			c := r.constraint
			c.skipUnreadable = r.source.skipGroup != ""
			constraints = append(constraints, c)
		}
	}
	return constraints
}

// repair checks the filler values, at and below the path, that Schema.Args added to make the arguments valid. For each
// filler value that violates a universal requirement, it adds a slot with a replacement. It reports whether it added
// any slot.
func (b *builder) repair(v *jsonval.Value, path schema.Path) (changed bool) {
	if path != nil && slices.ContainsFunc(b.slots, func(sl *slot) bool { return slices.Equal(sl.path, path) }) {
		return false
	}
	for i, m := range v.Children() {
		step := schema.Step{Key: m.Key}
		if v.Kind() == jsonval.Array {
			step = schema.Step{Elem: true, Index: i}
		}
		childChanged := b.repair(m.Value, path.Then(step))
		changed = changed || childChanged
	}
	if kind := v.Kind(); kind == jsonval.Object || kind == jsonval.Array || kind == jsonval.Null || b.isFixed(path) {
		return changed
	}
	sl := &slot{path: path}
	constraints := b.universalAt(sl)
	if every(constraints, func(c constraint) bool { return c.metBy(path.Key(), v) }) {
		return false
	}
	// If no value meets the constraints, leave the member out. If the value is an element of a list, make the list empty.
	sl.value, sl.voucher = b.chooseVouched(sl, constraints)
	if sl.value == nil && path[len(path)-1].Elem {
		sl.path, sl.value = path[:len(path)-1], jsonval.NewArray()
	}
	b.slots = append(b.slots, sl)
	return true
}
