package match

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A selection summarises the values that a condition selected. Its sets array has their outcomes, grouped by how
// closely each value's key matched (see [keyMatch]).
type selection struct {
	sets   [numKeyMatches]outcomeSet
	values int
	// mayBeEmpty is set if a value was selected, but a server might see none. The server might prefer an empty `Path` to
	// `path`, or parse the string "null" or "[]".
	mayBeEmpty bool
}

func (sel *selection) all() outcomeSet {
	return sel.sets[exactKey] | sel.sets[variantKey] | sel.sets[otherCaseKey] | sel.sets[undeclaredKey]
}

// mayBeMissing reports whether a server might see no value.
func (sel *selection) mayBeMissing() bool { return sel.sets[exactKey] == 0 || sel.mayBeEmpty }

// condition is the common part of clauses and egress conditions. It selects values, tests them, and decides the result
// for a permission or a restriction.
type condition struct {
	paths       []ArgPath
	kind        lang.ArgKind // selects the values if paths is empty
	key         string       // set for the fast path, if the only path is like $.name
	test        valueTest
	trust       *trust // nil unless the test asks for trust
	lists       bool   // the test reads a list of words as one value
	destination bool   // the call's destination is tested too

	permission, not, optional bool
	every                     bool       // all values must match, not just one
	satisfying                outcomeSet // the outcomes that satisfy the condition
}

func (c *condition) matches(call *ParsedCall) bool {
	if c.key == "" || call.Inputs != nil {
		return c.matchesSlow(call)
	}
	// Fast path: most clauses select one scalar under its exact key.
	var v *jsonval.Value
	for _, m := range call.Args.Members() {
		if m.Key == c.key {
			v = m.Value
		} else if strings.EqualFold(m.Key, c.key) {
			return c.matchesSlow(call)
		}
	}
	if _, declared := call.Shape.Property(c.key); !declared || !IsScalar(v) || LooksLikeJSON(v.Text()) {
		return c.matchesSlow(call)
	}
	set := c.test.read(call, site{value: v, key: c.key, parent: call.Args, parentShape: call.Shape})
	return c.satisfiedBy(call.doubts.sift(set, passIf(c.not).asSet()))
}

// matchesSlow evaluates the condition in the general case. It tests the arguments, and then any [ParsedCall.Inputs]. The
// inputs can only make a permission fail or a restriction match.
func (c *condition) matchesSlow(call *ParsedCall) bool {
	sel := c.selectAndTest(call, false)
	matched := c.decide(&sel)
	if call.Inputs == nil || matched != c.permission {
		return matched
	}
	sel = c.selectAndTest(call, true)
	if sel.all() == 0 {
		return matched
	}
	return c.decide(&sel)
}

func (c *condition) matchesInputs(call *ParsedCall) bool {
	sel := c.selectAndTest(call, true)
	return sel.all() != 0 && c.decide(&sel)
}

// decide applies the table of permissions and restrictions in docs/matching.md.
func (c *condition) decide(sel *selection) bool {
	sure, doubtful := sel.sets[exactKey], sel.sets[variantKey]|sel.sets[otherCaseKey]
	missing := sel.mayBeMissing()
	if c.permission {
		if sel.sets[otherCaseKey] != 0 || doubtful&^c.satisfying != 0 || missing && !c.optional {
			return false
		}
		return sure == 0 || c.satisfiedBy(sure)
	}
	if missing && c.not && !c.optional || doubtful&c.satisfying != 0 {
		return true
	}
	// One matching value under an undeclared key is enough. With `match: all`, this applies only if no value is under a
	// declared key. The other undeclared values are ignored, so that a caller cannot escape the restriction by adding a
	// harmless value.
	if (!c.every || sure == 0) && sel.sets[undeclaredKey]&c.satisfying != 0 {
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

// selectAndTest selects the condition's values and tests each. It looks in s.Inputs if inInputs is set, and otherwise
// in s.Args.
func (c *condition) selectAndTest(call *ParsedCall, inInputs bool) selection {
	w := walker{parsed: call, test: c.test, lists: c.lists, neutral: c.neutral()}
	for _, path := range c.paths {
		w.skipUnreadable = !c.permission && path.endsWithAll()
		if inInputs {
			w.walkInputs(path.steps)
		} else {
			w.walkArgs(path.steps)
		}
	}
	w.skipUnreadable = false
	if len(c.paths) == 0 {
		for _, named := range call.namedValues() {
			if named.input == inInputs && named.mayBe(c.kind) {
				w.testNamedValue(&named)
			}
		}
	}
	if c.destination && !inInputs && call.Destination != "" {
		w.testNamed(site{value: jsonval.NewString(call.Destination)})
	}
	if w.exhausted() {
		w.add(variantKey, call.overLimit(over("the search of the arguments", maxVisits, "steps")))
	}
	return w.selected
}
