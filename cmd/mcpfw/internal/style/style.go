// Package style colours text, on a terminal only.
package style

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/mcpfw/mcpfw/lang"
)

// Style paints text for one output. The zero Style paints nothing.
// It does not make text safe to show: package plain does.
type Style struct{ colour bool }

// For returns the style of w.
func For(w io.Writer) Style {
	f, ok := w.(*os.File)
	return Style{ok && term.IsTerminal(int(f.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Bold is for headings.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim is for detail.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Bad is for failures and refusals.
func (s Style) Bad(text string) string { return s.paint("31", text) }

// Good is for what passed.
func (s Style) Good(text string) string { return s.paint("32", text) }

// Warn is for what needs a person.
func (s Style) Warn(text string) string { return s.paint("33", text) }

// Verdict paints text in a verdict's colour.
func (s Style) Verdict(v lang.Verdict, text string) string {
	switch v {
	case lang.Allow, lang.Audit:
		return s.Good(text)
	case lang.Sanitize, lang.PendingApproval:
		return s.Warn(text)
	default:
		return s.Bad(text)
	}
}

func (s Style) paint(code, text string) string {
	if !s.colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
