// Package listing prints events, runs, tools, anomalies and approvals for a terminal. Nearly
// all of that text comes from agents, so every piece of it is escaped with package plain.
//
// Start at [New].
package listing

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/style"
	"github.com/mcpfw/mcpfw/internal/plain"
)

// Printer prints to one writer, with times in the local zone. Each method returns the first write error.
type Printer struct {
	w     *bufio.Writer
	style style.Style
	now   time.Time
}

// New returns a printer for w.
func New(w io.Writer) Printer { return Printer{bufio.NewWriter(w), style.For(w), time.Now()} }

// table prints rows under a heading whose columns are separated by "|". It truncates every cell but the last of a row.
func (p Printer) table(heading string, rows [][]string) {
	const maxWidth = 60
	var text strings.Builder
	cells := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(cells, strings.ReplaceAll(heading, "|", "\t"))
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			row[i] = plain.Cut(plain.Line(cell), maxWidth)
		}
		row[len(row)-1] = plain.Line(row[len(row)-1])
		fmt.Fprintln(cells, strings.Join(row, "\t"))
	}
	cells.Flush()
	first, rest, _ := strings.Cut(text.String(), "\n")
	fmt.Fprintf(p.w, "%s\n%s", p.style.Bold(first), rest)
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

// roughDuration rounds a duration to a single unit.
func roughDuration(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d.Round(time.Minute) < time.Hour:
		return fmt.Sprintf("%dm", d.Round(time.Minute)/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d.Round(time.Hour)/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

// shortList joins the first few names, and counts the rest.
func shortList(list []string) string {
	const maxNames = 5
	if len(list) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:maxNames], ", "), len(list)-maxNames)
	}
	return strings.Join(list, ", ")
}
