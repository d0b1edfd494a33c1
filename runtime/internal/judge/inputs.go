package judge

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

// heldForInputs reports whether a round's inputs have a value of their own that a holding rule
// stops or sums. An approval of 150 then says nothing of an answer of a million.
func (a *attempt) heldForInputs() bool {
	if a.req.Call.Inputs == nil {
		return false
	}
	doc, inputs := a.engine.Document(), &match.Subject{Inputs: a.req.Call.Inputs}
	policy := doc.Policies[a.out.Policy]
	return slices.ContainsFunc(slices.Concat(policy.Rules, policy.Guards), func(rule lang.Rule) bool {
		return slices.Contains(a.out.Holders, rule.ID) && stopsValueOf(inputs, rule, doc.Egress)
	})
}

func stopsValueOf(inputs *match.Subject, rule lang.Rule, lists map[string][]string) bool {
	for _, source := range rule.Args {
		source.Optional = true // a value that is missing is not the inputs' doing
		if clause, err := match.NewClause(source, false); err != nil || clause.Holds(inputs) && !clause.Holds(&match.Subject{}) {
			return true
		}
	}
	if rule.Egress != nil {
		if egress, err := match.NewEgress(*rule.Egress, lists, false); err != nil || egress.Holds(inputs) {
			return true
		}
	}
	if rule.Rate == nil || rule.Rate.Sum == "" {
		return false
	}
	sum, err := match.ParseArgPath(rule.Rate.Sum)
	return err != nil || len(sum.Values(inputs)) > 0
}
