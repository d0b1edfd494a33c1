package clause

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// value is what some demands say of one value.
type value struct {
	in, out       []demand // all its readings are in, or out of, the test
	maybe, maynot []demand // some reading may be
}

// refute returns the literals behind demands that no one value meets, or nil.
func refute(demands []demand) []sat.F {
	var v value
	var given []sat.F // what says that the value is there at all
	for _, d := range demands {
		if d.has {
			given = append(given, d.why)
		}
	}
	for _, d := range demands {
		if d.trait == exists && !d.has {
			return append(given, d.why)
		}
		v.add(d)
		if d.test != nil && d.test.flipped != nil {
			v.add(demand{mayPass + mayFail - d.trait, d.test.flipped, d.has, d.why, false})
		}
	}
	for _, find := range []func([]demand) []sat.F{v.opposite, v.nowhere, v.enumerate} {
		if conflict := find(demands); conflict != nil {
			return append(conflict, given...)
		}
	}
	return nil
}

func (v *value) add(d demand) {
	switch {
	case d.trait == mayFail && d.has:
		v.maynot = append(v.maynot, d)
	case d.trait == mayFail:
		v.in = append(v.in, d)
	case d.trait == mayPass && d.has:
		v.maybe = append(v.maybe, d)
	case d.trait == mayPass:
		v.out = append(v.out, d)
	}
}

// opposite finds a demand that another plainly rules out.
func (v *value) opposite(demands []demand) []sat.F {
	for _, d := range demands {
		if !d.has {
			continue
		}
		for _, e := range demands {
			if !e.has && (e.trait == d.trait && e.test == d.test || d.trait == unsafe && e.trait == mayFail && e.test.op == d.test.op) {
				return []sat.F{d.why, e.why}
			}
		}
	}
	for _, d := range v.maynot {
		for _, e := range v.in {
			conflict := []sat.F{d.why, e.why}
			if e.test.readsAs(d.test) && every(e.test.operands, func(a operand) bool {
				if slices.ContainsFunc(d.test.operands, func(b operand) bool { sure, _ := a.within(b); return sure }) {
					return true
				}
				// An operand that no reading may fit need not lie within.
				i := slices.IndexFunc(v.out, func(out demand) bool {
					return e.test.op == d.test.op && out.test.op == d.test.op &&
						slices.ContainsFunc(out.test.operands, func(b operand) bool { sure, may := a.within(b); return sure && may })
				})
				if i >= 0 {
					conflict = append(conflict, v.out[i].why)
				}
				return i >= 0
			}) {
				return conflict
			}
		}
	}
	return nil
}

// readsAs guards against a test with no operands, as an empty list gives, of which all is true.
func (t *test) readsAs(other *test) bool { return len(t.operands) > 0 || t.op == other.op }

// nowhere finds a demand for a reading in some test, each operand of which another demand rules out.
func (v *value) nowhere([]demand) []sat.F {
	var excluded []*host
	var excluding []sat.F
	for _, d := range v.out {
		if d.test.op == opEgress && len(d.test.egress.Except) == 0 {
			excluding = append(excluding, d.why)
			for _, o := range d.test.operands {
				excluded = append(excluded, o.(*host))
			}
		}
	}
	for _, d := range slices.Concat(v.maybe, v.in) {
		conflict := []sat.F{d.why}
		if len(d.test.operands) == 0 && d.has {
			continue // what cannot be read matches even an empty list
		}
		if every(d.test.operands, func(a operand) bool {
			why, ok := v.excludes(a, d)
			if h, isHost := a.(*host); !ok && isHost && excluded != nil {
				if why, ok = v.excludes(beyond{h, excluded}, d); ok {
					conflict = append(conflict, excluding...)
				}
			}
			conflict = append(conflict, why)
			return ok
		}) {
			return conflict
		}
	}
	return nil
}

// beyond is a host, for a value that is in none of the excluded.
type beyond struct {
	*host
	excluded []*host
}

func (b beyond) within(other operand) (sure, may bool) { return b.withinBut(other, b.excluded) }

// excludes finds a demand under which the value cannot fit operand a as d asks.
func (v *value) excludes(a operand, d demand) (sat.F, bool) {
	surely := d.trait == mayFail
	for _, e := range v.in {
		if e.test != d.test && len(e.test.operands) > 0 && every(e.test.operands, func(b operand) bool {
			sure, may := b.apart(a)
			return may || sure && surely
		}) {
			return e.why, true
		}
	}
	for _, e := range v.out {
		if slices.ContainsFunc(e.test.operands, func(b operand) bool {
			sure, may := a.within(b)
			return may || sure && surely
		}) {
			return e.why, true
		}
	}
	return sat.True, false
}

// enumerate tries, with the real matchers, each value of a test that leaves only a few.
func (v *value) enumerate(demands []demand) []sat.F {
	for _, d := range v.in {
		conflict := []sat.F{d.why}
		if d.test.op == lang.OpEq && every(d.test.operands, func(a operand) bool {
			only := a.(*text).only()
			return only != nil && every(only, func(one *jsonval.Value) bool {
				i := slices.IndexFunc(demands, func(e demand) bool { return e.surelyBroken(one) })
				if i >= 0 {
					conflict = append(conflict, demands[i].why)
				}
				return i >= 0
			})
		}) {
			return conflict
		}
	}
	return nil
}

// surelyBroken reports whether a value breaks the demand wherever it stands.
func (d demand) surelyBroken(v *jsonval.Value) bool {
	if d.trait != mayPass && d.trait != mayFail || match.OperatorOf(d.test.op).Lists {
		return false // these also read what is beside the value
	}
	return d.test.has(d.trait, "v", v) != d.has && (d.test.op != lang.OpPathGlob || d.test.has(d.trait, "uri", v) != d.has)
}

func every[T any](list []T, f func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !f(item) })
}
