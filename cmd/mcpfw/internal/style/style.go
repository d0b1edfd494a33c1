// Package style colours text when it is written to a terminal. Start at [For].
package style

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/mcpfw/mcpfw/lang"
)

// Style colours text for one writer. The zero Style adds no colour. A Style does not make
// text safe to show; package plain does that.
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

// Good is for passed checks and allowed calls.
func (s Style) Good(text string) string { return s.paint("32", text) }

// Warn is for warnings and held calls.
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
