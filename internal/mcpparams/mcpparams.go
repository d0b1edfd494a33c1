// Package mcpparams declares the params of the MCP methods that are judged as tools, for the engine and for what reasons about it.
package mcpparams

import (
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// Shapes holds, by method, all that a server reads. A made-up `path` beside a `uri` thus earns no permission.
var Shapes = map[string]*toolschema.Shape{
	lang.ResourcesRead: toolschema.ShapeOf(jsonval.MustParse(`{"properties":{"uri":{"type":"string"}},"required":["uri"]}`)),
	lang.PromptsGet:    toolschema.ShapeOf(jsonval.MustParse(`{"properties":{"name":{"type":"string"},"arguments":{"type":"object"}},"required":["name"]}`)),
}
