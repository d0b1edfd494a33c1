package hook

import (
	"cmp"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// gemini is Gemini CLI's form. Its events have no ID of the call.
type gemini struct{}

var geminiStages = map[string]stage{"BeforeAgent": onPrompt, "BeforeTool": beforeCall, "AfterTool": afterCall}

func (gemini) read(payload *jsonval.Value) Event {
	ev := readCommon(payload, geminiStages)
	if mcp := payload.Get("mcp_context"); mcp.Get("server_name").Text() != "" {
		// These names are exact. The tool's own is ambiguous, and may be shortened.
		ev.tool = mcpName(mcp.Get("server_name").Text(), mcp.Get("tool_name").Text())
	}
	if response := ev.result; response.Kind() == jsonval.Object {
		ev.result, ev.hasFailed = response.With("returnDisplay", nil), response.Get("error").NonNull() != nil
	}
	return ev
}

func mcpName(server, tool string) string { return "mcp__" + server + "__" + tool }

func (gemini) pass(*Event) *jsonval.Value { return nil }

func (gemini) refuse(_ *Event, reason string) *jsonval.Value {
	return jsonval.NewObject(jsonval.TextField("decision", "deny"), jsonval.TextField("reason", reason))
}

// rewrite cannot remove or rename an argument, since Gemini CLI merges the new ones over the old.
func (gemini) rewrite(ev *Event, args *jsonval.Value) *jsonval.Value {
	if ev.args.HasMember(func(m jsonval.Member) bool { return args.Get(m.Key) == nil }) {
		return nil
	}
	return specific("BeforeTool", jsonval.Field("tool_input", args))
}

func (g gemini) redact(ev *Event, result *jsonval.Value) *jsonval.Value {
	if !fitsInText(result) {
		return nil
	}
	content := result.Get("llmContent")
	return g.refuse(ev, redactedText(cmp.Or(onlyText(content), content, result)))
}
