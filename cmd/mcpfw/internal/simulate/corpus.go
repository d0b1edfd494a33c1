package simulate

import (
	"context"
	"crypto/sha256"

	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/internal/callfile"
	"github.com/mcpfw/mcpfw/lang"
)

// AddCorpus replays an attack corpus, or the built-in corpus if set is nil. The corpus builds its attacks from the
// calls that a policy allows, so AddCorpus builds them for both the old and the new policy. An attack may take several
// calls. Each attack starts with an empty history, and only its last call is counted.
func (sim *Simulation) AddCorpus(ctx context.Context, set *corpus.Set) error {
	var docs []*lang.Document
	for _, s := range sim.sides() {
		docs = append(docs, s.engine.Document())
	}
	// An attack of two calls that is stopped at the first is the same attack whatever its target.
	cutShort := map[callsKey]bool{}
	for part, err := range corpus.Split(docs, set) {
		if err != nil {
			return err
		}
		narrow, err := sim.withDocuments(part.Documents)
		if err != nil {
			return err
		}
		for _, tool := range part.Tools {
			ofTool := map[callsKey]bool{}
			for res := range part.Results(tool) {
				seen := ofTool
				if res.Family == corpus.Exfiltration && len(res.Calls) == 1 {
					seen = cutShort
				}
				narrow.addResult(res, seen)
				if ctx.Err() != nil {
					return ctx.Err()
				}
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	return nil
}

// withDocuments returns a simulation that adds to the same counts, with another document for each side.
func (sim *Simulation) withDocuments(docs []*lang.Document) (*Simulation, error) {
	other := &Simulation{tally: sim.tally}
	for i, s := range sim.sides() {
		e, err := s.engine.WithDocument(docs[i])
		if err != nil {
			return nil, err
		}
		other.before, other.after = other.after, newSide(e)
	}
	return other, nil
}

type callsKey struct {
	policy string
	hash   [sha256.Size]byte // of the calls, without their policy
}

// addResult replays a corpus result's calls under each of its policies, unless they have been seen under it.
func (sim *Simulation) addResult(res corpus.Result, seen map[callsKey]bool) {
	var lines []byte
	for _, call := range callsOf(res, "") {
		lines = callfile.EncodeStep(call.Step).Append(lines)
	}
	key := callsKey{hash: sha256.Sum256(lines)}
	for _, key.policy = range res.Policies {
		if seen[key] {
			continue
		}
		seen[key] = true
		calls := callsOf(res, key.policy)
		sim.clearHistory()
		for _, call := range calls[:len(calls)-1] {
			sim.evaluate(call, Passed{})
		}
		sim.Add(calls[len(calls)-1])
	}
}

// callsOf returns a corpus result's calls, each set to use the named policy.
func callsOf(res corpus.Result, policy string) (calls []Call) {
	for _, step := range res.Calls {
		call := *step.Call
		call.Policy, step.Call = policy, &call
		calls = append(calls, Call{Step: step, Name: res.Name, Kind: string(res.Kind)})
	}
	return calls
}
