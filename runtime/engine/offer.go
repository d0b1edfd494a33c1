package engine

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// Offer says whether a tool may be shown to a model: it denies one that no
// arguments could get through, after any history. Nothing is counted.
func (e *Engine) Offer(call lang.Call) lang.Decision { return e.screen(call, false) }

// OfferHosted is [Engine.Offer] for a tool that a model's provider runs itself.
// Its calls are never seen, so a rule must allow all of them, by name.
func (e *Engine) OfferHosted(call lang.Call) lang.Decision { return e.screen(call, true) }

func (e *Engine) screen(call lang.Call, hosted bool) lang.Decision {
	m := &evaluation{engine: e}
	e.learn(&m.facts, call)
	m.policy = e.policyOf(&m.call)
	if fault := m.fault(); fault != "" {
		m.refuse(fault)
		return m.fresh.Decision
	}
	return e.withoutArguments(m.policy, func(v view) ruling { return m.bestCase(v, hosted) })
}

// withoutArguments lays shadow mode over a question that only denies or passes.
func (e *Engine) withoutArguments(p *policy, judge func(view) ruling) (d lang.Decision) {
	if p == nil {
		return e.unpoliced()
	}
	enforced := judge(asWritten)
	would := judge(withShadows)
	if p.shadow && enforced.verdict == lang.Deny {
		enforced, would = shadowed(enforced, judge(firmOnly)), enforced
	}
	e.announce(&d, p, &enforced, &would)
	return d
}

// bestCase is allow or audit if some call of the tool may get through, and else deny.
func (m *evaluation) bestCase(v view, hosted bool) (r ruling) {
	var all ruling // what applies to every call of the tool
	if v != firmOnly {
		if m.call.Surface == lang.SurfaceMCP {
			m.policy.checkMethod(&r, lang.MethodOf(&m.call))
		}
		m.bestRule(&r, v, hosted)
	}
	for g := range m.policy.guards.fitting(m.call.Tool) {
		if v.sees(g) && g.when.misfit(&m.facts) == "" && m.inevitable(g) {
			verdict, reason := m.offered(g)
			all.tighten(verdict, g.source.ID, reason)
		}
	}
	if v != firmOnly {
		m.engine.applySkills(&all, &m.facts)
		m.engine.checkPin(&all, &m.facts)
	}
	switch {
	// An offer that only the default lets through keeps that name, by which it is known as a gap.
	case all.verdict == lang.Deny || all.verdict == lang.Audit && r.verdict != lang.Audit:
		r.tighten(all.verdict, all.rule, all.reason)
	case all.verdict == lang.PendingApproval && hosted:
		r.tighten(lang.Deny, all.rule, "the provider runs this tool itself, so its calls cannot be held: "+all.reason)
	}
	r.tighten(lang.Allow, lang.RuleDefault, "")
	return r
}

func (m *evaluation) bestRule(r *ruling, v view, hosted bool) {
	for rule := range m.policy.rules.fitting(m.call.Tool) {
		if !v.sees(rule) || rule.when.misfit(&m.facts) != "" {
			continue
		}
		verdict, reason := m.offered(rule)
		switch inevitable := m.inevitable(rule); {
		case verdict == lang.Deny && inevitable, hosted && inevitable && !stops(rule.verdict) && names(rule, m.call.Tool):
			r.tighten(verdict, rule.source.ID, reason)
			return
		case hosted && !rule.verdict.Passes():
			// It would stop calls that nobody will see.
			r.tighten(lang.Deny, rule.source.ID, "the provider runs this tool itself, so rule "+rule.source.ID+" cannot be enforced on its calls")
			return
		case verdict != lang.Deny && !hosted:
			if verdict != lang.Audit {
				verdict = lang.Allow
			}
			r.tighten(verdict, rule.source.ID, "its calls are judged one by one")
			return
		}
	}
	if hosted {
		r.tighten(lang.Deny, lang.RuleDefault, "the provider runs this tool itself, so a rule must allow it on inbound by name")
		return
	}
	otherwise := &m.policy.otherwise
	r.tighten(otherwise.verdict, otherwise.rule, otherwise.reason)
}

// inevitable reports whether a rule that fits the tool matches all of its calls.
func (m *evaluation) inevitable(r *rule) bool {
	return r.source.Unconditional() && r.when.fitSkill(&m.facts)
}

// offered is a rule's verdict on an offer, where sanitize denies only if it was meant for offers.
func (m *evaluation) offered(r *rule) (lang.Verdict, string) {
	switch {
	case r.verdict != lang.Sanitize:
		return r.verdict, r.reason
	case m.call.Surface == lang.SurfaceInbound && slices.Contains(r.when.surface, lang.SurfaceInbound):
		return lang.Deny, offerNotRedacted(r)
	}
	return lang.Allow, ""
}

// names reports whether a rule spells out at least the start of the tool's name.
func names(r *rule, tool string) bool {
	return slices.ContainsFunc(r.source.Tool, func(pattern string) bool {
		return strings.IndexAny(pattern, "*?") != 0 && match.NewToolGlob(pattern).Match(tool)
	})
}
