package corpus

import (
	"crypto/sha256"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/lang"
)

type digest [sha256.Size]byte

func digestOf[T any](v T) (digest, error) {
	encoded, err := json.Marshal(v, json.Deterministic(true))
	return sha256.Sum256(encoded), err
}

// ruleDigests say which rules are alike: in all but their names, or in all but their values too.
type ruleDigests struct{ meaning, shape digest }

func digestRules(rules scope.Policy) (map[*scope.Rule]ruleDigests, error) {
	all := make(map[*scope.Rule]ruleDigests, len(rules))
	for _, r := range rules {
		bare := struct {
			lang.Rule
			Guard bool
		}{*r.Rule, r.Guard}
		bare.ID, bare.Reason, bare.From, bare.NoLint = "", "", "", nil
		meaning, err := digestOf(bare)
		if err != nil {
			return nil, err
		}
		bare.Tool, bare.ExceptTool, bare.Args = nil, nil, slices.Clone(bare.Args)
		for i := range bare.Args {
			bare.Args[i].Values = nil
		}
		shape, err := digestOf(bare)
		if err != nil {
			return nil, err
		}
		all[r] = ruleDigests{meaning, shape}
	}
	return all, nil
}

// treatment is the same for two policies only if each attack on the tool fares alike under both.
func (s search) treatment(source digest) (digest, error) {
	policy := s.doc.Policies[s.policy]
	all := struct {
		Tool    string
		Source  digest
		Default lang.Verdict
		Output  []lang.Output
		Methods []string
		Rules   []byte
		Callers []string
		Accept  []bool
	}{Tool: s.tool.name, Source: source, Default: policy.DefaultVerdict, Output: policy.Output, Methods: policy.Methods}
	for _, rule := range s.rules {
		meaning := s.digests[rule].meaning
		all.Rules = append(all.Rules, meaning[:]...)
	}
	if s.asksWho() {
		all.Callers = s.agents
	}
	for _, entry := range s.accept {
		all.Accept = append(all.Accept, entry.covers(s.policy, s.tool.name))
	}
	return digestOf(all)
}
