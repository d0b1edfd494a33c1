package lint

import (
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// ordering finds the rules of one policy that come too late.
type ordering struct {
	*checker
	policy string
	ends   map[*prover.Tool]*earlier
}

// earlier holds, for one tool, the rules so far that can end the search.
type earlier struct {
	upTo  int
	rules []*lang.Rule
	ends  []prover.F
	index index
}

func (o *ordering) before(t *prover.Tool, index int) *earlier {
	e := o.ends[t]
	if e == nil {
		e = new(earlier)
		o.ends[t] = e
	}
	for rules := o.doc.Policies[o.policy].Rules; e.upTo < index; e.upTo++ {
		r := &rules[e.upTo]
		if ends := o.side.Ends(t, o.policy, r, o.side.Matches(t, o.policy, r, false)); ends != sat.False {
			e.index.add(len(e.rules), &r.Conditions, t.Name == "")
			e.rules, e.ends = append(e.rules, r), append(e.ends, ends)
		}
	}
	return e
}

func (o *ordering) check(s *subject, index int) {
	masks, masked := o.masks(s, index)
	if !masked {
		return
	}
	const fix = "move it above, give it a lower `priority`, or narrow the earlier rule; a restriction that must always apply belongs under `guards`"
	if by, dead := o.cover(index, o.model.Tools, func(t *prover.Tool) prover.F { return o.side.Matches(t, o.policy, s.Rule, false) }); dead && by != nil {
		if differs(s, by) {
			o.onRule(s, nil, shadowedRule, lang.Error, fmt.Sprintf("%s (%s) never decides: each call that it matches is taken first by %s", s, s.Verdict, rulesOf(by)), fix)
		} else {
			o.onRule(s, nil, shadowedRule, lang.Warning, fmt.Sprintf("%s adds nothing: each call that it matches is taken first by %s", s, rulesOf(by)), "remove it")
		}
	} else if differs(s, masks) && !isCatchAll(s.Rule) {
		o.onRule(s, nil, maskedRule, lang.Warning,
			fmt.Sprintf("%s (%s) decides only odd or malformed calls: the plain ones that it is written for are taken first by %s", s, s.Verdict, rulesOf(masks)), fix)
	}
}

// masks finds earlier rules that take each valid call of a known tool that a rule matches beyond doubt.
func (o *ordering) masks(s *subject, index int) (by []*lang.Rule, masked bool) {
	m, tools := o.model, o.targets(&s.Conditions)
	if len(tools) == 0 || o.reachesUnpinned(&s.Conditions) {
		tools = append(tools, m.Other())
	}
	return o.cover(index, tools, func(t *prover.Tool) prover.F {
		plainly := o.side.Conditions(t, o.respelled(t, &s.Conditions), true)
		return m.And(o.side.Matches(t, o.policy, s.Rule, false), plainly, m.Plausible(t))
	})
}

// respelled adds what holds in a plain call of a tool with one argument of a
// kind: a clause on that argument is one on the kind, and the reverse.
func (o *ordering) respelled(t *prover.Tool, conditions *lang.Conditions) *lang.Conditions {
	more := *conditions
	for _, written := range conditions.Args {
		for _, kind := range []lang.ArgKind{lang.KindPath, lang.KindURL, lang.KindCommand} {
			places := o.placesOf(t, kind)
			if len(places) != 1 || places[0].Path[len(places[0].Path)-1].Elem {
				continue
			}
			if other, path := written, places[0].Path.String(); written.Kind == kind || slices.Equal(written.Arg, []string{path}) {
				if other.Arg, other.Kind = nil, kind; written.Kind == kind {
					other.Arg, other.Kind = []string{path}, ""
				}
				more.Args = append(slices.Clip(more.Args), other)
			}
		}
	}
	if len(more.Args) == len(conditions.Args) {
		return conditions
	}
	return &more
}

// cover reports whether it is proved that the rules before index end the search for every call of the goal, and which of them do.
func (o *ordering) cover(index int, tools []*prover.Tool, goal func(*prover.Tool) prover.F) (by []*lang.Rule, covered bool) {
	for _, t := range tools {
		wanted := goal(t)
		if wanted == sat.False {
			continue
		}
		e := o.before(t, index)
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

// taker returns the first rule that ends the search in a world, or -1.
func (e *earlier) taker(world *sat.World, call *lang.Call) int {
	const many = 64
	if call == nil || len(e.ends) < many {
		return slices.IndexFunc(e.ends, world.Holds)
	}
	for _, i := range e.index.near(call) {
		if world.Holds(e.ends[i]) {
			return i
		}
	}
	return -1
}

// maxCover bounds the rules that together shadow another.
const maxCover = 256

// coverTool builds a call for the goal, and rules out the earlier rule that
// takes it, until one gets through or none is left. Most rules need one round.
func (o *ordering) coverTool(t *prover.Tool, goal prover.F, e *earlier) (used []int, covered bool) {
	m, ends := o.model, e.ends
	if len(ends) == 0 {
		return nil, m.Impossible(t, goal)
	}
	for rest := goal; len(used) < maxCover; {
		world, call, answer := m.Suppose(t, rest)
		if answer != sat.Found {
			return used, answer == sat.None
		}
		i := e.taker(world, call)
		if i < 0 && call == nil && m.Impossible(t, m.And(rest, m.Or(ends...).Not())) {
			// No call could be built, so take the shortest run of rules that leaves none.
			i = sort.Search(len(ends), func(n int) bool { return m.Impossible(t, m.And(rest, m.Or(ends[:n+1]...).Not())) })
		}
		if i < 0 || i == len(ends) || slices.Contains(used, i) {
			break
		}
		used, rest = append(used, i), m.And(rest, ends[i].Not())
	}
	return nil, false
}

// differs reports whether some rule gives another verdict than s.
func differs(s *subject, rules []*lang.Rule) bool {
	return slices.ContainsFunc(rules, func(r *lang.Rule) bool { return r.Verdict != s.Verdict })
}

// isCatchAll reports whether a rule is for whatever else a server has, now or later.
func isCatchAll(r *lang.Rule) bool {
	return !r.ReadsArguments() && !namesTools(&r.Conditions)
}

// namesTools reports whether the conditions pick tools by name, and not whole servers.
func namesTools(c *lang.Conditions) bool {
	return len(c.Tool) > 0 && !slices.ContainsFunc(c.Tool, func(glob string) bool { return glob == "*" || strings.HasSuffix(glob, ".*") })
}

func rulesOf(rules []*lang.Rule) string {
	names := make([]string, len(rules))
	for i, r := range rules {
		names[i] = fmt.Sprintf("%s (%s)", strconv.Quote(r.ID), r.Verdict)
	}
	return list(names)
}
