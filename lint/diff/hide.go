package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// hiddenValue is what an example has in the field.
const hiddenValue = "private"

// compareHiddenFields compares the `fields` of `output.hide`. Its `detectors` count as redaction.
func (p *policyPair) compareHiddenFields(tools []*prover.Tool, d direction) {
	for _, field := range p.model.Sides[d.strict].HiddenFields(p.policies[d.strict]) {
		p.compareHiddenField(tools, d, field)
	}
}

func (p *policyPair) compareHiddenField(tools []*prover.Tool, d direction, field string) {
	m := p.model
	var change *Change
	var unshown []*prover.Tool
	for _, t := range tools {
		written, _ := m.Sides[d.strict].Hides(t, p.policies[d.strict], field)
		_, covered := m.Sides[d.loose].Hides(t, p.policies[d.loose], field)
		goal := m.And(written, covered.Not())
		if m.Impossible(t, m.And(goal, p.relevantCallers())) || t == m.Unpinned() && change != nil {
			continue
		}
		switch example := p.findShownField(t, d, goal, field); {
		case example == nil:
			unshown = append(unshown, t)
		case change == nil:
			change = new(p.newChange(d, Output, example))
		default:
			change.Tools = append(change.Tools, example.call().Tool)
		}
	}
	message := fmt.Sprintf(d.pick("a result's %s that was hidden is now passed on", "a result's %s is now hidden"), field)
	isShownInResults := func(t *prover.Tool) bool { return p.showsWithoutCall(t, d, field) }
	switch {
	case change != nil:
		change.Message, change.Source = message, p.source("output", "hide")
		p.Changes = append(p.Changes, *change)
	case unshown == nil:
	case slices.ContainsFunc(unshown, isShownInResults):
		// Results that reach the relay are inspected whether or not any call passes.
		p.Changes = append(p.Changes, Change{
			Policy: p.name(), Direction: d.result, Kind: Output, Source: p.source("output", "hide"),
			Message: message + ", though no call that both policies let through shows it",
		})
	case d.result == Narrower:
		p.mayBeNarrower, p.mayVouchLess = true, true
	default:
		p.Undecided = append(p.Undecided, Undecided{
			Policy: p.name(), Kind: Output, Source: p.source("output", "hide"),
			Message: fmt.Sprintf("%s is no longer among the hidden fields: "+
				"no result was found that now shows more, and no proof that there is none", field),
		})
	}
}

// resultsWith returns results that have [hiddenValue] in a field, as a key inside it, or in a text that is not JSON.
func resultsWith(field string) (results []*jsonval.Value) {
	path, _ := match.ParseArgPath(field) // The engine has validated it.
	asKey := jsonval.NewObject(jsonval.Field(hiddenValue, jsonval.NewInt(1)))
	for _, value := range []*jsonval.Value{jsonval.NewString(hiddenValue), asKey} {
		for _, result := range prover.ResultsAt(path) {
			results = append(results, result(value))
		}
	}
	record := fmt.Sprintf("cannot save {'%s': '%s'}", prover.LastKey(field), hiddenValue)
	return append(results, jsonval.NewObject(jsonval.Field("message", jsonval.NewString(record))))
}

func showsHiddenValue(delivered *jsonval.Value) bool {
	return delivered != nil && strings.Contains(strings.ReplaceAll(delivered.String(), "'", `"`), `"`+hiddenValue+`"`)
}

// findShownField finds a call that both sides let through, with a result whose field only the loose side delivers.
func (p *policyPair) findShownField(t *prover.Tool, d direction, goal sat.Formula, field string) (example *counterexample) {
	differ := func(r [2]replay.Result) bool {
		return r[before].Output != nil && r[after].Output != nil &&
			showsHiddenValue(r[d.loose].Output.Value) && !showsHiddenValue(r[d.strict].Output.Value)
	}
	results := resultsWith(field)
	p.findWitness(t, p.model.And(goal, p.passes(t)), func(c *prover.Candidate) bool {
		for i := 0; i < len(results) && example == nil; i++ {
			example = p.replayWithResult(c, results[i], differ)
		}
		return example != nil
	})
	return example
}

// showsWithoutCall reports whether only the loose side delivers the field in some result of a tool.
func (p *policyPair) showsWithoutCall(t *prover.Tool, d direction, field string) bool {
	m := p.model
	written, _ := m.Sides[d.strict].Hides(t, p.policies[d.strict], field)
	_, covered := m.Sides[d.loose].Hides(t, p.policies[d.loose], field)
	return sat.Found == p.findWitness(t, m.And(written, covered.Not()), func(c *prover.Candidate) bool {
		call := p.withPolicy(c.Call)
		return slices.ContainsFunc(resultsWith(field), func(result *jsonval.Value) bool {
			shows := func(side int) bool { return showsHiddenValue(p.engines[side].Inspect(call, result).Value) }
			return shows(d.loose) && !shows(d.strict)
		})
	})
}
