// Package textdiff shows how two texts differ, line by line.
package textdiff

import (
	"fmt"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

const context = 3

type line struct {
	prefix   byte // ' ', '-' or '+'
	text     string
	old, new int // how many lines of each text come before this line
}

// Unified returns a unified diff, or "" if the texts are equal.
func Unified(oldName, newName, old, new string) string {
	if old == new {
		return ""
	}
	lines := compare(old, new)
	var b strings.Builder
	fmt.Fprintf(&b, "--- %s\n+++ %s\n", oldName, newName)
	for i := 0; i < len(lines); i++ {
		if lines[i].prefix == ' ' {
			continue
		}
		start, last := max(i-context, 0), i
		for ; i < len(lines) && i <= last+2*context+1; i++ {
			if lines[i].prefix != ' ' {
				last = i
			}
		}
		writeHunk(&b, lines[start:min(last+context+1, len(lines))])
		i = last
	}
	return b.String()
}

func compare(old, new string) []line {
	prefixes := map[diffmatchpatch.Operation]byte{
		diffmatchpatch.DiffEqual:  ' ',
		diffmatchpatch.DiffDelete: '-',
		diffmatchpatch.DiffInsert: '+',
	}
	differ := diffmatchpatch.New()
	a, b, table := differ.DiffLinesToRunes(old, new)
	var lines []line
	var next line
	for _, d := range differ.DiffCharsToLines(differ.DiffMainRunes(a, b, false), table) {
		for text := range strings.Lines(d.Text) {
			next.prefix, next.text = prefixes[d.Type], strings.TrimRight(text, "\r\n")
			lines = append(lines, next)
			if next.prefix != '+' {
				next.old++
			}
			if next.prefix != '-' {
				next.new++
			}
		}
	}
	return lines
}

func writeHunk(b *strings.Builder, lines []line) {
	span := func(before int, other byte) string {
		count := 0
		for _, l := range lines {
			if l.prefix != other {
				count++
			}
		}
		return fmt.Sprintf("%d,%d", before+min(count, 1), count)
	}
	fmt.Fprintf(b, "@@ -%s +%s @@\n", span(lines[0].old, '+'), span(lines[0].new, '-'))
	for _, l := range lines {
		fmt.Fprintf(b, "%c%s\n", l.prefix, l.text)
	}
}
