package match

import (
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// ParsedCall is a call as conditions test it. It caches parsed values, so only one goroutine may use it, and its fields
// must not change after the first test.
type ParsedCall struct {
	Args *jsonval.Value
	// Inputs is a follow-up request's inputResponses. Each entry, and its content, is read like Args.
	Inputs *jsonval.Value
	// Shape describes the tool's pinned schema. It is nil for an unpinned tool.
	Shape       *toolschema.Shape
	Destination string
	// The folders are absolute, clean and written with slashes, or else empty: see [ParsedCall.SetContext].
	lang.Folders
	// Subject and Claims are the values of {{subject}} and {{claims.NAME}}.
	Subject string
	Claims  *jsonval.Value
	// RunsInCwd says that the tool is known to resolve relative paths against Cwd, which is then not empty.
	RunsInCwd bool
	Trusted   *lang.Trusted

	questions    func(TrustQuestion) // set during [condition.AskTrust]
	tool         string
	formats      map[string]Format // of the tool's arguments
	derived      int               // counts the values that were derived from those
	namedKnown   bool
	named        []namedValue
	doubts       doubts
	paths        memo[*filePath]
	destinations memo[destination]
	commands     *commandCache
	jsonTexts    map[*jsonval.Value]jsonText
	sql          *sqlCache
	bound        *boundOperands // nil until a placeholder is used, since every call pays for the size of a ParsedCall
}

// SetTool names the call's tool, which gives some arguments a [Format].
func (call *ParsedCall) SetTool(tool string) { call.tool, call.formats = tool, formatsOf(tool) }

// SetContext takes from a call its tool, and what placeholders stand for: its subject and claims, and its [CleanFolders].
func (call *ParsedCall) SetContext(from *lang.Call) {
	call.Subject, call.Claims, call.Trusted = from.Subject, from.Claims, from.Trusted
	call.SetTool(from.Tool)
	if from.Folders != (lang.Folders{}) {
		call.Folders = CleanFolders(from.Folders)
		call.RunsInCwd = call.Cwd != "" && !from.MayRunElsewhere && !lang.NamesServer(from.Tool) && !typesIntoShell(from.Tool)
	}
}

// ClearCache frees what has been parsed so far. A nil ParsedCall has nothing.
func (call *ParsedCall) ClearCache() {
	if call != nil {
		*call = ParsedCall{
			Args: call.Args, Inputs: call.Inputs, Shape: call.Shape, Destination: call.Destination,
			Folders: call.Folders, RunsInCwd: call.RunsInCwd, Subject: call.Subject, Claims: call.Claims,
			Trusted: call.Trusted, tool: call.tool, formats: call.formats,
		}
	}
}

// memo caches the first few parsed values of a call, since many clauses read the same ones.
type memo[T any] struct{ entries []memoEntry[T] }

type memoEntry[T any] struct {
	text   string
	parsed T
}

func (m *memo[T]) get(text string, parse func(string) T) T {
	const keep = 16
	for i := range m.entries {
		if m.entries[i].text == text {
			return m.entries[i].parsed
		}
	}
	parsed := parse(text)
	if len(m.entries) < keep {
		m.entries = append(m.entries, memoEntry[T]{text, parsed})
	}
	return parsed
}
