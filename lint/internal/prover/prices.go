package prover

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// prices is a document's `costs`: for each price, the tools that have it.
type prices struct {
	written []lang.Cost
	cents   []lang.Amount
	tools   []*step
}

func (s *Side) prices() *prices {
	if s.costs != nil {
		return s.costs
	}
	m := s.model
	s.costs = &prices{written: s.Doc.Costs}
	var earlier []string
	for _, cost := range append(slices.Clip(s.Doc.Costs), lang.Cost{Tool: []string{"*"}}) {
		tools := m.newStep(func(t *Tool) F { return m.And(m.Named(t, cost.Tool...), m.Named(t, earlier...).Not()) })
		s.costs.cents, s.costs.tools = append(s.costs.cents, cost.Cents), append(s.costs.tools, tools)
		earlier = append(earlier, cost.Tool...)
	}
	for _, other := range m.Sides {
		if other.costs != nil && slices.Equal(other.costs.cents, s.costs.cents) && slices.Equal(other.costs.tools, s.costs.tools) {
			s.costs = other.costs
		}
	}
	return s.costs
}

// dearer is the tools that cost more in a than in b.
func (m *Model) dearer(a, b *prices) *step {
	i := -1
	return m.newStep(func(*Tool) F {
		i++
		var some []F
		for x, high := range a.cents {
			for y := 0; y < len(b.cents) && a.tools[x].by[i] != sat.False; y++ {
				if high.Cmp(b.cents[y]) > 0 {
					some = append(some, m.And(a.tools[x].by[i], b.tools[y].by[i]))
				}
			}
		}
		return m.Or(some...)
	})
}

func (m *Model) noDearer(a, b *prices) bool {
	return a == b || m.entails(m.dearer(a, b), m.newStep(func(*Tool) F { return sat.False }))
}
