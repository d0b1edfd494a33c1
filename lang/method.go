package lang

import (
	"slices"
)

// Rules apply to requests with these methods. The last two count as read-only tools of their server, with no pin.
const (
	ToolsCall     = "tools/call"
	ResourcesRead = "resources/read"
	PromptsGet    = "prompts/get"
)

// IsCall reports whether rules apply to a method's requests.
func IsCall(method string) bool { return method == ToolsCall || IsMethodTool(method) }

// IsMethodTool reports whether a tool's name, without the server prefix, stands for a method.
func IsMethodTool(tool string) bool { return tool == ResourcesRead || tool == PromptsGet }

// handshakeMethods lists the methods that a client needs to begin any request, or to cancel one.
var handshakeMethods = []string{"initialize", "notifications/initialized", "server/discover", "notifications/cancelled"}

// IsHandshake reports whether a method is allowed whatever `methods` says.
func IsHandshake(method string) bool { return slices.Contains(handshakeMethods, method) }

var protocolMethods = slices.Concat([]string{
	ToolsCall, "tools/list", ResourcesRead, "resources/list", "resources/templates/list", "resources/subscribe",
	"resources/unsubscribe", PromptsGet, "prompts/list", "completion/complete", "logging/setLevel", "tasks/get",
	"tasks/update", "tasks/result", "tasks/cancel", "tasks/list", "subscriptions/listen", "ping",
	"notifications/progress", "notifications/roots/list_changed", "notifications/tasks/status",
}, handshakeMethods)

// ProtocolMethods lists the methods that a client may send in a supported revision of MCP or its tasks extension. Every
// other method is a server's custom method.
func ProtocolMethods() []string { return slices.Clone(protocolMethods) }

// IsProtocolMethod reports whether a method is among [ProtocolMethods].
func IsProtocolMethod(method string) bool { return slices.Contains(protocolMethods, method) }

// MethodGroups lists the prefixes of the protocol's methods, up to the first slash. It includes the methods that
// servers send.
func MethodGroups() []string {
	return []string{
		"tools", "resources", "prompts", "completion", "logging", "notifications", "tasks", "server", "subscriptions",
		"roots", "sampling", "elicitation",
	}
}

// MethodOf returns the MCP method that a call stands for.
func MethodOf(call *Call) string {
	server, tool := SplitTool(call.Tool)
	if (call.Surface == SurfaceMCP || call.Surface == "") && server != "" && IsMethodTool(tool) {
		return tool
	}
	return ToolsCall
}
