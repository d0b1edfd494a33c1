package prover

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// step is a set of earlier calls, as a formula for each of the model's tools. Equal steps are one value.
type step struct {
	id int
	by []F
}

// past is an atom about the calls that were let through earlier: a sequence, a rate or a cap.
type past struct {
	atom   F
	within lang.Duration
	per    lang.Scope

	stages []stage // of a sequence

	counted *step // by a rate; for a cap, whose calls
	limit   lang.Amount
	sum, by string
	sure    [2]*step // the calls in which a server is sure to see sum and by, as the schemas declare them
	after   *past    // a rate counts only calls that follow its rule's sequence
	prices  *prices
}

type stage struct {
	*step
	count   int
	flagged bool
}

type historyKey struct {
	policy     string
	rule       *lang.Rule
	permission bool
}

// History holds when a rule's conditions on earlier calls do.
func (s *Side) History(policy string, r *lang.Rule, permission bool) F {
	if f, ok := s.histories[historyKey{policy, r, permission}]; ok {
		return f
	}
	m, all := s.model, sat.True
	var sequence *past
	if q := r.Sequence; q != nil {
		sequence = &past{within: q.Within, per: q.Per}
		for i := range q.After {
			written := &q.After[i]
			sequence.stages = append(sequence.stages, stage{s.step(policy, q.Per, &written.Conditions, permission), max(written.Count, 1), written.Flagged})
		}
		sequence = m.intern(sequence)
		all = sequence.atom
		for _, st := range sequence.stages {
			if !slices.ContainsFunc(st.by, func(f F) bool { return f != sat.False }) {
				all = sat.False
			}
		}
	}
	if q := r.Rate; q != nil && (q.Sum != "" || !q.Max.IsZero()) {
		all = m.And(all, m.intern(&past{
			within: q.Within, per: q.Per, counted: s.step(policy, q.Per, &r.Conditions, false), limit: q.Max,
			sum: q.Sum, by: q.By, sure: [2]*step{s.having(q.Sum), s.having(q.By)}, after: sequence,
		}).atom)
	}
	if q := r.Cap; q != nil {
		counted := s.step(policy, q.Per, &everyCall, false)
		all = m.And(all, m.intern(&past{within: q.Within, per: q.Per, counted: counted, limit: q.Cents, prices: s.prices()}).atom)
	}
	s.histories[historyKey{policy, r, permission}] = all
	return all
}

var everyCall lang.Conditions

func (s *Side) step(policy string, per lang.Scope, c *lang.Conditions, permission bool) *step {
	m, whose := s.model, sat.True
	if per == lang.PerPolicy && !m.sameCallers() {
		whose = s.Judged(policy)
	}
	return m.newStep(func(t *Tool) F { return m.And(whose, s.Conditions(t, c, permission)) })
}

// having is the calls that surely have a value at a path, or nil for no path.
func (s *Side) having(path string) *step {
	if path == "" {
		return nil
	}
	exists := &lang.Conditions{Args: []lang.Clause{{Arg: []string{path}, Op: lang.OpExists, Values: []*jsonval.Value{jsonval.NewBool(true)}}}}
	return s.model.newStep(func(t *Tool) F { return s.Conditions(t, exists, true) })
}

func (m *Model) newStep(of func(*Tool) F) *step {
	by := make([]F, len(m.Tools))
	for i, t := range m.Tools {
		by[i] = of(t)
	}
	key := sat.Key(by)
	if m.steps[key] == nil {
		m.steps[key] = &step{len(m.steps) + 1, by}
	}
	return m.steps[key]
}

// Judged holds for the callers whom a policy judges.
func (s *Side) Judged(policy string) F {
	stranger := s.Doc.PolicyFor("") == policy
	var odd []string
	for _, caller := range slices.Sorted(maps.Keys(s.Doc.Callers)) {
		if (s.Doc.PolicyFor(caller) == policy) != stranger {
			odd = append(odd, caller)
		}
	}
	return s.model.Caller(odd...).Is(!stranger)
}

// sameCallers reports whether every caller has a policy of the same name on both sides.
func (m *Model) sameCallers() bool {
	a, b := m.Sides[0], m.Sides[len(m.Sides)-1]
	callers := slices.Concat([]string{""}, slices.Collect(maps.Keys(a.Doc.Callers)), slices.Collect(maps.Keys(b.Doc.Callers)))
	return !slices.ContainsFunc(callers, func(caller string) bool { return a.Doc.PolicyFor(caller) != b.Doc.PolicyFor(caller) })
}

func (m *Model) intern(p *past) *past {
	var key strings.Builder
	fmt.Fprintf(&key, "%d %s %s %q %q %p %p %p %p %p", p.within, p.per, p.limit, p.sum, p.by, p.sure[0], p.sure[1], p.counted, p.after, p.prices)
	for _, st := range p.stages {
		fmt.Fprint(&key, " ", st.id, st.count, st.flagged)
	}
	if known, ok := m.pastsBy[key.String()]; ok {
		return m.pasts[known]
	}
	p.atom = m.Atom()
	m.pastsBy[key.String()], m.pasts[p.atom] = p.atom, p
	return p
}

// pastConflict finds a literal that holds and one that cannot then be false.
func (m *Model) pastConflict(literals []F) []F {
	holding, failing := m.pastLiterals(literals)
	for _, a := range holding {
		for _, b := range failing {
			if m.follows(a, b) {
				return []F{a.atom, b.atom.Not()}
			}
		}
	}
	return nil
}

func (m *Model) pastLiterals(literals []F) (holding, failing []*past) {
	for _, l := range literals {
		if p := m.pasts[l.Plain()]; p != nil && l.Negated() {
			failing = append(failing, p)
		} else if p != nil {
			holding = append(holding, p)
		}
	}
	return holding, failing
}

var breadth = map[lang.Scope]int{lang.PerRun: 0, lang.PerCaller: 1, lang.PerPolicy: 2}

// follows reports whether b certainly holds when a does, after the same earlier calls.
func (m *Model) follows(a, b *past) bool {
	if a.within > b.within || breadth[a.per] > breadth[b.per] || (a.stages == nil) != (b.stages == nil) || (a.prices == nil) != (b.prices == nil) {
		return false
	}
	if a.stages != nil {
		return m.embeds(a, b)
	}
	return a.limit.Cmp(b.limit) >= 0 && a.sum == b.sum && a.by == b.by && a.readsAs(b) &&
		(b.after == nil || a.after != nil && m.follows(a.after, b.after)) &&
		(a.prices == nil || m.noDearer(a.prices, b.prices)) && m.entails(a.counted, b.counted)
}

// readsAs reports whether two rates with one sum and by find the same values in the calls that p counts.
func (p *past) readsAs(other *past) bool {
	for i, counted := range p.counted.by {
		for j, sure := range p.sure {
			if sure != nil && counted != sat.False && sure.by[i] != other.sure[j].by[i] {
				return false
			}
		}
	}
	return true
}

// embeds reports whether the calls that make up sequence a also make up b.
func (m *Model) embeds(a, b *past) bool {
	wanted, taken := b.stages, 0
	for _, have := range a.stages {
		for left := have.count; left > 0 && len(wanted) > 0 && have.flagged == wanted[0].flagged && m.entails(have.step, wanted[0].step); {
			n := min(left, wanted[0].count-taken)
			if left, taken = left-n, taken+n; taken == wanted[0].count {
				wanted, taken = wanted[1:], 0
			}
		}
	}
	return len(wanted) == 0
}

// entails reports whether every call of a is certainly one of b.
func (m *Model) entails(a, b *step) bool {
	sure, ok := m.entailed[[2]*step{a, b}]
	if !ok {
		sure = true
		for i := 0; i < len(m.Tools) && sure; i++ {
			sure = m.Impossible(m.Tools[i], m.And(a.by[i], b.by[i].Not()))
		}
		m.entailed[[2]*step{a, b}] = sure
	}
	return sure
}
