package engine

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// Offer decides whether a tool may be shown to a model. It denies a tool only if every call of it would be denied,
// whatever its arguments, history and hour: clients keep a list for hours. Nothing is counted.
func (e *Engine) Offer(call lang.Call) lang.Decision {
	return e.decideOffer(call, func(ev *evaluation, f ruleFilter) partialDecision { return ev.bestCaseVerdict(f, false) })
}

// OffersAnyOf reports whether the policy, pins aside, has any use for a server whose tools are not known yet. It tries
// a name for each glob of the rules, so it is only for what a client is shown, and decides no call.
func (e *Engine) OffersAnyOf(server string, call lang.Call) bool {
	p := e.policyOf(&call)
	if p == nil {
		return e.Offer(call).Verdict != lang.Deny
	}
	offers := func(glob string) bool {
		call.Tool = server + "." + strings.ReplaceAll(strings.ReplaceAll(glob, "*", "mcpfw"), "?", "_")
		d := e.Offer(call)
		return d.Verdict != lang.Deny || d.Rule == lang.RulePins
	}
	return slices.ContainsFunc([]string{"*", lang.ResourcesRead, lang.PromptsGet}, offers) ||
		slices.ContainsFunc(p.rules.entries, func(entry indexEntry[*rule]) bool {
			return entry.item.verdict != lang.Deny && slices.ContainsFunc(entry.patterns, func(glob string) bool {
				return offers(glob[strings.IndexByte(glob, '.')+1:])
			})
		})
}

// OfferHosted decides the offer of a tool that a model's provider runs itself. The gateway never sees its calls, so a
// rule must name the tool and allow all of them.
func (e *Engine) OfferHosted(call lang.Call) lang.Decision {
	return e.decideOffer(call, func(ev *evaluation, f ruleFilter) partialDecision {
		ev.forLater = false
		return ev.bestCaseVerdict(f, true)
	})
}

// OfferToModel decides a tool in a request to a model, which a denial refuses whole. An agent cannot be told to leave a
// tool out, so it is enough that the tool's calls will be denied, unless the policy is about the offer itself.
func (e *Engine) OfferToModel(call lang.Call) lang.Decision {
	return e.decideOffer(call, (*evaluation).verdictForModel)
}

func (ev *evaluation) verdictForModel(filter ruleFilter) partialDecision {
	d := ev.bestCaseVerdict(filter, false)
	if d.verdict != lang.Deny {
		return d
	}
	if r := ev.ruleAgainstOffer(filter); r != nil {
		_, reason := ev.offerVerdict(r)
		return partialDecision{verdict: lang.Deny, rule: r.source.ID, reason: reason}
	}
	later := *ev
	later.call.Surface = lang.SurfaceResponse
	calls := later.bestCaseVerdict(filter, false)
	namesIt := func(entry indexEntry[*rule]) bool {
		return entry.item.source.ID == calls.rule && namesTool(entry.patterns, ev.call.Tool)
	}
	// A policy may list the tools that can be offered, and then allow the calls of any.
	if calls.verdict != lang.Deny && !slices.ContainsFunc(ev.policy.rules.entries, namesIt) {
		return d
	}
	return partialDecision{verdict: lang.Allow, rule: d.rule, reason: "its calls are judged one by one"}
}

// ruleAgainstOffer returns a rule or guard that names the surface `inbound` and denies the offer, or nil.
func (ev *evaluation) ruleAgainstOffer(filter ruleFilter) *rule {
	for _, index := range []*toolIndex[*rule]{&ev.policy.rules, &ev.policy.guards} {
		for r := range index.matching(ev.call.Tool) {
			if !filter.includes(r) || r.when.failedBasicCondition(&ev.facts) != "" || !ev.matchesEveryCall(r) {
				continue
			}
			verdict, _ := ev.offerVerdict(r)
			if verdict == lang.Deny && slices.Contains(r.when.surface, lang.SurfaceInbound) {
				return r
			}
			if verdict != lang.Deny && index == &ev.policy.rules {
				break
			}
		}
	}
	return nil
}

func (e *Engine) decideOffer(call lang.Call, evaluate func(*evaluation, ruleFilter) partialDecision) lang.Decision {
	ev := &evaluation{engine: e}
	e.gatherFacts(&ev.facts, &call)
	ev.policy, ev.forLater = e.policyOf(&ev.call), true
	if problem := ev.malformedReason(); problem != "" {
		ev.refuse(problem)
		return ev.withoutHistory.Decision
	}
	d := e.withShadowMode(ev.policy, func(f ruleFilter) partialDecision { return evaluate(ev, f) })
	for _, other := range e.otherReadings(&call) {
		stricter := e.decideOffer(other, evaluate)
		stricter.Reason = ambiguityReason(stricter.Reason, &call, other.Tool)
		tightenDecision(&d, stricter)
	}
	return d
}

// withShadowMode calls `evaluate` and applies shadow mode. It is for decisions that only deny or pass, such as offers.
func (e *Engine) withShadowMode(p *policy, evaluate func(ruleFilter) partialDecision) (d lang.Decision) {
	if p == nil {
		return e.noPolicyDecision()
	}
	enforced := evaluate(withoutShadowRules)
	would := evaluate(allRules)
	if p.shadow && enforced.verdict == lang.Deny {
		enforced, would = enforcedInShadowMode(enforced, evaluate(baseGuardsOnly)), enforced
	}
	e.fillDecision(&d, p, &enforced, &would)
	return d
}

const hostedPrefix = "the provider runs this tool itself, so "

// bestCaseVerdict returns allow or audit if some call of the tool could get through, and deny otherwise.
func (ev *evaluation) bestCaseVerdict(filter ruleFilter, hosted bool) (d partialDecision) {
	var all partialDecision // from the guards, skills and pins that apply to every call of the tool
	if filter != baseGuardsOnly {
		if ev.call.Surface == lang.SurfaceMCP {
			ev.policy.checkMethod(&d, lang.MethodOf(&ev.call))
		}
		ev.applyBestRule(&d, filter, hosted)
	}
	for g := range ev.policy.guards.matching(ev.call.Tool) {
		if filter.includes(g) && g.when.failedBasicCondition(&ev.facts) == "" && ev.matchesEveryCall(g) {
			verdict, reason := ev.offerVerdict(g)
			all.tighten(verdict, g.source.ID, reason)
		}
	}
	if filter != baseGuardsOnly {
		ev.engine.applySkills(&all, &ev.facts)
		ev.engine.checkPin(&all, &ev.facts)
	}
	switch {
	// If the default verdict is audit, keep its rule name, "default": that name marks the offer as a gap in the policy.
	case all.verdict == lang.Deny || all.verdict == lang.Audit && d.verdict != lang.Audit:
		d.tighten(all.verdict, all.rule, all.reason)
	case all.verdict == lang.PendingApproval && hosted:
		d.tighten(lang.Deny, all.rule, hostedPrefix+"its calls cannot be held: "+all.reason)
	}
	d.tighten(lang.Allow, lang.RuleDefault, "")
	return d
}

func (ev *evaluation) applyBestRule(d *partialDecision, filter ruleFilter, hosted bool) {
	for rule := range ev.policy.rules.matching(ev.call.Tool) {
		if !filter.includes(rule) || rule.when.failedBasicCondition(&ev.facts) != "" {
			continue
		}
		verdict, reason := ev.offerVerdict(rule)
		allowsHosted := hosted && !intervenes(rule.verdict) && namesTool(rule.source.Tool, ev.call.Tool)
		switch {
		case (verdict == lang.Deny || allowsHosted) && ev.matchesEveryCall(rule):
			d.tighten(verdict, rule.source.ID, reason)
			return
		case hosted && !rule.verdict.Passes():
			// The rule would stop some calls, but the gateway never sees them.
			d.tighten(lang.Deny, rule.source.ID, hostedPrefix+"rule "+rule.source.ID+" cannot be enforced on its calls")
			return
		case verdict != lang.Deny && !hosted:
			if verdict != lang.Audit {
				verdict = lang.Allow
			}
			d.tighten(verdict, rule.source.ID, "its calls are judged one by one")
			return
		}
	}
	if hosted {
		d.tighten(lang.Deny, lang.RuleDefault, hostedPrefix+"a rule must allow it on inbound by name")
		return
	}
	if ev.policy.defaultVerdict == lang.PendingApproval {
		d.tighten(lang.Audit, lang.RuleDefault, "no rule matches, so its calls need a person's approval")
		return
	}
	ev.policy.applyDefault(d)
}

// matchesEveryCall reports whether a rule, whose basic conditions are known to match, matches all of the tool's calls. An
// offer with no time is for all times.
func (f *facts) matchesEveryCall(r *rule) bool {
	s := r.source
	timeKnown := (s.During == nil || r.when.knowsHour(f)) && (s.Expires == "" || !f.call.At.IsZero())
	return !s.ReadsArguments() && !s.NeedsHistory() && timeKnown && r.when.matchSkill(f)
}

// knowsHour reports whether `during` can be tested. An offer is for later calls, unless the rule is about offers.
func (c *conditions) knowsHour(f *facts) bool {
	aboutOffers := f.call.Surface == lang.SurfaceInbound && slices.Contains(c.surface, lang.SurfaceInbound)
	return !f.call.At.IsZero() && (!f.forLater || aboutOffers)
}

// offerVerdict returns a rule's verdict on an offer. Sanitize allows, unless both offer and rule are for `inbound`.
func (f *facts) offerVerdict(r *rule) (lang.Verdict, string) {
	switch {
	case r.verdict != lang.Sanitize:
		return r.verdict, r.reason
	case f.call.Surface == lang.SurfaceInbound && slices.Contains(r.when.surface, lang.SurfaceInbound):
		return lang.Deny, offerDenialReason(r)
	}
	return lang.Allow, ""
}

// namesTool reports whether the tool matches one of the globs that does not start with a wildcard.
func namesTool(globs []string, tool string) bool {
	return slices.ContainsFunc(globs, func(pattern string) bool {
		return strings.IndexAny(pattern, "*?") != 0 && match.NewToolGlob(pattern).Match(tool)
	})
}
