package prover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// Tool is a pinned tool, or a built-in tool of a declared agent. The Tool with no name stands for all others.
type Tool struct {
	Name    string
	BuiltIn *BuiltIn // nil for a server's tool

	index     int         // in Model.Tools
	domain    sat.Formula // true for every real call of the tool
	pins      []*pin      // by side; nil where it is not pinned
	simplest  *Candidate  // caches simplestCandidate
	readsTime bool        // a condition on time names it, so its candidates get a time

	hasSeveralSchemas bool // on some side
}

func (t *Tool) shape(side int) *toolschema.Shape {
	if t.pins[side] == nil {
		return nil
	}
	return t.pins[side].shape
}

// hasOneShape is false for a pinned tool that is named like resources/read or prompts/get. Its arguments have
// the tool's shape on some surfaces, and the method's on others. It is also false for a tool whose forms have several
// schemas, since a client's form may declare other keys than their union does.
func (t *Tool) hasOneShape() bool {
	_, tool := lang.SplitTool(t.Name)
	return !lang.IsMethodTool(tool) && !t.hasSeveralSchemas
}

// pin is the definition of a tool on one side.
type pin struct {
	source *jsonval.Value // the inputSchema
	schema *schema.Schema
	shape  *toolschema.Shape
	valid  sat.Formula
}

var anyObject = jsonval.MustParse(`{"type":"object"}`)

func (m *Model) newTool(name string, index int) *Tool {
	t := &Tool{Name: name, index: index, domain: sat.True, pins: make([]*pin, len(m.Sides))}
	for i, side := range m.Sides {
		tool, ok := side.Doc.Tool(name)
		if !ok {
			continue
		}
		p := &pin{source: cmp.Or(tool.InputSchema(), anyObject), valid: m.valid[i]}
		t.pins[i] = p
		t.hasSeveralSchemas = t.hasSeveralSchemas || len(tool.Forms) > 0 && len(tool.InputSchemas()) > 1
		old := t.pins[0]
		if i == 0 || old == nil {
			p.parse()
		} else {
			m.relateSchemas(t, old, p)
		}
	}
	return t
}

func (p *pin) parse() { p.schema, p.shape = schema.New(p.source), toolschema.ShapeOf(p.source) }

// relateSchemas fills in newPin, given the old side's pin of the same tool. If the two schemas differ only in
// annotations, the pins share one parsed schema. If one schema accepts a subset of the other's values, t.domain gets
// the fact "arguments that are valid for the narrower schema are valid for the wider one".
func (m *Model) relateSchemas(t *Tool, oldPin, newPin *pin) {
	a, b := oldPin.source, newPin.source
	if !a.Equal(b) {
		a, b = schema.Enforced(a), schema.Enforced(b)
	}
	if a.Equal(b) {
		newPin.schema, newPin.shape, newPin.valid = oldPin.schema, oldPin.shape, oldPin.valid
		return
	}
	newPin.parse()
	if schema.IsSubset(a, b) {
		t.domain = m.And(t.domain, m.Or(oldPin.valid.Not(), newPin.valid))
	}
	if schema.IsSubset(b, a) {
		t.domain = m.And(t.domain, m.Or(newPin.valid.Not(), oldPin.valid))
	}
}

// Tool returns the Tool for a name, and a formula that restricts its calls to that name.
func (m *Model) Tool(name string) (*Tool, sat.Formula) {
	pinned := m.Pinned()
	byName := func(t *Tool, name string) int { return strings.Compare(t.Name, name) }
	if i, ok := slices.BinarySearchFunc(pinned, name, byName); ok {
		return pinned[i], sat.True
	}
	return m.Unpinned(), m.oneOf(toolName, []string{name})
}

// Schema returns a tool's schema on this side, or nil.
func (s *Side) Schema(t *Tool) *schema.Schema {
	if p := t.pins[s.index]; p != nil {
		return p.schema
	}
	if t.BuiltIn != nil {
		return t.BuiltIn.usual
	}
	return nil
}

// Shape returns the keys and types that a tool's schema declares on this side.
func (s *Side) Shape(t *Tool) *toolschema.Shape {
	if t.BuiltIn != nil {
		return t.BuiltIn.shape
	}
	return t.shape(s.index)
}

// Pinned lists the tools that some side pins, or declares with `agents`.
func (m *Model) Pinned() []*Tool { return m.Tools[:len(m.Tools)-1] }

// PinnedMatching lists the pinned tools that match any of the globs. Callers must not change the list.
func (m *Model) PinnedMatching(globs []string) []*Tool {
	indexes := m.toolSet.Matching(globs...)
	if len(indexes) == len(m.Pinned()) {
		return slices.Clip(m.Pinned())
	}
	tools := make([]*Tool, len(indexes))
	for n, i := range indexes {
		tools[n] = m.Tools[i]
	}
	return tools
}

// ToolsFor lists the tools that the conditions name, and then [Model.Unpinned]. They match no call of another tool.
func (m *Model) ToolsFor(c *lang.Conditions) []*Tool {
	if len(c.Tool) == 0 {
		return m.Tools
	}
	return append(m.PinnedMatching(c.Tool), m.Unpinned())
}

func compareTools(a, b *Tool) int { return a.index - b.index }

// SortTools puts tools in the order of [Model.Tools], and removes duplicates.
func SortTools(tools []*Tool) []*Tool {
	slices.SortFunc(tools, compareTools)
	return slices.Compact(tools)
}

// HasTool reports whether a list in the order of [Model.Tools] has a tool.
func HasTool(sorted []*Tool, t *Tool) bool {
	_, found := slices.BinarySearchFunc(sorted, t, compareTools)
	return found
}

// Unpinned returns the Tool that stands for all tools that no side pins.
func (m *Model) Unpinned() *Tool { return m.Tools[len(m.Tools)-1] }
