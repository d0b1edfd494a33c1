package prover

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// TrustBound says how a side's trusted values relate to those that its entries vouch for.
type TrustBound uint8

// The bounds.
const (
	ExactTrust TrustBound = iota
	// MoreTrust lets rules go by further entries, as they do in a policy that extends theirs.
	MoreTrust
	// LessTrust leaves out some of the values that results vouch for, as stricter `output` does.
	LessTrust
	// NoTrust leaves out all values.
	NoTrust
)

// trustSet is a [clause.Trust]. Sets are interned, so those with the same entries for the same tools have the same address.
//
// One set is within another if each value that a prompt or a result adds to it is also added to the other, for as long. A
// value that was sent while it was untrusted is no exception, since it was then untrusted in the first set too.
type trustSet struct {
	id       int
	side     *Side // the first that has this set
	bound    TrustBound
	prompt   lang.Duration // how long a prompt's words are trusted; 0 for not at all
	entries  []trustEntry  // for results
	readOnly *callSet      // what these calls send is no echo later
	disputed []string      // tools that are not among those
}

type trustEntry struct {
	conditions *lang.Conditions
	calls      *callSet
	fields     []match.ArgPath
	within     lang.Duration
}

// ToolsOf returns the conditions on tools that an entry of `trust` has.
func ToolsOf(source lang.TrustSource) *lang.Conditions {
	return &lang.Conditions{Tool: source.Tool, ExceptTool: source.ExceptTool, ReadOnly: source.ReadOnly}
}

// ReadsTrust reports whether a rule, or a step of its sequence, asks if a value is trusted.
func ReadsTrust(r *lang.Rule) bool {
	if r.Sequence == nil {
		return r.ReadsTrust()
	}
	return r.ReadsTrust() || slices.ContainsFunc(r.Sequence.After, func(s lang.SequenceStep) bool { return s.ReadsTrust() })
}

// For returns the side as a rule of a policy sees it, with the trusted values that the rule goes by. Without that, its
// methods take any values to be trusted.
func (s *Side) For(policy string, r *lang.Rule, guard bool) *Side {
	if !ReadsTrust(r) {
		return s
	}
	own := *s
	own.trusting = clause.Trusting{InRestriction: !r.IsPermission(guard)}
	if set := s.trustOf(policy, r, guard); set != nil {
		own.trusting.Trust = set
	}
	return &own
}

// TrustsAlike reports whether a rule goes by the same trusted values in two sides' policies.
func (m *Model) TrustsAlike(policies [2]string, r *lang.Rule, guard bool) bool {
	return !ReadsTrust(r) || m.Sides[0].trustOf(policies[0], r, guard) == m.Sides[1].trustOf(policies[1], r, guard)
}

// TrustOwner returns the policy whose entries a rule goes by.
func TrustOwner(policy string, r *lang.Rule, guard bool) string {
	if guard {
		return cmp.Or(r.From, policy)
	}
	return policy
}

type trustKey struct {
	owner string
	bound TrustBound
}

// trustOf returns nil if nothing is trusted.
func (s *Side) trustOf(policy string, r *lang.Rule, guard bool) *trustSet {
	key := trustKey{TrustOwner(policy, r, guard), s.Trust}
	if guard && key.bound == MoreTrust {
		key.bound = ExactTrust
	}
	set, known := s.trustSets[key]
	if !known {
		set = s.newTrustSet(key)
		s.trustSets[key] = set
	}
	return set
}

func (s *Side) newTrustSet(key trustKey) *trustSet {
	m, policies := s.model, s.Doc.Policies
	set, text := &trustSet{side: s, bound: key.bound}, ""
	for _, source := range policies[key.owner].Trust {
		if source.Prompt {
			set.prompt = max(set.prompt, source.Within)
			continue
		}
		if m.mayVouch == nil {
			m.findPassingCalls()
		}
		e := trustEntry{conditions: ToolsOf(source), within: source.Within}
		if source.ReadOnly != nil {
			disputed := policies[cmp.Or(source.From, key.owner)].Written.DisputedTools
			e.conditions.ExceptTool = slices.Concat(source.ExceptTool, disputed)
		}
		for _, field := range source.Fields {
			path, _ := match.ParseArgPath(field) // The engine has validated it.
			e.fields = append(e.fields, path)
		}
		e.calls = s.earlierCalls(m.mayVouch, e.conditions)
		set.entries, text = append(set.entries, e), text+fmt.Sprint(e.calls.id, e.fields, e.within, ";")
	}
	if set.entries != nil {
		set.disputed = s.Doc.DisputedTools()
		set.readOnly = s.earlierCalls(m.maySend, &lang.Conditions{ReadOnly: new(true), ExceptTool: set.disputed})
		text += fmt.Sprint(set.readOnly.id)
	} else if set.bound == LessTrust {
		set.bound = ExactTrust
	}
	if set.prompt == 0 && set.entries == nil && set.bound == ExactTrust || set.bound == NoTrust {
		return nil
	}
	text += fmt.Sprint(" ", set.prompt, set.bound)
	if m.trustSets[text] == nil {
		set.id, m.trustSets[text] = len(m.trustSets)+1, set
	}
	return m.trustSets[text]
}

// earlierCalls returns those of some calls that meet conditions on tools.
func (s *Side) earlierCalls(among *callSet, c *lang.Conditions) *callSet {
	m, f := s.model, s.formulasOf(c, false)
	return m.newCallSet(func(t *Tool) sat.Formula { return m.And(among.byTool[t.index], s.applicable(t, c, f)) })
}

// findPassingCalls sets the calls that may vouch for a value, and those that may send one.
func (m *Model) findPassingCalls() {
	onEverySide := func(counts func(lang.Policy) bool) *callSet {
		calls := m.newCallSet(func(*Tool) sat.Formula { return sat.True })
		for _, side := range m.Sides {
			own := side.mayPassUnder(counts)
			calls = m.newCallSet(func(t *Tool) sat.Formula { return m.And(calls.byTool[t.index], own[t.index]) })
		}
		return calls
	}
	m.mayVouch = onEverySide(func(p lang.Policy) bool { return len(p.Trust) > 0 })
	m.maySend = onEverySide(func(p lang.Policy) bool { return len(p.Trust) > 0 || !p.Disabled })
}

// mayPassUnder has, for each tool, the calls that are not denied outright by every policy that counts.
func (s *Side) mayPassUnder(counts func(lang.Policy) bool) []sat.Formula {
	m := s.model
	var globs []string
	enforcesPins := true
	for _, p := range s.Doc.Policies {
		if counts(p) {
			globs, enforcesPins = append(globs, p.UnblockedTools()...), enforcesPins && !p.Shadow
		}
	}
	if globs == nil { // the side trusts nothing, and so says nothing of the other's calls
		globs, enforcesPins = []string{"*"}, false
	}
	globs = slices.Compact(slices.Sorted(slices.Values(globs)))
	byTool := slices.Repeat([]sat.Formula{sat.False}, len(m.Tools))
	for _, t := range m.PinnedMatching(globs) {
		byTool[t.index] = sat.True
	}
	byTool[m.Unpinned().index] = m.Named(m.Unpinned(), globs...)
	for i, t := range m.Tools {
		if enforcesPins && byTool[i] != sat.False {
			byTool[i] = m.And(byTool[i], s.missingFromPins(t).Not())
		}
	}
	return byTool
}

// Within implements [clause.Trust].
func (a *trustSet) Within(other clause.Trust) bool {
	b, m := other.(*trustSet), a.side.model
	if a == b {
		return true
	}
	proved, known := m.trustSubsets[[2]*trustSet{a, b}]
	if !known {
		proved = a.bound != MoreTrust && a.prompt <= b.prompt && (a.entries == nil || m.resultsWithin(a, b))
		m.trustSubsets[[2]*trustSet{a, b}] = proved
	}
	return proved
}

func (m *Model) resultsWithin(a, b *trustSet) bool {
	if b.bound == LessTrust && a.bound != LessTrust || b.entries != nil && !m.isSubset(a.readOnly, b.readOnly) {
		return false
	}
	for _, e := range a.entries {
		for _, field := range e.fields {
			covering := slices.DeleteFunc(slices.Clone(b.entries), func(other trustEntry) bool {
				covers := func(outer match.ArgPath) bool { return trustsAllOf(outer.Steps(), field.Steps()) }
				return other.within < e.within || !slices.ContainsFunc(other.fields, covers)
			})
			calls := m.newCallSet(func(t *Tool) sat.Formula {
				some := m.isResourceOrPrompt(t) // no tool's result
				for _, other := range covering {
					some = m.Or(some, other.calls.byTool[t.index])
				}
				return some
			})
			if !m.isSubset(e.calls, calls) {
				return false
			}
		}
	}
	return true
}
