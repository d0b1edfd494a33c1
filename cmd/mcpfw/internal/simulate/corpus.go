package simulate

import (
	"crypto/sha256"

	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/callfile"
)

// AddCorpus replays an attack corpus; nil means the built-in one. The corpus builds its calls from those that a policy
// allows, so AddCorpus builds them for both the old and the new policy. A payload may take several calls: they start
// with an empty history, and only the last one is counted.
func (sim *Simulation) AddCorpus(set *corpus.Set) error {
	seen := map[[sha256.Size]byte]bool{}
	for _, s := range sim.sides() {
		aimed, err := corpus.Test(s.engine.Document(), s.engine.Digest(), corpus.Options{Set: set})
		if err != nil {
			return err
		}
		for _, res := range aimed.Results {
			for _, policy := range res.Policies {
				calls, key := callsOf(res, policy)
				if seen[key] {
					continue
				}
				seen[key] = true
				sim.clearHistory()
				for _, call := range calls[:len(calls)-1] {
					sim.evaluate(call, Passed{})
				}
				sim.Add(calls[len(calls)-1])
			}
		}
	}
	return nil
}

// callsOf returns a corpus result's calls, each set to use the named policy, and a hash that identifies them.
func callsOf(res corpus.Result, policy string) (calls []Call, key [sha256.Size]byte) {
	var lines []byte
	for _, step := range res.Calls {
		call := *step.Call
		call.Policy, step.Call = policy, &call
		calls = append(calls, Call{Step: step, Name: res.Name, Kind: string(res.Kind)})
		lines = callfile.EncodeStep(step).Append(lines)
	}
	return calls, sha256.Sum256(lines)
}
