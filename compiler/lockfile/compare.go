package lockfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/textdiff"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/tooldef"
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
	Server   string     `json:"server"`
	Tool     string     `json:"tool,omitempty"`
	Form     lang.Form  `json:"form,omitempty"` // empty for the default form
	Kind     ChangeKind `json:"kind"`
	TextOnly bool       `json:"text_only,omitzero"` // only descriptions or titles have changed
	Diff     string     `json:"diff,omitempty"`     // unified, and safe to show on a terminal
}

// String says in one line what changed.
func (c Change) String() string {
	switch {
	case c.Form != "":
		return plain.Line(fmt.Sprintf("%s %s.%s for %s", c.Kind, c.Server, c.Tool, DescribeClient(c.Form)))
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
		for _, form := range lang.AllForms() {
			for _, c := range compareTools(before, after, form, inOld) {
				c.Server = name
				changes = append(changes, c)
			}
		}
	}
	return changes
}

func compareTools(before, after Server, form lang.Form, withDiffs bool) (changes []Change) {
	for _, tool := range sortedKeyUnion(before.InForm(form), after.InForm(form)) {
		a, b := before.InForm(form)[tool], after.InForm(form)[tool]
		difference := tooldef.Compare(a, b)
		if difference == tooldef.Same {
			continue
		}
		c := Change{Tool: tool, Kind: changeKind(a != nil, b != nil), TextOnly: difference == tooldef.TextOnly}
		from := "pinned"
		if form != lang.DefaultForm {
			c.Form = form
			if a == nil && after.Tools[tool] != nil {
				a, from = after.Tools[tool], "default form"
			}
		}
		if withDiffs && b != nil {
			c.Diff = textdiff.Unified(from, "now", definitionText(a), definitionText(b))
		}
		changes = append(changes, c)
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
	return indentedJSON(tooldef.Sorted(v)) + "\n"
}

func sortedKeyUnion[V any](a, b map[string]V) []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.SortFunc(all, cmp.Compare)
	return slices.Compact(all)
}
