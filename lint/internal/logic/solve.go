package logic

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

const (
	maxSteps   = 2000 // contradictions that one search may learn
	maxGuesses = 24   // calls that it may build in vain
	// Once a model has built this many calls in vain, each search gets only a few.
	patience, fewGuesses = 2000, 3
)

// Question asks for a call of a tool that makes a formula true.
type Question struct {
	Tool *Tool
	Goal F
	// Fixed holds values that the call has, whatever the goal says, and Wanted a place that must have one.
	Fixed  []schema.Setting
	Wanted schema.Path
}

// Impossible reports whether it is proved that no call of t makes goal true.
func (m *Model) Impossible(t *Tool, goal F) bool {
	_, answer := m.next(t, m.search(t, goal))
	return answer == sat.None
}

// Suppose returns a world in which goal holds and no contradiction is known,
// and reports whether it is that of a call which was built.
func (m *Model) Suppose(t *Tool, goal F) (_ *sat.World, built bool, _ sat.Answer) {
	literals, answer := m.next(t, m.search(t, goal))
	if answer != sat.Found {
		return nil, false, answer
	}
	c := m.build(Question{Tool: t}, literals)
	if c.World.Holds(m.And(goal, t.domain)) {
		return c.World, true, answer
	}
	return m.assume(literals, c.holds), false, answer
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

func (m *Model) search(t *Tool, goal F) *sat.Search {
	if goal == sat.False {
		return nil
	}
	return m.Search(m.And(goal, t.domain), m.plainCase(t).World.Holds)
}

// next returns literals in which no contradiction is known.
func (m *Model) next(t *Tool, s *sat.Search) ([]F, sat.Answer) {
	if s == nil {
		return nil, sat.None
	}
	for range maxSteps {
		literals, answer := s.Next()
		if answer != sat.Found {
			return nil, answer
		}
		conflict := m.conflict(t, literals)
		if conflict == nil {
			return literals, sat.Found
		}
		s.Forbid(conflict)
	}
	return nil, sat.GaveUp
}

func (m *Model) conflict(t *Tool, literals []F) []F {
	for f := range fields {
		if _, conflict := m.spell(f, literals); conflict != nil {
			return conflict
		}
	}
	// A pinned tool with a method's name has its shape on some surfaces only.
	_, tool := lang.SplitTool(t.Name)
	if conflict := m.args.Conflict(literals, t.shape(0), tool != lang.ResourcesRead && tool != lang.PromptsGet); conflict != nil {
		return conflict
	}
	return m.pastConflict(literals)
}

// Solve builds calls that should make the goal true, until accept takes one.
// The answer None is a proof that there is no such call.
func (m *Model) Solve(q Question, accept func(*Case) bool) sat.Answer {
	s := m.search(q.Tool, q.Goal)
	for guesses := 0; guesses < maxGuesses && (guesses < fewGuesses || m.wasted < patience); guesses++ {
		literals, answer := m.next(q.Tool, s)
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
		s.Forbid(m.blame(c, literals))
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

// Attempt builds one plausible call for a question, which may miss the goal, or returns nil.
func (m *Model) Attempt(q Question) *Case {
	plausible := m.Plausible(q.Tool)
	for _, kind := range []F{m.Usual(q.Tool), plausible} {
		key := attempt{q.Tool, m.And(q.Goal, kind)}
		literals, ok := m.attempts[key]
		if !ok {
			literals, _ = m.next(q.Tool, m.search(q.Tool, key.goal))
			m.attempts[key] = literals
		}
		if literals == nil {
			continue
		}
		if c := m.build(q, literals); c.World.Holds(plausible) {
			return c
		}
		break
	}
	return nil
}

type attempt struct {
	tool *Tool
	goal F
}
