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

// opEgress stands for an `egress` condition, which has no operator of its own.
// Only to select its sources, opLinks stands for one with `links`.
const opEgress, opLinks lang.Op = "egress", "links"

// valueTest is an operator with its operands. A reading passes if it matches one of the operands.
type valueTest struct {
	op           lang.Op
	written      lang.Clause // without `arg` and `kind`
	egress       lang.Egress
	negated      bool // the test passes the values that the written clause fails
	operands     []operand
	placeholders []string // in the operands and the exceptions
	// For path_glob with `except`, these are its operands alone, and its exceptions alone.
	unexcepted, excepted *valueTest
	effects              effects    // for `runs`
	files                *valueTest // for `touches`: its patterns, with path_glob
	// complement passes exactly the readable values that this test fails. It is set only for operators under
	// which a value has a single reading.
	complement *valueTest
	parseCache map[parseKey]bool
	compiled   map[matcherKey]func(*match.ParsedCall) bool
}

// operand is the set of readings that one operand of a clause matches.
//
// Proofs rely on subset and disjoint, so both must be sound: they return false when they cannot tell. Each has
// two results, for two senses of matching. A value "must match" an operand if all its readings do, as a
// permission requires. It "may match" if some reading does, which is enough for a restriction.
type operand interface {
	// subset reports whether matching this operand implies matching the other operand. The first result is for "must
	// match" on both sides of that implication, and the second for "may match".
	subset(other operand) (must, may bool)
	// disjoint reports what is ruled out for a value that must match this operand. The first result rules out that the
	// value "must match" the other operand, and the second that it "may match".
	disjoint(other operand) (must, may bool)
	// samples returns values that probably match, and some near misses.
	samples() []*jsonval.Value
	// language approximates the strings that match. It may return nil.
	language() *regular.Language
}

// subsumes reports whether the given operand is a subset of one of the test's operands, for both "must" and "may".
func (t *valueTest) subsumes(a operand) bool {
	return slices.ContainsFunc(t.operands, func(b operand) bool {
		must, may := a.subset(b)
		return must && may
	})
}

// testOf returns the test of a clause. Clauses with the same operator and operands share one.
func (th *Theory) testOf(c lang.Clause) *valueTest {
	row := operators[c.Op]
	written := lang.Clause{
		Op: cmp.Or(row.sameAs, c.Op), Values: c.Values, IgnoreCase: c.IgnoreCase, Ancestors: c.Ancestors,
		Except: c.Except, Expands: hasTemplate(c) || c.Expands && (!row.expands || c.Op == lang.OpRuns),
		Redirects: c.Redirects, Sets: c.Sets, Writes: c.Writes, KnownWrites: c.KnownWrites, Removes: c.Removes,
		BestEffort: c.BestEffort, SQL: c.SQL,
	}
	values := make([]string, len(c.Values))
	for i, v := range c.Values {
		values[i] = v.String()
		if v.Kind() == jsonval.String || row.opposite != "" || written.Op == lang.OpEq {
			values[i] = string(v.Canonical())
		}
	}
	slices.Sort(values)
	key := fmt.Sprint(written.Op, c.IgnoreCase, c.Ancestors, slices.Compact(values), written.Expands) +
		fmt.Sprintf("%q%q%q%t%t%t%t", c.Except, c.Redirects, c.Sets, c.Writes, c.Removes, c.KnownWrites, c.BestEffort)
	if c.SQL != nil {
		key += fmt.Sprintf("%q", *c.SQL)
	}
	if t := th.tests[key]; t != nil {
		return t
	}
	t := &valueTest{op: written.Op, written: written, operands: operandsOf(written)}
	th.tests[key] = t
	if written.Expands {
		t.placeholders = match.Placeholders(slices.Concat(c.Texts(), c.Except, c.Redirects)...)
	}
	if t.op == lang.OpSQL {
		t.parseCache = map[parseKey]bool{}
	} else if t.kind() == lang.KindCommand {
		th.completeLineTest(t)
	} else if len(c.Except) > 0 && row.expands {
		alone := written
		alone.Except = nil
		t.unexcepted = th.testOf(alone)
		alone.Values, alone.Ancestors = stringValues(c.Except...), false
		t.excepted = th.testOf(alone)
	}
	if row.opposite != "" {
		written.Op = row.opposite
		t.complement = th.testOf(written)
	} else if c.Op == lang.OpLongerThan {
		notLonger := t.operands[0].(halfLine).complement()
		t.complement = &valueTest{
			op: t.op, written: written, negated: true, complement: t, operands: []operand{notLonger},
		}
	}
	return t
}

func (th *Theory) completeLineTest(t *valueTest) {
	c := t.written
	t.parseCache, t.effects.sets = map[parseKey]bool{}, c.Sets
	if len(c.Redirects) > 0 {
		targets := lang.Clause{Op: lang.OpPathGlob, Values: stringValues(c.Redirects...), Expands: c.Expands}
		t.effects.redirects = th.testOf(targets)
	}
	if t.op == lang.OpTouches {
		c.Op, c.Writes, c.KnownWrites, c.Removes, c.BestEffort = lang.OpPathGlob, false, false, false, false
		t.files = th.testOf(c)
	}
}

const matchesNothing = "mcpfw-matches-nothing"

// unsafeTest returns the test for the property unsafeValue, which does not depend on the operands of t.
func (th *Theory) unsafeTest(t *valueTest) *valueTest {
	c := t.written
	return th.testOf(lang.Clause{
		Op: c.Op, Values: stringValues(matchesNothing), Redirects: c.Redirects, Sets: c.Sets,
		Expands: c.Expands && match.Placeholders(c.Redirects...) != nil,
	})
}

func (th *Theory) hostTest(to, except []string, links bool) *valueTest {
	key := fmt.Sprintf("egress %q %q %t", to, except, links)
	if th.tests[key] == nil {
		t := &valueTest{op: opEgress, egress: lang.Egress{To: to, Except: except, Optional: true, Links: links}}
		var out []*hostSet
		for _, entry := range except {
			out = append(out, newHostSet(opEgress, entry, nil))
		}
		for _, entry := range to {
			t.operands = append(t.operands, newHostSet(opEgress, entry, out))
		}
		th.tests[key] = t
	}
	return th.tests[key]
}

// matcherKey identifies a compiled matcher, which answers whether a source has a value with a property.
type matcherKey struct {
	source   *source // nil to test the only member of an object
	property property
}

// onlySearches reports whether no clause can let a value through because it passes the test. No atom then says that a
// value may fail it.
func (t *valueTest) onlySearches() bool {
	return t.op == lang.OpTouches || t.written.BestEffort || t.written.SQL != nil && len(t.written.SQL.Statements) == 0
}

// eval asks the engine's matcher, and compiles it on first use.
func (t *valueTest) eval(key matcherKey, parsed *match.ParsedCall) bool {
	if key.property == mayFail && t.onlySearches() {
		key.property = mayPass
		return !t.eval(key, parsed)
	}
	matches := t.compiled[key]
	if matches == nil {
		matches = t.compile(key)
		if t.compiled == nil {
			t.compiled = map[matcherKey]func(*match.ParsedCall) bool{}
		}
		t.compiled[key] = matches
	}
	return matches(parsed)
}

func (t *valueTest) compile(key matcherKey) func(*match.ParsedCall) bool {
	c := t.written
	c.Arg = []string{"$[*]"}
	if key.source != nil {
		c = key.source.clause(c)
	}
	var matches func(*match.ParsedCall) bool
	permission := key.property == unsafeValue || t.op == opEgress && key.property == mayFail
	if t.op == opEgress {
		e := t.egress
		e.Arg = c.Arg
		e.To = append(slices.Clip(e.To), "none") // `to` must not be empty, but it may name an empty list
		compiled, _ := match.NewEgress(e, map[string][]string{"none": nil}, permission)
		matches = compiled.Matches
	} else {
		c.Optional, c.Not = true, (key.property != mayPass) != t.negated
		compiled, _ := match.NewClause(c, permission) // Theory.Clause has already compiled these operands
		matches = compiled.Matches
	}
	return func(call *match.ParsedCall) bool { return matches(call) != permission }
}

// hasProperty reports whether the value v, stored under key, has a property.
func (t *valueTest) hasProperty(prop property, key string, v *jsonval.Value, where Where) bool {
	ask := func() bool {
		return t.eval(matcherKey{property: prop}, where.parsed(jsonval.NewObject(jsonval.Field(key, v))))
	}
	if t.parseCache == nil || v.Kind() != jsonval.String {
		return ask()
	}
	// Cache the answer: parsing a shell line or SQL costs far more than any other test.
	line := parseKey{prop, key, v.Text(), where}
	if _, ok := t.parseCache[line]; !ok {
		t.parseCache[line] = ask()
	}
	return t.parseCache[line]
}

type parseKey struct {
	property  property
	key, line string
	where     Where
}

func stringValues(all ...string) []*jsonval.Value { return jsonval.NewStrings(all).Elems() }
