package clause

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
)

// opEgress is the test of an `egress` condition.
const opEgress lang.Op = "egress"

// test is an operator with its operands, of which a reading must fit one.
type test struct {
	op       lang.Op
	written  lang.Clause // without what it selects
	egress   lang.Egress
	not      bool // it is the opposite of written
	operands []operand
	// flipped passes the readable values that this fails, where each value has one reading.
	flipped  *test
	lines    map[parsed]bool
	compiled map[probe]func(*match.Subject) bool
}

// operand is a set of readings. Its answers are certain, and false where it cannot tell.
type operand interface {
	// within reports whether each reading that fits it fits other, and whether
	// a restriction that matches a value by it would by other too.
	within(other operand) (sure, may bool)
	// apart reports whether no value can surely fit both, and whether a
	// restriction by other misses every value that surely fits this one.
	apart(other operand) (sure, may bool)
	// samples lists values that should fit, or nearly.
	samples() []*jsonval.Value
	// language is about the strings that fit, or nil.
	language() *regular.Language
}

func (s *Space) test(c lang.Clause) *test {
	known := operators[c.Op]
	written := lang.Clause{Op: cmp.Or(known.sameAs, c.Op), Values: c.Values, IgnoreCase: c.IgnoreCase, Ancestors: c.Ancestors}
	values := make([]string, len(c.Values))
	for i, v := range c.Values {
		if values[i] = v.String(); v.Kind() == jsonval.String || known.opposite != "" || written.Op == lang.OpEq {
			values[i] = string(v.Canonical())
		}
	}
	slices.Sort(values)
	key := fmt.Sprint(written.Op, c.IgnoreCase, c.Ancestors, slices.Compact(values))
	if t := s.tests[key]; t != nil {
		return t
	}
	t := &test{op: written.Op, written: written, operands: operandsOf(written)}
	if t.op == lang.OpRuns {
		t.lines = map[parsed]bool{}
	}
	s.tests[key] = t
	if known.opposite != "" {
		written.Op = known.opposite
		t.flipped = s.test(written)
	} else if c.Op == lang.OpLongerThan {
		t.flipped = &test{op: t.op, written: written, not: true, flipped: t, operands: []operand{t.operands[0].(halfLine).rest()}}
	}
	return t
}

// anyOf stands for all tests with an operator, in claims that do not depend on the operands.
func (s *Space) anyOf(op lang.Op) *test {
	return s.test(lang.Clause{Op: op, Values: []*jsonval.Value{jsonval.NewString("mcpfw-matches-nothing")}})
}

func (s *Space) hostTest(to, except []string) *test {
	key := fmt.Sprintf("egress %q %q", to, except)
	if s.tests[key] == nil {
		t := &test{op: opEgress, egress: lang.Egress{To: to, Except: except, Optional: true}}
		var out []*host
		for _, entry := range except {
			out = append(out, newHost(opEgress, entry, nil))
		}
		for _, entry := range to {
			t.operands = append(t.operands, newHost(opEgress, entry, out))
		}
		s.tests[key] = t
	}
	return s.tests[key]
}

// probe is a question that the real matcher answers: whether a source has a value with a trait.
type probe struct {
	source *source // nil for the one member of an object
	trait  trait
}

// run asks the real matcher.
func (t *test) run(p probe, subject *match.Subject) bool {
	holds := t.compiled[p]
	if holds == nil {
		if holds = t.compile(p); t.compiled == nil {
			t.compiled = map[probe]func(*match.Subject) bool{}
		}
		t.compiled[p] = holds
	}
	return holds(subject)
}

func (t *test) compile(p probe) func(*match.Subject) bool {
	c := t.written
	if c.Arg = []string{"$[*]"}; p.source != nil {
		c = p.source.clause(c)
	}
	var holds func(*match.Subject) bool
	permission := p.trait == unsafe || t.op == opEgress && p.trait == mayFail
	if t.op == opEgress {
		e := t.egress
		e.Arg = c.Arg
		e.To = append(slices.Clip(e.To), "none") // a list may be empty, and `to` may not
		compiled, _ := match.NewEgress(e, map[string][]string{"none": nil}, permission)
		holds = compiled.Holds
	} else {
		c.Optional, c.Not = true, (p.trait != mayPass) != t.not
		compiled, _ := match.NewClause(c, permission) // it compiled as written
		holds = compiled.Holds
	}
	return func(s *match.Subject) bool { return holds(s) != permission }
}

// has reports whether a value under a key has a trait.
func (t *test) has(is trait, key string, v *jsonval.Value) bool {
	ask := func() bool {
		return t.run(probe{trait: is}, &match.Subject{Args: jsonval.NewObject(jsonval.Field(key, v))})
	}
	if t.op != lang.OpRuns || v.Kind() != jsonval.String {
		return ask()
	}
	// Parsing a shell line costs far more than any other test.
	line := parsed{is, key, v.Text()}
	if _, ok := t.lines[line]; !ok {
		t.lines[line] = ask()
	}
	return t.lines[line]
}

type parsed struct {
	trait     trait
	key, line string
}

func texts(all ...string) []*jsonval.Value {
	values := make([]*jsonval.Value, len(all))
	for i, text := range all {
		values[i] = jsonval.NewString(text)
	}
	return values
}
