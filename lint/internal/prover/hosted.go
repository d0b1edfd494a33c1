package prover

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// Hostable holds for offers of a tool that a model's provider may run itself: it is on no server.
func (m *Model) Hostable() F {
	return m.And(m.On(lang.SurfaceInbound), m.Named(m.Other(), "*.*").Not(), m.namesSkill().Not())
}

// Hosted holds for those offers of [Model.Hostable] that a policy lets through.
// It follows the engine's OfferHosted.
func (s *Side) Hosted(policy string) F {
	p, ok := s.Doc.Policies[policy]
	if !ok {
		return sat.True
	}
	m, t := s.model, s.model.Other()
	// inevitable holds where a rule matches every call of the tool.
	inevitable := func(r *lang.Rule) F {
		return m.And(sat.Const(r.Unconditional()), s.Conditions(t, &r.Conditions, false))
	}
	refuses := func(r *lang.Rule) bool {
		return !r.Verdict.Passes() || r.Verdict == lang.Sanitize && slices.Contains(r.Surface, lang.SurfaceInbound)
	}
	allowed := sat.Const(p.Shadow)
	for i := len(p.Rules) - 1; i >= 0 && !p.Shadow; i-- {
		switch r := &p.Rules[i]; {
		case r.Shadow:
		case !r.Verdict.Passes():
			allowed = m.And(allowed, s.Fits(t, &r.Conditions).Not())
		case refuses(r):
			allowed = m.And(allowed, inevitable(r).Not())
		case r.Verdict != lang.Sanitize:
			named := slices.DeleteFunc(slices.Clone(r.Tool), func(glob string) bool { return strings.IndexAny(glob, "*?") == 0 })
			allowed = m.Or(allowed, m.And(inevitable(r), m.Named(t, named...)))
		}
	}
	for i := range p.Guards {
		if g := &p.Guards[i]; !g.Shadow && (g.Firm || !p.Shadow) && refuses(g) {
			allowed = m.And(allowed, inevitable(g).Not())
		}
	}
	if !p.Shadow {
		skills := &Judgement{Deny: sat.False, Hold: sat.False}
		s.laySkills(skills, t)
		allowed = m.And(allowed, skills.Hold.Not())
	}
	return allowed
}
