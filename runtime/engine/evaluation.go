package engine

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect"
)

// evaluation is the work in progress on one call.
type evaluation struct {
	facts
	engine *Engine
	policy *policy // nil if there is none, or the call is malformed
	cost   lang.Amount

	rules, guards []hit
	shadows       bool // some hit is of a rule in shadow
	tallies       []tally
	keys          []Key
	validated     bool
	misshapen     string // why the arguments do not fit the schema
	rewrites      []*rewrite
	rewritten     bool // this is a redacted call, judged again

	// fresh is the outcome with no history, which is the only one if there are no keys.
	fresh Outcome
	room  [2]hit
}

// hit is a rule whose conditions hold, but for those on history.
type hit struct {
	*rule
	certain bool // a hold whose conditions hold as permissions too
	finds   bool // a sanitize with something to replace
}

// maxName bounds a call's tool, skill, caller and run, in bytes.
const maxName = 1024

// run does all that needs no history, on an empty evaluation.
func (m *evaluation) run(e *Engine, call *lang.Call) {
	m.engine = e
	defer func() {
		if recover() != nil {
			m.refuse("the call could not be evaluated")
		}
	}()
	e.learn(&m.facts, *call)
	m.policy, m.cost = e.policyOf(&m.call), e.cost(&m.call)
	switch fault := m.fault(); {
	case fault != "":
		m.refuse(fault)
	case m.policy == nil:
		m.fresh = Outcome{Decision: e.unpoliced(), Gap: e.doc.Observe, CostCents: m.cost}
	default:
		m.collect()
		if detect.ScanValue(call.Args, detect.Injection)|detect.ScanValue(call.Inputs, detect.Injection) != 0 {
			m.fresh.Signals = []string{lang.InjectionSignal}
		}
		// This also validates and redacts, so that Decide need not.
		m.decide(&m.fresh, noHistory{})
	}
}

func (e *Engine) unpoliced() lang.Decision {
	return lang.Decision{Verdict: lang.Allow, Rule: lang.RuleDefault, Reason: "no policy applies to this caller", Bundle: e.digest}
}

const noSuchPolicy = "the call names a policy that does not exist"

// fault says why the call is none that could be judged, or "".
func (m *evaluation) fault() string {
	switch c := &m.call; {
	case c.Tool == "":
		return "the call names no tool"
	case max(len(c.Tool), len(c.Skill), len(c.Caller), len(c.Run)) > maxName:
		return fmt.Sprintf("the name of the call's tool, skill, caller or run is longer than %d bytes", maxName)
	case c.Surface != lang.SurfaceMCP && !slices.Contains(lang.Surfaces(), c.Surface):
		return "the call's surface is unknown"
	case c.Policy != "" && m.policy == nil:
		return noSuchPolicy
	}
	return ""
}

func (m *evaluation) refuse(reason string) {
	m.fresh = Outcome{Decision: m.engine.denial(m.policy, lang.RuleSchema, reason)}
	m.policy, m.keys = nil, nil
}

// collect finds the rules that could decide, whatever the history, and the counts that the call adds to.
func (m *evaluation) collect() {
	m.rules, m.guards = m.room[:0:1], m.room[1:1]
	for r := range m.policy.rules.fitting(m.call.Tool) {
		if !r.when.hold(&m.facts) {
			continue
		}
		h := m.newHit(r)
		m.rules = append(m.rules, h)
		if !r.shadow && !r.source.NeedsHistory() && (r.verdict != lang.PendingApproval || h.certain) {
			break
		}
	}
	for r := range m.policy.guards.fitting(m.call.Tool) {
		if r.when.hold(&m.facts) {
			m.guards = append(m.guards, m.newHit(r))
		}
	}
	for c := range m.policy.counters.fitting(m.call.Tool) {
		if c.when.hold(&m.facts) {
			t := m.newTally(c)
			m.tallies, m.keys = append(m.tallies, t), append(m.keys, t.keys...)
			m.willRead(c.after)
		}
	}
	for _, mark := range m.policy.spendMarks(&m.call, m.cost) {
		m.keys = append(m.keys, mark.Key)
	}
	slices.SortFunc(m.keys, func(a, b Key) int { return bytes.Compare(a[:], b[:]) })
	m.keys = slices.Compact(m.keys)
}

func (m *evaluation) newHit(r *rule) hit {
	h := hit{rule: r}
	m.shadows = m.shadows || r.shadow
	m.willRead(r.sequence)
	if limit := r.source.Cap; limit != nil {
		m.keys = append(m.keys, m.policy.key(spending, limit.Per, &m.call, ""))
	}
	if h.certain = r.sure != nil && r.sure.when.hold(&m.facts); h.certain {
		m.willRead(r.sure.sequence)
	}
	h.finds = r.verdict == lang.Sanitize && (r.redact.finds(m.call.Args) || r.redact.finds(m.call.Inputs))
	return h
}
