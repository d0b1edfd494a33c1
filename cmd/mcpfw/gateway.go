package main

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/simulate"
	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/traffic"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/gateway"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// openGateway opens a gateway, and gives it the presets and the simulator. The gateway cannot get them itself, because
// packages under runtime/ may not import the compiler or cmd/.
func openGateway(ctx context.Context, cfg gateway.Config) (*gateway.Gateway, error) {
	presets, err := toJSONValue(compiler.Presets())
	if err != nil {
		return nil, err
	}
	cfg.Version, cfg.Presets, cfg.Simulate = buildVersion(), presets, simulateLevel
	return gateway.Open(ctx, cfg)
}

// simulateLevel serves GET /v1/simulate. It compares the loaded policy with the same
// policy at another level, once on the corpus and once on the last day's calls.
func simulateLevel(ctx context.Context, e *engine.Engine, level lang.Level, st *operator.Store) (*jsonval.Value, error) {
	loaded := &bundle.Bundle{Digest: e.Digest(), Document: e.Document()}
	onCorpus, err := newSimulation(loaded, loaded, level, false)
	if err != nil {
		return nil, err
	}
	if err := onCorpus.AddCorpus(nil); err != nil {
		return nil, err
	}
	onTraffic, err := newSimulation(loaded, loaded, level, false)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	lastDay := operator.EventFilter{Kind: operator.KindAll, Oldest: true, Since: now.Add(-24 * time.Hour), Until: now}
	if err := traffic.Replay(onTraffic, st.Audit.All(ctx, lastDay)); err != nil {
		return nil, err
	}
	recorded := onTraffic.Report()
	for i := range recorded.Changes {
		recorded.Changes[i].Examples = nil // callers with the role "member" may simulate, but not read recorded calls
	}
	return toJSONValue(struct {
		Level lang.Level `json:"level"`
		*simulate.Report
		Corpus *simulate.Report `json:"corpus"`
	}{level, recorded, onCorpus.Report()})
}

func toJSONValue[T any](v T) (*jsonval.Value, error) {
	data, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return jsonval.Parse(data, jsonval.Limits{Depth: 2 * jsonval.DefaultDepth})
}
