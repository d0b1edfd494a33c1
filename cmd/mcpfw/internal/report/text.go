package report

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/style"
	"github.com/mcpfw/mcpfw/internal/plain"
)

// escapeLine makes s a single line with no invisible characters.
func escapeLine(s string) string { return plain.Line(s) }

// escapeLines escapes the invisible characters in each line of s, and drops trailing line breaks.
func escapeLines(s string) string { return plain.Lines(strings.TrimRight(s, "\n")) }

func indent(s, prefix string) string {
	return prefix + strings.ReplaceAll(s, "\n", "\n"+prefix)
}

// writeText prints the summaries after all findings, where a reader looks first when the command ends.
func writeText(out *bytes.Buffer, r Report) error {
	b := new(bytes.Buffer)
	writeItems := func(s Section, leading bool) {
		for _, it := range s.findings() {
			if it.Leads == leading {
				writeTextItem(b, r.style, it)
			}
		}
	}
	for _, s := range r.Sections {
		writeItems(s, true)
	}
	for _, s := range r.Sections {
		writeItems(s, false)
		if s.Diff != "" {
			fmt.Fprintf(b, "%s\n\n", escapeLines(s.Diff))
		}
	}
	for _, s := range r.Sections {
		status := r.style.Good("ok  ")
		if s.Failed() {
			status = r.style.Bad("FAIL")
		}
		fmt.Fprintf(b, "%s %s: %s\n", status, escapeLine(s.Name), escapeLine(s.Summary))
	}
	out.WriteString(escapeCommands(b.String()))
	return nil
}

func writeTextItem(b *bytes.Buffer, paint style.Style, it Item) {
	if it.Place.File != "" {
		fmt.Fprintf(b, "%s: ", escapeLine(it.Place.String()))
	}
	colour := map[Level]func(string) string{Note: paint.Dim, Warning: paint.Warn, Error: paint.Bad}[it.Level]
	fmt.Fprintf(b, "%s: %s %s\n",
		colour(it.Level.String()), paint.Bold(escapeLine(it.Title)), paint.Dim("["+escapeLine(it.ID)+"]"))
	if it.Detail != "" {
		fmt.Fprintln(b, indent(escapeLines(it.Detail), "    "))
	}
	if it.Fix != "" {
		fmt.Fprintf(b, "    fix: %s\n", strings.ReplaceAll(escapeLines(it.Fix), "\n", "\n      "))
	}
	b.WriteByte('\n')
}

// Count returns a number with its noun, as in "1 rule" or "2 rules".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
