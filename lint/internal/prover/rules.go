package prover

import (
	"math/bits"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// stretch is what some rules in a row do with a call that reaches them.
type stretch struct{ ends, deny, hold F }

func (m *Model) then(a, b stretch) stretch {
	return stretch{m.Or(a.ends, b.ends), m.Or(a.deny, m.And(a.ends.Not(), b.deny)), m.Or(a.hold, m.And(a.ends.Not(), b.hold))}
}

// join splits the rules where a hash of one says, and not at a position. So
// two sides share every stretch with no edit in it, and a proof need not look inside those.
func (m *Model) join(rules []stretch) stretch {
	if len(rules) == 0 {
		return stretch{sat.False, sat.False, sat.False}
	}
	at, least := 0, ^uint64(0)
	for i, r := range rules {
		high, low := bits.Mul64(uint64(r.ends)<<32^uint64(r.hold)+0x9e3779b97f4a7c15, 0xd6e8feb86659fd93)
		if hash := (high ^ low) * 0x9e3779b97f4a7c15; hash < least {
			at, least = i, hash
		}
	}
	return m.then(m.join(rules[:at]), m.then(rules[at], m.join(rules[at+1:])))
}

func (s *Side) runRules(j *Judgement, t *Tool, policy string) {
	m, p := s.model, s.Doc.Policies[policy]
	var rules []stretch
	seen := map[stretch]bool{}
	reached := sat.True
	for i := range p.Rules {
		r := &p.Rules[i]
		matches := s.Matches(t, policy, r, false)
		if matches == sat.False || r.Shadow {
			continue
		}
		m.note(j, Cause{Name: r.ID, Verdict: r.Verdict, Matches: matches, Applies: m.And(reached, matches), Rule: r})
		deny, hold := m.effect(r.Verdict)
		one := stretch{s.Ends(t, policy, r, matches), m.And(matches, deny), m.And(matches, hold)}
		if reached != sat.False && !seen[one] {
			seen[one], rules, reached = true, append(rules, one), m.And(reached, one.ends.Not())
		}
	}
	m.note(j, Cause{Name: lang.RuleDefault, Verdict: p.DefaultVerdict, Matches: sat.True, Applies: reached})
	deny, hold := m.effect(p.DefaultVerdict)
	all := m.then(m.join(rules), stretch{sat.True, deny, hold})
	j.Deny, j.Hold = m.Or(j.Deny, all.deny), m.Or(j.Hold, all.hold)
}
