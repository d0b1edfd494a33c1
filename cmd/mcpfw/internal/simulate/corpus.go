package simulate

import (
	"crypto/sha256"

	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/callfile"
)

// AddCorpus replays an attack corpus, or the built-in corpus if set is nil. The corpus builds its attacks from the
// calls that a policy allows, so AddCorpus builds them for both the old and the new policy. An attack may take several
// calls. Each attack starts with an empty history, and only its last call is counted.
func (sim *Simulation) AddCorpus(set *corpus.Set) error {
	seen := map[[sha256.Size]byte]bool{}
	for _, s := range sim.sides() {
		tested, err := corpus.Test(s.engine.Document(), s.engine.Digest(), corpus.Options{Set: set})
		if err != nil {
			return err
		}
		for _, res := range tested.Results {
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
