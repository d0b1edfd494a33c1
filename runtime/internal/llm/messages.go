package llm

import (
	"iter"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Messages is Anthropic's Messages API.
type Messages struct{}

// Offers implements [API].
func (Messages) Offers(request *jsonval.Value) (offers []Offer, err error) {
	tools := request.Get("tools").Elems()
	for _, message := range request.Get("messages").Elems() {
		for _, m := range message.Get("content").Children() {
			// A compaction carries the additions of the messages that it replaces.
			for _, change := range append(m.Value.Get("tool_changes").Elems(), m.Value) {
				if definition := change.Get("tool").Get("definition"); typeOf(change) == "tool_addition" && definition != nil {
					tools = append(tools, definition)
				}
			}
		}
	}
	for _, tool := range tools {
		switch kind := undated(typeOf(tool)); kind {
		case "", "custom", "bash", "text_editor", "computer", "memory":
			offers = append(offers, Offer{Tool: ToolName(tool.Get("name").Text())})
		case "browser_toolset", "computer_toolset":
			// The request does not list their tools; each call is judged.
		case "mcp_toolset":
			offers = append(offers, mcpOffers(tool.Get("mcp_server_name").Text(), enabledTools(tool))...)
		default:
			offers = append(offers, Offer{kind, true})
		}
	}
	for _, server := range request.Get("mcp_servers").Elems() {
		offers = append(offers, mcpOffers(server.Get("name").Text(), server.Get("tool_configuration").Get("allowed_tools"))...)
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

func blockCall(item *jsonval.Value) (Call, bool) {
	if typeOf(item) != "tool_use" {
		return Call{}, false
	}
	tool := qualified(item.Get("toolset_name").Text(), item.Get("name").Text())
	return Call{ID: item.Get("id").Text(), Tool: tool, Kind: "tool_use", item: item, path: []string{"input"}}, true
}

// MapResults implements [API].
func (Messages) MapResults(request *jsonval.Value, f func(Result) *jsonval.Value) *jsonval.Value {
	calls, spoke := map[string]Call{}, lastIndex(request.Get("messages"), fromAssistant)
	return mapList(request, "messages", func(i int, message *jsonval.Value) *jsonval.Value {
		return mapList(message, "content", func(_ int, item *jsonval.Value) *jsonval.Value {
			if c, ok := blockCall(item); ok {
				calls[c.ID] = c
			}
			if typeOf(item) != "tool_result" || !present(item.Get("content")) {
				return item
			}
			id := item.Get("tool_use_id").Text()
			return set(item, "content", f(Result{id, calls[id], item.Get("content"), i > spoke, text}))
		})
	})
}

// Calls implements [API].
func (Messages) Calls(_, answer *jsonval.Value) []Call {
	return callsIn(answer.Get("content"), blockCall)
}

// Apply implements [API].
func (api Messages) Apply(request, answer *jsonval.Value, rulings []Ruling) *jsonval.Value {
	items, passed := arrange(api.Calls(request, answer), rulings, textBlock)
	return mendStop(replaceCalls(answer, "content", blockCall, items), passed)
}

func textBlock(_ Call, refusal string) *jsonval.Value {
	return typed("text").With("text", text(refusal))
}

func mendStop(v *jsonval.Value, calls int) *jsonval.Value {
	if calls == 0 && v.Get("stop_reason").Text() == "tool_use" {
		return v.With("stop_reason", text("end_turn"))
	}
	return v
}

// Usage implements [API].
func (Messages) Usage(usage *jsonval.Value) (u Usage) {
	// The totals leave out what a compaction took.
	extra := slices.DeleteFunc(usage.Get("iterations").Elems(), func(v *jsonval.Value) bool { return typeOf(v) != "compaction" })
	for _, part := range append(extra, usage) {
		u.Input += count(part.Get("input_tokens"))
		u.CacheRead += count(part.Get("cache_read_input_tokens"))
		u.CacheWrite += count(part.Get("cache_creation_input_tokens"))
		u.Output += count(part.Get("output_tokens"))
	}
	return u
}

// Advice yields the model and usage of each advisor that the answer's model consulted. [Messages.Usage] leaves them out.
func (api Messages) Advice(usage *jsonval.Value) iter.Seq2[string, Usage] {
	return api.iterations(usage, func(kind string) bool { return kind == "advisor_message" })
}

// Attempts yields the model, where it is named, and the usage of each step of an answer that one model
// declined and a fallback served, less its advice. The totals cannot tell the two models apart.
func (api Messages) Attempts(usage *jsonval.Value) iter.Seq2[string, Usage] {
	fellBack := slices.ContainsFunc(usage.Get("iterations").Elems(), func(v *jsonval.Value) bool { return typeOf(v) == "fallback_message" })
	return api.iterations(usage, func(kind string) bool { return fellBack && kind != "advisor_message" })
}

func (api Messages) iterations(usage *jsonval.Value, want func(kind string) bool) iter.Seq2[string, Usage] {
	return func(yield func(string, Usage) bool) {
		for _, part := range usage.Get("iterations").Elems() {
			if want(typeOf(part)) && !yield(part.Get("model").Text(), api.Usage(part)) {
				return
			}
		}
	}
}

// ErrorEvent implements [API].
func (Messages) ErrorEvent(problem *jsonval.Value) Event {
	return named(typed("error").With("error", problem))
}

// Thread implements [Threaded].
func (Messages) Thread(request *jsonval.Value, answerID string) (follows, next string) {
	if !present(request.Get("thread")) {
		return "", ""
	}
	return request.Get("thread").Get("previous_message_id").Text(), answerID
}

// Resume implements [Threaded].
func (Messages) Resume(request *jsonval.Value, refused []Refused) *jsonval.Value {
	if len(refused) == 0 {
		return request
	}
	var results []*jsonval.Value
	for _, r := range refused {
		results = append(results, typed("tool_result").With("tool_use_id", text(r.CallID)).With("is_error", jsonval.NewBool(true)).With("content", text(r.Text)))
	}
	// Messages of one role in a row are one turn.
	first := jsonval.NewObject(jsonval.Field("role", text("user")), jsonval.Field("content", jsonval.NewArray(results...)))
	return request.With("messages", jsonval.NewArray(append([]*jsonval.Value{first}, request.Get("messages").Elems()...)...))
}
