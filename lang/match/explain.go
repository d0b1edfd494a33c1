package match

import (
	"cmp"
	"fmt"
	"strings"
)

// why explains the condition's result in words, following the same cases as [condition.decide].
func (c *condition) why(call *ParsedCall) string {
	sel, matched := c.selectAndTest(call, false), c.matches(call)
	if c.decide(&sel) != matched {
		sel = c.selectAndTest(call, true)
		return "in a later round's input, " + c.whySelection(&sel, matched)
	}
	return c.whySelection(&sel, matched)
}

func (c *condition) whySelection(sel *selection, matched bool) string {
	sure, doubtful := sel.sets[exactKey], sel.sets[variantKey]|sel.sets[otherCaseKey]
	switch {
	case sel.all() == 0 && c.optional:
		return "there is no value, and it is optional"
	case sel.all() == 0:
		return "there is no value"
	case c.permission && sel.sets[otherCaseKey] != 0:
		return "the key is there only in another letter case"
	case c.permission && doubtful&^c.satisfying != 0:
		return "under another key or form that a server might read, " + c.explainOutcomes(doubtful&^c.satisfying, false)
	case sel.mayBeEmpty && !c.optional && (c.permission || c.not):
		return "a key in another letter case has no value, or a string is JSON for none"
	case sure == 0 && (c.permission || matched && (c.every || sel.all()&c.satisfying == 0)):
		return "the only values are under keys that the pinned schema does not declare, or in another form"
	case !c.permission:
		sure = sel.all()
	}
	if matched {
		return c.explainOutcomes(sure&c.satisfying, true)
	}
	return c.explainOutcomes(sure&^c.satisfying, false)
}

// explainOutcomes says why values with these outcomes made the condition match, or not.
func (c *condition) explainOutcomes(set outcomeSet, matched bool) string {
	answers := set.union()
	switch {
	case set&overLimit.asSet() != 0:
		return "a value cannot be read in full"
	case answers&Unreadable != 0:
		return "a value cannot be read by this operator"
	case answers&Unsafe != 0 && (c.permission || c.not):
		return "a value passes no permission: it starts with ~, climbs out with .., redirects, assigns or reroutes"
	case set&(Pass|Fail).asSet() != 0:
		return "a value fits in some of its readings and not in others"
	case matched == c.not && matched != c.every:
		return "a value does not fit"
	case matched == c.not:
		return "no value fits"
	case matched == c.every:
		return "every value fits"
	}
	return "a value fits"
}

// abridge joins the first few items of a list.
func abridge(items []string) string {
	const show = 4
	if len(items) <= show+1 {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:show], ", "), len(items)-show)
}

// origin names the derived value that makes a restriction match or a permission fail, unless a plain one does so too.
func (c *condition) origin(call *ParsedCall) (origin string) {
	if len(c.paths) > 0 || call.formats == nil {
		return ""
	}
	for _, named := range call.namedValues() {
		if !named.mayBe(c.kind) || c.permission && named.keyMatch == undeclaredKey {
			continue
		}
		w := walker{parsed: call, test: c.test, lists: c.lists}
		w.testNamedValue(&named)
		switch {
		case w.selected.all()&c.deciding() == 0:
		case named.format.origin() == "":
			return ""
		case named.doubt != "":
			origin = cmp.Or(origin, named.doubt)
		default:
			origin = cmp.Or(origin, "the value is "+named.format.origin())
		}
	}
	return origin
}

// withOrigin adds the [condition.origin] to an explanation.
func (c *condition) withOrigin(call *ParsedCall, why string) string {
	if origin := c.origin(call); origin != "" && c.matches(call) != c.permission {
		return why + "; " + origin
	}
	return why
}

// Origin is for a restriction that has matched. If it would not but for a value inside an argument, such as a file that a
// patch names, Origin says so. Otherwise it returns "". It quotes no value.
func (c *Clause) Origin(call *ParsedCall) string { return c.origin(call) }

// Origin is like [Clause.Origin].
func (e *Egress) Origin(call *ParsedCall) string { return e.origin(call) }
