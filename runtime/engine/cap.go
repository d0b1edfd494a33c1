package engine

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

func (m *evaluation) capDenial(h History) (d lang.Decision, over bool) {
	if m.policy == nil {
		return d, false
	}
	v := asWritten
	if m.policy.shadow {
		v = firmOnly
	}
	for _, r := range slices.Concat(m.rules, m.guards) {
		if r.source.Cap != nil && r.onAllTools() && v.sees(r.rule) && m.matches(r.rule, h) {
			return lang.Decision{Verdict: lang.Deny, Rule: r.source.ID, Reason: r.reason, Policy: m.policy.name, Bundle: m.engine.digest}, true
		}
	}
	return d, false
}

func (r *rule) onAllTools() bool {
	c := &r.source.Conditions
	return (len(c.Tool) == 0 || slices.Contains(c.Tool, "*")) && len(c.ExceptTool) == 0 && c.ReadOnly == nil && !c.ReadsArguments()
}
