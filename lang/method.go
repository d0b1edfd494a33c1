package lang

import (
	"slices"
)

// Rules apply to requests with these three methods. A rule sees resources/read and prompts/get as read-only tools of
// the server, with names such as files.resources/read. These two need no pin.
const (
	ToolsCall     = "tools/call"
	ResourcesRead = "resources/read"
	PromptsGet    = "prompts/get"
)

// The protocol's other methods. [ProtocolMethods] lists the methods that a client may send, and only servers send the
// rest.
const (
	Initialize    = "initialize"
	Discover      = "server/discover"
	Ping          = "ping"
	Listen        = "subscriptions/listen"
	SetLevel      = "logging/setLevel"
	Complete      = "completion/complete"
	ToolsList     = "tools/list"
	PromptsList   = "prompts/list"
	ResourcesList = "resources/list"
	TemplatesList = "resources/templates/list"
	Subscribe     = "resources/subscribe"
	Unsubscribe   = "resources/unsubscribe"
	TasksGet      = "tasks/get"
	TasksUpdate   = "tasks/update"
	TasksResult   = "tasks/result"
	TasksCancel   = "tasks/cancel"
	TasksList     = "tasks/list"
	RootsList     = "roots/list"

	Initialized      = "notifications/initialized"
	Cancelled        = "notifications/cancelled"
	Progress         = "notifications/progress"
	Log              = "notifications/message"
	Acknowledged     = "notifications/subscriptions/acknowledged"
	ToolsChanged     = "notifications/tools/list_changed"
	PromptsChanged   = "notifications/prompts/list_changed"
	ResourcesChanged = "notifications/resources/list_changed"
	ResourceUpdated  = "notifications/resources/updated"
	RootsChanged     = "notifications/roots/list_changed"
	TaskStatus       = "notifications/tasks/status"
	TaskUpdated      = "notifications/tasks"
)

// IsCall reports whether rules apply to a method's requests.
func IsCall(method string) bool { return method == ToolsCall || IsMethodTool(method) }

// IsMethodTool reports whether a tool name, without its server prefix, is one of the two methods that rules see as
// tools.
func IsMethodTool(tool string) bool { return tool == ResourcesRead || tool == PromptsGet }

// handshakeMethods lists the methods that a client needs to connect to a server, or to cancel a request.
var handshakeMethods = []string{Initialize, Initialized, Discover, Cancelled}

// IsHandshake reports whether a method opens a session or cancels a request. A policy's `methods` cannot block these.
func IsHandshake(method string) bool { return slices.Contains(handshakeMethods, method) }

var protocolMethods = slices.Concat([]string{
	ToolsCall, ToolsList, ResourcesRead, ResourcesList, TemplatesList, Subscribe, Unsubscribe, PromptsGet, PromptsList,
	Complete, SetLevel, TasksGet, TasksUpdate, TasksResult, TasksCancel, TasksList, Listen, Ping,
	Progress, RootsChanged, TaskStatus,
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

// MethodOf returns the MCP method of a call. That is resources/read or prompts/get for a call on the MCP surface to a
// tool such as files.resources/read, and otherwise tools/call.
func MethodOf(call *Call) string {
	server, tool := SplitTool(call.Tool)
	if (call.Surface == SurfaceMCP || call.Surface == "") && server != "" && IsMethodTool(tool) {
		return tool
	}
	return ToolsCall
}
