// Package report writes the findings of commands such as lint, test and diff, for people and for CI systems.
//
// A command fills in a [Report] with raw text and calls [Write]. Each format
// escapes that text for its own medium, so that no name or value from a policy,
// a server or recorded traffic can act as markup, a command or a terminal escape.
package report

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/style"
	"github.com/mcpfw/mcpfw/lang"
)

// Formats are the report formats besides text and JSON.
var Formats = []string{"junit", "sarif", "github", "markdown"}

// Level says how much an item matters.
type Level uint8

// Only an Error fails a command. Pass items appear only in JUnit.
const (
	Pass Level = iota
	Note
	Warning
	Error
)

func (l Level) String() string {
	return [...]string{"pass", "note", "warning", "error"}[l]
}

// LevelOf returns the level of a finding's severity.
func LevelOf(s lang.Severity) Level {
	switch s {
	case lang.Info:
		return Note
	case lang.Warning:
		return Warning
	default:
		return Error
	}
}

// ciPath returns the file's path as CI systems want it: relative to the working directory, with forward slashes.
func ciPath(p lang.Place) string {
	if wd, err := os.Getwd(); err == nil && filepath.IsAbs(p.File) {
		if rel, err := filepath.Rel(wd, p.File); err == nil && filepath.IsLocal(rel) {
			return filepath.ToSlash(rel)
		}
	}
	return filepath.ToSlash(filepath.Clean(p.File))
}

// An Item is one finding, or one check that passed.
type Item struct {
	ID     string // the kind of finding, the same from run to run
	Level  Level
	Title  string // one line
	Detail string // preformatted lines, if any
	Fix    string // a line of advice; further lines are text to paste
	Place  lang.Place
	Leads  bool // as text, it comes before the findings of every section
}

// text returns the whole item as one message, for formats that have no separate fields.
func (it Item) text() string {
	parts := []string{escapeLine(it.Title)}
	if it.Detail != "" {
		parts = append(parts, escapeLines(it.Detail))
	}
	if it.Fix != "" {
		parts = append(parts, "fix: "+escapeLines(it.Fix))
	}
	return strings.Join(parts, "\n")
}

// A Section contains the findings of one check, such as lint or diff.
type Section struct {
	Name    string
	Summary string
	Items   []Item
	Diff    string // a unified diff that goes with the items, if any
}

// Failed reports whether the section has an error.
func (s Section) Failed() bool {
	return slices.ContainsFunc(s.Items, func(it Item) bool { return it.Level == Error })
}

// findings returns the section's items, without those that passed.
func (s Section) findings() []Item {
	return slices.DeleteFunc(slices.Clone(s.Items), func(it Item) bool { return it.Level == Pass })
}

// A Report contains a section for each check that a command ran.
type Report struct {
	Command  string
	Version  string
	Sections []Section
	// DefaultPlace is used for an item that has no Place, in the formats that require a file and line.
	DefaultPlace lang.Place

	style style.Style
}

// Failed reports whether any section has an error.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r.Sections, Section.Failed)
}

func (r Report) placeOf(it Item) lang.Place {
	if it.Place.File == "" {
		return r.DefaultPlace
	}
	return it.Place
}

var writers = map[string]func(*bytes.Buffer, Report) error{
	"text":     writeText,
	"junit":    writeJUnit,
	"sarif":    writeSARIF,
	"github":   writeGitHub,
	"markdown": writeMarkdown,
}

// Write writes r as text or in one of [Formats].
func Write(w io.Writer, format string, r Report) error {
	write, ok := writers[format]
	if !ok {
		return fmt.Errorf("unknown report format %q: use text, %s", format, strings.Join(Formats, ", "))
	}
	r.style = style.For(w)
	var b bytes.Buffer
	if err := write(&b, r); err != nil {
		return fmt.Errorf("encoding the %s report: %w", format, err)
	}
	if _, err := b.WriteTo(w); err != nil {
		return fmt.Errorf("writing the %s report: %w", format, err)
	}
	return nil
}
