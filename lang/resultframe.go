package lang

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

// RedactedNotice starts a result that a hook has redacted, for the agents that take one only as the reason for a block.
const RedactedNotice = "firewall redact: the tool ran, and this is its result, " +
	"with [redacted:…] in place of what is withheld:\n"

// What coding agents put around a tool's output has fixed words and numbers, so that none of a record can pass for it.
var (
	frameStart = lazyregexp.New(`^(?:` +
		`(?:(?:Chunk ID: [0-9a-f]+|Wall time:? [\d.]+ seconds|Process exited with code 0|Original token count: \d+|` +
		`Script completed)\n)+Output:\n?` + // Codex
		`|<untrusted_context>\n(?:Output: )?` + // Gemini CLI
		`|\[Resource from [\w.-]+ at [^\s\]]+\] )`) // Claude Code, with the resource's URI, which is never hidden
	frameEnd = lazyregexp.New(`(?:\n(?:Process Group PGID: \d+\n)?</untrusted_context>` + // Gemini CLI
		`|\n<shellId: \d+ completed with exit code 0>)$`) // Copilot CLI
)

// CutFrame separates a tool's output from what a coding agent has put before and after it.
func CutFrame(text string) (before, output, after string) {
	const longest = 512
	start := len(frameStart().FindString(text[:min(len(text), longest)]))
	if strings.HasPrefix(text[start:], RedactedNotice) {
		start += len(RedactedNotice)
	}
	end := len(text) - len(frameEnd().FindString(text[max(start, len(text)-longest):]))
	return text[:start], text[start:end], text[end:]
}
