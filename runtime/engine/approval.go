package engine

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// MayApprove reports whether a person fits each list of [Outcome.Approvers].
func MayApprove(by string, approvers [][]string) bool {
	return !slices.ContainsFunc(approvers, func(globs []string) bool { return !anyGlob(each(globs, match.NewGlob), by) })
}

// Release lets a held call through, on a person's approval.
func (o *Outcome) Release(by string) {
	if o.Verdict = lang.Allow; o.Args != nil || o.Inputs != nil {
		o.Verdict = lang.Sanitize
	}
	o.Reason = fmt.Sprintf("approved by %s: %s", by, o.Reason)
}

// CoversFollowUp reports whether the approval of a call, which was given for the rules with these ids, also
// releases a follow-up request that is held with this outcome. It does not if the inputs bring in another rule,
// or have a value that a holding rule stops or sums: an approval of 150 says nothing of an answer of a million.
func (m *Match) CoversFollowUp(approved []string, o Outcome) bool {
	if slices.ContainsFunc(o.Holders, func(id string) bool { return !slices.Contains(approved, id) }) {
		return false
	}
	p, inputs := m.engine.policyOf(&m.call), &match.Subject{Inputs: m.call.Inputs}
	for _, list := range []*indexed[*rule]{&p.rules, &p.guards} {
		for r := range list.fitting(m.call.Tool) {
			if slices.Contains(o.Holders, r.source.ID) && r.stopsValueOf(inputs) {
				return false
			}
		}
	}
	return true
}

func (r *rule) stopsValueOf(inputs *match.Subject) bool {
	return slices.ContainsFunc(r.when.clauses, func(c *match.Clause) bool { return c.HoldsForInputs(inputs) }) ||
		r.when.egress != nil && r.when.egress.HoldsForInputs(inputs) ||
		r.rate != nil && r.rate.sum != nil && len(r.rate.sum.Values(inputs)) > 0
}
