package lint

import (
	"fmt"
	"reflect"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// orderChecker finds the rules of one policy that earlier rules shadow or mask. A rule is shadowed if earlier rules
// decide all the calls that it matches. It is masked if they decide all but its malformed or ambiguous calls.
type orderChecker struct {
	*checker
	policy string
	byTool map[*prover.Tool]*earlierRules
}

// earlierRules lists, for one tool, the rules that come before the rule being checked and can end the search for a
// call.
type earlierRules struct {
	upTo  int // how many of the policy's rules have been considered
	rules []*lang.Rule
	ends  []sat.Formula // ends[i] is true for the calls for which rules[i] ends the search
	index ruleIndex
}

func (o *orderChecker) rulesBefore(t *prover.Tool, index int) *earlierRules {
	e := o.byTool[t]
	if e == nil {
		e = new(earlierRules)
		o.byTool[t] = e
	}
	for rules := o.doc.Policies[o.policy].Rules; e.upTo < index; e.upTo++ {
		r := &rules[e.upTo]
		if ends := o.side.EndsSearch(t, o.policy, r, o.side.Matches(t, o.policy, r, false)); ends != sat.False {
			e.index.add(len(e.rules), &r.Conditions, t.Name == "")
			e.rules, e.ends = append(e.rules, r), append(e.ends, ends)
		}
	}
	return e
}

// check adds a finding if the rule is shadowed or masked.
func (o *orderChecker) check(rule *checkedRule, index int) {
	masks, masked := o.maskingRules(rule, index)
	if !masked {
		return
	}
	const fix = "move it above, give it a lower `priority`, or narrow the earlier rule; " +
		"a restriction that must always apply belongs under `guards`"
	matches := func(t *prover.Tool) sat.Formula { return o.side.Matches(t, o.policy, rule.Rule, false) }
	by, covered := o.cover(index, o.model.ToolsFor(&rule.Conditions), matches)
	switch shadowed := covered && by != nil; {
	case shadowed && anyOtherVerdict(rule, by):
		o.reportRule(rule, nil, shadowedRule, lang.Error,
			fmt.Sprintf("%s (%s) never decides: each call that it matches is taken first by %s",
				rule, rule.Verdict, describeRules(by)),
			fix)
	case shadowed:
		o.reportRule(rule, nil, shadowedRule, lang.Warning,
			fmt.Sprintf("%s adds nothing: each call that it matches is taken first by %s", rule, describeRules(by)),
			"remove it")
	case anyOtherVerdict(rule, masks) && !isCatchAll(rule.Rule):
		o.reportRule(rule, nil, maskedRule, lang.Warning,
			fmt.Sprintf("%s (%s) decides only odd or malformed calls: "+
				"the plain ones that it is written for are taken first by %s",
				rule, rule.Verdict, describeRules(masks)),
			fix)
	}
}

// maskingRules finds earlier rules that together decide every well-formed call that the rule clearly matches. A rule
// clearly matches a call if it matches however a server interprets the arguments.
func (o *orderChecker) maskingRules(rule *checkedRule, index int) (by []*lang.Rule, masked bool) {
	m := o.model
	return o.cover(index, o.toolsMeantBy(&rule.Conditions), func(t *prover.Tool) sat.Formula {
		beyondDoubt := o.side.For(o.policy, rule.Rule, false).Conditions(t, o.withEquivalentClauses(t, &rule.Conditions), true)
		return m.And(o.side.Matches(t, o.policy, rule.Rule, false), beyondDoubt, m.WellFormed(t))
	})
}

// withEquivalentClauses returns the conditions with each clause written both by kind and by path, such as `kind: path`
// and `arg: $.file`. It adds the second form only if the tool has exactly one argument of that kind, because both forms
// then select the same value in an ordinary call.
func (o *orderChecker) withEquivalentClauses(t *prover.Tool, conditions *lang.Conditions) *lang.Conditions {
	more := *conditions
	for _, cl := range conditions.Args {
		for _, kind := range []lang.ArgKind{lang.KindPath, lang.KindURL, lang.KindCommand} {
			places := o.placesOf(t, kind)
			if len(places) != 1 || places[0].Path[len(places[0].Path)-1].Elem {
				continue
			}
			other, path := cl, places[0].Path.String()
			switch {
			case cl.Kind == kind:
				other.Arg, other.Kind = []string{path}, ""
			case slices.Equal(cl.Arg, []string{path}):
				other.Arg, other.Kind = nil, kind
			default:
				continue
			}
			more.Args = append(slices.Clip(more.Args), other)
		}
	}
	if len(more.Args) == len(conditions.Args) {
		return conditions
	}
	return &more
}

// cover reports whether the rules before the given index provably end the search for every call that satisfies the
// goal. It returns the rules that the proof uses.
func (o *orderChecker) cover(
	index int, tools []*prover.Tool, goal func(*prover.Tool) sat.Formula,
) (by []*lang.Rule, covered bool) {
	for _, t := range tools {
		wanted := goal(t)
		if wanted == sat.False {
			continue
		}
		e := o.rulesBefore(t, index)
		used, ok := o.coverTool(t, wanted, e)
		if !ok {
			return nil, false
		}
		for _, i := range slices.Sorted(slices.Values(used)) {
			if !slices.Contains(by, e.rules[i]) {
				by = append(by, e.rules[i])
			}
		}
	}
	return by, true
}

// firstMatch returns the index of the first rule that ends the search under an assignment, or -1. The call may be nil;
// if it is set, it narrows down the rules to try in a long list.
func (e *earlierRules) firstMatch(assignment *sat.Assignment, call *lang.Call) int {
	const minRulesForIndex = 64
	if call == nil || len(e.ends) < minRulesForIndex {
		return slices.IndexFunc(e.ends, assignment.Satisfies)
	}
	for _, i := range e.index.candidates(call) {
		if assignment.Satisfies(e.ends[i]) {
			return i
		}
	}
	return -1
}

// maxCover bounds how many rules may shadow another together.
const maxCover = 256

// coverTool is [orderChecker.cover] for one tool. It builds a call that satisfies the goal, finds the earlier rule that
// decides the call, and excludes that rule's calls from the goal. It repeats until no call is left, or a call gets past
// all earlier rules. Most rules need one round.
func (o *orderChecker) coverTool(t *prover.Tool, goal sat.Formula, e *earlierRules) (used []int, covered bool) {
	m, ends := o.model, e.ends
	if len(ends) == 0 {
		return nil, m.Impossible(t, goal)
	}
	for rest := goal; len(used) < maxCover; {
		assignment, call, answer := m.Satisfy(t, rest)
		if answer != sat.Found {
			return used, answer == sat.Unsatisfiable
		}
		i := e.firstMatch(assignment, call)
		if i < 0 && call == nil && m.Impossible(t, m.And(rest, m.Or(ends...).Not())) {
			// There is no example call to test the rules on. Find the first rule that, with the rules before it, decides all
			// the remaining calls.
			i = sort.Search(len(ends), func(n int) bool {
				return m.Impossible(t, m.And(rest, m.Or(ends[:n+1]...).Not()))
			})
		}
		if i < 0 || i == len(ends) || slices.Contains(used, i) {
			break
		}
		used, rest = append(used, i), m.And(rest, ends[i].Not())
	}
	return nil, false
}

// anyOtherVerdict reports whether one of the rules has a different verdict from the checked rule.
func anyOtherVerdict(rule *checkedRule, rules []*lang.Rule) bool {
	return slices.ContainsFunc(rules, func(r *lang.Rule) bool { return r.Verdict != rule.Verdict })
}

// isCatchAll reports whether a rule is a fallback for whole servers: it names no single tool, and tests no
// argument, person or time.
func isCatchAll(r *lang.Rule) bool {
	return !r.ReadsArguments() && appliesAlways(&r.Conditions) && !namesTools(&r.Conditions)
}

// appliesAlways reports whether the conditions apply to everyone's calls, at all times.
func appliesAlways(c *lang.Conditions) bool { return !c.ReadsIdentity() && !c.ReadsTime() }

// appliesWhenever reports whether a restriction plainly applies to all the people and times that a permission does.
func appliesWhenever(restriction, permission *lang.Conditions) bool {
	r, p := restriction, permission
	return unsetOrSame(r.During, p.During) && unsetOrSame(r.ExceptCaller, p.ExceptCaller) &&
		unsetOrSame(r.Subject, p.Subject) && unsetOrSame(r.ExceptSubject, p.ExceptSubject) &&
		unsetOrSame(r.Claims, p.Claims) && unsetOrSame(r.ExceptClaims, p.ExceptClaims)
}

func unsetOrSame[T any](a, b T) bool { return reflect.ValueOf(a).IsZero() || prover.SameJSON(a, b) }

// namesTools reports whether the conditions select tools by name, and not whole servers.
func namesTools(c *lang.Conditions) bool {
	wholeServer := func(glob string) bool { return glob == "*" || strings.HasSuffix(glob, ".*") }
	return len(c.Tool) > 0 && !slices.ContainsFunc(c.Tool, wholeServer)
}

func describeRules(rules []*lang.Rule) string {
	names := make([]string, len(rules))
	for i, r := range rules {
		names[i] = fmt.Sprintf("%s (%s)", strconv.Quote(r.ID), r.Verdict)
	}
	return joinNames(names)
}
