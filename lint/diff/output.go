package diff

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

var outcomes = []lang.OutputOutcome{lang.Clean, lang.Flagged, lang.Redacted, lang.Blocked}

var outputGroups = []struct {
	detectors detect.Set
	name      string
}{{detect.Secret, "a secret"}, {detect.PII, "personal data"}, {detect.Injection, "injection wording"}}

func (p *pairing) compareOutput() {
	old, new := p.docs[before].Policies[p.policies[before]], p.docs[after].Policies[p.policies[after]]
	if prover.SameJSON(old.Output, new.Output) && old.Shadow == new.Shadow && (p.policies[before] == "") == (p.policies[after] == "") {
		return
	}
	for _, w := range ways {
		for _, group := range outputGroups {
			p.compareFindings(w, group.detectors.Names(), group.name)
		}
	}
	p.compareNotice()
}

// milder holds for the names of t in whose results the loose side does less about a detector's finding.
func (p *pairing) milder(t *prover.Tool, w way, detector string) prover.F {
	m, some := p.model, sat.False
	set, _ := detect.Parse(detector)
	for _, least := range prover.OutputActions[1:] {
		strict, loose := m.Sides[w.strict].Output(t, p.policies[w.strict], set, least, false), m.Sides[w.loose].Output(t, p.policies[w.loose], set, least, false)
		some = m.Or(some, m.And(strict, loose.Not()))
	}
	return some
}

func (p *pairing) compareFindings(w way, detectors []string, what string) {
	m, index, unshown := p.model, map[[2]lang.OutputOutcome]int{}, false
	for _, t := range m.Tools {
		var differing []string
		for _, detector := range detectors {
			if !m.Impossible(t, m.And(p.milder(t, w, detector), p.anyone())) {
				differing = append(differing, detector)
			}
		}
		if differing == nil || t == m.Other() && len(index) > 0 {
			continue
		}
		s, detector := p.showOutput(t, w, differing)
		if s == nil {
			unshown = true
			continue
		}
		ch := p.change(w, Output, s)
		if i, ok := index[[2]lang.OutputOutcome{ch.Old.Output, ch.New.Output}]; ok {
			p.Changes[i].Tools = append(p.Changes[i].Tools, ch.Tools...)
			continue
		}
		found := what
		if len(differing) < len(detectors) {
			found += " (" + detector + ")"
		}
		ch.Source, ch.Message = p.source("output"), fmt.Sprintf("a result with %s that was %s is now %s", found, outputFate(ch.Old.Output), outputFate(ch.New.Output))
		index[[2]lang.OutputOutcome{ch.Old.Output, ch.New.Output}], p.Changes = len(p.Changes), append(p.Changes, ch)
	}
	// A server's own messages, and results that reach the relay, are inspected whether or not a call passes.
	if unshown && len(index) == 0 {
		p.Changes = append(p.Changes, Change{
			Policy: p.name(), Direction: w.direction, Kind: Output, Source: p.source("output"),
			Message: fmt.Sprintf("%s is done about %s in output, though no call that both policies let through shows it", map[Result]string{Wider: "less", Narrower: "more"}[w.direction], what),
		})
	}
}

func outputFate(o lang.OutputOutcome) string {
	if o == lang.Clean {
		return "passed as it is"
	}
	return string(o)
}

// showOutput finds a call that both sides let through, with a result that they treat differently.
func (p *pairing) showOutput(t *prover.Tool, w way, detectors []string) (s *shown, detector string) {
	differ := func(r [2]replay.Result) bool {
		return r[before].Output != nil && r[after].Output != nil &&
			slices.Index(outcomes, r[w.strict].Output.Outcome) > slices.Index(outcomes, r[w.loose].Output.Outcome)
	}
	// A token reads better in an example than a key does.
	if i := slices.Index(detectors, "github_token"); i > 0 {
		detectors[0], detectors[i] = detectors[i], detectors[0]
	}
	for _, detector := range detectors[:min(len(detectors), 3)] {
		answer := p.example(t, p.model.And(p.milder(t, w, detector), p.passes(t)), func(c *prover.Case) bool {
			s = p.play([]lang.Step{{Call: &c.Call, Result: prover.Result(detector)}}, differ)
			return s != nil
		})
		if answer == sat.Found {
			return s, detector
		}
	}
	return nil, ""
}

// compareNotice finds a policy in shadow that no longer notices the injection wording for which a base's guard waits.
func (p *pairing) compareNotice() {
	m := p.model
	waits := slices.ContainsFunc(p.docs[after].Policies[p.policies[after]].Guards, func(g lang.Rule) bool {
		return g.Firm && g.Sequence != nil && slices.ContainsFunc(g.Sequence.After, func(s lang.SequenceStep) bool { return s.Flagged })
	})
	for _, w := range ways {
		differs := waits && p.shadow(after) && slices.ContainsFunc(m.Tools, func(t *prover.Tool) bool {
			noticed := func(side int) prover.F {
				return m.Sides[side].Output(t, p.policies[side], detect.Injection, lang.Flag, true)
			}
			return !m.Impossible(t, m.And(noticed(w.strict), noticed(w.loose).Not()))
		})
		if differs {
			p.Changes = append(p.Changes, Change{
				Policy: p.name(), Direction: w.direction, Kind: Output, Source: p.source("output"),
				Message: fmt.Sprintf("%s results with injection wording set off the guards of a base", map[Result]string{Wider: "fewer", Narrower: "more"}[w.direction]),
			})
		}
	}
}
