// Package listing prints what a state holds, for people. Nearly all of that text
// came from agents, so every piece goes through package plain.
//
// Start at New.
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

// Printer prints to one output, in the local time zone. Each method returns the first error of a write.
type Printer struct {
	w     *bufio.Writer
	style style.Style
	now   time.Time
}

// New returns a printer.
func New(w io.Writer) Printer { return Printer{bufio.NewWriter(w), style.For(w), time.Now()} }

// table lines up its cells. All but the last of a row are cut to a width that leaves room for the others.
func (p Printer) table(heading string, rows [][]string) {
	const widest = 60
	var text strings.Builder
	cells := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(cells, strings.ReplaceAll(heading, "|", "\t"))
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			row[i] = plain.Cut(plain.Line(cell), widest)
		}
		row[len(row)-1] = plain.Line(row[len(row)-1])
		fmt.Fprintln(cells, strings.Join(row, "\t"))
	}
	cells.Flush()
	first, rest, _ := strings.Cut(text.String(), "\n")
	fmt.Fprintf(p.w, "%s\n%s", p.style.Bold(first), rest)
}

func clock(t time.Time) string { return t.Local().Format(time.DateTime) }

// span rounds a duration to what a person would say.
func span(d time.Duration) string {
	switch d = max(d, 0); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d.Round(time.Minute) < time.Hour:
		return fmt.Sprintf("%dm", d.Round(time.Minute)/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d.Round(time.Hour)/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

// names lists the first few.
func names(list []string) string {
	const most = 5
	if len(list) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:most], ", "), len(list)-most)
	}
	return strings.Join(list, ", ")
}
