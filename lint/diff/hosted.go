package diff

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// compareHostedTools compares which tools an LLM provider may run itself. That matters only to the relay.
func (p *policyPair) compareHostedTools() {
	if len(p.docs[before].Providers) == 0 || len(p.docs[after].Providers) == 0 {
		return
	}
	m := p.model
	hosted := [2]sat.Formula{m.Sides[before].Hosted(p.policies[before]), m.Sides[after].Hosted(p.policies[after])}
	for _, d := range directions {
		var call lang.Call
		var decisions [2]lang.Decision
		goal := m.And(m.Hostable(), hosted[d.loose], hosted[d.strict].Not())
		answer := p.findWitness(m.Unpinned(), goal, func(c *prover.Candidate) bool {
			call = p.withPolicy(c.Call)
			decisions = [2]lang.Decision{p.engines[before].OfferHosted(call), p.engines[after].OfferHosted(call)}
			return decisions[d.strict].Verdict == lang.Deny && decisions[d.loose].Verdict != lang.Deny
		})
		switch {
		case answer == sat.Found:
			p.Changes = append(p.Changes, Change{
				Policy: p.name(), Direction: d.result, Kind: Hosted, Tools: []string{call.Tool},
				Source: p.sourceOf(decisions[after].Rule),
				Rules:  slices.Compact([]string{decisions[before].Rule, decisions[after].Rule}),
				Message: fmt.Sprintf("a provider may %s run a tool named %q itself, unseen by the relay",
					d.pick("now", "no longer"), call.Tool),
			})
		case answer == sat.GaveUp && d.result == Wider:
			p.Undecided = append(p.Undecided, Undecided{
				Policy: p.name(), Kind: Hosted, Source: p.source(),
				Message: "a provider may now be able to run more tools itself",
			})
		case answer == sat.GaveUp:
			p.mayBeNarrower = true
		}
	}
}
