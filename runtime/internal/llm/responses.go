package llm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Responses is OpenAI's Responses API.
type Responses struct{}

// itemReader tells the items that are calls for the agent from those that the provider has run.
type itemReader struct{ hostedShell bool }

func newItemReader(request *jsonval.Value) itemReader {
	return itemReader{slices.ContainsFunc(responseTools(request), func(tool *jsonval.Value) bool { return typeOf(tool) == "shell" && inContainer(tool) })}
}

func (r itemReader) call(item *jsonval.Value) (Call, bool) {
	kind := typeOf(item)
	c := Call{ID: item.Get("call_id").Text(), Tool: strings.TrimSuffix(kind, "_call"), Kind: kind, item: item}
	switch kind {
	case "function_call":
		c.Tool, c.path = qualified(item.Get("namespace").Text(), item.Get("name").Text()), []string{"arguments"}
	case "custom_tool_call":
		c.Tool, c.path, c.form = qualified(item.Get("namespace").Text(), item.Get("name").Text()), []string{"input"}, asText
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
		// Whatever else waits for an output under its call_id is a call, known or not.
		c.form = asMembers
		return c, kind == "computer_call" || c.ID != "" && !strings.HasSuffix(kind, "_output")
	}
	return c, true
}

// MapResults implements [API].
func (Responses) MapResults(request *jsonval.Value, f func(Result) *jsonval.Value) *jsonval.Value {
	calls, reader := map[string]Call{}, itemReader{}
	spoke := lastIndex(request.Get("input"), func(item *jsonval.Value) bool {
		_, isCall := reader.call(item)
		return isCall || fromAssistant(item) && !isRefusal(item)
	})
	return mapList(request, "input", func(i int, item *jsonval.Value) *jsonval.Value {
		if c, ok := reader.call(item); ok {
			calls[c.ID] = c
		}
		kind, isOutput := strings.CutSuffix(typeOf(item), "_output")
		if !isOutput || !present(item.Get("output")) {
			return item
		}
		id := cmp.Or(item.Get("call_id").Text(), item.Get("id").Text())
		return set(item, "output", f(Result{id, calls[id], item.Get("output"), i > spoke, func(s string) *jsonval.Value { return outputOf(kind, s) }}))
	})
}

// outputOf returns text as the output of a kind of call.
func outputOf(kind, s string) *jsonval.Value {
	switch kind {
	case "shell_call":
		return jsonval.NewArray(jsonval.MustParse(`{"stdout":"","outcome":{"type":"exit","exit_code":1}}`).With("stderr", text(s)))
	case "multi_agent_call":
		return jsonval.NewArray(typed("output_text").With("text", text(s)))
	case "computer_call":
		return typed("computer_screenshot").With("image_url", text(blankImage)) // it has no place for text
	}
	return text(s)
}

// blankImage is a GIF of one pixel.
const blankImage = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw=="

// Calls implements [API].
func (Responses) Calls(request, answer *jsonval.Value) []Call {
	return callsIn(answer.Get("output"), newItemReader(request).call)
}

// Apply implements [API].
func (api Responses) Apply(request, answer *jsonval.Value, rulings []Ruling) *jsonval.Value {
	items, _ := arrange(api.Calls(request, answer), rulings, messageItem)
	return replaceCalls(answer, "output", newItemReader(request).call, items)
}

// refusalID starts the id of a message that stands for a call. The provider does not know such ids.
const refusalID = "msg_mcpfw_"

func messageItem(c Call, refusal string) *jsonval.Value {
	sum := sha256.Sum256([]byte(c.ID + c.item.Get("id").Text()))
	part := jsonval.MustParse(`{"type":"output_text","annotations":[],"logprobs":[]}`).With("text", text(refusal))
	return jsonval.MustParse(`{"type":"message","status":"completed","role":"assistant"}`).
		With("id", text(fmt.Sprintf("%s%x", refusalID, sum[:12]))).With("content", jsonval.NewArray(part))
}

// Usage implements [API].
func (Responses) Usage(usage *jsonval.Value) Usage {
	return openAIUsage(usage.Get("input_tokens"), usage.Get("input_tokens_details"), usage.Get("output_tokens"))
}

// ErrorEvent implements [API]. The API's own form is flat, but its SDKs raise only on a member named error.
func (Responses) ErrorEvent(problem *jsonval.Value) Event {
	return named(problem.With("type", text("error")).With("error", problem))
}
