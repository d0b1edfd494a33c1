package wire

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

// The methods that the gateway's code names. [lang.ProtocolMethods] says which methods a client may send.
const (
	Initialize    = "initialize"
	Discover      = "server/discover"
	Ping          = "ping"
	Listen        = "subscriptions/listen"
	SetLevel      = "logging/setLevel"
	Complete      = "completion/complete"
	ToolsList     = "tools/list"
	ToolsCall     = lang.ToolsCall
	PromptsList   = "prompts/list"
	PromptsGet    = lang.PromptsGet
	ResourcesList = "resources/list"
	TemplatesList = "resources/templates/list"
	ResourcesRead = lang.ResourcesRead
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

// HasMethod reports whether the revision has a method of the protocol. It tells only stateless revisions from the others.
func (r Revision) HasMethod(method string) bool {
	switch method {
	case Initialize, Ping, SetLevel, Subscribe, Unsubscribe, TasksResult, TasksList:
		return !r.Stateless()
	case Discover, Listen, TasksUpdate:
		return r.Stateless()
	}
	return true
}

// IsNotification reports whether a method is named like one that gets no response.
func IsNotification(method string) bool { return strings.HasPrefix(method, "notifications/") }

// Cacheable reports whether a stateless revision's results of method carry ttlMs and cacheScope.
func Cacheable(method string) bool {
	return method == Discover || method == ResourcesRead || ListKey(method) != "" && method != TasksList
}

var listKeys = map[string]string{
	ToolsList: "tools", PromptsList: "prompts", ResourcesList: "resources", TemplatesList: "resourceTemplates",
	TasksList: "tasks",
}

// ListKey returns the member of a result that holds a list method's items, or "".
func ListKey(method string) string { return listKeys[method] }

var nameKeys = map[string]string{
	ToolsCall: "name", PromptsGet: "name", ResourcesRead: "uri",
	TasksGet: "taskId", TasksUpdate: "taskId", TasksResult: "taskId", TasksCancel: "taskId",
}

// NameKey returns the parameter that says what a request is about, and that Mcp-Name mirrors, or "".
func NameKey(method string) string { return nameKeys[method] }

// Name returns the parameter that [NameKey] names.
func (m Message) Name() string {
	if key, ok := nameKeys[m.Method()]; ok {
		return m.Params().Get(key).Text()
	}
	return ""
}
