package pin

import (
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// SchemaWarnings says which parts of a tool's input schema are not enforced as they are written.
func SchemaWarnings(server, tool string, pin lang.Tool) (warnings []Warning) {
	for _, f := range toolschema.ToolFaults(pin.InputSchemas()) {
		warnings = append(warnings, Warning{Server: server, Tool: tool, Place: "/inputSchema" + f.Place, Message: f.Message})
	}
	return warnings
}
