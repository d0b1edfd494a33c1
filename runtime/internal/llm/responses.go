package llm

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Responses is OpenAI's Responses API.
type Responses struct{}

// A callReader recognizes the calls that the agent must run, and skips those that the provider has run itself.
type callReader struct{ hostedShell bool }

func newCallReader(request *jsonval.Value) callReader {
	isHostedShell := func(tool *jsonval.Value) bool { return typeOf(tool) == "shell" && inContainer(tool) }
	return callReader{slices.ContainsFunc(responseTools(request), isHostedShell)}
}

func (r callReader) read(item *jsonval.Value) (Call, bool) {
	kind := typeOf(item)
	c := Call{ID: item.Get("call_id").Text(), Tool: strings.TrimSuffix(kind, "_call"), Kind: kind, item: item}
	switch kind {
	case "function_call":
		c.Tool, c.path = qualifiedName(item.Get("namespace").Text(), item.Get("name").Text()), []string{"arguments"}
	case "custom_tool_call":
		c.Tool = qualifiedName(item.Get("namespace").Text(), item.Get("name").Text())
		c.path, c.form = []string{"input"}, asText
	case "local_shell_call", "shell_call":
		c.path = []string{"action"}
		return c, !r.hostedShell || !inContainer(item)
	case "apply_patch_call":
		c.path = []string{"operation"}
	case "tool_search_call":
		c.path = []string{"arguments"}
		return c, item.Get("execution").Text() != "server"
	case "program", "multi_agent_call":
		return c, false // they have a call_id, but the provider runs them
	default:
		// Any other item with a call_id, unless it is an output, is treated as a call, so that new kinds are decided too.
		c.form = asMembers
		return c, kind == "computer_call" || c.ID != "" && !strings.HasSuffix(kind, "_output")
	}
	return c, true
}

func (Responses) MapResults(request *jsonval.Value, f func(ToolResult) *jsonval.Value) *jsonval.Value {
	calls, reader := map[string]Call{}, callReader{}
	lastTurn := lastIndex(request.Get("input"), func(item *jsonval.Value) bool {
		_, isCall := reader.read(item)
		return isCall || fromAssistant(item) && !isRefusal(item)
	})
	return mapList(request, "input", func(i int, item *jsonval.Value) *jsonval.Value {
		if c, ok := reader.read(item); ok {
			calls[c.ID] = c
		}
		kind, isOutput := strings.CutSuffix(typeOf(item), "_output")
		if !isOutput || !present(item.Get("output")) {
			return item
		}
		id := cmp.Or(item.Get("call_id").Text(), item.Get("id").Text())
		asContent := func(s string) *jsonval.Value { return textAsOutput(kind, s) }
		return set(item, "output", f(ToolResult{id, calls[id], item.Get("output"), i > lastTurn, false, asContent}))
	})
}

// textAsOutput wraps a text in the shape that the output of this kind of call must have.
func textAsOutput(kind, s string) *jsonval.Value {
	switch kind {
	case "shell_call":
		failed := jsonval.MustParse(`{"stdout":"","outcome":{"type":"exit","exit_code":1}}`)
		return jsonval.NewArray(failed.With("stderr", text(s)))
	case "multi_agent_call":
		return jsonval.NewArray(objectOfType("output_text").With("text", text(s)))
	case "computer_call":
		return objectOfType("computer_screenshot").With("image_url", text(blankImage)) // a screenshot cannot carry text
	}
	return text(s)
}

// blankImage is a GIF of one pixel.
const blankImage = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw=="

func (Responses) Calls(request, response *jsonval.Value) []Call {
	return callsIn(response.Get("output"), newCallReader(request).read)
}

func (api Responses) Apply(request, response *jsonval.Value, edits []Edit) *jsonval.Value {
	items, _ := editItems(api.Calls(request, response), edits, refusalItem)
	return replaceCalls(response, "output", newCallReader(request).read, items)
}

// refusalIDPrefix starts the ID of a message that replaces a refused call. The provider does not know these IDs.
const refusalIDPrefix = "msg_mcpfw_"

// lostRefusal takes the place of a refusal whose text is not known.
const lostRefusal = "firewall deny: a tool call was refused"

func refusalItem(c Call, edit Edit) *jsonval.Value {
	sum := sha256.Sum256([]byte(c.ID + c.item.Get("id").Text()))
	if edit.StandIn == nil {
		return messageItem(fmt.Sprintf("%s%x", refusalIDPrefix, sum[:12]), edit.Refusal)
	}
	return objectOfType("function_call").With("id", text(fmt.Sprintf("fc_mcpfw_%x", sum[:12]))).
		With("status", text("completed")).With("call_id", text(c.ID)).
		With("name", text(StandInTool)).With("arguments", text(edit.StandIn.String()))
}

func messageItem(id, s string) *jsonval.Value {
	part := jsonval.MustParse(`{"type":"output_text","annotations":[],"logprobs":[]}`).With("text", text(s))
	return jsonval.MustParse(`{"type":"message","status":"completed","role":"assistant"}`).
		With("id", text(id)).With("content", jsonval.NewArray(part))
}

func (Responses) Usage(usage *jsonval.Value) Usage {
	return openAIUsage(usage.Get("input_tokens"), usage.Get("input_tokens_details"), usage.Get("output_tokens"))
}

// ErrorEvent gives the error twice: at the top level, as the API defines, and under "error", where the SDKs look.
func (Responses) ErrorEvent(errorObject *jsonval.Value) Event {
	return namedEvent(errorObject.With("type", text("error")).With("error", errorObject))
}

// FailedEvent returns the event that ends a stream with a response that has failed.
func (Responses) FailedEvent(errorObject *jsonval.Value) Event {
	response := object("status", text("failed")).With("error", errorObject)
	return namedEvent(objectOfType("response.failed").With("response", response))
}

func (Responses) Offers(request *jsonval.Value) (offers []Offer, err error) {
	if request.Get("background").True() {
		return nil, errors.New("a background response is fetched by a path that the relay does not serve: " +
			"leave out `background`")
	}
	for _, tool := range responseTools(request) {
		offers = appendOffers(offers, "", tool)
	}
	// A stored prompt brings tools that the request does not show.
	if present(request.Get("prompt")) {
		offers = append(offers, hosted("stored_prompt"))
	}
	if request.Get("multi_agent").Get("enabled").True() {
		offers = append(offers, hosted("multi_agent"))
	}
	return offers, nil
}

func responseTools(request *jsonval.Value) []*jsonval.Value {
	tools := request.Get("tools").Elems()
	for _, item := range request.Get("input").Elems() {
		if kind := typeOf(item); kind == "additional_tools" || kind == "tool_search_output" {
			tools = append(tools, item.Get("tools").Elems()...)
		}
	}
	return tools
}

func appendOffers(offers []Offer, namespace string, tool *jsonval.Value) []Offer {
	switch kind := trimDate(cmp.Or(typeOf(tool), "function")); kind {
	case "function", "custom":
		return append(offers, functionOffers(namespace, tool)...)
	case "namespace":
		for _, inner := range tool.Get("tools").Elems() {
			offers = appendOffers(offers, tool.Get("name").Text(), inner)
		}
		return offers
	case "computer", "computer_use_preview":
		return append(offers, Offer{Tool: "computer"})
	case "local_shell", "apply_patch":
		return append(offers, Offer{Tool: kind})
	case "shell":
		return append(offers, Offer{Tool: kind, Hosted: inContainer(tool)})
	case "tool_search":
		return append(offers, Offer{Tool: kind, Hosted: tool.Get("execution").Text() != "client"})
	case "mcp":
		allowed := tool.Get("allowed_tools")
		return append(offers, mcpOffers(tool.Get("server_label").Text(), cmp.Or(allowed.Get("tool_names"), allowed))...)
	default:
		return append(offers, hosted(strings.TrimSuffix(kind, "_preview")))
	}
}

func inContainer(v *jsonval.Value) bool {
	return present(v.Get("environment")) && typeOf(v.Get("environment")) != "local"
}

func (Responses) TurnIDs(request *jsonval.Value, responseID string) (previous, next string) {
	conversation := request.Get("conversation")
	if id := cmp.Or(conversation.Text(), conversation.Get("id").Text()); id != "" {
		return id, id
	}
	if isFalse(request.Get("store")) {
		responseID = ""
	}
	return request.Get("previous_response_id").Text(), responseID
}

func (Responses) WithPrevious(request *jsonval.Value, responseID string) *jsonval.Value {
	return request.With("previous_response_id", text(responseID))
}

// AddRefusals also turns the relay's own refusal items into plain messages, since the provider rejects their IDs.
func (Responses) AddRefusals(request *jsonval.Value, refused []PastCall) *jsonval.Value {
	request = mapList(dropOrphanedReasoning(request), "input", func(_ int, item *jsonval.Value) *jsonval.Value {
		if !isRefusal(item) {
			return item
		}
		refusal := cmp.Or(item.Get("content").At(0).Get("text").Text(), item.Get("content").Text())
		return newMessage("assistant", text(cmp.Or(refusal, lostRefusal)))
	})
	if len(refused) == 0 {
		return request
	}
	var items []*jsonval.Value
	for _, r := range refused {
		items = append(items, refusalOutput(r))
	}
	rest := slices.DeleteFunc(inputItems(request), func(item *jsonval.Value) bool {
		return typeOf(item) == "function_call_output" && hasCall(refused, item.Get("call_id"))
	})
	return request.With("input", jsonval.NewArray(append(items, rest...)...))
}

// refusalOutput returns the item that answers a refused call.
func refusalOutput(r PastCall) *jsonval.Value {
	item := objectOfType(r.Kind+"_output").With("call_id", text(r.ID)).With("output", textAsOutput(r.Kind, r.Refusal))
	switch r.Kind {
	case "apply_patch_call":
		return item.With("status", text("failed"))
	case "local_shell_call":
		return item.With("id", text(r.ID)).With("call_id", nil)
	case "tool_search_call":
		return item.With("type", text("tool_search_output")).With("output", nil).
			With("execution", text("client")).With("tools", jsonval.NewArray())
	}
	return item
}

// inputItems returns a request's input, which may be one text, as a list.
func inputItems(request *jsonval.Value) []*jsonval.Value {
	input := request.Get("input")
	if input.Kind() == jsonval.String {
		return []*jsonval.Value{newMessage("user", input)}
	}
	return input.Elems()
}

func isRefusal(item *jsonval.Value) bool {
	return strings.HasPrefix(item.Get("id").Text(), refusalIDPrefix)
}

// dropOrphanedReasoning drops the reasoning items before a refused call, and the IDs of the calls that followed from
// the same reasoning. The provider rejects a reasoning item without its call, and a call's ID without its reasoning.
func dropOrphanedReasoning(request *jsonval.Value) *jsonval.Value {
	input := request.Get("input").Elems()
	if !slices.ContainsFunc(input, isRefusal) {
		return request
	}
	var items []*jsonval.Value
	unpaired := false
	for _, item := range input {
		switch kind := typeOf(item); {
		case isRefusal(item):
			for n := len(items); n > 0 && strings.HasPrefix(items[n-1].Get("id").Text(), "rs_"); n-- {
				items, unpaired = items[:n-1], true
			}
		case unpaired && slices.Contains(callsWithOptionalID, kind):
			item = item.With("id", nil)
		default:
			unpaired = false
		}
		items = append(items, item)
	}
	return request.With("input", jsonval.NewArray(items...))
}

var callsWithOptionalID = []string{"function_call", "custom_tool_call", "shell_call", "apply_patch_call"}
