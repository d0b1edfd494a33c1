package match

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// selection summarises the values that a condition selected. sets has their outcomes, grouped by [keyMatch].
type selection struct {
	sets   [numKeyMatches]outcomeSet
	values int
	// mayBeEmpty is set if a server might see no value although there is one. It might prefer an empty `Path` to `path`,
	// or parse the string "null" or "[]".
	mayBeEmpty bool
}

func (p *selection) all() outcomeSet {
	return p.sets[exactKey] | p.sets[variantKey] | p.sets[otherCaseKey] | p.sets[undeclaredKey]
}

// mayBeMissing reports whether a server might see no value.
func (p *selection) mayBeMissing() bool { return p.sets[exactKey] == 0 || p.mayBeEmpty }

// condition is the common part of clauses and egress conditions. It selects values, tests them, and decides the result
// for a permission or a restriction.
type condition struct {
	paths       []ArgPath
	kind        lang.ArgKind // if there are no paths
	key         string       // if the only path is $.key
	test        valueTest
	lists       bool // the test reads a list of words as one value
	destination bool // the call's destination is tested too

	permission, not, optional bool
	every                     bool       // all values must match, not just one
	satisfying                outcomeSet // the outcomes that satisfy the condition
}

func (c *condition) matches(s *Subject) bool {
	if c.key == "" || s.Inputs != nil {
		return c.matchesSlow(s)
	}
	// Fast path: most clauses select one scalar under its exact key.
	var v *jsonval.Value
	for _, m := range s.Args.Members() {
		if m.Key == c.key {
			v = m.Value
		} else if strings.EqualFold(m.Key, c.key) {
			return c.matchesSlow(s)
		}
	}
	if _, declared := s.Shape.Property(c.key); !declared || !isScalar(v) || LooksLikeJSON(v.Text()) {
		return c.matchesSlow(s)
	}
	return c.satisfiedBy(c.test.read(s, site{value: v, key: c.key, parent: s.Args, parentShape: s.Shape}))
}

// matchesSlow evaluates the condition in the general case. It tests the arguments, and then any inputs, which can only
// make a permission fail or a restriction match.
func (c *condition) matchesSlow(s *Subject) bool {
	p := c.selectAndTest(s, false)
	matched := c.decide(&p)
	if s.Inputs == nil || matched != c.permission {
		return matched
	}
	p = c.selectAndTest(s, true)
	if p.all() == 0 {
		return matched
	}
	return c.decide(&p)
}

func (c *condition) matchesInputs(s *Subject) bool {
	p := c.selectAndTest(s, true)
	return p.all() != 0 && c.decide(&p)
}

// decide applies the table of permissions and restrictions in docs/matching.md.
func (c *condition) decide(p *selection) bool {
	sure, doubtful := p.sets[exactKey], p.sets[variantKey]|p.sets[otherCaseKey]
	missing := p.mayBeMissing()
	if c.permission {
		if p.sets[otherCaseKey] != 0 || doubtful&^c.satisfying != 0 || missing && !c.optional {
			return false
		}
		return sure == 0 || c.satisfiedBy(sure)
	}
	if missing && c.not && !c.optional || doubtful&c.satisfying != 0 {
		return true
	}
	// One undeclared value is enough, even if all must match. Otherwise another undeclared key could lift the restriction.
	if (!c.every || sure == 0) && p.sets[undeclaredKey]&c.satisfying != 0 {
		return true
	}
	return sure != 0 && c.satisfiedBy(sure)
}

// satisfiedBy reports whether a set of outcomes satisfies the condition: all of them if c.every is set, or else any.
func (c *condition) satisfiedBy(set outcomeSet) bool {
	if c.every {
		return set&^c.satisfying == 0
	}
	return set&c.satisfying != 0
}

// selectAndTest selects the condition's values and tests each. It looks in s.Inputs if inputs is set, and otherwise in
// s.Args.
func (c *condition) selectAndTest(s *Subject, inputs bool) selection {
	w := walker{subject: s, test: c.test, lists: c.lists}
	for _, path := range c.paths {
		w.skipUnreadable = !c.permission && path.endsWithAll()
		if inputs {
			w.walkInputs(path.steps)
		} else {
			w.walkArgs(path.steps)
		}
	}
	w.skipUnreadable = false
	if len(c.paths) == 0 {
		for _, named := range s.namedValues() {
			switch {
			case named.input != inputs:
			case named.overLimit:
				w.add(named.keyMatch, overLimit.asSet())
			case named.kind == c.kind:
				w.testNamed(named.site)
			}
		}
	}
	if c.destination && !inputs && s.Destination != "" {
		w.testNamed(site{value: jsonval.NewString(s.Destination)})
	}
	if w.exhausted() {
		w.add(variantKey, overLimit.asSet())
	}
	return w.selected
}
