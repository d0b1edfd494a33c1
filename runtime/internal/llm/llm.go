// Package llm reads and rewrites the wire formats of model providers: the tools that a request offers, the tool calls
// in a response, and the tool results in a later request. It does no I/O and decides nothing. JSON that it does not
// need to change keeps its original bytes. Start at [API].
package llm

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// API is one wire format: [Chat], [Responses] or [Messages].
type API interface {
	// Offers lists the tools that a request offers the model. It returns an error if the relay cannot serve the request.
	Offers(request *jsonval.Value) ([]Offer, error)
	// MapResults replaces the content of each tool result in a request with what f returns.
	MapResults(request *jsonval.Value, f func(ToolResult) *jsonval.Value) *jsonval.Value
	// Calls lists the tool calls in a response that is not streamed.
	Calls(request, response *jsonval.Value) []Call
	// Apply returns the response with the edits applied. It takes one edit for each call that Calls returns.
	Apply(request, response *jsonval.Value, edits []Edit) *jsonval.Value
	// NewStream returns a reader for the streamed response to a request.
	NewStream(request *jsonval.Value) Stream
	// Usage reads a response's usage object.
	Usage(usage *jsonval.Value) Usage
	// ErrorEvent returns the event that ends a stream with an error object.
	ErrorEvent(errorObject *jsonval.Value) Event
	// TurnIDs is for conversations that the provider stores. It returns the ID of the earlier response that the request
	// continues, and the ID that a later request will use to continue this one. Either is "" if there is none.
	TurnIDs(request *jsonval.Value, responseID string) (previous, next string)
	// WithPrevious makes a request that continues a stored response continue another.
	WithPrevious(request *jsonval.Value, responseID string) *jsonval.Value
	// AddRefusals adds a tool result to the request for each call that was refused in the previous response. The agent
	// never saw those calls, but a provider that stores the conversation has them, and requires a result for each.
	// The agent's own results for their stand-ins are dropped.
	AddRefusals(request *jsonval.Value, refused []PastCall) *jsonval.Value
	// Restore replaces each stand-in in a request, and its result, with what `open` returns, and removes the notices.
	Restore(request *jsonval.Value, open Opener) *jsonval.Value
	// AskAgain returns the request that goes on from a response whose calls were all refused, or nil if there is none.
	AskAgain(request, response *jsonval.Value, edits []Edit) *jsonval.Value
	// Join returns one response for the client from an edited one and the response to its AskAgain.
	Join(earlier, later *jsonval.Value) *jsonval.Value
	// Assemble returns the response that the events of a whole stream add up to.
	Assemble(events []Event) *jsonval.Value
	// Events is the reverse of Assemble.
	Events(response *jsonval.Value) []Event
}

// PastCall is a call of an earlier response, without its arguments. The relay stores it.
type PastCall struct {
	ID      string `json:"id"`
	Kind    string `json:"kind"`
	Tool    string `json:"tool"`
	Refusal string `json:"refusal,omitempty"` // if the call was refused, the text that replaced it
}

// ToolResult is what a tool returned, on its way to the model.
type ToolResult struct {
	CallID  string
	Call    Call // zero if the request does not contain the call
	Content *jsonval.Value
	Latest  bool // the result is new: no message from the model follows it
	Failed  bool // the agent says that the result is an error, which only Anthropic's API lets it do
	// AsContent wraps a text in the JSON shape that this result's content must have.
	AsContent func(text string) *jsonval.Value
}

// Edit says how to change a tool call. The zero Edit leaves it as it is.
type Edit struct {
	Refusal string         // if set, this text replaces the call
	StandIn *jsonval.Value // if set too, a call of [StandInTool] with these arguments replaces it instead
	Args    *jsonval.Value // if set, these replace the call's arguments
}

// Usage counts tokens. Each token is in exactly one field.
type Usage struct{ Input, CacheRead, CacheWrite, Output int64 }

// qualifiedName joins a tool's name to its namespace, if it has one, as agents do where there are no namespaces.
func qualifiedName(namespace, name string) string {
	if namespace == "" || name == "" {
		return name
	}
	if namespace == lang.DefaultNamespace {
		return namespace + "." + name
	}
	return strings.TrimSuffix(namespace, "__") + "__" + name
}

// hostedMCP is the one tool name for all MCP servers that a provider calls itself. A request can give such a server any
// label, so a rule cannot trust the label.
const hostedMCP = "mcp"

func mcpOffers(label string, tools *jsonval.Value) []Offer {
	offers := []Offer{{Tool: hostedMCP, Hosted: true}}
	for _, tool := range tools.Elems() {
		offers = append(offers, Offer{Tool: label + "." + tool.Text(), InHosted: true})
	}
	return offers
}

func nonNegative(v *jsonval.Value) int64 {
	const most = 1 << 40 // so that sums cannot overflow
	n, _ := v.Int()
	return min(max(n, 0), most)
}

func present(v *jsonval.Value) bool { return v.Kind() > jsonval.Null }

func typeOf(v *jsonval.Value) string { return v.Get("type").Text() }

func text(s string) *jsonval.Value { return jsonval.NewString(s) }

func number(n int) *jsonval.Value { return jsonval.NewInt(int64(n)) }

func object(key string, v *jsonval.Value) *jsonval.Value { return jsonval.NewObject().With(key, v) }

func objectOfType(kind string) *jsonval.Value { return object("type", text(kind)) }

// set is obj.With, except that it returns obj itself, with its original bytes, if the member already has that value.
func set(obj *jsonval.Value, key string, v *jsonval.Value) *jsonval.Value {
	old := obj.Get(key)
	if old == v || old.Kind() == v.Kind() && v.Kind() < jsonval.Array && old.Literal() == v.Literal() {
		return obj
	}
	return obj.With(key, v)
}

// mapList returns obj with f applied to each element of the array obj[key].
func mapList(obj *jsonval.Value, key string, f func(i int, elem *jsonval.Value) *jsonval.Value) *jsonval.Value {
	if obj.Get(key).Kind() != jsonval.Array {
		return obj
	}
	i := -1
	return set(obj, key, obj.Get(key).MapChildren(func(m jsonval.Member) jsonval.Member {
		i++
		return jsonval.Member{Value: f(i, m.Value)}
	}))
}

// filterList returns obj with only those elements of the array obj[key] for which keep is true.
func filterList(obj *jsonval.Value, key string, keep func(*jsonval.Value) bool) *jsonval.Value {
	if obj.Get(key).Kind() != jsonval.Array {
		return obj
	}
	return set(obj, key, obj.Get(key).Filter(keep))
}

func isFalse(v *jsonval.Value) bool { return v.Kind() == jsonval.Bool && !v.True() }

// hasCall reports whether one of the calls has the ID.
func hasCall(calls []PastCall, id *jsonval.Value) bool {
	return id.Text() != "" && slices.ContainsFunc(calls, func(c PastCall) bool { return c.ID == id.Text() })
}

// lastIndex returns the index of the last element that matches, or -1.
func lastIndex(list *jsonval.Value, matches func(*jsonval.Value) bool) int {
	i := list.Len() - 1
	for i >= 0 && !matches(list.At(i)) {
		i--
	}
	return i
}

func newMessage(role string, content *jsonval.Value) *jsonval.Value {
	return object("role", text(role)).With("content", content)
}

func fromAssistant(message *jsonval.Value) bool { return message.Get("role").Text() == "assistant" }

// HasEdits reports whether any edit refuses or rewrites its call.
func HasEdits(edits []Edit) bool {
	return slices.ContainsFunc(edits, func(e Edit) bool { return e != Edit{} })
}

var dateSuffix = lazyregexp.New(`_\d{4}_?\d\d_?\d\d$`)

// trimDate drops the version from a type such as web_search_20250305.
func trimDate(kind string) string { return dateSuffix().ReplaceAllString(kind, "") }
