package syntax

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

// maxErrors keeps a report to about one screen.
const maxErrors = 20

// Error is one mistake in a source file.
type Error struct {
	Place   lang.Place
	Message string
	Hint    string
}

func (e *Error) Error() string {
	text := e.Message
	if e.Place.File != "" {
		text = e.Place.String() + ": " + text
	}
	if e.Hint != "" {
		text += "\n  hint: " + e.Hint
	}
	return text
}

// Hintf sets the hint.
func (e *Error) Hintf(format string, args ...any) { e.Hint = fmt.Sprintf(format, args...) }

// Errors lists the mistakes of one compilation.
type Errors []*Error

func (es Errors) Error() string {
	lines := make([]string, len(es))
	for i, e := range es {
		lines[i] = e.Error()
	}
	if es.Full() {
		lines = append(lines, fmt.Sprintf("stopped after %d mistakes; there may be more", maxErrors))
	}
	return strings.Join(lines, "\n")
}

// Full reports whether the list has reached maxErrors, so that [Errors.Addf] drops further mistakes.
func (es Errors) Full() bool { return len(es) >= maxErrors }

// Addf records a mistake and returns it, so that the caller can add a hint. Only the first mistake at a position is
// kept: a YAML anchor or a CUE definition is checked at every use, but needs only one fix.
func (es *Errors) Addf(at lang.Place, format string, args ...any) *Error {
	e := &Error{Place: at, Message: fmt.Sprintf(format, args...)}
	if !es.Full() && !slices.ContainsFunc(*es, func(old *Error) bool { return old.Place == at }) {
		*es = append(*es, e)
	}
	return e
}

// Err returns the mistakes in the order of their places, or nil if there are none.
func (es Errors) Err() error {
	if len(es) == 0 {
		return nil
	}
	slices.SortStableFunc(es, func(a, b *Error) int {
		return cmp.Or(cmp.Compare(a.Place.File, b.Place.File), a.Place.Line-b.Place.Line, a.Place.Column-b.Place.Column)
	})
	return es
}
