package main

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/traffic"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/corpus/simulate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/gateway"
	"github.com/mcpfw/mcpfw/runtime/store"
)

// openGateway hands the gateway what only the compiler knows.
func openGateway(ctx context.Context, cfg gateway.Config) (*gateway.Gateway, error) {
	presets, err := asValue(compiler.Presets())
	if err != nil {
		return nil, err
	}
	cfg.Version, cfg.Presets, cfg.Simulate = buildVersion(), presets, simulateLevel
	return gateway.Open(ctx, cfg)
}

// simulateLevel answers GET /v1/simulate: the loaded policy beside itself at a level, on the corpus and on the last day's calls.
func simulateLevel(ctx context.Context, e *engine.Engine, level lang.Level, st *store.Store) (*jsonval.Value, error) {
	loaded := &bundle.Bundle{Digest: e.Digest(), Document: e.Document()}
	var reports []*simulate.Report
	for _, feed := range []func(*simulate.Run) error{
		func(run *simulate.Run) error { return run.AddCorpus(nil) },
		func(run *simulate.Run) error {
			now := time.Now()
			return traffic.Replay(run, st.Each(ctx, store.Filter{Kind: store.KindAll, Oldest: true, Since: now.Add(-24 * time.Hour), Until: now}))
		},
	} {
		run, err := simulation(loaded, loaded, level, false)
		if err == nil {
			err = feed(run)
		}
		if err != nil {
			return nil, err
		}
		reports = append(reports, run.Report())
	}
	for i := range reports[1].Changes {
		reports[1].Changes[i].Examples = nil // a member may not read recorded calls
	}
	return asValue(struct {
		Level lang.Level `json:"level"`
		*simulate.Report
		Corpus *simulate.Report `json:"corpus"`
	}{level, reports[1], reports[0]})
}

func asValue[T any](v T) (*jsonval.Value, error) {
	data, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return jsonval.Parse(data, jsonval.Limits{Depth: 2 * jsonval.DefaultDepth})
}
