package engine

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// Release changes the outcome of a held call to let it through, because people have approved it.
func (o *Outcome) Release(by lang.Approvers) {
	o.Verdict = lang.Allow
	if o.RedactedArgs() != nil || o.Inputs != nil {
		o.Verdict = lang.Sanitize
	}
	o.Reason = by.String() + ": " + o.Reason
}

// CoversFollowUp reports whether a call's approval also releases its follow-up request. o is the follow-up request's
// outcome, which is a hold. The list `approved` has the IDs of the rules that the approval was given for.
//
// It reports false if a rule outside that list holds the follow-up request, or if a holding rule matches or sums one
// of the new inputs: approving a payment of 150 must not also approve a later input that asks for a million.
func (m *Match) CoversFollowUp(approved []string, o Outcome) bool {
	holding := o.Requirements.Rules()
	if slices.ContainsFunc(holding, func(id string) bool { return !slices.Contains(approved, id) }) {
		return false
	}
	call := &m.ev.call
	p, inputs := m.ev.engine.policyOf(call), &match.ParsedCall{Inputs: call.Inputs}
	inputs.SetContext(call)
	for _, index := range []*toolIndex[*rule]{&p.rules, &p.guards} {
		for r := range index.matching(call.Tool) {
			if slices.Contains(holding, r.source.ID) && r.restrictsInputs(inputs) {
				return false
			}
		}
	}
	return true
}

func (r *rule) restrictsInputs(inputs *match.ParsedCall) bool {
	return slices.ContainsFunc(r.when.clauses, func(c *match.Clause) bool { return c.MatchesInputs(inputs) }) ||
		r.when.egress != nil && r.when.egress.MatchesInputs(inputs) ||
		r.rate != nil && r.rate.sum != nil && len(r.rate.sum.Values(inputs)) > 0
}
