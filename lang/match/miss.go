package match

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

// This file tells an agent why a permission failed, so that it can correct its call. No verdict depends on it. The words
// come from the policy's argument paths and from fixed phrases, never from the call's keys or values, nor from operands.

// Distance says how far a call is from satisfying a permission.
type Distance int

// The distances, nearest first.
const (
	Satisfied  Distance = iota
	PartlyFits          // some of the values, commands or readings fit
	DoesNotFit          // or there is no value
)

// missWorder is a [valueTest] that can say more exactly than [requirements] how a value fails a permission.
type missWorder interface {
	// miss returns a phrase about the value, such as "it redirects to a file that the rule does not list", or "" to
	// leave the wording to the caller. It never quotes the value. Only `sql` is asked about a restriction or `not`.
	miss(call *ParsedCall, at site) string
}

// requirements has, for each operator, what a value must do to pass it. Each phrase follows "must" or "must not".
var requirements = map[lang.Op]string{
	lang.OpEq:          "be the value that the rule names",
	lang.OpIn:          "be a value that the rule lists",
	lang.OpContains:    "contain a text that the rule lists",
	lang.OpGlob:        "match a pattern that the rule lists",
	lang.OpRegex:       "match a pattern that the rule lists",
	lang.OpGt:          "be a number above the rule's limit",
	lang.OpGte:         "be a number at or above the rule's limit",
	lang.OpLt:          "be a number below the rule's limit",
	lang.OpLte:         "be a number at or below the rule's limit",
	lang.OpLongerThan:  "be longer than the rule's limit",
	lang.OpPathGlob:    "lie where the rule permits",
	lang.OpCIDR:        "be an address that the rule lists",
	lang.OpEmailDomain: "be an e-mail address at a domain that the rule lists",
	lang.OpRuns:        "run commands that the rule lists",
	lang.OpTouches:     "name a file that the rule lists",
	lang.OpSQL:         "be SQL with the statements, tables and functions that the rule lists",
	lang.OpTrusted:     "come from a source that the policy trusts",
	lang.OpDetect:      "contain what the rule's detectors look for",
}

const orTrustedRequirement = " or come from a source that the policy trusts"

// Distance is for a permission.
func (c *Clause) Distance(call *ParsedCall) Distance {
	switch {
	case c.Matches(call):
		return Satisfied
	case c.forbidsArgument():
		return DoesNotFit
	}
	return c.distance(call)
}

// Distance is like [Clause.Distance].
func (e *Egress) Distance(call *ParsedCall) Distance {
	if e.Matches(call) {
		return Satisfied
	}
	return e.distance(call)
}

// distance is for a permission that has failed.
func (c *condition) distance(call *ParsedCall) Distance {
	sel := c.selectAndTest(call, false)
	if sel.all().union()&passIf(!c.not) != 0 {
		return PartlyFits
	}
	return DoesNotFit
}

// Miss is for a permission that has failed. It says which argument is missing, or which fails what kind of test.
func (c *Clause) Miss(call *ParsedCall) string {
	name := "the " + string(c.kind)
	if len(c.paths) > 0 {
		name = strings.Join(c.source.Arg, " or ")
	}
	requirement, known := requirements[c.source.Op]
	switch {
	case c.forbidsArgument():
		return name + " must be left out"
	case !known:
		requirement = "pass the rule's test `" + string(c.source.Op) + "`"
	}
	if c.source.OrTrusted {
		requirement += orTrustedRequirement
	}
	if c.not {
		requirement = "not " + requirement
	}
	return c.withOrigin(call, c.miss(call, name, requirement))
}

func (c *Clause) forbidsArgument() bool {
	return c.source.Op == lang.OpExists && c.not == c.source.Values[0].True()
}

// Miss is like [Clause.Miss].
func (e *Egress) Miss(call *ParsedCall) string {
	name := "the destination"
	if len(e.paths) > 0 {
		name = strings.Join(e.source.Arg, " or ")
	}
	if e.source.Links {
		name = "a link in " + name
	}
	requirement := "be a host that the rule permits"
	if e.source.OrTrusted {
		requirement += orTrustedRequirement
	}
	return e.withOrigin(call, e.miss(call, name, requirement))
}

// miss follows the same cases as [condition.decide].
func (c *condition) miss(call *ParsedCall, name, requirement string) string {
	call.takeMissing()
	sel, inInputs := c.selectAndTest(call, false), false
	if c.decide(&sel) {
		sel, inInputs, name = c.selectAndTest(call, true), true, name+" in a later round's input"
	}
	failing := (sel.sets[exactKey] | sel.sets[variantKey]) &^ c.satisfying
	missing := call.takeMissing()
	switch {
	case sel.all() == 0:
		return name + " is missing"
	case sel.sets[otherCaseKey] != 0:
		return name + " has its key in the wrong letter case"
	case sel.sets[exactKey]|sel.sets[variantKey] == 0:
		return name + " is not an argument that the tool declares"
	case failing == 0:
		return name + " must be given once, under its exact key, and not as JSON in a string"
	case failing&overLimit.asSet() != 0 && missing != "":
		return name + " cannot be checked: " + missing
	case failing&overLimit.asSet() != 0 && c.origin(call) != "":
		return name + " cannot be checked"
	case failing&overLimit.asSet() != 0 && !c.readsSQL():
		return name + " is too large or too deeply nested to check"
	}
	if exact := c.exactMiss(call, inInputs); exact != "" {
		return name + " does not pass: " + exact
	}
	switch must := name + " must " + requirement; {
	case failing.union()&Unreadable != 0:
		return must + ", and is not of a type or form that can be checked"
	case failing.union()&(Pass|Fail) == Pass|Fail || failing.union()&Unsafe != 0:
		return must + ", written plainly"
	default:
		return must
	}
}

// exactMiss returns the test's own words for the first value that fails a permission or matches a restriction, or "".
func (c *condition) exactMiss(call *ParsedCall, inInputs bool) string {
	worder, ok := c.test.(missWorder)
	if !ok || (c.not || !c.permission) && !c.readsSQL() {
		return ""
	}
	finder, probe := &missFinder{of: c, worder: worder}, *c
	probe.test = finder
	probe.selectAndTest(call, inInputs)
	return finder.words
}

// deciding returns the outcomes that count against the caller.
func (c *condition) deciding() outcomeSet {
	if c.permission {
		return ^c.satisfying
	}
	return c.satisfying
}

// missFinder runs a condition's test, and keeps the words for the first value that fails it.
type missFinder struct {
	of     *condition
	worder missWorder
	words  string
}

func (f *missFinder) read(call *ParsedCall, at site) outcomeSet {
	set := f.of.test.read(call, at)
	if f.words == "" && at.keyMatch != undeclaredKey && set&f.of.deciding() != 0 {
		f.words = f.worder.miss(call, at)
	}
	return set
}
