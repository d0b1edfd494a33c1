package match

import (
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/shell"
	"github.com/mcpfw/mcpfw/lang/toolschema"
)

// Subject is the call that conditions test. It remembers what it has parsed,
// so it is for one goroutine, and its fields must not change after a test.
type Subject struct {
	Args *jsonval.Value
	// Inputs is a later round's inputResponses. Each entry, and its content, is read like Args.
	Inputs *jsonval.Value
	// Shape is that of the tool's pinned schema, or nil.
	Shape       *toolschema.Shape
	Destination string

	named        []namedValue
	namedKnown   bool
	paths        memo[*filePath]
	destinations memo[destination]
	lines        memo[shell.Line]
	jsonTexts    map[*jsonval.Value]jsonText
}

// memo keeps the first parses of a call, as many clauses read the same few values.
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
