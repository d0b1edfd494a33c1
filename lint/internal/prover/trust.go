package prover

import "github.com/mcpfw/mcpfw/lang"

// ToolsOf returns the conditions on tools that an entry of `trust` has.
func ToolsOf(source lang.TrustSource) *lang.Conditions {
	return &lang.Conditions{Tool: source.Tool, ExceptTool: source.ExceptTool, ReadOnly: source.ReadOnly}
}

// ReadsTrust reports whether a rule, or a step of its sequence, asks if a value is trusted.
func ReadsTrust(r *lang.Rule) bool {
	for _, c := range r.AllConditions() {
		if c.ReadsTrust() {
			return true
		}
	}
	return false
}
