// Package prompt tells the user's own words from the text that a coding agent adds in the user's name. Start at [Words]
// for a hook's prompt, and at [InMessages] for the messages of a request to a model.
//
// In doubt a text is the agent's, since only the user's words are trusted.
package prompt

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// summaryStarts begin what an agent puts in place of a conversation that it has compacted.
var summaryStarts = []string{
	"This session is being continued from a previous conversation", // Claude Code
	"Another language model started to solve this problem",         // Codex
	"Some of the conversation history has been summarized",         // Copilot CLI
	"The conversation history has been summarized",
}

// agentStarts begin the other texts that an agent writes without a tag around them.
var agentStarts = []string{
	// Claude Code
	"Base directory for this skill:", "Stop hook feedback:", "[SYSTEM NOTIFICATION", "Another Claude session sent",
	"CRITICAL: Respond with TEXT ONLY", "You are now acting as the ",
	// Codex
	"# AGENTS.md instructions", "You are performing a CONTEXT CHECKPOINT COMPACTION",
	// Copilot CLI
	"[Scheduled prompt #", "[Message from ", "Additional guidance from ", "Additional context from ",
}

func startsWithAny(text string, starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(text, start) })
}

var (
	copilotsClock = lazyregexp.New(`^<current_datetime>[\w:.+-]*</current_datetime>`)
	// lineTag finds a tag at the start of a line. An address or a URL in angle brackets is none.
	lineTag = lazyregexp.New(`(?m)^[ \t]*<([A-Za-z][\w-]*)(?:\s|/?>)`)
)

const (
	pasteTag       = "pasted_content"                        // Claude Code has it around what the user has pasted
	geminisFiles   = "--- Content from referenced files ---" // what follows is the text of each @FILE
	codexesRequest = "## My request for Codex:"              // what comes before is an editor's context
	codexesEditor  = "# Context from my IDE setup:"          // such context may have tags, as selected HTML does
)

// Words returns the part of a prompt that the user has written or pasted.
func Words(text string) string {
	text = strings.TrimSpace(text)
	text = strings.TrimSpace(text[len(copilotsClock().FindString(text)):])
	if startsWithAny(text, agentStarts) || startsWithAny(text, summaryStarts) {
		return ""
	}
	request := strings.LastIndex(text, codexesRequest)
	hasContext := request >= 0 && strings.HasPrefix(text, "# ")
	typed, _, hasFiles := strings.Cut(text, geminisFiles)
	switch {
	case hasContext && hasFiles: // A file has written one of the two.
		return ""
	case hasContext && !strings.HasPrefix(text, codexesEditor) && len(beforeTag(text)) < request: // It may be in the tag.
		return ""
	case hasContext:
		return beforeTag(text[request+len(codexesRequest):])
	case hasFiles: // Gemini CLI has then also put a space before each @, that of an address too.
		typed = beforeTag(typed)
		return typed + "\n" + strings.ReplaceAll(typed, " @", "@")
	}
	return beforeTag(text)
}

// beforeTag cuts a text at the first tag of an agent's. Nothing after it counts, since what a tag holds may close it.
func beforeTag(text string) string {
	for at := 0; ; {
		tag := lineTag().FindStringSubmatchIndex(text[at:])
		if tag == nil {
			return text
		}
		if text[at+tag[2]:at+tag[3]] != pasteTag {
			return text[:at+tag[0]]
		}
		at += tag[3]
	}
}
