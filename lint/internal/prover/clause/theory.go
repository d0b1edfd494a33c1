// Package clause is the prover's theory of arguments. It translates clauses into formulas ([Theory.Clause]), finds
// literals that contradict each other ([Theory.Conflict]), and builds arguments that satisfy literals ([Theory.Build]).
// To add an operator, add a row in operators.go.
//
// A source is where a clause gets its values: an argument path, a kind of argument, or the call's destination. A
// test is an operator with its operands. A reading is one way in which a server may interpret a value, such as a
// path after percent-decoding. A shape is the keys and types that a tool's schema declares. Package prover defines
// the other terms.
//
// Nearly every atom says: "some value of this source may pass (or may fail) this test, in some reading". A restriction
// asserts such an atom: some value may pass. A permission negates such an atom: no value may fail. Literals conflict if
// an asserted atom needs a value that the negated atoms rule out.
package clause

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// Theory owns the atoms of a graph that are about a call's arguments.
type Theory struct {
	graph    *sat.Graph
	atoms    map[sat.Formula]*atom
	interned map[predicate]sat.Formula
	sources  map[sourceKey]*source
	tests    map[string]*valueTest

	fixedSources []*source // the sources that have a fixedPath
	shapeKeys    map[*toolschema.Shape]string
	noLine       map[string]bool // the searches for a shell line that have failed
}

// NewTheory returns a theory that adds its atoms to g.
func NewTheory(g *sat.Graph) *Theory {
	return &Theory{
		graph:     g,
		atoms:     map[sat.Formula]*atom{},
		interned:  map[predicate]sat.Formula{},
		sources:   map[sourceKey]*source{},
		tests:     map[string]*valueTest{},
		shapeKeys: map[*toolschema.Shape]string{},
		noLine:    map[string]bool{},
	}
}

// scope says which values of a source count. Each scope includes the ones before it.
type scope uint8

const (
	scopeExact    scope = iota // the values under the exact, declared key
	scopeDeclared              // also the values that a server may use in their place; a permission checks these
	scopeAll                   // also under undeclared keys; a restriction checks these
)

// property is a statement about one value.
type property uint8

const (
	exists      property = iota
	mayPass              // some reading passes the test, or the value cannot be read
	mayFail              // some reading fails the test, or the value cannot be read or is unsafe
	unsafeValue          // the value passes no permission, even one with `not`
	wrongCase            // the value's key is in another letter case, and the exact key is missing
)

func (p property) isTestResult() bool { return p == mayPass || p == mayFail }

// opposite swaps mayPass and mayFail.
func (p property) opposite() property { return mayPass + mayFail - p }

// predicate is the meaning of an atom: some value of a source, within a scope, has a property.
type predicate struct {
	source   *source
	scope    scope
	property property
	test     *valueTest
	filter   filter
	// opaque, if set, makes this a predicate of unknown meaning. The text only tells it apart from others.
	opaque string
}

type atom struct {
	predicate
	formula sat.Formula
	// whole is set for a clause whose `match` overrides the default quantifier (any or all), or whose operator is opaque.
	whole *wholeClause
	// hint suggests how to build a call that makes an opaque atom true. No proof depends on it.
	hint *predicate
	// only is set for the condition `only_args`.
	only *match.OnlyArgs
}

// wholeClause is a clause that is modelled as one atom, and not broken down into statements about single values. Two
// such clauses with the same signature can still be compared: see [wholeClause.implies].
type wholeClause struct {
	signature      string
	sources        []*source
	test           *valueTest
	untrusted      filter // set if a trusted value passes too
	permission     bool
	not            bool
	every          bool // all values must satisfy the clause, not just one
	matches        func(*match.ParsedCall) bool
	ignoresFolders bool // see [Theory.ClauseWithoutFolders]
}

func (th *Theory) atom(p predicate) *atom {
	if p.scope == scopeAll && p.source != nil && (p.test == nil || !match.OperatorOf(p.test.op).ReadsWordLists) {
		p.source = p.source.shared // a restriction sees undeclared values too, so both sides see the same
	}
	f, ok := th.interned[p]
	if !ok {
		f = th.graph.Atom()
		th.interned[p], th.atoms[f] = f, &atom{predicate: p, formula: f}
		if p.opaque == "" && p.source.links && p.property == exists {
			th.hintLink(th.atoms[f])
		}
	}
	return th.atoms[f]
}

// someValue returns the formula "one of the sources has a value with the property".
func (th *Theory) someValue(sources []*source, in scope, prop property, t *valueTest) sat.Formula {
	return th.someFiltered(sources, in, prop, t, filter{})
}

// someFiltered is [Theory.someValue] for the values that a filter selects.
func (th *Theory) someFiltered(sources []*source, in scope, prop property, t *valueTest, f filter) sat.Formula {
	if prop == mayFail && t.complement != nil {
		prop, t = mayPass, t.complement
	}
	if prop == mayFail && t.excepted != nil {
		return th.graph.Or(
			th.someFiltered(sources, in, mayFail, t.unexcepted, f), th.someFiltered(sources, in, mayPass, t.excepted, f))
	}
	var each []sat.Formula
	for _, src := range sources {
		p := predicate{source: src, scope: in, property: prop, test: t, filter: f}
		if src.destination && t.readsLinks() { // the call's destination is no text
			p.test = th.hostTest(t.egress.To, t.egress.Except, false)
		}
		each = append(each, th.atom(p).formula)
	}
	return th.graph.Or(each...)
}

// present returns the formula "a source has a value, whether or not the server ignores letter case in keys".
func (th *Theory) present(sources []*source) sat.Formula {
	f := th.someValue(sources, scopeExact, exists, nil)
	for _, src := range sources {
		if src.path != nil {
			emptyVariant := th.atom(predicate{source: src, opaque: "a key in another case is empty"})
			f = th.graph.And(f, emptyVariant.formula.Not())
		}
	}
	return f
}

// missing returns the formula "the clause's value is missing". Either the arguments lack the value, or the inputs of a
// follow-up request do. Inputs in which the clause selects no value at all do not count, because the matcher ignores
// them.
func (th *Theory) missing(sources []*source) sat.Formula {
	absent := th.present(sources).Not()
	return th.graph.Or(absent, th.atom(predicate{opaque: "inputs lack " + sourcesKey(sources)}).formula)
}

func sourcesKey(sources []*source) string {
	ids := make([]string, len(sources))
	for i, src := range sources {
		ids[i] = fmt.Sprintf("%p", src)
	}
	slices.Sort(ids)
	return strings.Join(slices.Compact(ids), " ")
}

// Clause returns the formula for a clause. It fails if the engine would refuse the clause. pair is nil unless
// the tool's schema differs between the sides.
func (th *Theory) Clause(c lang.Clause, permission bool, pair *ShapePair, trust Trust) (sat.Formula, error) {
	if _, err := match.NewClause(c, permission); err != nil {
		return sat.False, err
	}
	if c.Op == lang.OpTrusted {
		c.Not, c.Values = c.Not == c.Values[0].True(), []*jsonval.Value{jsonval.NewBool(true)}
	}
	sources := th.sourcesUnder(trust, c, permission, pair)
	wholeAtom := func(signature string) sat.Formula { return th.wholeAtom(c, permission, pair, trust, signature).formula }
	if isOpaque(c.Op) || (c.Expands || len(c.Except) > 0) && !operators[c.Op].expands {
		written, err := json.Marshal(c)
		return wholeAtom(fmt.Sprintf("%s %v %p", written, permission, pair.own())), err
	}
	if c.Op == lang.OpExists {
		wanted := c.Values[0].True() != c.Not
		if wanted == permission {
			return th.present(sources).Is(wanted), nil
		}
		return th.someValue(sources, scopeAll, exists, nil).Is(wanted), nil
	}
	t := th.trustedTestOf(c, trust)
	byDefault := th.restriction(sources, t, c.Not, c.Optional)
	if permission {
		byDefault = th.permission(sources, t, c.Not, c.Optional)
	}
	if c.Match == "" || (c.Match == lang.All) == permission {
		return byDefault, nil
	}
	// `match` overrides the default quantifier. That makes a restriction match fewer calls, and a permission more.
	signature := fmt.Sprint(sourcesKey(sources), permission, c.Not, c.Optional, match.OperatorOf(c.Op).ReadsWordLists)
	if t.kind() == lang.KindCommand { // the operands compare these options only for whole lines
		signature += fmt.Sprintf("%s %q %q %q %v", t.op, c.Except, c.Redirects, c.Sets, c.BestEffort)
	}
	overridden := wholeAtom(signature)
	switch {
	case !permission:
		return th.graph.And(byDefault, overridden), nil
	case c.Optional:
		return th.graph.Or(byDefault, overridden), nil
	}
	oneValuePasses := th.graph.And(overridden, th.missing(sources).Not())
	if !t.onlySearches() && t.op != lang.OpSQL { // see [sqlSet]
		oneValuePasses = th.graph.And(oneValuePasses, th.restriction(sources, t, c.Not, true))
	}
	return th.graph.Or(byDefault, oneValuePasses), nil
}

// wholeAtom returns the atom that stands for all of a valid clause.
func (th *Theory) wholeAtom(c lang.Clause, permission bool, pair *ShapePair, trust Trust, signature string) *atom {
	t := th.trustedTestOf(c, trust)
	if t.untrusted.trust != nil {
		signature += fmt.Sprintf(" %p %d", trust, t.untrusted.form)
	}
	compiled, _ := match.NewClause(c, permission)
	a := th.atom(predicate{test: t.valueTest, opaque: signature})
	a.whole = &wholeClause{
		signature: signature, sources: th.sourcesOf(c, permission, pair), test: t.valueTest, untrusted: t.untrusted,
		permission: permission, not: c.Not, every: c.Match == lang.All || c.Match == "" && permission,
		matches: compiled.Matches,
	}
	return a
}

func (th *Theory) permission(sources []*source, t trustedTest, not, optional bool) sat.Formula {
	refused := []sat.Formula{th.someValue(sources, scopeDeclared, wrongCase, nil)}
	if !optional {
		refused = append(refused, th.missing(sources))
	}
	if !not {
		return th.graph.Or(append(refused, th.someOutcome(sources, scopeDeclared, mayFail, t))...).Not()
	}
	if operators[t.op].hasUnsafeValues {
		refused = append(refused, th.someFiltered(sources, scopeDeclared, unsafeValue, th.unsafeTest(t.valueTest), t.untrusted))
	}
	return th.graph.Or(append(refused, th.someOutcome(sources, scopeDeclared, mayPass, t))...).Not()
}

func (th *Theory) restriction(sources []*source, t trustedTest, not, optional bool) sat.Formula {
	switch {
	case !not:
		return th.someOutcome(sources, scopeAll, mayPass, t)
	case optional:
		return th.someOutcome(sources, scopeAll, mayFail, t)
	}
	return th.graph.Or(th.missing(sources), th.someOutcome(sources, scopeAll, mayFail, t))
}

// Egress returns the formula for an `egress` condition.
func (th *Theory) Egress(
	e lang.Egress, lists map[string][]string, permission bool, pair *ShapePair, trusting Trusting,
) (sat.Formula, error) {
	if _, err := match.NewEgress(e, lists, permission); err != nil {
		return sat.False, err
	}
	selects := lang.Clause{Arg: e.Arg, Op: opEgress}
	if e.Links {
		selects.Op = opLinks
	}
	if len(e.Arg) == 0 {
		selects.Kind = lang.KindURL
	}
	sources := th.sourcesOf(selects, permission, pair)
	sources = append([]*source{th.source(sourceKey{destination: true}, nil)}, sources...)
	to, except := expandLists(e.To, lists), expandLists(e.Except, lists)
	t := trustedTest{valueTest: th.hostTest(to, except, e.Links), passes: !trusting.InRestriction}
	if e.OrTrusted && trusting.Trust != nil {
		t.untrusted = filter{trust: trusting.Trust, form: lang.TrustURL}
	}
	if !permission {
		return th.restriction(sources, t, false, true), nil
	}
	t.valueTest = th.hostTest(to, nil, e.Links)
	f := th.permission(sources, t, false, e.Optional)
	if len(except) > 0 {
		excepted := th.someFiltered(sources, scopeDeclared, mayPass, th.hostTest(except, nil, e.Links), t.untrusted)
		f = th.graph.And(f, excepted.Not())
	}
	return f, nil
}

// OpaqueAtom returns a new atom that proofs know nothing about. To make the atom true, [Theory.Build] builds a call
// that matches the given clause, read as a restriction.
func (th *Theory) OpaqueAtom(hint lang.Clause) sat.Formula {
	f := th.graph.Atom()
	p := predicate{source: th.sourcesOf(hint, false, nil)[0], scope: scopeAll, property: mayPass, test: th.testOf(hint)}
	th.atoms[f] = &atom{predicate: predicate{opaque: "hinted"}, formula: f, hint: &p}
	return f
}

// Owns reports whether a literal's atom belongs to this theory.
func (th *Theory) Owns(literal sat.Formula) bool { return th.atoms[literal.Positive()] != nil }
