package hook

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/hide"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/prompt"
)

// A stage is the point in an agent's work at which an event fires.
type stage uint8

const (
	otherStage stage = iota // the hook has nothing to say
	onPrompt
	beforeModel // the conversation is about to be sent
	beforeCall
	afterCall
	afterFailure
)

// An Event is one payload of an agent, in the same terms for all agents.
type Event struct {
	agent     lang.CodingAgent // the one that sent it, which need not be the one whose settings name the hook
	form      form
	payload   *jsonval.Value
	stage     stage
	isPartial bool // only the start of the payload was read
	isKnown   bool // the agent is known to honour the form's answers to this event

	session, callID string
	folders         lang.Folders
	tool            string // as the agent spells it
	args            *jsonval.Value
	mayRunElsewhere bool
	result          *jsonval.Value // the part that the model will see
	hasFailed       bool           // the result is an error, though the event is the one for any result
	cannotWithhold  bool           // the model will see the result, whatever the hook says
	canAsk          bool           // the agent will put a question to its user
}

// A form is one agent's wire format. Its answers are what the hook prints, or nil for nothing.
type form interface {
	// read returns the event in a payload, which may be only a part of one.
	read(payload *jsonval.Value) Event
	pass(ev *Event) *jsonval.Value
	// refuse stops a prompt or a call, or withholds a result, as far as the agent lets a hook.
	refuse(ev *Event, reason string) *jsonval.Value
	// rewrite has the call run with other arguments. It returns nil if the agent cannot do that.
	rewrite(ev *Event, args *jsonval.Value) *jsonval.Value
	// redact gives the model another result. It returns nil if the agent cannot do that.
	redact(ev *Event, result *jsonval.Value) *jsonval.Value
}

var forms = map[lang.CodingAgent]form{
	lang.ClaudeCode: claudeCode{}, lang.Codex: codex{}, lang.Copilot: copilot{}, lang.Cursor: cursor{}, lang.Gemini: gemini{},
}

// read returns the event in a payload that came by an agent's settings.
func read(agent lang.CodingAgent, payload *jsonval.Value) *Event {
	switch { // Cursor, Copilot and VS Code also run the hooks in Claude Code's settings.
	case agent != lang.ClaudeCode:
	case isCursors(payload):
		agent = lang.Cursor
	case isCopilots(payload):
		agent = lang.Copilot
	}
	ev := forms[agent].read(payload)
	ev.agent, ev.form, ev.payload = agent, forms[agent], payload
	return &ev
}

// readCommon reads the members that most agents have taken from Claude Code. `stages` has the agent's known events.
func readCommon(payload *jsonval.Value, stages map[string]stage) Event {
	ev := Event{
		session: payload.Get("session_id").Text(), callID: payload.Get("tool_use_id").Text(),
		folders: lang.Folders{Cwd: payload.Get("cwd").Text()},
		tool:    payload.Get("tool_name").Text(), args: payload.Get("tool_input").NonNull(),
		result: payload.Get("tool_response"),
	}
	ev.stage, ev.isKnown = stages[payload.Get("hook_event_name").Text()]
	// A newer agent has more events. One that is about a call is judged, in case no other event reports that call.
	switch {
	case ev.isKnown || ev.tool == "":
	case ev.result != nil:
		ev.stage = afterCall
	default:
		ev.stage = beforeCall
	}
	return ev
}

// IsIgnored reports whether the hook has nothing to say to the event, whatever the policy.
func (ev *Event) IsIgnored() bool { return ev.stage == otherStage }

// PromptsAgent returns the agent that has sent the event if that is a prompt, and otherwise "".
func (ev *Event) PromptsAgent() lang.CodingAgent {
	if !ev.isUsersPrompt() {
		return ""
	}
	return ev.agent
}

// isUsersPrompt tells a prompt that the user has sent from one that carries a tool's output.
func (ev *Event) isUsersPrompt() bool { return ev.stage == onPrompt && ev.result == nil }

// usersWords returns what a person has written of the event's prompt. A model writes the prompt of a subagent.
func (ev *Event) usersWords() string {
	p := ev.payload
	isSubagents := cmp.Or(p.Get("agent_id"), p.Get("agentId"), p.Get("parentAgentId")).NonNull() != nil
	if isSubagents || !slices.Contains(usersSources, p.Get("source").Text()) {
		return ""
	}
	return prompt.Words(p.Get("prompt").Text())
}

// usersSources are the values of a prompt's `source` that mean a person. Most events have none.
var usersSources = []string{"", "user", "sdk"}

func (ev *Event) isServersTool() bool {
	return lang.NamesServer(ev.tool) || strings.HasPrefix(ev.tool, cursorMCP)
}

func (ev *Event) source() hide.Source {
	return hide.Source{Failed: ev.stage == afterFailure || ev.hasFailed, Wrapped: !ev.isServersTool()}
}

// outputAt returns where the result has the tool's own output, if an agent has put a report around it.
func (ev *Event) outputAt() []string {
	if ev.agent != lang.Gemini && ev.isServersTool() {
		return nil
	}
	for _, path := range [][]string{{"llmContent"}, {"stdout"}, {"file", "content"}} {
		if ev.result.GetPath(path...) != nil {
			return path
		}
	}
	return nil
}

// Folder returns the folder that is the project if the event is its session's first.
func (ev *Event) Folder() string { return cmp.Or(ev.folders.Project, ev.folders.Cwd) }

// ProjectVariable names the variable in which the agent tells a hook's process where its session started, or is "".
// Another agent's may be set as well, if that agent has started this one.
func (ev *Event) ProjectVariable() string {
	return map[lang.CodingAgent]string{lang.ClaudeCode: "CLAUDE_PROJECT_DIR", lang.Copilot: "COPILOT_PROJECT_DIR"}[ev.agent]
}

// fromJSONText returns the object that a string holds, or else the value itself.
func fromJSONText(v *jsonval.Value) *jsonval.Value {
	if object, err := jsonval.ParseString(v.Text(), jsonval.Limits{LoneSurrogates: true}); err == nil &&
		object.Kind() == jsonval.Object {
		return object
	}
	return v
}
