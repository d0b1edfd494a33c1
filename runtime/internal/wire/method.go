package wire

import "strings"

// The methods that the gateway does more with than pass on.
const (
	Initialize    = "initialize"
	Discover      = "server/discover"
	Ping          = "ping"
	Listen        = "subscriptions/listen"
	SetLevel      = "logging/setLevel"
	Complete      = "completion/complete"
	ToolsList     = "tools/list"
	ToolsCall     = "tools/call"
	PromptsList   = "prompts/list"
	PromptsGet    = "prompts/get"
	ResourcesList = "resources/list"
	TemplatesList = "resources/templates/list"
	ResourcesRead = "resources/read"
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

// Has reports whether a method of the protocol belongs to the revision's era.
func (r Revision) Has(method string) bool {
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

// Cacheable reports whether a modern revision's results of method carry ttlMs and cacheScope.
func Cacheable(method string) bool {
	return method == Discover || method == ResourcesRead || ListKey(method) != "" && method != TasksList
}

// ListKey returns the member of a result that holds a list method's items, or "".
func ListKey(method string) string {
	switch method {
	case ToolsList:
		return "tools"
	case PromptsList:
		return "prompts"
	case ResourcesList:
		return "resources"
	case TemplatesList:
		return "resourceTemplates"
	case TasksList:
		return "tasks"
	}
	return ""
}

// NameKey returns the parameter that says what a request is about, and that Mcp-Name mirrors, or "".
func NameKey(method string) string {
	switch method {
	case ToolsCall, PromptsGet:
		return "name"
	case ResourcesRead:
		return "uri"
	case TasksGet, TasksUpdate, TasksResult, TasksCancel:
		return "taskId"
	}
	return ""
}

// Name returns the parameter that [NameKey] names.
func (m Message) Name() string {
	key := NameKey(m.Method())
	if key == "" {
		return ""
	}
	return m.Params().Get(key).Text()
}
