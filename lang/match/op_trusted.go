package match

import (
	"errors"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// This file is the operator `trusted` and the option `or_trusted`. Both read [ParsedCall.Trusted], which the engine has
// filled in by asking a store the conditions' [TrustQuestion]s.

func init() {
	register(Operator{Name: lang.OpTrusted, Reads: ReadsTextAndNumbers, compile: newTrustedTest})
}

func newTrustedTest(c lang.Clause) (valueTest, error) {
	if len(c.Values) != 1 || c.Values[0].Kind() != jsonval.Bool {
		return nil, errors.New("`trusted` takes true or false")
	}
	return failsAll{}, nil
}

// failsAll is what `trusted` says of a value that is not trusted.
type failsAll struct{}

func (failsAll) read(_ *ParsedCall, at site) outcomeSet {
	if !IsScalar(at.value) {
		return Unreadable.asSet()
	}
	return Fail.asSet()
}

// TakesOrTrusted reports whether `or_trusted` may stand beside the operator. It may not where a test finds something in a
// value, or reads a program: trust in such a text says nothing of what it does.
func (op Operator) TakesOrTrusted() bool {
	return !op.OpenEnded && !op.Heuristic && op.Kind != lang.KindCommand &&
		!slices.Contains([]lang.Op{lang.OpExists, lang.OpTrusted, lang.OpSQL}, op.Name)
}

// TrustQuestion is a value of a call that fares better if it is trusted.
type TrustQuestion struct {
	lang.Untrusted
	AnyOf []lang.TrustValue // it is trusted if one of these is
}

// trust is how one condition asks for trust.
type trust struct {
	base    string  // as in [lang.Trusted.Has]
	outcome Outcome // of a trusted value
}

// apply takes the operator's outcomes for one value, address or URL, and replaces them if that is trusted. A nil trust
// changes nothing.
func (t *trust) apply(call *ParsedCall, key, text string, set outcomeSet, forms func() []lang.TrustValue) outcomeSet {
	if t == nil || set == t.outcome.asSet() || call.Trusted == nil && call.questions == nil {
		return set
	}
	anyOf := forms()
	if slices.ContainsFunc(anyOf, func(v lang.TrustValue) bool { return call.Trusted.Has(t.base, v) }) {
		return t.outcome.asSet()
	}
	if call.questions != nil {
		call.questions(TrustQuestion{lang.Untrusted{Arg: key, Value: text}, anyOf})
	}
	return set
}

// orTrusted lets a value pass a test if the whole of it is trusted.
type orTrusted struct {
	valueTest
	trust *trust
}

func (t orTrusted) read(call *ParsedCall, at site) outcomeSet {
	set := t.valueTest.read(call, at)
	return t.trust.apply(call, at.key, at.value.Literal(), set, func() []lang.TrustValue { return wholeValue(at.value) })
}

// addTrust makes the clause's test ask for trust.
func (c *Clause) addTrust() {
	c.trust = &trust{outcome: Pass}
	if domains, ok := c.test.(emailDomains); ok {
		domains.trust = c.trust
		c.test = domains
	} else {
		c.test = orTrusted{c.test, c.trust}
	}
}

// UseTrustOf makes a clause of a base's guard go by that base's trust. Call it before the clause is used.
func (c *Clause) UseTrustOf(base string) {
	if c.trust != nil {
		c.trust.base = base
	}
}

// UseTrustOf is like [Clause.UseTrustOf]. If the condition is written in a restriction, a trusted destination is one more
// exception, even where the condition has been compiled as a permission.
func (e *Egress) UseTrustOf(base string, inRestriction bool) {
	if e.trust != nil {
		*e.trust = trust{base, passIf(!inRestriction)}
	}
}

// AskTrust calls ask for each value that is not trusted, and for which that makes a difference.
func (c *condition) AskTrust(call *ParsedCall, ask func(TrustQuestion)) {
	if c.trust == nil {
		return
	}
	call.questions = ask
	defer func() { call.questions = nil }()
	c.selectAndTest(call, false)
	c.selectAndTest(call, true)
}
