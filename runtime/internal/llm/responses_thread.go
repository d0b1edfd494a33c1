package llm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Thread implements [Threaded].
func (Responses) Thread(request *jsonval.Value, answerID string) (follows, next string) {
	conversation := request.Get("conversation")
	if id := cmp.Or(conversation.Text(), conversation.Get("id").Text()); id != "" {
		return id, id
	}
	if store := request.Get("store"); store.Kind() == jsonval.Bool && !store.True() {
		answerID = ""
	}
	return request.Get("previous_response_id").Text(), answerID
}

// Resume implements [Threaded]. It also rids the input of the ids of refusals.
func (Responses) Resume(request *jsonval.Value, refused []Refused) *jsonval.Value {
	request = mapList(unpair(request), "input", func(_ int, item *jsonval.Value) *jsonval.Value {
		if !isRefusal(item) {
			return item
		}
		said := cmp.Or(item.Get("content").At(0).Get("text").Text(), item.Get("content").Text(), "firewall deny: a tool call was refused")
		return jsonval.NewObject(jsonval.Field("role", text("assistant")), jsonval.Field("content", text(said)))
	})
	if len(refused) == 0 {
		return request
	}
	var items []*jsonval.Value
	for _, r := range refused {
		item := typed(r.Kind+"_output").With("call_id", text(r.CallID)).With("output", outputOf(r.Kind, r.Text))
		switch r.Kind {
		case "apply_patch_call":
			item = item.With("status", text("failed"))
		case "local_shell_call":
			item = item.With("id", text(r.CallID)).With("call_id", nil)
		case "tool_search_call":
			item = typed("tool_search_output").With("call_id", text(r.CallID)).With("execution", text("client")).With("tools", jsonval.NewArray())
		}
		items = append(items, item)
	}
	input := request.Get("input")
	if input.Kind() == jsonval.String {
		input = jsonval.NewArray(jsonval.NewObject(jsonval.Field("role", text("user")), jsonval.Field("content", input)))
	}
	return request.With("input", jsonval.NewArray(append(items, input.Elems()...)...))
}

func isRefusal(item *jsonval.Value) bool { return strings.HasPrefix(item.Get("id").Text(), refusalID) }

// unpair drops the reasoning that led to a refused call, and the ids of the calls that came with that one.
// The provider refuses an input that has either half of such a pair without the other.
func unpair(request *jsonval.Value) *jsonval.Value {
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
