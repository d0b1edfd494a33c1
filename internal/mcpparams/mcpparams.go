// Package mcpparams declares the params of the MCP methods that a policy treats as tools.
// The engine and the prover share it.
package mcpparams

import (
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// Shapes lists, for each method, all the params that a server reads. Without this list, a client could match an allow
// rule with a param that the server ignores, such as a made-up `path` beside the `uri`.
var Shapes = map[string]*toolschema.Shape{
	lang.ResourcesRead: shapeOf(`{"properties":{"uri":{"type":"string"}},"required":["uri"]}`),
	lang.PromptsGet: shapeOf(
		`{"properties":{"name":{"type":"string"},"arguments":{"type":"object"}},"required":["name"]}`),
}

func shapeOf(schema string) *toolschema.Shape { return toolschema.ShapeOf(jsonval.MustParse(schema)) }
