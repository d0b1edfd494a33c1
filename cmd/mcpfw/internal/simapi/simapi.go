// Package simapi runs the simulation behind a gateway's GET /v1/simulate. It shares the gateway's memory and processors
// with real calls, so it uses one processor, and has limits that `mcpfw simulate` does not have.
//
// Start with [Simulate].
package simapi

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/simulate"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/traffic"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// These limits keep a simulation under 48 MiB of live heap.
const (
	maxRules       = 20_000 // counting an inherited one each time
	maxPolicyRules = 2_000
	maxRows        = 2_000  // in each report
	maxHistory     = 50_000 // increments, of both sides together
	maxRecentBytes = 6 << 20
)

// Response is the body of the response.
type Response struct {
	Level lang.Level `json:"level"`
	*simulate.Report
	// StoppedAt is the time of the first event that was not replayed, if the history of the earlier ones grew too large.
	StoppedAt time.Time        `json:"stopped_at,omitzero"`
	Corpus    *simulate.Report `json:"corpus"`
}

// Simulate compares the loaded policy with the same policy at another level, once on the last day's calls and once on
// the corpus. It returns a [Response].
func Simulate(ctx context.Context, loaded *engine.Engine, level lang.Level, st *operator.Store) (jsontext.Value, error) {
	now := time.Now()
	lastDay := operator.EventFilter{Kind: operator.KindAll, Oldest: true, Since: now.Add(-24 * time.Hour), Until: now}
	response, err := run(ctx, loaded, level, st.Audit.All(ctx, lastDay))
	if err != nil {
		return nil, err
	}
	return json.Marshal(response, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

type eventSeq = iter.Seq2[operator.Event, error]

func run(ctx context.Context, loaded *engine.Engine, level lang.Level, events eventSeq) (*Response, error) {
	before, after, err := engines(loaded, level)
	if err != nil {
		return nil, err
	}
	response := &Response{Level: level}
	sim := simulate.New(before, after)
	sim.LimitReport(maxRows, false) // callers with the role "member" may simulate, but not read recorded calls
	if err := traffic.Replay(sim, response.whileBounded(ctx, sim, events), maxRecentBytes); err != nil {
		return nil, err
	}
	response.Report = sim.Report()
	response.OK = response.OK && response.StoppedAt.IsZero()

	sim = simulate.New(before, after)
	sim.LimitReport(maxRows, true)
	if err := sim.AddCorpus(ctx, nil); err != nil {
		return nil, err
	}
	response.Corpus = sim.Report()
	return response, nil
}

// engines returns the two sides. They share what they can with the gateway's engine.
func engines(loaded *engine.Engine, level lang.Level) (before, after *engine.Engine, err error) {
	doc, limit := loaded.Document(), maxRules
	// Under `serve --shadow`, the gateway's engine does not decide as the bundle says, so both sides must be built.
	reusable := loaded.Options() == engine.Options{}
	if !reusable {
		limit /= 2
	}
	if err := checkSize(doc, limit); err != nil {
		return nil, nil, err
	}
	changed, err := compiler.WithLevel(doc, level)
	if err != nil {
		return nil, nil, err
	}
	after, err = loaded.WithPolicies(changed.Policies, engine.Options{})
	if err != nil || reusable {
		return loaded, after, err
	}
	before, err = loaded.WithPolicies(doc.Policies, engine.Options{})
	return before, after, err
}

func checkSize(doc *lang.Document, limit int) error {
	total, largest := 0, 0
	for _, p := range doc.Policies {
		total += len(p.Rules) + len(p.Guards)
		largest = max(largest, len(p.Rules)+len(p.Guards))
	}
	if total > limit || largest > maxPolicyRules {
		return fmt.Errorf("%w: run `mcpfw simulate --level` on the bundle", operator.ErrTooLargeToSimulate)
	}
	return nil
}

// whileBounded yields events until ctx ends, or the history that they build up is too large even when pruned.
func (r *Response) whileBounded(ctx context.Context, sim *simulate.Simulation, events eventSeq) eventSeq {
	return func(yield func(operator.Event, error) bool) {
		for e, err := range events {
			if sim.HistorySize() > maxHistory {
				sim.PruneHistory()
				// Without some room to spare, the history would be pruned again after every few events.
				if err == nil && sim.HistorySize() > maxHistory*3/4 {
					r.StoppedAt = e.Time
					return
				}
			}
			if !yield(e, cmp.Or(err, ctx.Err())) {
				return
			}
		}
	}
}
