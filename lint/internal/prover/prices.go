package prover

import (
	"math/big"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// priceTable is a document's `costs`. The tools in tools[i] cost cents[i].
type priceTable struct {
	written []lang.Cost
	cents   []lang.Amount
	tools   []*callSet
}

// priceTable returns this side's table. Sides with equal prices share one.
func (s *Side) priceTable() *priceTable {
	if s.costs != nil {
		return s.costs
	}
	m := s.model
	s.costs = &priceTable{written: s.Doc.Costs}
	var earlier []string
	for _, cost := range append(slices.Clip(s.Doc.Costs), lang.Cost{Tool: []string{"*"}}) {
		tools := m.newCallSet(func(t *Tool) sat.Formula {
			return m.And(m.Named(t, cost.Tool...), m.Named(t, earlier...).Not())
		})
		s.costs.cents, s.costs.tools = append(s.costs.cents, cost.Cents), append(s.costs.tools, tools)
		earlier = append(earlier, cost.Tool...)
	}
	for _, other := range m.Sides {
		if other.costs != nil &&
			slices.Equal(other.costs.cents, s.costs.cents) && slices.Equal(other.costs.tools, s.costs.tools) {
			s.costs = other.costs
		}
	}
	return s.costs
}

// costlierCalls returns the calls that cost more in the first table than in the second.
func (m *Model) costlierCalls(a, b *priceTable) *callSet {
	i := -1 // the index of the tool: newCallSet visits them in order
	return m.newCallSet(func(*Tool) sat.Formula {
		i++
		var some []sat.Formula
		for x, high := range a.cents {
			for y := 0; y < len(b.cents) && a.tools[x].byTool[i] != sat.False; y++ {
				if high.Cmp(b.cents[y]) > 0 {
					some = append(some, m.And(a.tools[x].byTool[i], b.tools[y].byTool[i]))
				}
			}
		}
		return m.Or(some...)
	})
}

func (m *Model) neverCostlier(a, b *priceTable) bool {
	return a == b || m.isSubset(m.costlierCalls(a, b), m.newCallSet(func(*Tool) sat.Formula { return sat.False }))
}

func (p *priceTable) priceOf(call lang.Call) *big.Rat {
	for _, cost := range p.written {
		if slices.ContainsFunc(cost.Tool, func(glob string) bool { return match.NewToolGlob(glob).Match(call.Tool) }) {
			return cost.Cents.Rat()
		}
	}
	return new(big.Rat)
}
