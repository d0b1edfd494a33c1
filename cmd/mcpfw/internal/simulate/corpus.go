package simulate

import (
	"crypto/sha256"

	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/callfile"
)

// AddCorpus replays a corpus; nil means the built-in one. It aims the corpus at each side in turn, so that it covers
// the calls that either side lets through. Each payload starts with no history, and only its last call is counted.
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

// callsOf returns a result's calls as made under the policy, and a key that identifies them.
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
