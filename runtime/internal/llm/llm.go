// Package llm knows the wire formats of model providers: where tools are
// offered, where calls and their results stand, and how to rewrite an answer.
// It does no I/O and decides nothing. Start with [API].
//
// Whatever it has no reason to change keeps its bytes.
package llm

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// API is one wire format: [Chat], [Responses] or [Messages].
type API interface {
	// Offers lists the tools that a request offers, or says why the relay cannot serve it.
	Offers(request *jsonval.Value) ([]Offer, error)
	// MapResults returns the request with the content of each tool result replaced by what f returns.
	MapResults(request *jsonval.Value, f func(Result) *jsonval.Value) *jsonval.Value
	// Calls lists the calls that a whole answer asks the agent to make.
	Calls(request, answer *jsonval.Value) []Call
	// Apply returns the answer with one ruling laid on each of its Calls.
	Apply(request, answer *jsonval.Value, rulings []Ruling) *jsonval.Value
	// NewStream reads the streamed answer to a request.
	NewStream(request *jsonval.Value) Stream
	// Usage reads an answer's usage object.
	Usage(usage *jsonval.Value) Usage
	// ErrorEvent ends a stream with an error object.
	ErrorEvent(problem *jsonval.Value) Event
}

// Offer is a tool that a request lets the model use.
type Offer struct {
	Tool string
	// Hosted is set if the provider runs it, so that its calls are never seen.
	Hosted bool
}

// Result is what a tool returned, on its way to the model.
type Result struct {
	CallID  string
	Call    Call // zero if the request does not hold it
	Content *jsonval.Value
	// Latest is set if the model has not spoken since.
	Latest bool
	// AsContent puts a text in the shape that this result's content must have.
	AsContent func(text string) *jsonval.Value
}

// Ruling is what becomes of a call. The zero Ruling lets it pass as it is.
type Ruling struct {
	Refusal string         // text to put in its place
	Args    *jsonval.Value // other arguments
}

// Usage counts tokens, each under one heading.
type Usage struct{ Input, CacheRead, CacheWrite, Output int64 }

// ToolName returns the name by which a policy knows a model's tool: both
// mcp__server__tool and server__tool are server.tool.
func ToolName(name string) string {
	// A client that knows the gateway as one server puts that name before the real one.
	for _, prefix := range [...]string{"mcp__", "mcpfw__"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok && strings.Contains(rest, "__") {
			name = rest
		}
	}
	if server, tool, _ := strings.Cut(name, "__"); server != "" && tool != "" && !strings.Contains(server, ".") {
		return server + "." + tool
	}
	return name
}

// qualified names a tool within a namespace, if it has one.
func qualified(namespace, name string) string {
	if namespace == "" || name == "" {
		return ToolName(name)
	}
	return ToolName(strings.TrimSuffix(namespace, "__") + "__" + name)
}

// hostedMCP is the name of every MCP server that a provider calls itself. The
// request chooses a server's label freely, so no rule could trust that.
const hostedMCP = "mcp"

func mcpOffers(label string, tools *jsonval.Value) []Offer {
	offers := []Offer{{Tool: hostedMCP, Hosted: true}}
	for _, tool := range tools.Elems() {
		offers = append(offers, Offer{Tool: label + "." + tool.Text()})
	}
	return offers
}

func count(v *jsonval.Value) int64 {
	const most = 1 << 40 // so that sums cannot overflow
	n, _ := v.Int()
	return min(max(n, 0), most)
}

func present(v *jsonval.Value) bool { return v.Kind() > jsonval.Null }

func typeOf(v *jsonval.Value) string { return v.Get("type").Text() }

func text(s string) *jsonval.Value { return jsonval.NewString(s) }

func number(n int) *jsonval.Value { return jsonval.NewInt(int64(n)) }

func typed(kind string) *jsonval.Value { return jsonval.NewObject(jsonval.Field("type", text(kind))) }

// set is With that keeps the object's bytes if the member is that value already.
func set(object *jsonval.Value, key string, v *jsonval.Value) *jsonval.Value {
	old := object.Get(key)
	if old == v || old.Kind() == v.Kind() && v.Kind() < jsonval.Array && old.Literal() == v.Literal() {
		return object
	}
	return object.With(key, v)
}

// mapList replaces each element of the list under key.
func mapList(object *jsonval.Value, key string, f func(i int, elem *jsonval.Value) *jsonval.Value) *jsonval.Value {
	if object.Get(key).Kind() != jsonval.Array {
		return object
	}
	i := -1
	return set(object, key, object.Get(key).MapChildren(func(m jsonval.Member) jsonval.Member {
		i++
		return jsonval.Member{Value: f(i, m.Value)}
	}))
}

// lastIndex returns the index of the last element of which is holds, or -1.
func lastIndex(list *jsonval.Value, is func(*jsonval.Value) bool) int {
	i := list.Len() - 1
	for i >= 0 && !is(list.At(i)) {
		i--
	}
	return i
}

func fromAssistant(message *jsonval.Value) bool { return message.Get("role").Text() == "assistant" }

// Changes reports whether any ruling refuses or rewrites its call.
func Changes(rulings []Ruling) bool {
	return slices.ContainsFunc(rulings, func(r Ruling) bool { return r != Ruling{} })
}

var date = regexp.MustCompile(`_\d{4}_?\d\d_?\d\d$`)

// undated drops the version from a type such as web_search_20250305.
func undated(kind string) string { return date.ReplaceAllString(kind, "") }
