package wire

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

// HasMethod reports whether an MCP method exists in the revision. It treats all session-based revisions alike.
func (r Revision) HasMethod(method string) bool {
	switch method {
	case lang.Initialize, lang.Ping, lang.SetLevel, lang.Subscribe, lang.Unsubscribe, lang.TasksResult, lang.TasksList:
		return !r.Stateless()
	case lang.Discover, lang.Listen, lang.TasksUpdate:
		return r.Stateless()
	}
	return true
}

// IsNotification reports whether a method is named like one that gets no response.
func IsNotification(method string) bool { return strings.HasPrefix(method, "notifications/") }

// Cacheable reports whether a stateless revision's results of method carry ttlMs and cacheScope.
func Cacheable(method string) bool {
	return method == lang.Discover || method == lang.ResourcesRead || ListKey(method) != "" && method != lang.TasksList
}

var listKeys = map[string]string{
	lang.ToolsList: "tools", lang.PromptsList: "prompts", lang.ResourcesList: "resources",
	lang.TemplatesList: "resourceTemplates", lang.TasksList: "tasks",
}

// ListKey returns the member of a result that contains a list method's items, or "".
func ListKey(method string) string { return listKeys[method] }

var nameKeys = map[string]string{
	lang.ToolsCall: "name", lang.PromptsGet: "name", lang.ResourcesRead: "uri",
	lang.TasksGet: "taskId", lang.TasksUpdate: "taskId", lang.TasksResult: "taskId", lang.TasksCancel: "taskId",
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
