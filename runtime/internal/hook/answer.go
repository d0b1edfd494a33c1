package hook

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// An Answer is what a hook tells its agent.
type Answer struct {
	JSON *jsonval.Value // for standard output; nil for nothing
	// Refusal is set if the hook must refuse an event that it does not know. It goes to standard error with exit status
	// 2, which is the one refusal that all agents share.
	Refusal string
}

// Pass returns the answer that lets the agent go on.
func (ev *Event) Pass() Answer { return Answer{JSON: ev.form.pass(ev)} }

func (ev *Event) refuse(reason string) Answer {
	if !ev.isKnown || ev.stage == otherStage {
		return Answer{JSON: refusalOfUnknown(ev.agent, reason), Refusal: reason}
	}
	return Answer{JSON: ev.form.refuse(ev, reason)}
}

// refusalOfUnknown backs up the exit status, which would not keep a result from Claude Code's model.
func refusalOfUnknown(agent lang.CodingAgent, reason string) *jsonval.Value {
	if agent == lang.ClaudeCode {
		return stopTurn(block(reason), reason)
	}
	return block(reason)
}

// Fail returns the answer to an event that could not be judged.
func (ev *Event) Fail(cause error) Answer {
	why := strings.TrimSpace(cause.Error())
	switch {
	case ev.stage == onPrompt:
		return ev.refuse("mcpfw's hook does not work, and would deny every call: " + why)
	case ev.stage == beforeModel:
		return ev.refuse("mcpfw could not inspect what is about to go to the model: " + why)
	case ev.stage >= afterCall:
		return ev.refuse("firewall block: the tool ran, but its result is withheld, since mcpfw could not inspect it: " + why)
	}
	return ev.refuse("firewall deny: mcpfw could not judge the call, so it has not run; tell the user: " + why)
}

// specific returns an answer in the form that Claude Code and Codex share.
func specific(event string, members ...jsonval.Member) *jsonval.Value {
	members = append([]jsonval.Member{jsonval.TextField("hookEventName", event)}, members...)
	return jsonval.NewObject(jsonval.Field("hookSpecificOutput", jsonval.NewObject(members...)))
}

func permission(decision, reason string) []jsonval.Member {
	return []jsonval.Member{
		jsonval.TextField("permissionDecision", decision), jsonval.TextField("permissionDecisionReason", reason),
	}
}

func block(reason string) *jsonval.Value {
	return jsonval.NewObject(jsonval.TextField("decision", "block"), jsonval.TextField("reason", reason))
}

func stopTurn(answer *jsonval.Value, reason string) *jsonval.Value {
	return answer.With("continue", jsonval.NewBool(false)).With("stopReason", jsonval.NewString(reason))
}

// redactedText is for the agents that replace a result only by the reason for blocking it.
func redactedText(result *jsonval.Value) string {
	text := result.Text()
	if result.Kind() != jsonval.String {
		text = result.String()
	}
	return lang.RedactedNotice + text
}

// fitsInText reports whether a result is small enough for redactedText, as one with an image is not.
func fitsInText(result *jsonval.Value) bool { return result.Size() <= 256<<10 }
