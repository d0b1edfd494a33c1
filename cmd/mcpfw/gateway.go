package main

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/simapi"
	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/gateway"
)

// openGateway opens a gateway, and gives it the presets and the simulator. The gateway cannot get them itself, because
// packages under runtime/ may not import the compiler or cmd/.
func openGateway(ctx context.Context, cfg gateway.Config) (*gateway.Gateway, error) {
	presets, err := toJSONValue(compiler.Presets())
	if err != nil {
		return nil, err
	}
	cfg.Version, cfg.Presets, cfg.Simulate = buildVersion(), presets, simapi.Simulate
	return gateway.Open(ctx, cfg)
}

func toJSONValue[T any](v T) (*jsonval.Value, error) {
	data, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	return jsonval.Parse(data, jsonval.Limits{Depth: 2 * jsonval.DefaultDepth})
}
