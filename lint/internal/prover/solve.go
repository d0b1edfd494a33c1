package prover

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

const (
	maxGuesses = 24 // calls that one search may build in vain
	// Once a model has built this many calls in vain, each search gets only a few.
	patience, fewGuesses = 2000, 3
)

// Question asks for a call of a tool that makes a formula true.
type Question struct {
	Tool *Tool
	Goal F
	// Wanted is a place that must have a value.
	Wanted schema.Path
}

// Impossible reports whether it is proved that no call of t makes goal true.
func (m *Model) Impossible(t *Tool, goal F) bool {
	_, answer := m.search(t, goal).next()
	return answer == sat.None
}

// Suppose returns a world in which goal holds and no contradiction is known,
// and the call that has this world, if one could be built.
func (m *Model) Suppose(t *Tool, goal F) (*sat.World, *lang.Call, sat.Answer) {
	literals, answer := m.search(t, goal).next()
	if answer != sat.Found {
		return nil, nil, answer
	}
	c := m.build(Question{Tool: t}, literals)
	if c.World.Holds(m.And(goal, t.domain)) {
		return c.World, &c.Call, answer
	}
	return m.assume(literals, c.holds), nil, answer
}

func (m *Model) assume(literals []F, otherwise func(F) bool) *sat.World {
	given := make(map[F]bool, len(literals))
	for _, l := range literals {
		given[l.Plain()] = !l.Negated()
	}
	return m.World(func(atom F) bool {
		if value, ok := given[atom]; ok {
			return value
		}
		return otherwise(atom)
	})
}

// Solve builds calls that should make the goal true, until accept takes one.
// The answer None is a proof that there is no such call.
func (m *Model) Solve(q Question, accept func(*Case) bool) sat.Answer {
	s := m.search(q.Tool, q.Goal)
	for guesses := 0; guesses < maxGuesses && (guesses < fewGuesses || m.wasted < patience); guesses++ {
		literals, answer := s.next()
		if answer == sat.None && guesses == 0 {
			return sat.None
		}
		if answer != sat.Found {
			break
		}
		c := m.build(q, literals)
		if c.World.Holds(m.And(q.Goal, q.Tool.domain)) && accept(c) {
			return sat.Found
		}
		m.wasted++
		s.forbid(m.blame(c, literals))
	}
	return sat.GaveUp
}

// blame picks the literals that the next guess should not repeat.
func (m *Model) blame(c *Case, literals []F) []F {
	unmet := slices.DeleteFunc(slices.Clone(literals), c.World.Holds)
	if i := slices.IndexFunc(unmet, m.args.Hopeless); i >= 0 {
		return unmet[i : i+1]
	}
	if len(unmet) == 0 {
		return literals
	}
	return slices.DeleteFunc(slices.Clone(literals), func(l F) bool {
		asks := !l.Negated() && m.names[l] == nil || l.Plain() == m.unchecked
		return !asks && !slices.Contains(unmet, l) && !m.args.Binds(l, unmet)
	})
}

// Example is [Model.Solve] that first looks among the calls that an MCP client would make.
func (m *Model) Example(q Question, accept func(*Case) bool) sat.Answer {
	usual := q
	usual.Goal = m.And(q.Goal, m.Usual(q.Tool))
	if m.Solve(usual, accept) == sat.Found {
		return sat.Found
	}
	return m.Solve(q, accept)
}
