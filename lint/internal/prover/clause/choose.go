package clause

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// maxCandidates bounds the values that are tried for one slot.
const maxCandidates = 600

// metBy asks the engine's matcher whether the value v, stored under key, meets the constraint.
func (c constraint) metBy(key string, v *jsonval.Value) bool {
	switch {
	case !c.filter.selects(c.voucher, v):
		return !c.want
	case !c.orTrusted.selects(c.voucher, v):
		return c.wantsPass()
	case c.property == exists || c.property == wrongCase:
		return c.want
	case c.skipUnreadable && !c.test.mayPassAndFail() &&
		c.test.hasProperty(mayPass, key, v, c.where) && c.test.hasProperty(mayFail, key, v, c.where):
		return true // a value that both may pass and may fail counts as unreadable
	}
	return c.test.hasProperty(c.property, key, v, c.where) == c.want
}

// mayPassAndFail reports whether a value can do both without being in doubt.
func (t *valueTest) mayPassAndFail() bool {
	return t.op == lang.OpDetect || t.op == lang.OpSQL || t.readsLinks()
}

// wantsPass reports whether the constraint asks for a value that passes its test, in some or in all readings.
func (c constraint) wantsPass() bool {
	return c.property == mayPass && c.want || c.property == mayFail && !c.want
}

// chooseValue returns a value for a slot that meets all constraints, or nil. It prefers a value that the schema
// accepts, and then one that meets the constraints in all its readings.
func (b *builder) chooseValue(sl *slot, constraints []constraint) *jsonval.Value {
	node, key := b.Schema.At(sl.path), sl.path.Key()
	if sl.path == nil {
		node, key = schema.New(nil).At(schema.Keys("url")), "url"
	}
	forbidsAnyValue := func(c constraint) bool {
		return c.property == exists && !c.want && (c.filter.trust == nil || c.voucher == nil && !c.filter.trusted)
	}
	if b.MustBeValid && !node.Satisfiable() || slices.ContainsFunc(constraints, forbidsAnyValue) {
		return nil
	}
	problem := b.lineProblem(key, constraints)
	if b.noLine[problem] {
		return nil
	}
	var best *jsonval.Value
	bestFlaws, tried := 4, 0 // an invalid value counts as 2 flaws, and an ambiguous one as 1
	for v := range candidateValues(node, constraints, b.Where) {
		tried++
		if tried > maxCandidates {
			break
		}
		flaws := 0
		if !node.Accepts(v) {
			flaws = 2
		}
		if flaws >= bestFlaws || flaws > 0 && b.MustBeValid || sl.path == nil && v.Text() == "" {
			continue
		}
		if i := slices.IndexFunc(constraints, func(c constraint) bool { return !c.metBy(key, v) }); i >= 0 {
			// Check this constraint first from here on: it is the most likely to reject the next value too.
			constraints[0], constraints[i] = constraints[i], constraints[0]
			continue
		}
		if slices.ContainsFunc(constraints, func(c constraint) bool { return c.inDoubt(key, v) }) {
			flaws++
		}
		if flaws < bestFlaws {
			best, bestFlaws = v, flaws
		}
		if flaws == 0 {
			break
		}
	}
	if best == nil && problem != "" {
		b.noLine[problem] = true
	}
	return best
}

// lineProblem returns a key for the search for a shell line or SQL, which is too costly to repeat in vain. It returns ""
// for any other search.
func (b *builder) lineProblem(key string, constraints []constraint) string {
	if !slices.ContainsFunc(constraints, func(c constraint) bool { return c.test != nil && c.test.parseCache != nil }) {
		return ""
	}
	parts := []string{fmt.Sprint(match.KindOf(key), b.Where)}
	if b.MustBeValid {
		parts = append(parts, fmt.Sprintf("%p %s", b.Schema, key))
	}
	for _, c := range constraints {
		parts = append(parts, fmt.Sprintf("%p %d %t %t %t %v %v %p",
			c.test, c.property, c.want, c.skipUnreadable, c.where == b.Where, c.filter.key(), c.orTrusted.key(), c.voucher))
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), "\n")
}

// inDoubt reports whether a value that meets the constraint does so in only some of its readings.
func (c constraint) inDoubt(key string, v *jsonval.Value) bool {
	return c.want && c.property.isTestResult() && !c.test.mayPassAndFail() &&
		c.test.hasProperty(c.property.opposite(), key, v, c.where)
}

// unrelatedValues are unlikely to match any operand.
var unrelatedValues = jsonval.MustParse(`[
	"other", "/other/example", "https://other.example/", "someone@other.example", "true", "203.0.113.7",
	0, 1000000, true, false
]`).Elems()

// ambiguousValues have several readings, or cannot be read.
var ambiguousValues = jsonval.MustParse(`["~/example","../example","ls > out","$PROGRAM","",{}]`).Elems()

// candidateValues yields values to try, the most natural first. They come from the schema, the operands and their
// regular languages. Values that are hard to read come last.
func candidateValues(node *schema.Node, constraints []constraint, where Where) iter.Seq[*jsonval.Value] {
	var toPass, toFail []constraint
	for _, c := range constraints {
		if !c.want && !c.filter.trusted && c.filter.isMetBy(c.voucher) {
			continue // a trusted value meets it
		}
		if c.wantsPass() {
			toPass = append(toPass, c)
		} else if c.test != nil {
			toFail = append(toFail, c)
		}
	}
	var samples []*jsonval.Value
	stages := []func() []*jsonval.Value{
		func() []*jsonval.Value {
			if len(constraints) == 0 || constraints[0].voucher == nil {
				return nil
			}
			return knownValues
		},
		func() []*jsonval.Value { return node.Samples()[:min(len(node.Samples()), 1)] },
		func() []*jsonval.Value {
			samples = append(where.filledSamples(toPass), samplesOf(toPass, toFail)...)
			return samples
		},
		func() []*jsonval.Value { return sqlSamples(toPass, toFail) },
		func() []*jsonval.Value { return newLineMaker(constraints, where).lines() },
		node.Samples,
		func() []*jsonval.Value { return where.movedSamples(samples) },
		func() []*jsonval.Value { return concatenatedSamples(toPass, samples, node.Samples()) },
		func() []*jsonval.Value { return paddedSamples(toPass, samples) },
		func() []*jsonval.Value { return append(exceptedHosts(toFail), unrelatedValues...) },
		func() []*jsonval.Value { return linkSamples(slices.Concat(toPass, toFail), samples) },
		func() []*jsonval.Value { return samplesFromLanguages(node, toPass, toFail) },
		func() []*jsonval.Value { return exceptedPaths(node, toPass, toFail) },
		func() []*jsonval.Value {
			useless := func(c constraint) bool { return !c.want && c.test.complement == nil }
			return samplesOf(slices.DeleteFunc(slices.Clone(toFail), useless), nil)
		},
		func() []*jsonval.Value { return where.filledSamples(toFail) },
		func() []*jsonval.Value { return respelledSamples(samples) },
		func() []*jsonval.Value { return ambiguousValues },
	}
	return func(yield func(*jsonval.Value) bool) {
		for _, stage := range stages {
			for _, v := range stage() {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// samplesOf returns sample values for the operands of the constraints. The value has to fail the tests in toFail. So in
// a long list of operands, samplesOf skips an operand if all its matches would pass one of those tests.
func samplesOf(constraints, toFail []constraint) (all []*jsonval.Value) {
	const maxSamples = 200
	for _, c := range constraints {
		operands := c.test.operands
		if len(operands) > 4 {
			operands = slices.DeleteFunc(slices.Clone(operands), func(a operand) bool {
				return slices.ContainsFunc(toFail, func(other constraint) bool { return other.test.subsumes(a) })
			})
		}
		for _, a := range operands {
			all = append(all, a.samples()...)
			if len(all) > maxSamples {
				return all
			}
		}
	}
	return all
}

// exceptedHosts returns samples of the hosts in the `except` lists of egress restrictions.
func exceptedHosts(toFail []constraint) (all []*jsonval.Value) {
	const maxSamples = 100
	for _, c := range toFail {
		if len(c.test.egress.Except) > 0 && len(c.test.operands) > 0 && len(all) < maxSamples {
			for _, h := range c.test.operands[0].(*hostSet).except {
				all = append(all, h.samples()[0])
			}
		}
	}
	return all
}

// exceptedPaths is like [samplesFromLanguages], but fails each test that has exceptions by matching one of those.
func exceptedPaths(node *schema.Node, toPass, toFail []constraint) []*jsonval.Value {
	var excepted, others []constraint
	for _, c := range toFail {
		if c.test.excepted != nil {
			excepted = append(excepted, constraint{property: mayPass, test: c.test.excepted, want: true})
		} else {
			others = append(others, c)
		}
	}
	if excepted == nil {
		return nil
	}
	exceptions := samplesOf(excepted, nil)
	all := append(samplesFromLanguages(node, slices.Concat(toPass, excepted), others), exceptions...)
	// Usually only one of several lists has the path at all, and no path is an exception of them all.
	for i := 0; len(excepted) > 1 && i < min(len(excepted), maxLineOperands); i++ {
		all = append(all, samplesFromLanguages(node, append(slices.Clip(toPass), excepted[i]), nil)...)
	}
	// The languages have no path that starts with ~.
	for _, v := range samplesOf(toPass, others) {
		if strings.HasPrefix(v.Text(), "~") {
			all = append(all, jsonval.NewString(path.Join(path.Dir(v.Text()), path.Base(exceptions[0].Text()))))
		}
	}
	return all
}

// concatenatedSamples joins one sample of each constraint into a single string, which can then pass several tests.
// It returns that string, and also other samples with that string appended.
func concatenatedSamples(toPass []constraint, samples, natural []*jsonval.Value) (all []*jsonval.Value) {
	var parts []string
	separator := " "
	for _, c := range toPass {
		if j := operators[c.test.op].separator; j != "" && len(c.test.operands) > 0 {
			parts, separator = append(parts, c.test.operands[0].samples()[0].Literal()), j
		}
	}
	if parts == nil {
		return nil
	}
	whole := strings.Join(parts, separator)
	for _, first := range slices.Concat(samples[:min(len(samples), 12)], natural, unrelatedValues[:5]) {
		all = append(all, stringValues(first.Literal()+separator+whole, first.Literal()+"/"+whole, first.Literal()+whole)...)
	}
	return append(stringValues(whole), all...)
}

// paddedSamples extends samples, such as the URL of an allowed host, to lengths at and just over a longer_than bound.
func paddedSamples(toPass []constraint, samples []*jsonval.Value) (all []*jsonval.Value) {
	const maxSamples = 24
	for _, c := range toPass {
		if c.test.op != lang.OpLongerThan {
			continue
		}
		for _, long := range c.test.operands[0].samples() {
			for _, v := range samples[:min(len(samples), maxSamples)] {
				if text := v.Text(); text != "" && len(text) < len(long.Text()) {
					all = append(all, jsonval.NewString(text+long.Text()[len(text):]))
				}
			}
		}
	}
	return all
}

// respelledSamples returns variants of the samples, such as in upper case, that equal the original in only some
// readings.
func respelledSamples(samples []*jsonval.Value) (all []*jsonval.Value) {
	for _, v := range samples[:min(len(samples), 6)] {
		text := v.Literal()
		all = append(all, stringValues(text, strings.ToUpper(text), " "+text, text+"/../../../example")...)
	}
	return all
}

// samplesFromLanguages searches for strings by intersecting regular languages. Each string matches one operand of every
// constraint in toPass, and no operand of a constraint in toFail. Operands that have no regular language are ignored.
func samplesFromLanguages(node *schema.Node, toPass, toFail []constraint) (all []*jsonval.Value) {
	const maxSearches = 8
	choices := [][]*regular.Language{node.Patterns()}
	for _, c := range toPass {
		var longer [][]*regular.Language
		for _, a := range c.test.operands {
			for _, choice := range choices {
				if l := a.language(); l != nil && len(longer) < maxSearches {
					longer = append(longer, append(slices.Clip(choice), l))
				}
			}
		}
		if longer != nil {
			choices = longer
		}
	}
	var out []*regular.Language
	paths := false
	for _, c := range slices.Concat(toPass, toFail) {
		paths = paths || c.test.op == lang.OpPathGlob
		for _, a := range c.test.operands {
			if l := a.language(); l != nil && !c.wantsPass() {
				out = append(out, l)
			}
		}
	}
	for _, choice := range choices {
		if len(choice) == 0 && len(out) == 0 {
			continue
		}
		if paths {
			choice = append(slices.Clip(choice), unambiguousPaths)
		}
		if found, answer := regular.Find(append(choice, nonEmpty), out); answer == regular.Found {
			all = append(all, jsonval.NewString(found))
		}
	}
	return all
}

var nonEmpty = regular.Anchored(`(?s:.+)`)
