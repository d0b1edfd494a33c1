package wire

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A Revision is a version of the protocol. Revisions are dates, so they compare as strings.
type Revision string

// The revisions that code has to name.
const (
	Latest        Revision = "2026-07-28" // the first without sessions
	LatestSession Revision = "2025-11-25"
)

// Revisions lists the supported ones, newest first.
func Revisions() []Revision {
	return []Revision{Latest, LatestSession, "2025-06-18", "2025-03-26", "2024-11-05"}
}

// Supported reports whether the gateway knows the revision well enough to judge its messages.
func (r Revision) Supported() bool { return slices.Contains(Revisions(), r) }

// Modern reports whether each request says its revision itself, in place of a session.
func (r Revision) Modern() bool { return r >= Latest }

// The keys of _meta that the specification reserves.
const (
	MetaRevision     = "io.modelcontextprotocol/protocolVersion"
	MetaClient       = "io.modelcontextprotocol/clientInfo"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaServer       = "io.modelcontextprotocol/serverInfo"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
	MetaRelatedTask  = "io.modelcontextprotocol/related-task"
	MetaProgress     = "progressToken"
)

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

// Known reports whether a supported revision, or the tasks extension, lets a client send method.
func Known(method string) bool {
	switch method {
	case Initialize, Discover, Ping, Listen, SetLevel, Complete, ToolsList, ToolsCall, PromptsList, PromptsGet,
		ResourcesList, TemplatesList, ResourcesRead, Subscribe, Unsubscribe, TasksGet, TasksUpdate, TasksResult, TasksCancel, TasksList,
		Initialized, Cancelled, Progress, RootsChanged, TaskStatus:
		return true
	}
	return false
}

// Has reports whether a [Known] method belongs to the revision's era.
func (r Revision) Has(method string) bool {
	switch method {
	case Initialize, Ping, SetLevel, Subscribe, Unsubscribe, TasksResult, TasksList:
		return !r.Modern()
	case Discover, Listen, TasksUpdate:
		return r.Modern()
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

// Revision returns the revision that a message names in its _meta, as only modern ones do.
func (m Message) Revision() Revision { return Revision(m.Meta(MetaRevision).Text()) }

// CheckMeta refuses a modern request that lacks what each must carry, or whose revision is unknown.
func CheckMeta(m Message) *Error {
	switch {
	case m.Revision() == "":
		return Errorf(CodeInvalidParams, "params._meta must have %q", MetaRevision)
	case !m.Revision().Supported() || !m.Revision().Modern():
		return UnknownRevision(m.Revision())
	case m.Meta(MetaCapabilities).Kind() != jsonval.Object:
		return Errorf(CodeInvalidParams, "params._meta must have the object %q", MetaCapabilities)
	}
	return nil
}

// UnknownRevision is the specification's error for a revision that is not supported.
func UnknownRevision(requested Revision) *Error {
	e := Errorf(CodeUnknownRevision, "Unsupported protocol version")
	e.Data = jsonval.NewObject(jsonval.Field("supported", RevisionList()), Text("requested", string(requested)))
	return e
}

// RevisionList returns [Revisions] as JSON.
func RevisionList() *jsonval.Value {
	var list []*jsonval.Value
	for _, r := range Revisions() {
		list = append(list, jsonval.NewString(string(r)))
	}
	return jsonval.NewArray(list...)
}
