package llm

import (
	"cmp"
	"errors"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Offers implements [API].
func (Responses) Offers(request *jsonval.Value) (offers []Offer, err error) {
	if request.Get("background").True() {
		return nil, errors.New("a background response is fetched by a path that the relay does not serve: leave out `background`")
	}
	for _, tool := range responseTools(request) {
		offers = appendOffers(offers, "", tool)
	}
	// A stored prompt brings tools that the request does not show.
	if present(request.Get("prompt")) {
		offers = append(offers, Offer{"stored_prompt", true})
	}
	if request.Get("multi_agent").Get("enabled").True() {
		offers = append(offers, Offer{"multi_agent", true})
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
	switch kind := undated(cmp.Or(typeOf(tool), "function")); kind {
	case "function", "custom":
		return append(offers, Offer{Tool: qualified(namespace, tool.Get("name").Text())})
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
		return append(offers, Offer{kind, inContainer(tool)})
	case "tool_search":
		return append(offers, Offer{kind, tool.Get("execution").Text() != "client"})
	case "mcp":
		allowed := tool.Get("allowed_tools")
		return append(offers, mcpOffers(tool.Get("server_label").Text(), cmp.Or(allowed.Get("tool_names"), allowed))...)
	default:
		return append(offers, Offer{strings.TrimSuffix(kind, "_preview"), true})
	}
}

func inContainer(v *jsonval.Value) bool {
	return present(v.Get("environment")) && typeOf(v.Get("environment")) != "local"
}
