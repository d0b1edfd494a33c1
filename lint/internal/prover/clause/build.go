package clause

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// Request says what arguments are to be built for.
type Request struct {
	Literals []sat.F
	Schema   *schema.Schema
	// Valid says that the schema must take the arguments. Otherwise it only suggests.
	Valid bool
	// Fixed holds values that stand whatever the literals say.
	Fixed []schema.Setting
	// Wanted is a place that must have some value.
	Wanted schema.Path
	// Destination asks for one, and Reported says that the call may have one.
	Destination, Reported bool
}

// rule is a demand on the values of a source: on one of them, or on all.
type rule struct {
	demand
	source *source
	scope  scope
}

// spot is a place with the demands that its value has taken on. With no path, it is the destination.
type spot struct {
	path    schema.Path
	variant bool // its key is in another case than a clause's
	demands []demand
	value   *jsonval.Value
}

type builder struct {
	Request
	always []rule
	spots  []*spot
}

// Build tries to make the literals true. Only [Space.Holds] says whether it did.
func (s *Space) Build(r Request) (args *jsonval.Value, destination string) {
	b := &builder{Request: r}
	var some []rule
	affirmed, denied := s.split(r.Literals)
	for _, a := range denied {
		some = b.take(a, false, some)
	}
	for _, a := range affirmed {
		some = b.take(a, true, some)
	}
	if r.Wanted != nil {
		b.settle(&spot{path: r.Wanted}, demand{has: true})
	}
	if r.Destination {
		b.settle(&spot{}, demand{has: true})
	}
	// Those that only ask for a value come last, as the others may bring one.
	slices.SortStableFunc(some, func(x, y rule) int { return int(min(y.trait, 1)) - int(min(x.trait, 1)) })
	for _, one := range some {
		b.meet(one)
	}
	args, _ = r.Schema.Args(b.settings()...)
	if b.mend(args, nil) {
		args, _ = r.Schema.Args(b.settings()...)
	}
	for _, at := range b.spots {
		if at.path == nil {
			destination = at.value.Text()
		}
	}
	return args, destination
}

// take files a literal under the rules for all values, or adds it to those for some value.
func (b *builder) take(a *atom, has bool, some []rule) []rule {
	c := a.claim
	if a.alike != nil {
		c = *a.alike
	}
	if w := a.whole; w != nil {
		d := w.satisfied()
		d.has = d.has == has
		if has == w.every {
			for _, src := range w.sources {
				b.always = append(b.always, rule{d, src, seen})
			}
		}
		if has || w.every {
			some = append(some, rule{d, w.sources[0], firm})
		}
		return some
	}
	one := rule{demand{trait: c.trait, test: c.test, has: has}, c.source, c.scope}
	switch {
	case c.opaque != "":
	case has:
		some = append(some, one)
	case c.trait != stray:
		b.always = append(b.always, one)
	}
	return some
}

func (b *builder) settings() []schema.Setting {
	var set []schema.Setting
	for _, at := range b.spots {
		if at.path != nil {
			set = append(set, schema.Setting{Path: at.path, Value: at.value})
		}
	}
	return append(set, b.Fixed...)
}

func (b *builder) fixed(path schema.Path) bool {
	return slices.ContainsFunc(b.Fixed, func(f schema.Setting) bool {
		n := min(len(f.Path), len(path))
		return path != nil && slices.Equal(f.Path[:n], path[:n])
	})
}

// meet gives a rule's demand to the first place whose value can take it on.
func (b *builder) meet(one rule) {
	for _, f := range b.Fixed {
		if f.Value != nil && one.source.reaches(f.Path) && (one.trait == exists || one.met(f.Path.Key(), f.Value)) {
			return
		}
	}
	for _, at := range b.spots {
		if one.trait != stray && one.source.reaches(at.path) && (!at.variant || one.scope > firm) && b.settle(at, one.demand) {
			return
		}
	}
	for _, at := range b.places(one) {
		taken := slices.ContainsFunc(b.spots, func(other *spot) bool { return slices.Equal(other.path, at.path) })
		if !taken && !b.fixed(at.path) && b.settle(at, one.demand) {
			return
		}
	}
}

// settle looks for a value that also meets d, and keeps the spot if there is one.
func (b *builder) settle(at *spot, d demand) bool {
	demands := append(slices.Clip(at.demands), d)
	v := at.value
	if v == nil || !d.met(at.path.Key(), v) {
		v = b.choose(at, slices.Concat(demands, b.binding(at)))
	}
	if v == nil {
		return false
	}
	if at.value == nil {
		b.spots = append(b.spots, at)
	}
	at.value, at.demands = v, demands
	return true
}

// binding lists the demands on every value that a spot's is one of.
func (b *builder) binding(at *spot) (demands []demand) {
	reaches := map[*source]bool{}
	for _, r := range b.always {
		inside, known := reaches[r.source]
		if !known {
			inside = r.source.reaches(at.path)
			reaches[r.source] = inside
		}
		if inside && (!at.variant || r.scope > firm) {
			d := r.demand
			d.skips = r.source.skips != ""
			demands = append(demands, d)
		}
	}
	return demands
}

// mend replaces the values that the schema brought, where they break a rule. It reports whether it did.
func (b *builder) mend(v *jsonval.Value, path schema.Path) (changed bool) {
	if path != nil && slices.ContainsFunc(b.spots, func(at *spot) bool { return slices.Equal(at.path, path) }) {
		return false
	}
	for i, m := range v.Children() {
		step := schema.Step{Key: m.Key}
		if v.Kind() == jsonval.Array {
			step = schema.Step{Elem: true, Index: i}
		}
		changed = b.mend(m.Value, path.Then(step)) || changed
	}
	if kind := v.Kind(); kind == jsonval.Object || kind == jsonval.Array || kind == jsonval.Null || b.fixed(path) {
		return changed
	}
	at := &spot{path: path}
	demands := b.binding(at)
	if every(demands, func(d demand) bool { return d.met(path.Key(), v) }) {
		return false
	}
	// With no value that will do, it is left out, and a list with it.
	if at.value = b.choose(at, demands); at.value == nil && path[len(path)-1].Elem {
		at.path, at.value = path[:len(path)-1], jsonval.NewArray()
	}
	b.spots = append(b.spots, at)
	return true
}
