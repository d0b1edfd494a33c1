package hook

import (
	"cmp"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// copilot is the form of Copilot CLI, whose events have no ID of the call, and of Copilot in VS Code. For a hook under
// an event name like Claude Code's, the payloads are like Claude Code's too.
type copilot struct{}

func isCopilots(payload *jsonval.Value) bool {
	return cmp.Or(payload.Get("timestamp"), payload.Get("sessionId")) != nil &&
		cmp.Or(payload.Get("permission_mode"), payload.Get("prompt_id")) == nil
}

var copilotStages = map[string]stage{
	"UserPromptSubmit": onPrompt, "PreToolUse": beforeCall, "PostToolUse": afterCall, "PostToolUseFailure": afterFailure,
	"PermissionRequest":   otherStage,
	"userPromptSubmitted": onPrompt, "preToolUse": beforeCall, "postToolUse": afterCall, "postToolUseFailure": afterFailure,
}

// copilotShells keep their folder from one command to the next, and the payload does not follow.
var copilotShells = []string{"bash", "powershell", "write_bash", "write_powershell", "run_in_terminal"}

func (copilot) read(payload *jsonval.Value) Event {
	var ev Event
	// VS Code has also had these two in camel case.
	named := renamed(renamed(payload, "hookEventName", "hook_event_name"), "sessionId", "session_id")
	if named.Get("hook_event_name") != nil && payload.Get("toolName") == nil {
		ev = readCommon(named, copilotStages)
		ev.result = cmp.Or(payload.GetPath("tool_result", "text_result_for_llm"), payload.Get("error"), ev.result)
		ev.tool = copilotsOwnName(ev.tool, fromJSONText(ev.args))
	} else {
		ev = readUnnamed(payload)
	}
	ev.args, ev.mayRunElsewhere = fromJSONText(ev.args), slices.Contains(copilotShells, ev.tool)
	if ev.tool == patchTool && ev.args.Kind() == jsonval.String {
		ev.args = jsonval.NewObject(jsonval.Field("input", ev.args)) // as on the relay
	}
	kind := cmp.Or(payload.GetPath("toolResult", "resultType"), payload.GetPath("tool_result", "result_type"))
	ev.hasFailed = kind != nil && kind.Text() != "success"
	ev.cannotWithhold = ev.stage == afterFailure || isVSCodes(payload)
	return ev
}

func isVSCodes(payload *jsonval.Value) bool { return payload.Get("tool_response") != nil }

// readUnnamed reads Copilot CLI's own payloads, of which only the members tell the event.
func readUnnamed(payload *jsonval.Value) Event {
	ev := Event{
		session: payload.Get("sessionId").Text(), tool: payload.Get("toolName").Text(), args: payload.Get("toolArgs").NonNull(),
		result: cmp.Or(payload.GetPath("toolResult", "textResultForLlm"), payload.Get("toolResult"), payload.Get("error")),
	}
	ev.folders.Cwd, ev.isKnown = payload.Get("cwd").Text(), true
	switch {
	case payload.Get("toolResult") != nil:
		ev.stage = afterCall
	case hasCall(payload) && payload.Get("error") != nil:
		ev.stage = afterFailure
	case payload.Get("hookName").Text() == "permissionRequest":
	case hasCall(payload):
		ev.stage = beforeCall
	case payload.Get("prompt") != nil:
		ev.stage = onPrompt
	default:
		ev.isKnown = ev.session != "" && payload.Get("timestamp") != nil
	}
	return ev
}

// copilotNames has the tools that Copilot CLI reports under Claude Code's names, with their own arguments.
var copilotNames = map[string]string{
	"Bash": "bash", "Read": "view", "Write": "create", "Edit": "edit", "Grep": "grep", "Glob": "glob",
	"WebFetch": "web_fetch", "WebSearch": "web_search", "AskUserQuestion": "ask_user", "TodoWrite": "update_todo",
	"Agent": "task", "Task": "task",
}

// copilotsOwnName returns the name that the model knows, so that a call is the same whichever hook reports it.
func copilotsOwnName(tool string, args *jsonval.Value) string {
	switch {
	case tool == "Edit" && (args.Kind() == jsonval.String || args.Get("input") != nil):
		return patchTool
	case tool == "Edit" && args.Get("command") != nil:
		return "str_replace_editor"
	}
	return cmp.Or(copilotNames[tool], tool)
}

func (copilot) pass(*Event) *jsonval.Value { return nil }

// refuse answers in the CLI's members and in VS Code's. The CLI ignores every answer to a failure.
func (copilot) refuse(ev *Event, reason string) *jsonval.Value {
	switch {
	case ev.stage == beforeCall:
		denial := permission("deny", reason)
		members := append(specific("PreToolUse", denial...).MemberList(), denial...)
		if ev.isPartial { // Only its end may show that the event is a result.
			members = append(members, modifiedResult(reason).MemberList()...)
		}
		return jsonval.NewObject(members...)
	case ev.stage == afterCall && !ev.cannotWithhold:
		return modifiedResult(reason)
	}
	return stopTurn(block(reason), reason)
}

func modifiedResult(text string) *jsonval.Value {
	return jsonval.NewObject(jsonval.Field("modifiedResult", jsonval.NewObject(
		jsonval.TextField("resultType", "success"), jsonval.TextField("textResultForLlm", text))))
}

func (copilot) rewrite(ev *Event, args *jsonval.Value) *jsonval.Value {
	original := cmp.Or(ev.payload.Get("toolArgs"), ev.payload.Get("tool_input"))
	if fromJSONText(original).Kind() != jsonval.Object {
		return nil
	}
	return specific("PreToolUse", jsonval.Field("updatedInput", args)).With("modifiedArgs", args)
}

func (copilot) redact(ev *Event, result *jsonval.Value) *jsonval.Value {
	if ev.cannotWithhold || result.Kind() != jsonval.String {
		return nil
	}
	return modifiedResult(result.Text())
}
