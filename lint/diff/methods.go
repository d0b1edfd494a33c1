package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// protocolMethods stands for what passes where `methods` is not set.
var protocolMethods = regular.Whole(`ping|(?:tools|resources|prompts|completion|logging|notifications|tasks|server|subscriptions|roots|sampling|elicitation)/(?s:.*)`)

// alwaysPass are the methods that no policy can refuse.
var alwaysPass = regular.Whole(`initialize|notifications/initialized|server/discover|notifications/cancelled`)

// commonMethods are tried first, so that an example is a real one.
var commonMethods = []string{
	"tools/call", "tools/list", "resources/read", "resources/list", "resources/templates/list", "resources/subscribe", "prompts/get", "prompts/list",
	"completion/complete", "logging/setLevel", "tasks/get", "tasks/cancel", "subscriptions/listen", "ping",
}

func globLanguage(globs []string) *regular.Language {
	patterns := make([]string, len(globs))
	for i, glob := range globs {
		patterns[i] = regular.Glob(glob, `(?s:.)`)
	}
	return regular.Whole(strings.Join(patterns, "|"))
}

func (p *pairing) methods(side int) *regular.Language {
	policy := p.docs[side].Policies[p.policies[side]]
	switch {
	case policy.Shadow:
		return regular.Whole(`(?s:.*)`)
	case len(policy.Methods) == 0:
		return protocolMethods
	}
	return globLanguage(policy.Methods)
}

func (p *pairing) compareMethods() {
	if len(p.docs[before].Policies[p.policies[before]].Methods)+len(p.docs[after].Policies[p.policies[after]].Methods) == 0 {
		return
	}
	passing := [2]*regular.Language{p.methods(before), p.methods(after)}
	for _, w := range ways {
		methods := slices.DeleteFunc(slices.Clone(commonMethods), func(m string) bool { return passing[w.strict].Has(m) || !passing[w.loose].Has(m) })
		example, answer := regular.Find([]*regular.Language{passing[w.loose]}, []*regular.Language{passing[w.strict], alwaysPass})
		if len(methods) == 0 {
			methods = []string{fmt.Sprintf("methods such as %q", example)}
		}
		switch {
		case answer == regular.Found:
			p.Changes = append(p.Changes, Change{
				Policy: p.name(), Direction: w.direction, Kind: Methods, Rules: []string{lang.RuleMethods}, Source: p.source("methods"),
				Message: map[Result]string{Wider: "now let through: ", Narrower: "now refused: "}[w.direction] + strings.Join(methods, ", "),
			})
		case answer == regular.GaveUp && w.direction == Wider:
			p.Undecided = append(p.Undecided, Undecided{
				Policy: p.name(), Kind: Methods, Rules: []string{lang.RuleMethods}, Source: p.source("methods"),
				Message: "the globs of `methods` are too many to compare",
			})
		case answer == regular.GaveUp:
			p.mayBeNarrower = true
		}
	}
}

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
