package simulate

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// The audit log has no results and no prompts. In their place, an event says which of its call's values were trusted. That
// holds only for the `trust` of that time, and only for the values that its policy asked about.

// Answers is what an event says of trust.
type Answers interface {
	AreFor(sources []lang.TrustSource) bool
	Has(base string, v lang.TrustValue) (isTrusted, isKnown bool)
}

// recordedTrust returns what is known to be trusted in a recorded call, and what may be. `most` is nil if all is known.
func (s *side) recordedTrust(answers Answers, call lang.Call) (least, most *lang.Trusted) {
	asked := s.engine.TrustQuestions(call)
	if len(asked) == 0 {
		return nil, nil
	}
	policies := s.engine.Document().Policies
	policy := policies[s.engine.PolicyFor(call.Caller)]
	bases := []string{""}
	for _, guard := range policy.Guards {
		if len(policies[guard.From].Trust) > 0 {
			bases = appendNew(bases, guard.From)
		}
	}
	least = &lang.Trusted{By: map[string]map[lang.TrustValue]bool{}}
	most = &lang.Trusted{By: map[string]map[lang.TrustValue]bool{}}
	areCurrent, areAllKnown := answers != nil && answers.AreFor(policy.Trust), true
	for _, base := range bases {
		least.By[base], most.By[base] = map[lang.TrustValue]bool{}, map[lang.TrustValue]bool{}
		for _, v := range asked {
			var isTrusted, isKnown bool
			if areCurrent {
				isTrusted, isKnown = answers.Has(base, v)
			}
			least.By[base][v], most.By[base][v] = isTrusted, isTrusted || !isKnown
			areAllKnown = areAllKnown && isKnown
		}
	}
	if areAllKnown {
		return least, nil
	}
	return least, most
}

// restoreTrust gives a recorded call the trust that it is known to have had. If the verdict depends on more, it returns the
// rules that would decide either way.
func (s *side) restoreTrust(answers Answers, call *lang.Call) (needs []string) {
	least, most := s.recordedTrust(answers, *call)
	if call.Trusted = least; most == nil {
		return nil
	}
	trusting := *call
	trusting.Trusted = most
	with, without := s.session.Peek(trusting), s.session.Peek(*call)
	switch {
	case with.Verdict != without.Verdict:
		needs = []string{with.Rule, without.Rule}
	case with.Would != without.Would:
		needs = []string{with.WouldRule, without.WouldRule}
	}
	return slices.Compact(slices.DeleteFunc(needs, func(rule string) bool { return rule == "" }))
}
