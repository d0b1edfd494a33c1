package diff

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// outputOutcomes lists the outcomes of inspecting a tool's result, from the loosest to the strictest.
var outputOutcomes = []lang.OutputOutcome{lang.Clean, lang.Flagged, lang.Redacted, lang.Blocked}

// A finding is one kind of thing that a tool's result may contain.
type finding struct {
	name     string
	detector detect.Set
}

var secretMember = finding{"sensitive_key, as a member of its JSON", detect.SecretMember}

func findingsOf(group detect.Set) (list []finding) {
	for _, name := range group.Names() {
		detector, _ := detect.Parse(name)
		list = append(list, finding{name, detector})
	}
	return list
}

// result returns a tool's result that has the finding.
func (f finding) result() *jsonval.Value {
	if f == secretMember {
		return jsonval.NewObject(jsonval.Field("content", jsonval.NewArray()),
			jsonval.Field("structuredContent", jsonval.MustParse(sample.Secret("sensitive_key"))))
	}
	return prover.ResultWith(f.name)
}

var outputGroups = []struct {
	findings []finding
	name     string
}{
	{append(findingsOf(detect.Secret), secretMember), "a secret"},
	{findingsOf(detect.PII), "personal data"},
	{findingsOf(detect.Injection), "injection wording"},
	{findingsOf(detect.DestructiveShell), "a destructive command"}, // only `hide` can ask for it
}

// compareOutput compares what the two policies do when a detector finds something in a tool's result.
func (p *policyPair) compareOutput() {
	old, new := p.policy(before), p.policy(after)
	hadPolicy, hasPolicy := p.policies[before] != "", p.policies[after] != ""
	if prover.SameJSON(old.Output, new.Output) && old.Shadow == new.Shadow && hadPolicy == hasPolicy {
		return
	}
	tools := p.outputTools()
	for _, d := range directions {
		for _, group := range outputGroups {
			p.compareFindings(tools, d, group.findings, group.name)
		}
		p.compareHiddenFields(tools, d)
	}
	p.compareFlagging(tools)
}

// looserOutput is true for the calls of t for which the loose side takes a milder action on a finding.
func (p *policyPair) looserOutput(t *prover.Tool, d direction, f finding) sat.Formula {
	m, some := p.model, sat.False
	for _, action := range prover.OutputActions[1:] {
		strict := m.Sides[d.strict].Output(t, p.policies[d.strict], f.detector, action, false)
		loose := m.Sides[d.loose].Output(t, p.policies[d.loose], f.detector, action, false)
		some = m.Or(some, m.And(strict, loose.Not()))
	}
	return some
}

// compareFindings compares one group of findings. Tools with the same old and new outcome share one change.
func (p *policyPair) compareFindings(tools []*prover.Tool, d direction, findings []finding, groupName string) {
	m, changeIndex, unconfirmed := p.model, map[[2]lang.OutputOutcome]int{}, false
	for _, t := range tools {
		var differing []finding
		for _, f := range findings {
			if !m.Impossible(t, m.And(p.looserOutput(t, d, f), p.relevantCallers())) {
				differing = append(differing, f)
			}
		}
		if differing == nil || t == m.Unpinned() && len(changeIndex) > 0 {
			continue
		}
		example, shown := p.findOutputExample(t, d, differing)
		if example == nil {
			unconfirmed = true
			continue
		}
		ch := p.newChange(d, Output, example)
		outcome := [2]lang.OutputOutcome{ch.Old.Output, ch.New.Output}
		if i, ok := changeIndex[outcome]; ok {
			p.Changes[i].Tools = append(p.Changes[i].Tools, ch.Tools...)
			continue
		}
		found := groupName
		if len(differing) < len(findings) {
			found += " (" + shown.name + ")"
		}
		ch.Source = p.source("output")
		ch.Message = fmt.Sprintf("a result with %s that was %s is now %s",
			found, outputPhrase(ch.Old.Output), outputPhrase(ch.New.Output))
		changeIndex[outcome] = len(p.Changes)
		p.Changes = append(p.Changes, ch)
	}
	// Report the change even with no example. A server's own messages, and results that reach the relay, are
	// inspected whether or not any call passes.
	if unconfirmed && len(changeIndex) == 0 {
		p.Changes = append(p.Changes, Change{
			Policy: p.name(), Direction: d.result, Kind: Output, Source: p.source("output"),
			Message: fmt.Sprintf("%s is done about %s in output, "+
				"though no call that both policies let through shows it", d.pick("less", "more"), groupName),
		})
	}
}

func outputPhrase(o lang.OutputOutcome) string {
	if o == lang.Clean {
		return "passed as it is"
	}
	return string(o)
}

// findOutputExample finds a call that both sides let through, with a result that they treat differently.
func (p *policyPair) findOutputExample(t *prover.Tool, d direction, findings []finding) (*counterexample, finding) {
	differ := func(r [2]replay.Result) bool {
		return r[before].Output != nil && r[after].Output != nil &&
			slices.Index(outputOutcomes, r[d.strict].Output.Outcome) > slices.Index(outputOutcomes, r[d.loose].Output.Outcome)
	}
	// Try github_token first: its sample is more readable than a private key.
	if i := slices.IndexFunc(findings, func(f finding) bool { return f.name == "github_token" }); i > 0 {
		findings[0], findings[i] = findings[i], findings[0]
	}
	for _, f := range findings[:min(len(findings), 3)] {
		var example *counterexample
		goal := p.model.And(p.looserOutput(t, d, f), p.passes(t))
		answer := p.findWitness(t, goal, func(c *prover.Candidate) bool {
			example = p.replayWithResult(c, f.result(), differ)
			return example != nil
		})
		if answer == sat.Found {
			return example, f
		}
	}
	return nil, finding{}
}

// replayWithResult replays a candidate, after the calls that it needs, with a result.
func (p *policyPair) replayWithResult(
	c *prover.Candidate, result *jsonval.Value, differ func([2]replay.Result) bool,
) *counterexample {
	for steps := range c.Traces(p.earlier) {
		steps[len(steps)-1].Result = result
		return p.replayBoth(steps, differ)
	}
	return nil
}

// compareFlagging compares which results are flagged for injection wording, for a policy in shadow mode. Flags can
// matter even then: the policy may inherit an enforced guard whose sequence counts flagged results.
func (p *policyPair) compareFlagging(tools []*prover.Tool) {
	m := p.model
	guardNeedsFlag := slices.ContainsFunc(p.policy(after).Guards, func(g lang.Rule) bool {
		isFlagged := func(s lang.SequenceStep) bool { return s.Flagged }
		return g.EnforcedByBase && g.Sequence != nil && slices.ContainsFunc(g.Sequence.After, isFlagged)
	})
	for _, d := range directions {
		differs := guardNeedsFlag && p.inShadow(after) && slices.ContainsFunc(tools, func(t *prover.Tool) bool {
			flags := func(side int) sat.Formula {
				return m.Sides[side].Output(t, p.policies[side], detect.Injection, lang.Flag, true)
			}
			return !m.Impossible(t, m.And(flags(d.strict), flags(d.loose).Not()))
		})
		if differs {
			p.Changes = append(p.Changes, Change{
				Policy: p.name(), Direction: d.result, Kind: Output, Source: p.source("output"),
				Message: d.pick("fewer", "more") + " results with injection wording set off the guards of a base",
			})
		}
	}
}
