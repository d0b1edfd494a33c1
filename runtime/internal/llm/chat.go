package llm

import (
	"cmp"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Chat is OpenAI's Chat Completions.
type Chat struct{}

// Offers implements [API].
func (Chat) Offers(request *jsonval.Value) (offers []Offer, err error) {
	for _, tool := range request.Get("tools").Elems() {
		switch kind := cmp.Or(typeOf(tool), "function"); kind {
		case "function", "custom":
			offers = append(offers, Offer{Tool: ToolName(tool.Get(kind).Get("name").Text())})
		default:
			offers = append(offers, Offer{kind, true})
		}
	}
	for _, function := range request.Get("functions").Elems() {
		offers = append(offers, Offer{Tool: ToolName(function.Get("name").Text())})
	}
	if present(request.Get("web_search_options")) {
		offers = append(offers, Offer{"web_search", true})
	}
	return offers, nil
}

// functionCall is the kind of the one call that a message could hold before there were tool_calls.
const functionCall = "function_call"

func chatCall(item *jsonval.Value) Call {
	c := Call{ID: item.Get("id").Text(), Kind: cmp.Or(typeOf(item), "function"), item: item, path: []string{"function", "arguments"}}
	other := "custom"
	if c.Kind == "custom" {
		c.path, c.form, other = []string{"custom", "input"}, asText, "function"
	}
	// With both parts it could be read in two ways, so it names no tool and is denied.
	if !present(item.Get(other)) {
		c.Tool = ToolName(item.Get(c.path[0]).Get("name").Text())
	}
	return c
}

func messageCalls(message *jsonval.Value) (calls []Call) {
	for _, m := range message.Get("tool_calls").Children() {
		calls = append(calls, chatCall(m.Value))
	}
	if item := message.Get(functionCall); present(item) {
		calls = append(calls, Call{Tool: ToolName(item.Get("name").Text()), Kind: functionCall, item: item, path: []string{"arguments"}})
	}
	return calls
}

// MapResults implements [API].
func (Chat) MapResults(request *jsonval.Value, f func(Result) *jsonval.Value) *jsonval.Value {
	calls, spoke := map[string]Call{}, lastIndex(request.Get("messages"), fromAssistant)
	return mapList(request, "messages", func(i int, message *jsonval.Value) *jsonval.Value {
		for _, c := range messageCalls(message) {
			calls[c.ID] = c
		}
		role, id := message.Get("role").Text(), message.Get("tool_call_id").Text()
		if role != "tool" && role != "function" || !present(message.Get("content")) {
			return message
		}
		return set(message, "content", f(Result{id, calls[id], message.Get("content"), i > spoke, text}))
	})
}

// Calls implements [API].
func (Chat) Calls(_, answer *jsonval.Value) (calls []Call) {
	for _, choice := range answer.Get("choices").Elems() {
		calls = append(calls, messageCalls(choice.Get("message"))...)
	}
	return calls
}

// settled is what is left of one message's calls.
type settled struct {
	refusals  string
	toolCalls []*jsonval.Value
	function  *jsonval.Value
}

func settle(calls []Call, rulings []Ruling) (s settled) {
	var refusals []string
	for i, c := range calls {
		switch r := rulings[i]; {
		case r.Refusal != "":
			refusals = append(refusals, r.Refusal)
		case c.Kind == functionCall:
			s.function = c.with(r.Args)
		default:
			s.toolCalls = append(s.toolCalls, c.with(r.Args))
		}
	}
	s.refusals = strings.Join(refusals, paragraph)
	return s
}

const paragraph = "\n\n"

// mend gives a choice that has lost all its calls the finish reason of plain text.
func (s settled) mend(choice *jsonval.Value) *jsonval.Value {
	if reason := choice.Get("finish_reason").Text(); s.toolCalls == nil && s.function == nil && (reason == "tool_calls" || reason == functionCall) {
		return choice.With("finish_reason", text("stop"))
	}
	return choice
}

// Apply implements [API].
func (Chat) Apply(_, answer *jsonval.Value, rulings []Ruling) *jsonval.Value {
	return mapList(answer, "choices", func(_ int, choice *jsonval.Value) *jsonval.Value {
		message := choice.Get("message")
		calls := messageCalls(message)
		own := rulings[:len(calls)]
		if rulings = rulings[len(calls):]; !Changes(own) {
			return choice
		}
		s := settle(calls, own)
		message = message.With("tool_calls", nil).With(functionCall, s.function)
		if s.toolCalls != nil {
			message = message.With("tool_calls", jsonval.NewArray(s.toolCalls...))
		}
		switch content := message.Get("content"); {
		case s.refusals == "":
		case content.Kind() == jsonval.Array:
			message = message.With("content", jsonval.NewArray(append(content.Elems(), typed("text").With("text", text(s.refusals)))...))
		case content.Text() != "":
			message = message.With("content", text(content.Text()+paragraph+s.refusals))
		default:
			message = message.With("content", text(s.refusals))
		}
		// Log probabilities may spell out the calls.
		return s.mend(choice.With("message", message).With("logprobs", jsonval.NewNull()))
	})
}

// Usage implements [API].
func (Chat) Usage(usage *jsonval.Value) Usage {
	return openAIUsage(usage.Get("prompt_tokens"), usage.Get("prompt_tokens_details"), usage.Get("completion_tokens"))
}

// openAIUsage takes the cached tokens out of the input, which includes them.
func openAIUsage(input, details, output *jsonval.Value) Usage {
	u := Usage{CacheRead: count(details.Get("cached_tokens")), CacheWrite: count(details.Get("cache_write_tokens")), Output: count(output)}
	u.Input = max(count(input)-u.CacheRead-u.CacheWrite, 0)
	return u
}

// ErrorEvent implements [API].
func (Chat) ErrorEvent(problem *jsonval.Value) Event {
	return Event{Data: jsonval.NewObject(jsonval.Field("error", problem))}
}

// WithUsage returns a request whose stream will end with its usage, which Chat Completions sends only if asked.
func (Chat) WithUsage(request *jsonval.Value) *jsonval.Value {
	if !request.Get("stream").True() || request.Get("stream_options").Get("include_usage").True() {
		return request
	}
	return request.WithPath(jsonval.NewBool(true), "stream_options", "include_usage")
}

// OnlyUsage reports whether an event is the one that [Chat.WithUsage] asks for.
func (Chat) OnlyUsage(e Event) bool {
	return present(e.Data.Get("usage")) && e.Data.Get("choices").Len() == 0
}
