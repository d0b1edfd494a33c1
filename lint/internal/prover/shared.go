package prover

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

// A count with `per: subject` follows a person from caller to caller, and so from policy to policy. But a call is counted
// only if its own policy keeps the same counter. So what such a rule sees depends on the other policies.

// CountedCallers is true for the callers whose calls a counter with `per: subject` counts.
func (s *Side) CountedCallers(id string) sat.Formula {
	if s.sharedCounters == nil {
		s.findSharedCounters()
	}
	if callers, ok := s.sharedCounters[id]; ok {
		return callers
	}
	return sat.False
}

func (s *Side) findSharedCounters() {
	s.sharedCounters = map[string]sat.Formula{}
	for _, policy := range append(slices.Sorted(maps.Keys(s.callers)), s.defaultPolicy) {
		var ids []string
		for r, guard := range s.Doc.Policies[policy].AllRules() {
			ids = append(ids, s.CountersPerSubject(r, guard)...)
		}
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			s.sharedCounters[id] = s.model.Or(s.CountedCallers(id), s.CallersOf(policy))
		}
	}
}

// CountersPerSubject lists the counters with `per: subject` that a rule keeps.
func (s *Side) CountersPerSubject(r *lang.Rule, guard bool) (ids []string) {
	if r.Sequence != nil && r.Sequence.Per == lang.PerSubject {
		ids = engine.CounterIDsOf(r, guard, r.IsPermission(guard), s.Doc.Egress).Steps
		if r.Verdict == lang.PendingApproval && r.Rate == nil && s.isValidPermission(r) { // see [Side.EndsSearch]
			ids = append(ids, engine.CounterIDsOf(r, guard, true, s.Doc.Egress).Steps...)
		}
	}
	if r.Rate != nil && r.Rate.Per == lang.PerSubject {
		ids = append(ids, engine.CounterIDsOf(r, guard, false, s.Doc.Egress).Rate)
	}
	if r.Cap != nil && r.Cap.Per == lang.PerSubject {
		ids = append(ids, spendCounter)
	}
	return ids
}

const spendCounter = "spend"

// scope says whose earlier calls a counter sees.
type scope struct {
	per lang.Scope
	// These are set only for `per: subject`. ownPolicy says that no other policy's callers are counted.
	callers   sat.Formula
	ownPolicy bool
}

// scopeOf returns the scope of one of a policy's counters. id is called only for `per: subject`.
func (s *Side) scopeOf(policy string, per lang.Scope, id func() string) scope {
	if per != lang.PerSubject {
		return scope{per: per}
	}
	callers := s.CountedCallers(id())
	return scope{per, callers, callers == sat.False || callers == s.CallersOf(policy)}
}

// isWithin reports whether every earlier call that the first scope sees is provably seen by the second. A run has one
// caller and one subject. Neither of those is within the other.
func (m *Model) isWithin(a, b scope) bool {
	switch {
	case a.per != lang.PerSubject:
		return a.per == b.per || a.per == lang.PerRun || b.per == lang.PerPolicy
	case b.per == lang.PerSubject:
		return m.Impossible(m.Unpinned(), m.And(a.callers, b.callers.Not()))
	}
	return b.per == lang.PerPolicy && a.ownPolicy
}
