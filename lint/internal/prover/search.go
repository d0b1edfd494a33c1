package prover

import (
	"slices"

	"github.com/mcpfw/mcpfw/internal/mcpparams"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// maxSteps bounds the contradictions that one search may run into.
const maxSteps = 2000

// search yields sets of literals that make a goal true, and in which no contradiction is known.
type search struct {
	model *Model
	tool  *Tool
	goal  F
	inner *sat.Search // made when first needed
}

// Many tools have the same rules, and schemas that differ in nothing that a proof reads.
type searchKey struct {
	goal  F
	shape string
}

type firstAnswer struct {
	literals []F
	answer   sat.Answer
}

func (m *Model) search(t *Tool, goal F) *search {
	return &search{model: m, tool: t, goal: m.And(goal, t.domain)}
}

func (s *search) start() {
	if s.inner == nil {
		s.inner = s.model.Search(s.goal, s.model.plainCase(s.tool).World.Holds)
	}
}

func (s *search) forbid(together []F) {
	s.start()
	s.inner.Forbid(together)
}

func (s *search) next() ([]F, sat.Answer) {
	if s.goal == sat.False {
		return nil, sat.None
	}
	if s.inner != nil {
		return s.run()
	}
	m := s.model
	key := searchKey{s.goal, m.args.Outline(s.tool.shape(0), s.tool.hasOneShape())}
	first, ok := m.answers[key]
	if !ok {
		s.start()
		first.literals, first.answer = s.run()
		m.answers[key] = first
	}
	return first.literals, first.answer
}

func (s *search) run() ([]F, sat.Answer) {
	for step := range maxSteps {
		literals, answer := s.inner.Next()
		if answer != sat.Found {
			return nil, answer
		}
		conflict := s.model.conflict(s.tool, literals)
		if conflict == nil {
			return literals, sat.Found
		}
		if s.inner.Forbid(conflict); step > 1 {
			s.generalise(slices.Compact(slices.Sorted(slices.Values(conflict))))
		}
	}
	return nil, sat.GaveUp
}

// generalise tries a small contradiction with each like atom in the place of
// one of its own, since a long list of rules has the same one many times over.
func (s *search) generalise(conflict []F) {
	const small = 4
	m := s.model
	for i := 0; i < len(conflict) && len(conflict) <= small; i++ {
		variant, own := slices.Clone(conflict), conflict[i].Plain()
		for atom := range s.inner.Atoms() {
			if n, o := m.names[atom], m.names[own]; atom == own || !m.args.Alike(atom, own) && (n == nil || o == nil || n.field != o.field) {
				continue
			}
			variant[i] = atom.Is(!conflict[i].Negated())
			if another := m.conflict(s.tool, variant); another != nil {
				s.inner.Forbid(another)
			}
		}
	}
}

// hasOneShape is false for a pinned tool with a method's name, which has its shape on some surfaces only.
func (t *Tool) hasOneShape() bool {
	_, tool := lang.SplitTool(t.Name)
	return !lang.IsMethodTool(tool)
}

// argsConflict relies on the shape of a call of no pinned tool only together with the literals that say which it has.
func (m *Model) argsConflict(t *Tool, literals []F) []F {
	conflict := m.args.Conflict(literals, t.shape(0), t.Name != "" && t.hasOneShape())
	if conflict != nil || t.Name != "" {
		return conflict
	}
	given := func(shape *toolschema.Shape, these ...F) []F {
		if slices.ContainsFunc(these, func(f F) bool { return !slices.Contains(literals, f) }) {
			return nil
		}
		if conflict := m.args.Conflict(literals, shape, true); conflict != nil {
			return append(conflict, these...)
		}
		return nil
	}
	conflict = given(nil, m.asMethod.Not())
	for _, method := range []string{lang.ResourcesRead, lang.PromptsGet} {
		if conflict == nil {
			conflict = given(mcpparams.Shapes[method], m.asMethod, m.methodName(method))
		}
	}
	return conflict
}

func (m *Model) conflict(t *Tool, literals []F) []F {
	if conflict := m.argsConflict(t, literals); conflict != nil {
		return conflict
	}
	for f := range fields {
		if _, conflict := m.spell(f, literals); conflict != nil {
			return conflict
		}
	}
	return m.pastConflict(literals)
}
