package corpus

import (
	"crypto/sha256"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/lang"
)

// A fingerprint is a hash by which equivalent rules and targets are recognised, so that work on them is not repeated.
type fingerprint [sha256.Size]byte

func fingerprintOf[T any](v T) (fingerprint, error) {
	encoded, err := json.Marshal(v, json.Deterministic(true))
	return sha256.Sum256(encoded), err
}

type ruleFingerprints struct {
	exact fingerprint // equal for rules that differ only in their ID, reason, base or `nolint`
	shape fingerprint // like exact, but also ignores the rule's tools and the operands of its clauses
}

func fingerprintRules(rules scope.Policy) (map[*scope.Rule]ruleFingerprints, error) {
	all := make(map[*scope.Rule]ruleFingerprints, len(rules))
	for _, r := range rules {
		bare := struct {
			lang.Rule
			Guard bool
		}{*r.Rule, r.Guard}
		bare.ID, bare.Reason, bare.From, bare.NoLint = "", "", "", nil
		exact, err := fingerprintOf(bare)
		if err != nil {
			return nil, err
		}
		bare.Tool, bare.ExceptTool, bare.Args = nil, nil, slices.Clone(bare.Args)
		for i := range bare.Args {
			bare.Args[i].Values = nil
		}
		shape, err := fingerprintOf(bare)
		if err != nil {
			return nil, err
		}
		all[r] = ruleFingerprints{exact, shape}
	}
	return all, nil
}

// targetFingerprint hashes everything that decides the outcome of attacks on the tool under this policy. Policies with
// equal fingerprints can share results. The parameter is the fingerprint of the target whose results carry the
// exfiltration payloads.
func (s search) targetFingerprint(source fingerprint) (fingerprint, error) {
	policy := s.doc.Policies[s.policy]
	all := struct {
		Tool    string
		Source  fingerprint
		Default lang.Verdict
		Output  []lang.Output
		Methods []string
		Rules   []byte
		Callers []string
		Accept  []bool
	}{Tool: s.tool.name, Source: source, Default: policy.DefaultVerdict, Output: policy.Output, Methods: policy.Methods}
	for _, rule := range s.rules {
		exact := s.fingerprints[rule].exact
		all.Rules = append(all.Rules, exact[:]...)
	}
	if s.dependsOnCaller() {
		all.Callers = s.agents
	}
	for _, entry := range s.accept {
		all.Accept = append(all.Accept, entry.covers(s.policy, s.tool.name))
	}
	return fingerprintOf(all)
}
