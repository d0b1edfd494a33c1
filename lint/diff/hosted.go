package diff

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// compareHosted compares which tools a model's provider may run itself. Only the relay asks that.
func (p *pairing) compareHosted() {
	if len(p.docs[before].Providers) == 0 || len(p.docs[after].Providers) == 0 {
		return
	}
	m := p.model
	hosted := [2]prover.F{m.Sides[before].Hosted(p.policies[before]), m.Sides[after].Hosted(p.policies[after])}
	for _, w := range ways {
		var call lang.Call
		var decisions [2]lang.Decision
		answer := p.example(m.Other(), m.And(m.Hostable(), hosted[w.loose], hosted[w.strict].Not()), func(c *prover.Case) bool {
			call = p.addressed(c.Call)
			decisions = [2]lang.Decision{p.engines[before].OfferHosted(call), p.engines[after].OfferHosted(call)}
			return decisions[w.strict].Verdict == lang.Deny && decisions[w.loose].Verdict != lang.Deny
		})
		switch {
		case answer == sat.Found:
			p.Changes = append(p.Changes, Change{
				Policy: p.name(), Direction: w.direction, Kind: Hosted, Tools: []string{call.Tool}, Source: p.sourceOf(decisions[after].Rule),
				Rules:   slices.Compact([]string{decisions[before].Rule, decisions[after].Rule}),
				Message: fmt.Sprintf("a provider may %s run a tool named %q itself, unseen by the relay", map[Result]string{Wider: "now", Narrower: "no longer"}[w.direction], call.Tool),
			})
		case answer == sat.GaveUp && w.direction == Wider:
			p.Undecided = append(p.Undecided, Undecided{Policy: p.name(), Kind: Hosted, Source: p.source(), Message: "a provider may now be able to run more tools itself"})
		case answer == sat.GaveUp:
			p.mayBeNarrower = true
		}
	}
}
