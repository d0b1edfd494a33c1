package llm

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Messages is Anthropic's Messages API.
type Messages struct{}

func (Messages) Offers(request *jsonval.Value) (offers []Offer, err error) {
	tools := request.Get("tools").Elems()
	for _, message := range request.Get("messages").Elems() {
		for _, m := range message.Get("content").Children() {
			// A compaction block repeats the tool additions of the messages that it replaces.
			for _, change := range append(m.Value.Get("tool_changes").Elems(), m.Value) {
				definition := change.Get("tool").Get("definition")
				if typeOf(change) == "tool_addition" && definition != nil {
					tools = append(tools, definition)
				}
			}
		}
	}
	for _, tool := range tools {
		switch kind := trimDate(typeOf(tool)); kind {
		case "", "custom", "bash", "text_editor", "computer", "memory":
			offers = append(offers, functionOffers("", tool)...)
		case "browser_toolset", "computer_toolset":
			// The request does not list the tools of these sets. Each call to one is still decided.
		case "mcp_toolset":
			offers = append(offers, mcpOffers(tool.Get("mcp_server_name").Text(), enabledTools(tool))...)
		default:
			offers = append(offers, hosted(kind))
		}
	}
	for _, server := range request.Get("mcp_servers").Elems() {
		allowed := server.Get("tool_configuration").Get("allowed_tools")
		offers = append(offers, mcpOffers(server.Get("name").Text(), allowed)...)
	}
	return offers, nil
}

// enabledTools lists the tools that an MCP toolset names and does not turn off.
func enabledTools(toolset *jsonval.Value) *jsonval.Value {
	configs := map[string]*jsonval.Value{}
	var names []*jsonval.Value
	for _, m := range toolset.Get("configs").Members() {
		configs[m.Key], names = m.Value, append(names, text(m.Key))
	}
	for _, tool := range toolset.Get("tools").Elems() {
		names = append(names, tool.Get("name"))
	}
	byDefault := toolset.Get("default_config").Get("enabled")
	return jsonval.NewArray(slices.DeleteFunc(names, func(name *jsonval.Value) bool {
		enabled := configs[name.Text()].Get("enabled")
		if !present(enabled) {
			enabled = byDefault
		}
		return enabled.Kind() == jsonval.Bool && !enabled.True()
	})...)
}

func callFromBlock(item *jsonval.Value) (Call, bool) {
	if typeOf(item) != "tool_use" {
		return Call{}, false
	}
	tool := qualifiedName(item.Get("toolset_name").Text(), item.Get("name").Text())
	return Call{ID: item.Get("id").Text(), Tool: tool, Kind: "tool_use", item: item, path: []string{"input"}}, true
}

func (Messages) MapResults(request *jsonval.Value, f func(ToolResult) *jsonval.Value) *jsonval.Value {
	calls, lastTurn := map[string]Call{}, lastIndex(request.Get("messages"), fromAssistant)
	return mapList(request, "messages", func(i int, message *jsonval.Value) *jsonval.Value {
		return mapList(message, "content", func(_ int, item *jsonval.Value) *jsonval.Value {
			if c, ok := callFromBlock(item); ok {
				calls[c.ID] = c
			}
			if typeOf(item) != "tool_result" || !present(item.Get("content")) {
				return item
			}
			id := item.Get("tool_use_id").Text()
			failed := item.Get("is_error").True()
			return set(item, "content", f(ToolResult{id, calls[id], item.Get("content"), i > lastTurn, failed, text}))
		})
	})
}

func (Messages) Calls(_, response *jsonval.Value) []Call {
	return callsIn(response.Get("content"), callFromBlock)
}

func (api Messages) Apply(request, response *jsonval.Value, edits []Edit) *jsonval.Value {
	items, passed := editItems(api.Calls(request, response), edits, refusalBlock)
	return fixStopReason(replaceCalls(response, "content", callFromBlock, items), passed)
}

func textBlock(s string) *jsonval.Value { return objectOfType("text").With("text", text(s)) }

func refusalBlock(c Call, edit Edit) *jsonval.Value {
	if edit.StandIn == nil {
		return textBlock(edit.Refusal)
	}
	return objectOfType("tool_use").With("id", text(c.ID)).With("name", text(StandInTool)).With("input", edit.StandIn)
}

func fixStopReason(v *jsonval.Value, calls int) *jsonval.Value {
	if calls == 0 && v.Get("stop_reason").Text() == "tool_use" {
		return v.With("stop_reason", text("end_turn"))
	}
	return v
}

func (Messages) Usage(usage *jsonval.Value) (u Usage) {
	// Anthropic's totals leave out the tokens used for context compaction, so add those.
	for _, part := range append(iterationsOf(usage, "compaction"), usage) {
		u.Input += nonNegative(part.Get("input_tokens"))
		u.CacheRead += nonNegative(part.Get("cache_read_input_tokens"))
		u.CacheWrite += nonNegative(part.Get("cache_creation_input_tokens"))
		u.Output += nonNegative(part.Get("output_tokens"))
	}
	return u
}

// AdvisorUsages returns the usage object of each advisor model that was consulted. [Messages.Usage] leaves them out.
func (Messages) AdvisorUsages(usage *jsonval.Value) []*jsonval.Value {
	return iterationsOf(usage, advisorMessage)
}

// FallbackUsages returns, if a fallback model took over the request, the usage of each iteration except an advisor's.
// Each can then be priced by its own model, which the totals do not allow. Without a fallback it returns nil.
func (Messages) FallbackUsages(usage *jsonval.Value) []*jsonval.Value {
	if len(iterationsOf(usage, "fallback_message")) == 0 {
		return nil
	}
	isAdvisor := func(v *jsonval.Value) bool { return typeOf(v) == advisorMessage }
	return slices.DeleteFunc(usage.Get("iterations").Elems(), isAdvisor)
}

const advisorMessage = "advisor_message"

func iterationsOf(usage *jsonval.Value, kind string) []*jsonval.Value {
	return slices.DeleteFunc(usage.Get("iterations").Elems(), func(v *jsonval.Value) bool { return typeOf(v) != kind })
}

func (Messages) ErrorEvent(errorObject *jsonval.Value) Event {
	return namedEvent(objectOfType("error").With("error", errorObject))
}

func (Messages) TurnIDs(request *jsonval.Value, responseID string) (previous, next string) {
	if !present(request.Get("thread")) {
		return "", ""
	}
	return request.Get("thread").Get("previous_message_id").Text(), responseID
}

func (Messages) WithPrevious(request *jsonval.Value, responseID string) *jsonval.Value {
	return request.WithPath(text(responseID), "thread", "previous_message_id")
}

func (Messages) AddRefusals(request *jsonval.Value, refused []PastCall) *jsonval.Value {
	if len(refused) == 0 {
		return request
	}
	// The provider joins consecutive messages of one role into one turn.
	messages := []*jsonval.Value{refusalResults(refused)}
	for _, message := range request.Get("messages").Elems() {
		rest := filterList(message, "content", func(item *jsonval.Value) bool {
			return !hasCall(refused, item.Get("tool_use_id"))
		})
		if rest == message || rest.Get("content").Len() > 0 {
			messages = append(messages, rest)
		}
	}
	return request.With("messages", jsonval.NewArray(messages...))
}

// refusalResults returns the message that answers refused calls.
func refusalResults(refused []PastCall) *jsonval.Value {
	var results []*jsonval.Value
	for _, r := range refused {
		result := objectOfType("tool_result").With("tool_use_id", text(r.ID)).With("is_error", jsonval.NewBool(true))
		results = append(results, result.With("content", text(r.Refusal)))
	}
	return newMessage("user", jsonval.NewArray(results...))
}
