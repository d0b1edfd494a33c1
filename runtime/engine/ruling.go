package engine

import "github.com/mcpfw/mcpfw/lang"

// ruling is the verdict of one view of a policy, as it builds up.
type ruling struct {
	verdict      lang.Verdict
	rule, reason string
	unmatched    bool // no rule matched
	holds        []*lang.Rule
	redactors    []*rule
	rewrite      *rewrite
}

// tighten takes a stricter verdict. On a tie the earlier one stands, unless it
// is a default of audit: only its name tells a call that a guard noticed from the rest.
func (r *ruling) tighten(verdict lang.Verdict, rule, reason string) {
	if r.verdict == "" || verdict.Strictness() > r.verdict.Strictness() ||
		verdict == lang.Audit && r.verdict == lang.Audit && r.rule == lang.RuleDefault {
		r.verdict, r.rule, r.reason = verdict, rule, reason
	}
}

// judge takes the steps of "How a call is judged" that come before shadow mode.
func (m *evaluation) judge(h History, v view) (r ruling) {
	if v != firmOnly {
		if m.call.Surface == lang.SurfaceMCP && len(m.policy.methods) > 0 {
			m.policy.checkMethod(&r, lang.MethodOf(&m.call))
		}
		m.applyRules(&r, h, v)
	}
	for _, guard := range m.guards {
		if v.sees(guard.rule) && m.matches(guard.rule, h) {
			m.apply(&r, guard)
		}
	}
	if v == firmOnly {
		r.tighten(lang.Allow, lang.RuleDefault, "")
	} else {
		m.engine.applySkills(&r, &m.facts)
		m.applyPins(&r)
	}
	m.applyRedaction(&r, v)
	return r
}

func (m *evaluation) applyRules(r *ruling, h History, v view) {
	r.unmatched = true
	for _, hit := range m.rules {
		if !v.sees(hit.rule) || !m.matches(hit.rule, h) {
			continue
		}
		r.unmatched = false
		m.apply(r, hit)
		// A hold that matches only through doubt must not hide a later deny.
		if hit.verdict != lang.PendingApproval || hit.certain && m.follows(hit.sure.sequence, h) {
			return
		}
	}
	otherwise := &m.policy.otherwise
	r.tighten(otherwise.verdict, otherwise.rule, otherwise.reason)
}

// matches tests a hit's conditions on history.
func (m *evaluation) matches(r *rule, h History) bool {
	return m.follows(r.sequence, h) &&
		(r.rate == nil || m.overRate(r, h)) &&
		(r.source.Cap == nil || m.overCap(r.source.Cap, h))
}

func (m *evaluation) apply(r *ruling, h hit) {
	verdict, reason := h.verdict, h.reason
	switch {
	case verdict == lang.PendingApproval:
		r.holds = append(r.holds, h.source)
	case verdict != lang.Sanitize:
	case m.call.Surface == lang.SurfaceInbound:
		verdict, reason = lang.Deny, offerNotRedacted(h.rule)
	case h.finds:
		r.redactors = append(r.redactors, h.rule)
	default:
		verdict, reason = lang.Allow, "nothing to redact"
	}
	r.tighten(verdict, h.source.ID, reason)
}

func offerNotRedacted(r *rule) string {
	if r.source.Reason != "" {
		return r.reason
	}
	return "rule " + r.source.ID + " redacts, and an offered tool has no arguments to redact"
}
