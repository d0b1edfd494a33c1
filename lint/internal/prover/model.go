// Package prover is the one model of which calls a rule matches and what a
// policy makes of them. Start at [New], then [Side.Judge] and [Model.Solve].
//
// Calls are split by tool: each pinned one, and all other names together.
// Every other condition is an atom of a formula. The model may think a call
// possible that is not, but never the reverse: so "no such call" is a proof,
// and a call that it offers is only a guess until the engine has judged it.
package prover

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// F is a formula of a model.
type F = sat.F

// Model holds the formulas of one document, or of two that are compared. It is not for several goroutines.
type Model struct {
	*sat.Graph
	Sides []*Side
	// Tools has each tool that some side pins, by name, and last the one that stands for all other names.
	Tools []*Tool

	args      *clause.Space
	names     map[F]*name
	namesBy   map[nameKey]F
	pasts     map[F]*past
	pastsBy   map[string]F
	entailed  map[[2]*step]bool
	answers   map[searchKey]firstAnswer
	wasted    int // calls built in vain
	steps     map[string]*step
	redactsBy map[string]F // atoms that say that the arguments hold something to redact

	// Two atoms spell the four surfaces: on two no schema is checked, and two are a model's.
	unchecked, byModel F
	object             F   // the arguments are an object
	asMethod           F   // a call of no pinned tool stands for resources/read or prompts/get
	usable             F   // there is a destination with a host
	valid              []F // by side: the tool's schema takes the arguments
}

// Side is one document of a model.
type Side struct {
	Doc *lang.Document

	model     *Model
	index     int
	parts     map[partKey]*part
	histories map[historyKey]F
	costs     *prices
}

// Tool is a pinned tool or, with no name, any tool that no side pins.
type Tool struct {
	Name string

	domain F
	pins   []*pin // by side; nil where it is not pinned
	plain  *Case  // the simplest call
}

// pin is a tool as one side has it.
type pin struct {
	readOnly bool
	source   *jsonval.Value
	schema   *schema.Schema
	shape    *toolschema.Shape
	valid    F
}

// New makes a model of documents that the engine accepts.
func New(docs ...*lang.Document) *Model {
	g := sat.NewGraph()
	m := &Model{
		Graph: g, args: clause.NewSpace(g),
		names: map[F]*name{}, namesBy: map[nameKey]F{}, pasts: map[F]*past{}, pastsBy: map[string]F{},
		answers: map[searchKey]firstAnswer{}, entailed: map[[2]*step]bool{}, steps: map[string]*step{}, redactsBy: map[string]F{},
		unchecked: g.Atom(), byModel: g.Atom(), object: g.Atom(), usable: g.Atom(), asMethod: g.Atom(),
	}
	pinned := map[string]bool{}
	for i, doc := range docs {
		m.valid = append(m.valid, g.Atom())
		m.Sides = append(m.Sides, &Side{Doc: doc, model: m, index: i, parts: map[partKey]*part{}, histories: map[historyKey]F{}})
		for server, s := range doc.Servers {
			for tool := range s.Tools {
				pinned[server+"."+tool] = true
			}
		}
	}
	names := slices.Sorted(maps.Keys(pinned))
	for _, name := range names {
		m.Tools = append(m.Tools, m.newTool(name))
	}
	other := &Tool{pins: make([]*pin, len(docs))}
	method := m.notToolsCall(other)
	other.domain = m.And(m.among(toolName, names).Not(), m.among(toolName, []string{""}).Not(), m.If(m.asMethod, method, method.Not()))
	m.Tools = append(m.Tools, other)
	return m
}

var anyObject = jsonval.MustParse(`{"type":"object"}`)

func (m *Model) newTool(name string) *Tool {
	t := &Tool{Name: name, domain: sat.True, pins: make([]*pin, len(m.Sides))}
	for i, side := range m.Sides {
		tool, ok := side.Doc.Tool(name)
		if !ok {
			continue
		}
		p := &pin{readOnly: tool.ReadOnly, source: tool.InputSchema(), valid: m.valid[i]}
		if p.source == nil {
			p.source = anyObject
		}
		if t.pins[i] = p; i > 0 && t.pins[0] != nil && m.relate(t, t.pins[0], p) {
			continue
		}
		p.schema, p.shape = schema.New(p.source), toolschema.ShapeOf(p.source)
	}
	return t
}

// relate records what is certain of two sides' schemas of a tool, and reports whether they are the same.
func (m *Model) relate(t *Tool, old, new *pin) bool {
	if !old.source.Equal(new.source) {
		a, b := schema.Bare(old.source), schema.Bare(new.source)
		if !a.Equal(b) {
			if schema.Within(a, b) {
				t.domain = m.And(t.domain, m.Or(old.valid.Not(), new.valid))
			}
			if schema.Within(b, a) {
				t.domain = m.And(t.domain, m.Or(new.valid.Not(), old.valid))
			}
			return false
		}
	}
	new.schema, new.shape, new.valid = old.schema, old.shape, old.valid
	return true
}

// Tool returns the tool of a name, and the formula that narrows it to that name.
func (m *Model) Tool(name string) (*Tool, F) {
	pinned := m.Pinned()
	if i, ok := slices.BinarySearchFunc(pinned, name, func(t *Tool, name string) int { return strings.Compare(t.Name, name) }); ok {
		return pinned[i], sat.True
	}
	return m.Other(), m.among(toolName, []string{name})
}

// On holds for calls on a surface.
func (m *Model) On(surface lang.Surface) F {
	switch surface {
	case lang.SurfaceMCP:
		return m.And(m.unchecked.Not(), m.byModel.Not())
	case lang.SurfaceResponse:
		return m.And(m.unchecked.Not(), m.byModel)
	case lang.SurfaceEgress:
		return m.And(m.unchecked, m.byModel.Not())
	case lang.SurfaceInbound:
		return m.And(m.unchecked, m.byModel)
	}
	return sat.False
}

// Caller holds for calls by one of these callers.
func (m *Model) Caller(names ...string) F { return m.among(callerName, names) }

// Named holds for the names of t that fit one of the globs.
func (m *Model) Named(t *Tool, globs ...string) F { return m.named(t, m.globs(toolName, globs)) }

func (m *Model) named(t *Tool, globs []*name) F {
	var some []F
	for _, glob := range globs {
		switch {
		case t.Name == "":
			some = append(some, glob.atom)
		case glob.match(t.Name):
			return sat.True
		}
	}
	if some == nil {
		return sat.False
	}
	return m.Or(some...)
}

// method holds for the calls that stand for resources/read or prompts/get.
func (m *Model) method(t *Tool, method string) F {
	if t.Name == "" {
		return m.And(m.On(lang.SurfaceMCP), m.methodName(method))
	}
	server, tool := lang.SplitTool(t.Name)
	return m.And(m.On(lang.SurfaceMCP), sat.Const(server != "" && tool == method))
}

func (m *Model) notToolsCall(t *Tool) F {
	return m.Or(m.method(t, lang.ResourcesRead), m.method(t, lang.PromptsGet))
}

// Schema returns a tool's schema on this side, or nil.
func (s *Side) Schema(t *Tool) *schema.Schema {
	if p := t.pins[s.index]; p != nil {
		return p.schema
	}
	return nil
}

// Shape returns what a tool's schema declares on this side.
func (s *Side) Shape(t *Tool) *toolschema.Shape { return t.shape(s.index) }

// Pinned lists the tools but the last.
func (m *Model) Pinned() []*Tool { return m.Tools[:len(m.Tools)-1] }

// Other is the tool that stands for all names that no side pins.
func (m *Model) Other() *Tool { return m.Tools[len(m.Tools)-1] }
