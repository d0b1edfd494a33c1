package llm

import (
	"cmp"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Chat is OpenAI's Chat Completions.
type Chat struct{}

func (Chat) Offers(request *jsonval.Value) (offers []Offer, err error) {
	for _, tool := range request.Get("tools").Elems() {
		switch kind := cmp.Or(typeOf(tool), "function"); kind {
		case "function", "custom":
			offers = append(offers, functionOffers("", tool.Get(kind))...)
		default:
			offers = append(offers, hosted(kind))
		}
	}
	for _, function := range request.Get("functions").Elems() {
		offers = append(offers, functionOffers("", function)...)
	}
	if present(request.Get("web_search_options")) {
		offers = append(offers, hosted("web_search"))
	}
	return offers, nil
}

// functionCall is the deprecated form of a call, from before tool_calls. A message has at most one.
const functionCall = "function_call"

func parseChatCall(item *jsonval.Value) Call {
	c := Call{ID: item.Get("id").Text(), Kind: cmp.Or(typeOf(item), "function"), item: item}
	c.path = []string{"function", "arguments"}
	other := "custom"
	if c.Kind == "custom" {
		c.path, c.form, other = []string{"custom", "input"}, asText, "function"
	}
	// A call that has both `function` and `custom` is ambiguous. It gets no tool name, so that the engine denies it.
	if !present(item.Get(other)) {
		c.Tool = item.Get(c.path[0]).Get("name").Text()
	}
	return c
}

func messageCalls(message *jsonval.Value) (calls []Call) {
	for _, m := range message.Get("tool_calls").Children() {
		calls = append(calls, parseChatCall(m.Value))
	}
	if item := message.Get(functionCall); present(item) {
		tool := item.Get("name").Text()
		calls = append(calls, Call{Tool: tool, Kind: functionCall, item: item, path: []string{"arguments"}})
	}
	return calls
}

func (Chat) MapResults(request *jsonval.Value, f func(ToolResult) *jsonval.Value) *jsonval.Value {
	calls, lastTurn := map[string]Call{}, lastIndex(request.Get("messages"), fromAssistant)
	return mapList(request, "messages", func(i int, message *jsonval.Value) *jsonval.Value {
		for _, c := range messageCalls(message) {
			calls[c.ID] = c
		}
		role, id := message.Get("role").Text(), message.Get("tool_call_id").Text()
		if role != "tool" && role != "function" || !present(message.Get("content")) {
			return message
		}
		return set(message, "content", f(ToolResult{id, calls[id], message.Get("content"), i > lastTurn, false, text}))
	})
}

func (Chat) Calls(_, response *jsonval.Value) (calls []Call) {
	for _, choice := range response.Get("choices").Elems() {
		calls = append(calls, messageCalls(choice.Get("message"))...)
	}
	return calls
}

// editedCalls are one message's calls after their edits.
type editedCalls struct {
	refusals  string
	toolCalls []*jsonval.Value
	function  *jsonval.Value
}

func editChatCalls(calls []Call, edits []Edit) (edited editedCalls) {
	var refusals []string
	for i, c := range calls {
		switch edit := edits[i]; {
		case edit.StandIn != nil:
			function := object("name", text(StandInTool)).With("arguments", text(edit.StandIn.String()))
			standIn := objectOfType("function").With("id", text(c.ID)).With("function", function)
			edited.toolCalls = append(edited.toolCalls, standIn)
		case edit.Refusal != "":
			refusals = append(refusals, edit.Refusal)
		case c.Kind == functionCall:
			edited.function = c.withArgs(edit.Args)
		default:
			edited.toolCalls = append(edited.toolCalls, c.withArgs(edit.Args))
		}
	}
	edited.refusals = strings.Join(refusals, paragraphBreak)
	return edited
}

const paragraphBreak = "\n\n"

// fixFinishReason changes the finish reason to "stop" if all of a choice's calls were refused.
func (edited editedCalls) fixFinishReason(choice *jsonval.Value) *jsonval.Value {
	reason := choice.Get("finish_reason").Text()
	if edited.toolCalls == nil && edited.function == nil && (reason == "tool_calls" || reason == functionCall) {
		return choice.With("finish_reason", text("stop"))
	}
	return choice
}

func (Chat) Apply(_, response *jsonval.Value, edits []Edit) *jsonval.Value {
	return mapList(response, "choices", func(_ int, choice *jsonval.Value) *jsonval.Value {
		message := choice.Get("message")
		calls := messageCalls(message)
		own := edits[:len(calls)]
		edits = edits[len(calls):]
		if !HasEdits(own) {
			return choice
		}
		edited := editChatCalls(calls, own)
		message = message.With("tool_calls", nil).With(functionCall, edited.function)
		if edited.toolCalls != nil {
			message = message.With("tool_calls", jsonval.NewArray(edited.toolCalls...))
		}
		switch content := message.Get("content"); {
		case edited.refusals == "":
		case content.Kind() == jsonval.Array:
			message = message.With("content", jsonval.NewArray(append(content.Elems(), textBlock(edited.refusals))...))
		case content.Text() != "":
			message = message.With("content", text(content.Text()+paragraphBreak+edited.refusals))
		default:
			message = message.With("content", text(edited.refusals))
		}
		// Drop the log probabilities, which may contain the text of the original calls.
		return edited.fixFinishReason(choice.With("message", message).With("logprobs", jsonval.NewNull()))
	})
}

func (Chat) Usage(usage *jsonval.Value) Usage {
	return openAIUsage(usage.Get("prompt_tokens"), usage.Get("prompt_tokens_details"), usage.Get("completion_tokens"))
}

// openAIUsage subtracts the cached tokens, which OpenAI's input count includes.
func openAIUsage(input, details, output *jsonval.Value) Usage {
	read, written := nonNegative(details.Get("cached_tokens")), nonNegative(details.Get("cache_write_tokens"))
	uncached := max(nonNegative(input)-read-written, 0)
	return Usage{Input: uncached, CacheRead: read, CacheWrite: written, Output: nonNegative(output)}
}

func (Chat) ErrorEvent(errorObject *jsonval.Value) Event {
	return Event{Data: object("error", errorObject)}
}

// TurnIDs returns no IDs, since the provider stores no history for this API.
func (Chat) TurnIDs(*jsonval.Value, string) (previous, next string) { return "", "" }

func (Chat) WithPrevious(request *jsonval.Value, _ string) *jsonval.Value { return request }

func (Chat) AddRefusals(request *jsonval.Value, _ []PastCall) *jsonval.Value { return request }

// WithUsage returns a request whose stream will end with its usage, which Chat Completions sends only if asked.
func (Chat) WithUsage(request *jsonval.Value) *jsonval.Value {
	if !request.Get("stream").True() || request.Get("stream_options").Get("include_usage").True() {
		return request
	}
	return request.WithPath(jsonval.NewBool(true), "stream_options", "include_usage")
}

// IsUsageOnly reports whether an event is the one that [Chat.WithUsage] asks for.
func (Chat) IsUsageOnly(e Event) bool {
	return present(e.Data.Get("usage")) && e.Data.Get("choices").Len() == 0
}
