package wire

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A Revision is a version of the protocol. Revisions are dates, so they compare as strings.
type Revision string

// The newest stateless revision, and the newest one with sessions.
const (
	Latest        Revision = "2026-07-28" // the first without sessions
	LatestSession Revision = "2025-11-25"
)

var supportedRevisions = []Revision{Latest, LatestSession, "2025-06-18", "2025-03-26", "2024-11-05"}

// RevisionIn returns the revision that a JSON string names. A supported one does not keep its message in memory.
func RevisionIn(name *jsonval.Value) Revision {
	if i := slices.Index(supportedRevisions, Revision(name.Text())); i >= 0 {
		return supportedRevisions[i]
	}
	return Revision(name.Text())
}

// Supported reports whether the gateway knows the revision well enough to apply a policy to its messages.
func (r Revision) Supported() bool { return slices.Contains(supportedRevisions, r) }

// Stateless reports whether the revision has no sessions, so that each request names its revision.
func (r Revision) Stateless() bool { return r >= Latest }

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

// Revision returns the revision that a message names in its _meta, or "". Only stateless messages name a revision.
func (m Message) Revision() Revision { return RevisionIn(m.Meta(MetaRevision)) }

// CheckMeta refuses a stateless request that lacks a required key of _meta, or whose revision is unknown.
func CheckMeta(m Message) *Error {
	switch {
	case m.Revision() == "":
		return Errorf(CodeInvalidParams, "params._meta must have %q", MetaRevision)
	case !m.Revision().Supported() || !m.Revision().Stateless():
		return unknownRevision(m.Revision())
	case m.Meta(MetaCapabilities).Kind() != jsonval.Object:
		return Errorf(CodeInvalidParams, "params._meta must have the object %q", MetaCapabilities)
	}
	return nil
}

// unknownRevision is the specification's error for a revision that is not supported.
func unknownRevision(requested Revision) *Error {
	e := Errorf(CodeUnknownRevision, "Unsupported protocol version")
	e.Data = jsonval.NewObject(jsonval.Field("supported", RevisionList), jsonval.TextField("requested", string(requested)))
	return e
}

// RevisionList is the supported revisions as JSON, newest first.
var RevisionList = jsonval.NewStrings(supportedRevisions)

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

// IsNotification reports whether a method's name marks it as a notification, which gets no response.
func IsNotification(method string) bool { return strings.HasPrefix(method, "notifications/") }

// Cacheable reports whether the method's results carry ttlMs and cacheScope in a stateless revision.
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

// NameKey returns the parameter that names a request's tool, prompt, resource or task, or "". Mcp-Name mirrors it.
func NameKey(method string) string { return nameKeys[method] }

// Name returns the value of the request's [NameKey] parameter, such as a tool's name, or "".
func (m Message) Name() string {
	if key, ok := nameKeys[m.Method()]; ok {
		return m.Params().Get(key).Text()
	}
	return ""
}

// The extension MCP Apps, and the media type of its pages.
const (
	ExtensionApps = "io.modelcontextprotocol/ui"
	AppMediaType  = "text/html;profile=mcp-app"
)
