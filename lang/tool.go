package lang

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// NoticeTool is the name of the tool that stands in a list for those that drift has hidden. Clients drop log messages,
// and read instructions before any tool is listed, but all of them show a tool to the model.
const NoticeTool = "mcpfw_notice"

// ToolHash identifies a tool's whole definition, whatever the order of its keys.
func ToolHash(definition *jsonval.Value) string {
	sum := sha256.Sum256(definition.Canonical())
	return "v1:sha256:" + hex.EncodeToString(sum[:])
}

// SplitTool splits `server.tool` at its first dot. A name with no dot has no server.
func SplitTool(name string) (server, tool string) {
	if server, tool, ok := strings.Cut(name, "."); ok {
		return server, tool
	}
	return "", name
}

// Tool returns the pin of `server.tool`.
func (d *Document) Tool(name string) (Tool, bool) {
	server, tool := SplitTool(name)
	pin, ok := d.Servers[server].Tools[tool]
	return pin, ok
}

// IsReadOnly reports whether a tool is pinned as read-only, or is a read-only tool of a declared coding agent.
func (d *Document) IsReadOnly(tool string) bool {
	pin, _ := d.Tool(tool)
	return pin.ReadOnly || slices.Contains(d.ReadOnlyTools, tool)
}
