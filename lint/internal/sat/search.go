package sat

import (
	"iter"
	"slices"
)

// Answer is how a step of a search ended.
type Answer uint8

// Only None is a proof.
const (
	GaveUp Answer = iota
	Found
	None
)

// maxConflicts bounds one search, over all of its steps.
const maxConflicts = 20_000

// A literal is a variable, doubled, plus one if negated.
type literal int32

func (l literal) variable() int32 { return int32(l >> 1) }

type variable struct {
	formula F
	value   int8 // 1, -1, or 0 while open
	phase   bool // what to try first
	marked  bool
	atom    bool
	level   int32
	reason  []literal
}

// Search looks for ways to make a formula true, by conflict-driven clause learning.
type Search struct {
	graph     *Graph
	goal      F
	index     map[F]int32
	vars      []variable
	watches   [][][]literal // by literal: the clauses to look at when it becomes false
	open      []int32       // variables to decide, the most urgent last; may hold decided ones
	trail     []literal
	starts    []int // where each level begins in trail
	head      int   // how much of trail has been propagated
	conflicts int
	exhausted bool
}

// Search starts a search. Where it has a choice, an atom gets the value that prefer gives.
func (g *Graph) Search(goal F, prefer func(F) bool) *Search {
	s := &Search{graph: g, goal: goal, index: map[F]int32{}}
	s.add([]literal{s.encode(goal, prefer)})
	return s
}

func (s *Search) encode(f F, prefer func(F) bool) literal {
	v, ok := s.index[f.Plain()]
	if !ok {
		v = int32(len(s.vars)) //nolint:gosec // no more than there are formulas
		s.index[f.Plain()] = v
		s.vars, s.watches = append(s.vars, variable{formula: f.Plain()}), append(s.watches, nil, nil)
		self, parts := literal(v<<1), s.graph.parts[f>>1]
		if parts == nil && f.Plain() != True {
			s.vars[v].atom, s.vars[v].phase, s.open = true, prefer(f.Plain()), append(s.open, v)
		} else {
			all := []literal{self}
			for _, part := range parts {
				l := s.encode(part, prefer)
				s.add([]literal{self ^ 1, l})
				all = append(all, l^1)
			}
			s.add(all)
		}
	}
	return literal(v<<1) | literal(f&1)
}

func (s *Search) value(l literal) int8 {
	if l&1 == 1 {
		return -s.vars[l.variable()].value
	}
	return s.vars[l.variable()].value
}

// add takes a clause while nothing is decided.
func (s *Search) add(clause []literal) {
	if slices.ContainsFunc(clause, func(l literal) bool { return s.value(l) > 0 }) {
		return
	}
	switch clause = slices.DeleteFunc(clause, func(l literal) bool { return s.value(l) < 0 }); len(clause) {
	case 0:
		s.exhausted = true
	case 1:
		s.assign(clause[0], nil)
	default:
		s.watch(clause)
	}
}

func (s *Search) watch(clause []literal) {
	s.watches[clause[0]] = append(s.watches[clause[0]], clause)
	s.watches[clause[1]] = append(s.watches[clause[1]], clause)
}

func (s *Search) assign(l literal, reason []literal) {
	v := &s.vars[l.variable()]
	v.value, v.level, v.reason = 1-2*int8(l&1), int32(len(s.starts)), reason //nolint:gosec // a bit, and a depth
	s.trail = append(s.trail, l)
}

// Atoms yields the atoms of the goal.
func (s *Search) Atoms() iter.Seq[F] {
	return func(yield func(F) bool) {
		for i := range s.vars {
			if s.vars[i].atom && !yield(s.vars[i].formula) {
				return
			}
		}
	}
}

// Forbid rules out that all of these atoms and negated atoms of the goal hold together.
func (s *Search) Forbid(together []F) {
	s.undo(0)
	var clause []literal
	for _, f := range slices.Compact(slices.Sorted(slices.Values(together))) {
		clause = append(clause, literal(s.index[f.Plain()]<<1)|literal(f.Not()&1))
	}
	s.add(clause)
}

// Next returns atoms and negated atoms that make the goal true whatever the other atoms are.
// It returns the same ones until some of them are forbidden.
func (s *Search) Next() ([]F, Answer) {
	for !s.exhausted {
		if conflict := s.propagate(); conflict != nil {
			if s.conflicts++; s.conflicts > maxConflicts {
				return nil, GaveUp
			}
			s.learn(conflict)
		} else if !s.decide() {
			return s.justify(), Found
		}
	}
	return nil, None
}

func (s *Search) decide() bool {
	for len(s.open) > 0 {
		v := s.open[len(s.open)-1]
		if s.open = s.open[:len(s.open)-1]; s.vars[v].value == 0 {
			s.starts = append(s.starts, len(s.trail))
			l := literal(v << 1)
			if !s.vars[v].phase {
				l ^= 1
			}
			s.assign(l, nil)
			return true
		}
	}
	return false
}

// propagate assigns what follows, and returns a clause that has become false, if any.
func (s *Search) propagate() []literal {
	for ; s.head < len(s.trail); s.head++ {
		failed := s.trail[s.head] ^ 1
		watching := s.watches[failed]
		kept := watching[:0]
		for i, clause := range watching {
			if clause[0] == failed {
				clause[0], clause[1] = clause[1], failed
			}
			if s.value(clause[0]) <= 0 {
				if k := slices.IndexFunc(clause[2:], func(l literal) bool { return s.value(l) >= 0 }); k >= 0 {
					clause[1], clause[k+2] = clause[k+2], failed
					s.watches[clause[1]] = append(s.watches[clause[1]], clause)
					continue
				}
			}
			kept = append(kept, clause)
			switch s.value(clause[0]) {
			case -1:
				s.watches[failed] = append(kept, watching[i+1:]...)
				return clause
			case 0:
				s.assign(clause[0], clause)
			}
		}
		s.watches[failed] = kept
	}
	return nil
}

// learn resolves a conflict down to one literal of the last level, and goes back to where that helps.
func (s *Search) learn(conflict []literal) {
	if len(s.starts) == 0 {
		s.exhausted = true
		return
	}
	learned, pending := []literal{0}, 0
	var involved []int32
	for at := len(s.trail); ; {
		for _, l := range conflict {
			v := &s.vars[l.variable()]
			if v.marked || v.level == 0 {
				continue
			}
			v.marked, involved = true, append(involved, l.variable())
			if int(v.level) == len(s.starts) {
				pending++
			} else {
				learned = append(learned, l)
			}
		}
		for at--; !s.vars[s.trail[at].variable()].marked; at-- {
		}
		if pending--; pending == 0 {
			learned[0] = s.trail[at] ^ 1
			break
		}
		conflict = s.vars[s.trail[at].variable()].reason
	}
	back := int32(0)
	for i := 1; i < len(learned); i++ {
		if level := s.vars[learned[i].variable()].level; level > back {
			back, learned[1], learned[i] = level, learned[i], learned[1]
		}
	}
	// What took part in a conflict is decided next: for a conjunction, that spares a look at its parts.
	for _, v := range involved {
		if s.vars[v].marked = false; !s.vars[v].atom {
			s.vars[v].phase = s.vars[v].value > 0
		}
	}
	s.undo(int(back))
	s.open = append(s.open, involved...)
	if len(learned) > 1 {
		s.watch(learned)
	}
	s.assign(learned[0], learned)
}

func (s *Search) undo(level int) {
	if level >= len(s.starts) {
		return
	}
	for _, l := range slices.Backward(s.trail[s.starts[level]:]) {
		if s.vars[l.variable()].value = 0; s.vars[l.variable()].atom {
			s.open = append(s.open, l.variable())
		}
	}
	s.trail, s.starts = s.trail[:s.starts[level]], s.starts[:level]
	s.head = len(s.trail)
}

// justify picks from a full assignment what the goal needs of it. One part
// refutes a conjunction: at best one that is needed anyway, or was not a choice.
func (s *Search) justify() []F {
	var needed, refute []F
	done := map[F]bool{True: true}
	var need func(f F)
	need = func(f F) {
		if done[f] {
			return
		}
		done[f] = true
		switch parts := s.graph.parts[f>>1]; {
		case parts == nil:
			needed = append(needed, f)
		case f.Negated():
			refute = append(refute, f)
		default:
			for _, part := range parts {
				need(part)
			}
		}
	}
	need(s.goal)
	for i := 0; i < len(refute); i++ {
		best, least := False, int32(0)
		for _, part := range s.graph.parts[refute[i]>>1] {
			v := s.vars[s.index[part.Plain()]]
			if v.value > 0 != part.Negated() {
				continue
			}
			cost := v.level
			if done[part.Not()] {
				cost = -1
			}
			if best == False || cost < least {
				best, least = part.Not(), cost
			}
		}
		need(best)
	}
	// A contradiction among what was forced ends the search soonest, so that comes first.
	slices.SortStableFunc(needed, func(a, b F) int { return int(s.vars[s.index[a.Plain()]].level - s.vars[s.index[b.Plain()]].level) })
	return needed
}
