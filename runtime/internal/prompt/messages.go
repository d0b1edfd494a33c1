package prompt

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// A Conversation has the user's words in a request to a model, in any API that the relay speaks.
type Conversation struct {
	Earlier []string // what the model has answered
	Latest  []string // what follows the model's last turn, unless the agent says that no person has written it
	// Position counts the messages up to the last of Latest. It tells a prompt that is typed again from one that is resent.
	Position int
}

// Claude Code's frames around the user's words.
const (
	midTurnStart = "The user sent a new message while you were working:\n"
	midTurnEnd   = "\n\nThis is how Claude Code surfaces"
)

var interruptions = []string{"[Request interrupted by user]", "[Request interrupted by user for tool use]"}

// skillTools are Claude Code's tools whose result is followed by a file's text, which may start with any words.
var skillTools = []string{"Skill", "SlashCommand"}

// What may follow a part of a turn.
type expectation uint8

const (
	usersText     expectation = iota
	afterResult               // agents add a tool's images and texts, and a skill's instructions, as the user's
	commandOutput             // a slash command's own, which ends it
	commandText               // the text of a slash command's or a skill's file, to the end of the turn
)

type reader struct {
	Conversation
	next expectation
	// tagsOwnText says that the agent marks all that it adds, so that plain text after a result is the user's.
	tagsOwnText bool
	// isClaudeCode says that its frames count. With another agent, only a tool would write them.
	isClaudeCode bool
	callsSkill   bool // the model's last message does
}

// InMessages finds the user's words in a request.
func InMessages(header http.Header, request *jsonval.Value) Conversation {
	r := reader{tagsOwnText: header.Get(codexMetadata) != "", isClaudeCode: header.Get(claudeCodeSession) != ""}
	messages := messagesOf(request)
	if messages.Kind() == jsonval.String {
		r.text(messages.Text(), 1)
	}
	for i, message := range messages.Elems() {
		r.message(message, i+1)
	}
	if isAgents(header, request) {
		r.Latest = nil
	}
	return r.Conversation
}

func messagesOf(request *jsonval.Value) *jsonval.Value {
	return cmp.Or(request.Get("messages"), request.Get("input"))
}

func (r *reader) message(message *jsonval.Value, position int) {
	role, kind, content := message.Get("role").Text(), message.Get("type").Text(), message.Get("content")
	switch {
	case role == "system" || role == "developer":
	case role == "tool" || role == "function" || strings.HasSuffix(kind, "_output"):
		r.result()
	case role != "user" || kind != "" && kind != "message":
		r.endTurn()
		r.callsSkill = content.HasChild(func(block jsonval.Member) bool {
			return slices.Contains(skillTools, block.Value.Get("name").Text())
		})
	case content.Kind() == jsonval.String:
		r.text(content.Text(), position)
	default:
		for _, block := range content.Elems() {
			switch block.Get("type").Text() {
			case "text", "input_text":
				r.text(block.Get("text").Text(), position)
			case "tool_result":
				r.result()
			}
		}
	}
}

func (r *reader) endTurn() {
	r.Earlier, r.Latest, r.next = append(r.Earlier, r.Latest...), nil, usersText
}

// result also ends a turn, since the provider may keep the model's part of the conversation.
func (r *reader) result() {
	r.endTurn()
	if r.callsSkill {
		r.next = commandText
	} else if !r.tagsOwnText {
		r.next = afterResult
	}
}

func (r *reader) text(text string, position int) {
	var words string
	switch text = strings.TrimSpace(text); {
	case r.next == commandText, r.next == afterResult && !r.isClaudeCode:
	case strings.HasPrefix(text, midTurnStart):
		words, _, _ = strings.Cut(text[len(midTurnStart):], midTurnEnd)
	case slices.Contains(interruptions, text), r.next == commandOutput && strings.HasPrefix(text, "<local-command-stdout>"):
		r.next = usersText
	case r.next != usersText:
	case startsWithAny(text, summaryStarts): // Codex keeps the prompts before it
		r.endTurn()
	case strings.HasPrefix(text, "<command-message>"):
		words, r.next = commandArgs(text), commandText
	case strings.HasPrefix(text, "<command-name>"):
		words, r.next = commandArgs(text), commandOutput
	default:
		words = text
	}
	if words = Words(words); words != "" {
		r.Latest, r.Position = append(r.Latest, words), position
	}
}

func commandArgs(text string) string {
	_, args, _ := strings.Cut(text, "<command-args>")
	args, _, _ = strings.Cut(args, "</command-args>")
	return args
}

const (
	codexMetadata     = "X-Codex-Turn-Metadata"
	claudeCodeSession = "X-Claude-Code-Session-Id"
)

// isAgents reports whether an agent says that no person has written a request's last message.
func isAgents(header http.Header, request *jsonval.Value) bool {
	turn, _ := jsonval.ParseString(header.Get(codexMetadata), jsonval.Limits{})
	isOther := func(value, usual string) bool { return value != "" && value != usual }
	return header.Get("X-Openai-Subagent") != "" || // Codex
		isOther(turn.Get("request_kind").Text(), "turn") || isOther(turn.Get("thread_source").Text(), "user") ||
		isOther(header.Get("X-Initiator"), "user") || // Copilot CLI
		isOther(header.Get("X-Interaction-Type"), "conversation-user") ||
		header.Get(claudeCodeSession) != "" && isClaudeCodesOwn(header, request)
}

func isClaudeCodesOwn(header http.Header, request *jsonval.Value) bool {
	billing := request.Get("system").At(0).Get("text").Text()
	if header.Get("X-Claude-Code-Agent-Id") != "" || strings.Contains(billing, "cc_is_subagent=true") ||
		strings.Contains(billing, "cc_workload=cron") || request.GetPath("tool_choice", "name") != nil {
		return true
	}
	// For a summary or a suggestion, it adds a message to a copy of the conversation, and has only the rest cached.
	isAdded := false
	for _, message := range slices.Backward(messagesOf(request).Elems()) {
		if message.Get("content").HasChild(func(m jsonval.Member) bool { return m.Value.Get("cache_control") != nil }) {
			return isAdded
		}
		isAdded = isAdded || message.Get("role").Text() == "user"
	}
	return false
}
