package lang

import (
	"slices"
)

// The methods whose requests are calls. The last two are judged as read-only tools of their server, with no pin.
const (
	ToolsCall     = "tools/call"
	ResourcesRead = "resources/read"
	PromptsGet    = "prompts/get"
)

// IsCall reports whether rules judge a method's requests.
func IsCall(method string) bool { return method == ToolsCall || IsMethodTool(method) }

// IsMethodTool reports whether a tool's name, without its server's, stands for a method.
func IsMethodTool(tool string) bool { return tool == ResourcesRead || tool == PromptsGet }

// Without these, no method could be used, or stopped.
var handshake = []string{"initialize", "notifications/initialized", "server/discover", "notifications/cancelled"}

// IsHandshake reports whether a method passes whatever `methods` says.
func IsHandshake(method string) bool { return slices.Contains(handshake, method) }

var protocolMethods = slices.Concat([]string{
	ToolsCall, "tools/list", ResourcesRead, "resources/list", "resources/templates/list", "resources/subscribe",
	"resources/unsubscribe", PromptsGet, "prompts/list", "completion/complete", "logging/setLevel", "tasks/get",
	"tasks/update", "tasks/result", "tasks/cancel", "tasks/list", "subscriptions/listen", "ping",
	"notifications/progress", "notifications/roots/list_changed", "notifications/tasks/status",
}, handshake)

// ProtocolMethods lists those that a supported revision of MCP, or its tasks extension, lets a client send.
// Every other method is a server's own.
func ProtocolMethods() []string { return slices.Clone(protocolMethods) }

// IsProtocolMethod reports whether a method is among [ProtocolMethods].
func IsProtocolMethod(method string) bool { return slices.Contains(protocolMethods, method) }

// MethodGroups lists what stands before the first slash in the protocol's methods, those that servers send included.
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
