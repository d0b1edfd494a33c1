package wire

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

// The methods that the gateway's code names. [lang.ProtocolMethods] says which methods a client may send.
const (
	Initialize    = lang.Initialize
	Discover      = lang.Discover
	Ping          = lang.Ping
	Listen        = lang.Listen
	SetLevel      = lang.SetLevel
	Complete      = lang.Complete
	ToolsList     = lang.ToolsList
	ToolsCall     = lang.ToolsCall
	PromptsList   = lang.PromptsList
	PromptsGet    = lang.PromptsGet
	ResourcesList = lang.ResourcesList
	TemplatesList = lang.TemplatesList
	ResourcesRead = lang.ResourcesRead
	Subscribe     = lang.Subscribe
	Unsubscribe   = lang.Unsubscribe
	TasksGet      = lang.TasksGet
	TasksUpdate   = lang.TasksUpdate
	TasksResult   = lang.TasksResult
	TasksCancel   = lang.TasksCancel
	TasksList     = lang.TasksList
	RootsList     = lang.RootsList

	Initialized      = lang.Initialized
	Cancelled        = lang.Cancelled
	Progress         = lang.Progress
	Log              = lang.Log
	Acknowledged     = lang.Acknowledged
	ToolsChanged     = lang.ToolsChanged
	PromptsChanged   = lang.PromptsChanged
	ResourcesChanged = lang.ResourcesChanged
	ResourceUpdated  = lang.ResourceUpdated
	RootsChanged     = lang.RootsChanged
	TaskStatus       = lang.TaskStatus
	TaskUpdated      = lang.TaskUpdated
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
	ToolsList: "tools", PromptsList: "prompts", ResourcesList: "resources",
	TemplatesList: "resourceTemplates", TasksList: "tasks",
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
