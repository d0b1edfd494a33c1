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

// Change is one difference between two lock files. If Tool is empty, a server was added or removed, or its instructions
// changed.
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

// Compare lists the changes from old to new, by server and tool. The tools of an added or removed server are listed
// without their definitions.
func Compare(old, new *File) []Change {
	var changes []Change
	for _, name := range sortedKeyUnion(old.Servers, new.Servers) {
		before, inOld := old.Servers[name]
		after, inNew := new.Servers[name]
		if inOld != inNew {
			changes = append(changes, Change{Server: name, Kind: changeKind(inOld, inNew)})
		} else if before.Instructions != after.Instructions {
			diff := textdiff.Unified("pinned", "now", plain.Lines(before.Instructions), plain.Lines(after.Instructions))
			changes = append(changes, Change{Server: name, Kind: Changed, Diff: diff})
		}
		for _, tool := range sortedKeyUnion(before.Tools, after.Tools) {
			a, b := before.Tools[tool], after.Tools[tool]
			if a.Equal(b) {
				continue
			}
			c := Change{Server: name, Tool: tool, Kind: changeKind(a != nil, b != nil)}
			if inOld && b != nil {
				c.Diff = textdiff.Unified("pinned", "now", definitionText(a), definitionText(b))
			}
			changes = append(changes, c)
		}
	}
	return changes
}

func changeKind(inOld, inNew bool) ChangeKind {
	switch {
	case !inOld:
		return Added
	case !inNew:
		return Removed
	}
	return Changed
}

func definitionText(v *jsonval.Value) string {
	if v == nil {
		return ""
	}
	return indentedJSON(v) + "\n"
}

func sortedKeyUnion[V any](a, b map[string]V) []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.SortFunc(all, cmp.Compare)
	return slices.Compact(all)
}
