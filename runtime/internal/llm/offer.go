package llm

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Offer is a tool that a request lets the model use.
type Offer struct {
	Tool   string // as the agent spells it
	Hosted bool   // the provider runs the tool, so the relay never sees its calls
	// InHosted says that the tool is one of a hosted MCP server's, whose calls the relay never sees either.
	InHosted bool
	// IsCodeMode says that the tool is `exec`, and is described as Codex's code mode.
	IsCodeMode bool
}

func hosted(tool string) Offer { return Offer{Tool: tool, Hosted: true} }

// functionOffers returns the offer of a tool that the agent runs. Code mode's `exec` also offers the tools that its
// description declares, each under a heading.
func functionOffers(namespace string, tool *jsonval.Value) []Offer {
	name, description := tool.Get("name").Text(), tool.Get("description").Text()
	offers := []Offer{{Tool: qualifiedName(namespace, name)}}
	if name != lang.ScriptTool || namespace != "" && namespace != lang.DefaultNamespace {
		return offers
	}
	offers[0].IsCodeMode = strings.Contains(description, "JavaScript") && strings.Contains(description, "await tools.")
	for line := range strings.Lines(description) {
		if rest, ok := strings.CutPrefix(line, "### `"); ok {
			nested, _, _ := strings.Cut(rest, "`")
			offers = append(offers, Offer{Tool: nested})
		}
	}
	return offers
}

// isOptional reports whether an agent can do without an offer. The gateway's notice is added to a list at any time, so
// a policy cannot be expected to name it.
func (o Offer) isOptional() bool {
	return o.Hosted && o.Tool != hostedMCP || !o.InHosted && strings.HasSuffix(o.Tool, lang.NoticeTool)
}

// WithoutOptional returns the request without those of the given tools that are hosted or are the gateway's notice. It
// leaves them in if the request has no other tool or chooses one, since it was then made for that tool, and would get a
// made-up answer.
func WithoutOptional(api API, request *jsonval.Value, tools []string) *jsonval.Value {
	if choice := typeOf(request.Get("tool_choice")); !slices.Contains([]string{"", "auto", "any", "none"}, choice) {
		return request
	}
	isDropped := func(tool *jsonval.Value) bool {
		offers, _ := api.Offers(object("tools", jsonval.NewArray(tool)))
		return len(offers) == 1 && offers[0].isOptional() && slices.Contains(tools, offers[0].Tool)
	}
	left := 0
	remove := func(holder *jsonval.Value) *jsonval.Value {
		kept := mapList(holder, "tools", func(_ int, tool *jsonval.Value) *jsonval.Value {
			if typeOf(tool) != "namespace" || isDropped(tool) {
				return tool
			}
			return filterList(tool, "tools", func(inner *jsonval.Value) bool {
				return !isDropped(tool.With("tools", jsonval.NewArray(inner)))
			})
		})
		kept = filterList(kept, "tools", func(tool *jsonval.Value) bool { return !isDropped(tool) })
		left += kept.Get("tools").Len()
		return kept
	}
	smaller := mapList(remove(request), "input", func(_ int, item *jsonval.Value) *jsonval.Value {
		if kind := typeOf(item); kind != "additional_tools" && kind != "tool_search_output" {
			return item
		}
		return remove(item)
	})
	if left == 0 {
		return request
	}
	return smaller
}
