package lockfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/textdiff"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// ChangeKind says what happened to a pin.
type ChangeKind string

// The kinds of change.
const (
	Added   ChangeKind = "added"
	Removed ChangeKind = "removed"
	Changed ChangeKind = "changed"
)

// Change is one difference between two lock files. With no Tool, it is a
// server that came or went, or instructions that changed.
type Change struct {
	Server string     `json:"server"`
	Tool   string     `json:"tool,omitempty"`
	Kind   ChangeKind `json:"kind"`
	Diff   string     `json:"diff,omitempty"` // unified, and safe to show on a terminal
}

// String says in one line what changed.
func (c Change) String() string {
	switch {
	case c.Tool != "":
		return plain.Line(fmt.Sprintf("%s %s.%s", c.Kind, c.Server, c.Tool))
	case c.Kind == Changed:
		return plain.Line("changed the instructions of " + c.Server)
	}
	return plain.Line(fmt.Sprintf("%s server %s", c.Kind, c.Server))
}

// Compare lists the changes from old to new, by server and tool. The tools of
// a server that came or went are listed without their definitions.
func Compare(old, new *File) []Change {
	var changes []Change
	for _, name := range keys(old.Servers, new.Servers) {
		before, was := old.Servers[name]
		after, is := new.Servers[name]
		if was != is {
			changes = append(changes, Change{Server: name, Kind: kind(was, is)})
		} else if before.Instructions != after.Instructions {
			diff := textdiff.Unified("pinned", "now", plain.Lines(before.Instructions), plain.Lines(after.Instructions))
			changes = append(changes, Change{Server: name, Kind: Changed, Diff: diff})
		}
		for _, tool := range keys(before.Tools, after.Tools) {
			a, b := before.Tools[tool], after.Tools[tool]
			if a.Equal(b) {
				continue
			}
			c := Change{Server: name, Tool: tool, Kind: kind(a != nil, b != nil)}
			if was && b != nil {
				c.Diff = textdiff.Unified("pinned", "now", definitionText(a), definitionText(b))
			}
			changes = append(changes, c)
		}
	}
	return changes
}

func kind(was, is bool) ChangeKind {
	switch {
	case !was:
		return Added
	case !is:
		return Removed
	}
	return Changed
}

func definitionText(v *jsonval.Value) string {
	if v == nil {
		return ""
	}
	return indented(v) + "\n"
}

func keys[V any](a, b map[string]V) []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.SortFunc(all, cmp.Compare)
	return slices.Compact(all)
}
