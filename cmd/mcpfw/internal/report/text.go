package report

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/style"
	"github.com/mcpfw/mcpfw/internal/plain"
)

// line makes s one visible line.
func line(s string) string { return plain.Line(s) }

// lines makes each line of s visible, and drops the line breaks at its end.
func lines(s string) string { return plain.Lines(strings.TrimRight(s, "\n")) }

func indent(s, prefix string) string {
	return prefix + strings.ReplaceAll(s, "\n", "\n"+prefix)
}

// writeText puts each summary after its findings, where the eye lands when the command ends.
func writeText(out *bytes.Buffer, r Report) error {
	b := new(bytes.Buffer)
	for _, s := range r.Sections {
		for _, it := range s.findings() {
			writeTextItem(b, r.style, it)
		}
		if s.Diff != "" {
			fmt.Fprintf(b, "%s\n\n", lines(s.Diff))
		}
	}
	for _, s := range r.Sections {
		mark := r.style.Good("ok  ")
		if s.Failed() {
			mark = r.style.Bad("FAIL")
		}
		fmt.Fprintf(b, "%s %s: %s\n", mark, line(s.Name), line(s.Summary))
	}
	out.WriteString(noCommands(b.String()))
	return nil
}

func writeTextItem(b *bytes.Buffer, paint style.Style, it Item) {
	if it.Place.File != "" {
		fmt.Fprintf(b, "%s: ", line(it.Place.String()))
	}
	colour := map[Level]func(string) string{Note: paint.Dim, Warning: paint.Warn, Error: paint.Bad}[it.Level]
	fmt.Fprintf(b, "%s: %s %s\n", colour(it.Level.String()), paint.Bold(line(it.Title)), paint.Dim("["+line(it.ID)+"]"))
	if it.Detail != "" {
		fmt.Fprintln(b, indent(lines(it.Detail), "    "))
	}
	if it.Fix != "" {
		fmt.Fprintf(b, "    fix: %s\n", strings.ReplaceAll(lines(it.Fix), "\n", "\n      "))
	}
	b.WriteByte('\n')
}

// Count writes a number with its noun, as "1 rule" or "2 rules".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
