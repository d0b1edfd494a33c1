package sat

import (
	"iter"
	"slices"
)

// Answer is the outcome of [Solver.Next].
type Answer uint8

// Unsatisfiable proves that no assignment satisfies the goal. GaveUp proves nothing.
const (
	GaveUp Answer = iota
	Found
	Unsatisfiable
)

// maxConflicts bounds the work of one solver, over all calls of Next.
const maxConflicts = 20_000

// A literal is twice the index of a variable, plus one if it is negated.
type literal int32

func (l literal) variable() int32 { return int32(l >> 1) }

type variable struct {
	formula Formula
	value   int8 // 1 for true, -1 for false, 0 while unassigned
	phase   bool // the value to try first
	marked  bool // visited by the current conflict analysis
	atom    bool
	level   int32     // the decision level at which it was assigned
	reason  []literal // the clause that implied its value; nil for a decision
}

// Solver finds assignments that satisfy a goal, by conflict-driven clause learning (CDCL).
type Solver struct {
	graph         *Graph
	goal          Formula
	index         map[Formula]int32
	vars          []variable
	watches       [][][]literal // by literal: the clauses to visit when it becomes false
	undecided     []int32       // a stack of variables to decide; some may be assigned already
	trail         []literal     // the assigned literals, in order
	levelStarts   []int         // where each decision level begins in trail
	propagated    int           // how much of trail has been propagated
	conflicts     int
	unsatisfiable bool
}

// NewSolver returns a solver for a goal. When the solver decides an atom, it first tries the value that the prefer
// function gives.
func (g *Graph) NewSolver(goal Formula, prefer func(Formula) bool) *Solver {
	s := &Solver{graph: g, goal: goal, index: map[Formula]int32{}}
	s.addClause([]literal{s.encode(goal, prefer)})
	return s
}

// encode returns the literal for f, and adds the clauses that define it (the Tseitin encoding).
func (s *Solver) encode(f Formula, prefer func(Formula) bool) literal {
	v, ok := s.index[f.Positive()]
	if !ok {
		v = int32(len(s.vars)) //nolint:gosec // no more than there are formulas
		s.index[f.Positive()] = v
		s.vars = append(s.vars, variable{formula: f.Positive()})
		s.watches = append(s.watches, nil, nil)
		self, parts := literal(v<<1), s.graph.conjuncts[f>>1]
		if parts == nil && f.Positive() != True {
			s.vars[v].atom, s.vars[v].phase = true, prefer(f.Positive())
			s.undecided = append(s.undecided, v)
		} else {
			all := []literal{self}
			for _, part := range parts {
				l := s.encode(part, prefer)
				s.addClause([]literal{self ^ 1, l})
				all = append(all, l^1)
			}
			s.addClause(all)
		}
	}
	return literal(v<<1) | literal(f&1)
}

func (s *Solver) value(l literal) int8 {
	if l&1 == 1 {
		return -s.vars[l.variable()].value
	}
	return s.vars[l.variable()].value
}

// addClause adds a clause. It must be called at decision level 0.
func (s *Solver) addClause(clause []literal) {
	if slices.ContainsFunc(clause, func(l literal) bool { return s.value(l) > 0 }) {
		return
	}
	clause = slices.DeleteFunc(clause, func(l literal) bool { return s.value(l) < 0 })
	switch len(clause) {
	case 0:
		s.unsatisfiable = true
	case 1:
		s.assign(clause[0], nil)
	default:
		s.watch(clause)
	}
}

func (s *Solver) watch(clause []literal) {
	s.watches[clause[0]] = append(s.watches[clause[0]], clause)
	s.watches[clause[1]] = append(s.watches[clause[1]], clause)
}

func (s *Solver) assign(l literal, reason []literal) {
	v := &s.vars[l.variable()]
	v.value, v.level, v.reason = 1-2*int8(l&1), int32(len(s.levelStarts)), reason //nolint:gosec // a bit, and a depth
	s.trail = append(s.trail, l)
}

// Atoms yields the atoms of the goal.
func (s *Solver) Atoms() iter.Seq[Formula] {
	return func(yield func(Formula) bool) {
		for i := range s.vars {
			if s.vars[i].atom && !yield(s.vars[i].formula) {
				return
			}
		}
	}
}

// Forbid adds a blocking clause: these literals must not all be true. Their atoms must occur in the goal.
func (s *Solver) Forbid(together []Formula) {
	s.backtrack(0)
	var clause []literal
	for _, f := range slices.Compact(slices.Sorted(slices.Values(together))) {
		clause = append(clause, literal(s.index[f.Positive()]<<1)|literal(f.Not()&1))
	}
	s.addClause(clause)
}

// Next returns literals that satisfy the goal whatever values the other atoms have. It returns the same literals
// again until [Solver.Forbid] rules them out.
func (s *Solver) Next() ([]Formula, Answer) {
	for !s.unsatisfiable {
		conflict := s.propagate()
		if conflict != nil {
			s.conflicts++
			if s.conflicts > maxConflicts {
				return nil, GaveUp
			}
			s.learn(conflict)
			continue
		}
		decided := s.decide()
		if !decided {
			return s.implicant(), Found
		}
	}
	return nil, Unsatisfiable
}

// decide assigns one variable at a new decision level. It returns false if all are assigned.
func (s *Solver) decide() bool {
	for len(s.undecided) > 0 {
		v := s.undecided[len(s.undecided)-1]
		s.undecided = s.undecided[:len(s.undecided)-1]
		if s.vars[v].value == 0 {
			s.levelStarts = append(s.levelStarts, len(s.trail))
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

// propagate does unit propagation with two watched literals. It returns a clause that has become false, or nil.
func (s *Solver) propagate() []literal {
	for ; s.propagated < len(s.trail); s.propagated++ {
		failed := s.trail[s.propagated] ^ 1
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

// learn derives a clause from a conflict, at the first unique implication point. It then backtracks to the level
// at which that clause implies a literal.
func (s *Solver) learn(conflict []literal) {
	if len(s.levelStarts) == 0 {
		s.unsatisfiable = true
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
			v.marked = true
			involved = append(involved, l.variable())
			if int(v.level) == len(s.levelStarts) {
				pending++
			} else {
				learned = append(learned, l)
			}
		}
		at--
		for !s.vars[s.trail[at].variable()].marked {
			at--
		}
		pending--
		if pending == 0 {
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
	// Decide the variables of this conflict next, including those that stand for conjunctions: one decision on a
	// conjunction can save one on each conjunct.
	for _, v := range involved {
		s.vars[v].marked = false
		if !s.vars[v].atom {
			s.vars[v].phase = s.vars[v].value > 0
		}
	}
	s.backtrack(int(back))
	s.undecided = append(s.undecided, involved...)
	if len(learned) > 1 {
		s.watch(learned)
	}
	s.assign(learned[0], learned)
}

func (s *Solver) backtrack(level int) {
	if level >= len(s.levelStarts) {
		return
	}
	for _, l := range slices.Backward(s.trail[s.levelStarts[level]:]) {
		s.vars[l.variable()].value = 0
		if s.vars[l.variable()].atom {
			s.undecided = append(s.undecided, l.variable())
		}
	}
	s.trail, s.levelStarts = s.trail[:s.levelStarts[level]], s.levelStarts[:level]
	s.propagated = len(s.trail)
}

// implicant reduces the full assignment to the literals that the goal depends on. A false conjunction needs only one
// false conjunct. The choice falls on a conjunct that is needed anyway, or else on the conjunct that was assigned
// earliest.
func (s *Solver) implicant() []Formula {
	var needed, falseConjunctions []Formula
	done := map[Formula]bool{True: true}
	var need func(f Formula)
	need = func(f Formula) {
		if done[f] {
			return
		}
		done[f] = true
		switch parts := s.graph.conjuncts[f>>1]; {
		case parts == nil:
			needed = append(needed, f)
		case f.Negated():
			falseConjunctions = append(falseConjunctions, f)
		default:
			for _, part := range parts {
				need(part)
			}
		}
	}
	need(s.goal)
	for i := 0; i < len(falseConjunctions); i++ {
		best, bestCost := False, int32(0)
		for _, part := range s.graph.conjuncts[falseConjunctions[i]>>1] {
			v := s.vars[s.index[part.Positive()]]
			if v.value > 0 != part.Negated() {
				continue
			}
			cost := v.level
			if done[part.Not()] {
				cost = -1
			}
			if best == False || cost < bestCost {
				best, bestCost = part.Not(), cost
			}
		}
		need(best)
	}
	// Put the literals with the lowest decision level first. A conflict that the caller finds among those literals prunes
	// the most of the search.
	slices.SortStableFunc(needed, func(a, b Formula) int {
		return int(s.vars[s.index[a.Positive()]].level - s.vars[s.index[b.Positive()]].level)
	})
	return needed
}
