package prover

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// callSet is a set of calls, as one formula for each of the model's tools. Sets are interned, so two sets with the same
// formulas have the same address.
type callSet struct {
	id     int
	byTool []sat.Formula
}

// historyAtom is an atom that says that a sequence, a rate or a cap has triggered. It depends on the calls that
// were let through earlier.
type historyAtom struct {
	atom   sat.Formula
	within lang.Duration
	per    lang.Scope

	// For a sequence.
	steps []sequenceStep

	// For a rate or a cap.
	counted *callSet
	scope   scope
	limit   lang.Amount
	sum, by string
	present [2]*callSet  // the calls that certainly have the `sum` argument, and the `by` argument
	after   *historyAtom // a rate counts only the calls that follow its rule's sequence
	prices  *priceTable  // set only for a cap
}

type sequenceStep struct {
	*callSet
	scope   scope
	count   int
	flagged bool
}

type historyKey struct {
	policy     string
	rule       *lang.Rule
	permission bool
}

// History is true when a rule's sequence, rate and cap have all triggered.
func (s *Side) History(policy string, r *lang.Rule, guard, permission bool) sat.Formula {
	if f, ok := s.histories[historyKey{policy, r, permission}]; ok {
		return f
	}
	m, all, own := s.model, sat.True, s.For(policy, r, guard)
	counters := sync.OnceValue(func() engine.CounterIDs { return engine.CounterIDsOf(r, guard, permission, s.Doc.Egress) })
	var sequence *historyAtom
	if q := r.Sequence; q != nil {
		sequence = &historyAtom{within: q.Within, per: q.Per}
		for i := range q.After {
			step := &q.After[i]
			calls := own.callsMatching(policy, q.Per, &step.Conditions, permission)
			in := s.scopeOf(policy, q.Per, func() string { return counters().Steps[i] })
			sequence.steps = append(sequence.steps, sequenceStep{calls, in, max(step.Count, 1), step.Flagged})
		}
		sequence = m.internHistory(sequence)
		all = sequence.atom
		for _, st := range sequence.steps {
			if !slices.ContainsFunc(st.byTool, func(f sat.Formula) bool { return f != sat.False }) {
				all = sat.False // no call matches this step
			}
		}
	}
	if q := r.Rate; q != nil && (q.Sum != "" || !q.Max.IsZero()) {
		rate := m.internHistory(&historyAtom{
			within: q.Within, per: q.Per, limit: q.Max, sum: q.Sum, by: q.By, after: sequence,
			counted: own.callsMatching(policy, q.Per, &r.Conditions, false),
			scope:   s.scopeOf(policy, q.Per, func() string { return counters().Rate }),
			present: [2]*callSet{s.callsWithValue(q.Sum), s.callsWithValue(q.By)},
		})
		all = m.And(all, rate.atom)
	}
	if q := r.Cap; q != nil {
		spend := m.internHistory(&historyAtom{
			within: q.Within, per: q.Per, limit: q.Cents,
			counted: s.callsMatching(policy, q.Per, &everyCall, false),
			scope:   s.scopeOf(policy, q.Per, func() string { return spendCounter }),
			prices:  s.priceTable(),
		})
		all = m.And(all, spend.atom)
	}
	s.histories[historyKey{policy, r, permission}] = all
	return all
}

var everyCall lang.Conditions

type callSetKey struct {
	conditions *conditionFormulas // the same for equal conditions, so the policies that inherit a rule share its set
	callers    sat.Formula
}

// callsMatching returns the calls that a step, rate or cap counts. A per-policy count covers only that policy's
// callers, which matters if they differ between the sides.
func (s *Side) callsMatching(policy string, per lang.Scope, c *lang.Conditions, permission bool) *callSet {
	m := s.model
	key := callSetKey{s.formulasOf(c, permission), sat.True}
	if per == lang.PerPolicy && m.callersMoved {
		key.callers = s.CallersOf(policy)
	}
	if s.callSets[key] == nil {
		byTool := slices.Repeat([]sat.Formula{sat.False}, len(m.Tools))
		for _, t := range m.ToolsFor(c) {
			byTool[t.index] = m.And(key.callers, s.Conditions(t, c, permission))
		}
		s.callSets[key] = m.internCallSet(byTool)
	}
	return s.callSets[key]
}

// callsWithValue returns the calls that certainly have a value at a path. It returns nil for the empty path.
func (s *Side) callsWithValue(path string) *callSet {
	if path == "" {
		return nil
	}
	present := lang.Clause{Arg: []string{path}, Op: lang.OpExists, Values: []*jsonval.Value{jsonval.NewBool(true)}}
	exists := &lang.Conditions{Args: []lang.Clause{present}}
	return s.callsMatching("", lang.PerCaller, exists, true)
}

func (m *Model) newCallSet(of func(*Tool) sat.Formula) *callSet {
	byTool := make([]sat.Formula, len(m.Tools))
	for i, t := range m.Tools {
		byTool[i] = of(t)
	}
	return m.internCallSet(byTool)
}

func (m *Model) internCallSet(byTool []sat.Formula) *callSet {
	key := sat.Key(byTool)
	if m.callSets[key] == nil {
		m.callSets[key] = &callSet{len(m.callSets) + 1, byTool}
	}
	return m.callSets[key]
}

// CallersOf is true for the callers that a policy applies to.
func (s *Side) CallersOf(policy string) sat.Formula {
	if policy != s.defaultPolicy {
		return s.model.Caller(s.callers[policy]...)
	}
	others := slices.Concat(slices.Collect(maps.Values(s.callers))...)
	slices.Sort(others)
	return s.model.Caller(others...).Not()
}

func (m *Model) internHistory(h *historyAtom) *historyAtom {
	var key strings.Builder
	fmt.Fprintf(&key, "%d %s %v %s %q %q %p %p %p %p %p",
		h.within, h.per, h.scope, h.limit, h.sum, h.by, h.present[0], h.present[1], h.counted, h.after, h.prices)
	for _, st := range h.steps {
		fmt.Fprint(&key, " ", st.id, st.scope, st.count, st.flagged)
	}
	if known, ok := m.historiesByKey[key.String()]; ok {
		return m.histories[known]
	}
	h.atom = m.Atom()
	m.historiesByKey[key.String()], m.histories[h.atom] = h.atom, h
	return h
}

// historyConflict finds two literals that contradict each other: one says that a sequence, rate or cap has triggered,
// and the other denies that a second has, although the first implies the second.
func (m *Model) historyConflict(literals []sat.Formula) []sat.Formula {
	triggered, untriggered := m.splitHistory(literals)
	for _, a := range triggered {
		for _, b := range untriggered {
			if m.implies(a, b) {
				return []sat.Formula{a.atom, b.atom.Not()}
			}
		}
	}
	return nil
}

func (m *Model) splitHistory(literals []sat.Formula) (triggered, untriggered []*historyAtom) {
	for _, l := range literals {
		if h := m.histories[l.Positive()]; h != nil && l.Negated() {
			untriggered = append(untriggered, h)
		} else if h != nil {
			triggered = append(triggered, h)
		}
	}
	return triggered, untriggered
}

// implies reports whether the second history atom provably triggers whenever the first does, after the same earlier
// calls.
func (m *Model) implies(a, b *historyAtom) bool {
	sameKind := (a.steps == nil) == (b.steps == nil) && (a.prices == nil) == (b.prices == nil)
	if !sameKind || a.within > b.within {
		return false
	}
	if a.steps != nil {
		return m.sequenceImplies(a, b)
	}
	return a.limit.Cmp(b.limit) >= 0 && a.sum == b.sum && a.by == b.by && m.isWithin(a.scope, b.scope) &&
		a.readsSameValues(b) &&
		(b.after == nil || a.after != nil && m.implies(a.after, b.after)) &&
		(a.prices == nil || m.neverCostlier(a.prices, b.prices)) && m.isSubset(a.counted, b.counted)
}

// readsSameValues reports whether two rates with the same `sum` and `by` see the same values in the calls that h
// counts. A changed schema can make them differ.
func (h *historyAtom) readsSameValues(other *historyAtom) bool {
	for i, counted := range h.counted.byTool {
		for j, present := range h.present {
			if present != nil && counted != sat.False && present.byTool[i] != other.present[j].byTool[i] {
				return false
			}
		}
	}
	return true
}

// sequenceImplies reports whether all series of calls that complete the first sequence provably complete the second
// too.
func (m *Model) sequenceImplies(a, b *historyAtom) bool {
	wanted, taken := b.steps, 0
	for _, have := range a.steps {
		for left := have.count; left > 0 && len(wanted) > 0; {
			want := wanted[0]
			if have.flagged != want.flagged || !m.isWithin(have.scope, want.scope) ||
				!m.isSubset(have.callSet, want.callSet) {
				break
			}
			n := min(left, want.count-taken)
			left, taken = left-n, taken+n
			if taken == want.count {
				wanted, taken = wanted[1:], 0
			}
		}
	}
	return len(wanted) == 0
}

// isSubset reports whether every call in the first set is provably in the second.
func (m *Model) isSubset(a, b *callSet) bool {
	proved, ok := m.subsets[[2]*callSet{a, b}]
	if !ok {
		proved = true
		for i := 0; i < len(m.Tools) && proved && a != b; i++ {
			inA, inB := a.byTool[i], b.byTool[i]
			proved = inA == sat.False || inA == inB || m.Impossible(m.Tools[i], m.And(inA, inB.Not()))
		}
		m.subsets[[2]*callSet{a, b}] = proved
	}
	return proved
}
