package prover

import (
	"math/bits"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// ruleRange summarises how consecutive rules treat a call that reaches them.
type ruleRange struct {
	ends             sat.Formula // one of the rules ends the search
	deny, holdOrDeny sat.Formula
}

// concatRules joins two ranges, of which the first has the earlier rules.
func (m *Model) concatRules(a, b ruleRange) ruleRange {
	return ruleRange{
		ends:       m.Or(a.ends, b.ends),
		deny:       m.Or(a.deny, m.And(a.ends.Not(), b.deny)),
		holdOrDeny: m.Or(a.holdOrDeny, m.And(a.ends.Not(), b.holdOrDeny)),
	}
}

// combineRules concatenates rules as a tree, which it splits at the rule with the smallest hash (as a treap does). The
// tree's shape then depends on what the rules say, and not on their indexes. So two sides share every subtree that has
// no edit in it, and a proof need not look inside the shared subtrees.
func (m *Model) combineRules(rules []ruleRange) ruleRange {
	if len(rules) == 0 {
		return ruleRange{sat.False, sat.False, sat.False}
	}
	at, least := 0, ^uint64(0)
	for i, r := range rules {
		high, low := bits.Mul64(uint64(r.ends)<<32^uint64(r.holdOrDeny)+0x9e3779b97f4a7c15, 0xd6e8feb86659fd93)
		if hash := (high ^ low) * 0x9e3779b97f4a7c15; hash < least {
			at, least = i, hash
		}
	}
	return m.concatRules(m.combineRules(rules[:at]), m.concatRules(rules[at], m.combineRules(rules[at+1:])))
}

// addRules adds a policy's ordered rules and its default verdict.
func (s *Side) addRules(e *Evaluation, t *Tool, policy string) {
	m, p := s.model, s.Doc.Policies[policy]
	var rules []ruleRange
	seen := map[ruleRange]bool{}
	reached := sat.True
	for i := range p.Rules {
		r := &p.Rules[i]
		matches := s.Matches(t, policy, r, false)
		if matches == sat.False || r.Shadow {
			continue
		}
		applies, ends := m.And(reached, matches), s.EndsSearch(t, policy, r, matches)
		m.recordCause(e, Cause{Name: r.ID, Verdict: r.Verdict, Matches: matches, Applies: applies, Ends: ends, Rule: r})
		deny, holdOrDeny := m.effect(r.Verdict)
		single := ruleRange{ends, m.And(matches, deny), m.And(matches, holdOrDeny)}
		if reached != sat.False && !seen[single] {
			seen[single] = true
			rules = append(rules, single)
			reached = m.And(reached, single.ends.Not())
		}
	}
	m.recordCause(e, Cause{Name: lang.RuleDefault, Verdict: p.DefaultVerdict, Matches: sat.True, Applies: reached})
	deny, holdOrDeny := m.effect(p.DefaultVerdict)
	all := m.concatRules(m.combineRules(rules), ruleRange{sat.True, deny, holdOrDeny})
	e.Deny, e.HoldOrDeny = m.Or(e.Deny, all.deny), m.Or(e.HoldOrDeny, all.holdOrDeny)
}
