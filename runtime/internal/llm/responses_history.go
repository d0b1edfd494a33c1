package llm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func (Responses) TurnIDs(request *jsonval.Value, responseID string) (previous, next string) {
	conversation := request.Get("conversation")
	if id := cmp.Or(conversation.Text(), conversation.Get("id").Text()); id != "" {
		return id, id
	}
	if store := request.Get("store"); store.Kind() == jsonval.Bool && !store.True() {
		responseID = ""
	}
	return request.Get("previous_response_id").Text(), responseID
}

// AddRefusals also turns the relay's own refusal items into plain messages, since the provider rejects their IDs.
func (Responses) AddRefusals(request *jsonval.Value, refused []RefusedCall) *jsonval.Value {
	request = mapList(dropOrphanedReasoning(request), "input", func(_ int, item *jsonval.Value) *jsonval.Value {
		if !isRefusal(item) {
			return item
		}
		refusal := cmp.Or(item.Get("content").At(0).Get("text").Text(), item.Get("content").Text())
		return newMessage("assistant", text(cmp.Or(refusal, "firewall deny: a tool call was refused")))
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
			item = item.With("type", text("tool_search_output")).With("output", nil).
				With("execution", text("client")).With("tools", jsonval.NewArray())
		}
		items = append(items, item)
	}
	input := request.Get("input")
	if input.Kind() == jsonval.String {
		input = jsonval.NewArray(newMessage("user", input))
	}
	return request.With("input", jsonval.NewArray(append(items, input.Elems()...)...))
}

func isRefusal(item *jsonval.Value) bool {
	return strings.HasPrefix(item.Get("id").Text(), refusalIDPrefix)
}

// dropOrphanedReasoning drops the reasoning that led to a refused call, and the IDs of the other calls that it led to.
// The provider rejects an input that has a reasoning item without its call, or the reverse.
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
