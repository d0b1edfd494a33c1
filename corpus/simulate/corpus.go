package simulate

import (
	"crypto/sha256"

	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// AddCorpus replays set, or with nil the built-in one, as it is aimed at each side, so that it has the calls that either lets through.
// Each value starts with no history, and only its last call is counted.
func (r *Run) AddCorpus(set *corpus.Set) error {
	seen := map[[sha256.Size]byte]bool{}
	for _, s := range r.sides() {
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
				r.forget()
				for _, call := range calls[:len(calls)-1] {
					r.judge(call, Passage{})
				}
				r.Add(calls[len(calls)-1])
			}
		}
	}
	return nil
}

func callsOf(res corpus.Result, policy string) (calls []Call, key [sha256.Size]byte) {
	var lines []byte
	for _, step := range res.Calls {
		call := *step.Call
		call.Policy, step.Call = policy, &call
		calls = append(calls, Call{Step: step, Name: res.Name, Kind: string(res.Kind)})
		lines = replay.Line(step).Append(lines)
	}
	return calls, sha256.Sum256(lines)
}
