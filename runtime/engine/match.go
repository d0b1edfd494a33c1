package engine

import (
	"math"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// Match is a call that has been tested against every condition of its policy, except those that need history.
// It is not safe for concurrent use.
type Match struct {
	ev       evaluation
	readings []*Match  // the call under each other name that its tool may have
	coercion *coercion // set if the arguments need converting
	keys     []Key

	script   *Script  // if the call is one; ev then has only its facts and policy
	parts    []*Match // of the script's calls
	deciding int      // the part that decided last
}

// Match is the first step of a decision. It treats call.At as the current time.
func (e *Engine) Match(call lang.Call) *Match {
	m := new(Match)
	m.run(e, &call)
	return m
}

// run is apart from [Engine.Match] so that the compiler inlines that, and a Match can stay on its caller's stack.
func (m *Match) run(e *Engine, call *lang.Call) {
	if m.script = e.Split(*call); m.script != nil {
		m.ev.engine, m.ev.policy = e, e.policyOf(call)
		e.gatherFacts(&m.ev.facts, call)
		m.parts = mapSlice(m.script.Calls, e.Match)
		m.keys = sortedKeys(slices.Concat(mapSlice(m.parts, (*Match).Keys)...))
		return
	}
	m.ev.run(e, call)
	if isDenial(&m.ev.withoutHistory.Decision) {
		m.coerce(e, call)
	}
	m.ev.parsed.ClearCache() // A match may wait for the store, and parsed arguments can be large.
	m.keys = m.ev.keys
	if asSent := m.asSent(); asSent != nil {
		m.keys = sortedKeys(slices.Concat(m.keys, asSent.ev.keys))
	} else if m.coercion != nil {
		call = new(m.ev.call) // other readings are of the call that runs
	}
	for _, other := range e.otherReadings(call) {
		reading := e.Match(other)
		m.readings, m.keys = append(m.readings, reading), sortedKeys(slices.Concat(m.keys, reading.keys))
	}
}

// Keys returns, sorted, every key that [Match.Decide] may increment, or may read while calls increment it.
// Calls that share a key must be decided and stored one after the other.
func (m *Match) Keys() []Key { return m.keys }

// Decide returns the outcome, given the earlier calls in h. A nil h means that there were none.
func (m *Match) Decide(h History) Outcome {
	if m.script != nil {
		return m.decideScript(h)
	}
	o := m.ev.withoutHistory
	if h != nil && len(m.ev.keys) > 0 {
		o = m.ev.decideWithHistory(m.ev.withFormerKeys(h))
	}
	if m.coercion != nil {
		m.coercion.apply(&o, &m.ev, h)
	}
	for _, reading := range m.readings {
		other := reading.Decide(h)
		if reading.ev.call.Tool != m.ev.call.Tool && len(o.Coerced)+len(other.Coerced) > 0 &&
			!o.Args.Equal(other.Args) && other.Verdict != lang.Deny {
			// Redacted arguments are converted too, and the other tool's rules have not seen that conversion.
			other.Verdict, other.Reason = lang.Deny, "the two are converted or redacted differently"
		}
		o.AddReading(other, func(reason string) string {
			return ambiguityReason(reason, &m.ev.call, reading.ev.call.Tool)
		})
	}
	return o
}

// FlagIncrements returns the increments to store if the call's result is flagged as a prompt injection.
// Store them when the result arrives, so that history orders them after any calls made while this one was running.
func (m *Match) FlagIncrements() (increments []Increment) {
	ev := &m.ev
	if ev.policy == nil {
		return nil
	}
	count := func(c *counter) {
		increments = union(increments, []Increment{newIncrement(ev.key(c, ""), c.per, &ev.call, one, c.retention)})
	}
	sources, areKnown := ev.engine.sources(&ev.call)
	if !areKnown {
		for _, entry := range ev.policy.flagCounters.entries {
			count(entry.item)
		}
		return increments
	}
	if asSent := m.asSent(); asSent != nil {
		increments = asSent.FlagIncrements()
	}
	for _, call := range slices.Concat(sources, ev.engine.otherReadings(&ev.call), []lang.Call{ev.call}) {
		var f facts
		ev.engine.gatherFacts(&f, &call)
		for c := range ev.policy.flagCounters.matching(call.Tool) {
			// A script's own text is no source, and arguments that are not known may be any.
			isOnlyWrapper := len(sources) > 0 && isFromCodex(&call) && !namesTool(c.when.source.Tool, call.Tool)
			if !isOnlyWrapper && (c.when.match(&f) || f.skips(c.when.source)) {
				count(c)
			}
		}
	}
	return increments
}

// OverCap returns a denial if the spend in h exceeds a `cap_cost` that covers all tools, even if an earlier rule would
// allow the call. The LLM relay checks this before each request to a model, since the request itself costs money.
func (m *Match) OverCap(h History) (d lang.Decision, over bool) {
	ev := &m.ev
	if ev.policy == nil {
		return d, false
	}
	filter := withoutShadowRules
	h = ev.withFormerKeys(h)
	if ev.policy.shadow {
		filter = baseGuardsOnly
	}
	for _, r := range slices.Concat(ev.rules, ev.guards) {
		if r.source.Cap != nil && r.coversAllTools() && filter.includes(r.rule) && ev.matchesHistory(r.rule, h) {
			return ev.engine.denial(ev.policy, r.source.ID, r.reason), true
		}
	}
	return d, false
}

// IsOutOfOrder reports whether a call that was counted under a key, at [Position] `at`, must be counted again. That is
// so if a sequence's previous step has been counted since: the call runs after that step, and history must show it.
func (m *Match) IsOutOfOrder(h History, key Key, at Position) bool {
	ev := &m.ev
	isOutOfOrder := func(other *Match) bool { return other.IsOutOfOrder(h, key, at) }
	if slices.ContainsFunc(m.readings, isOutOfOrder) || slices.ContainsFunc(m.parts, isOutOfOrder) ||
		m.asSent() != nil && isOutOfOrder(m.asSent()) {
		return true
	}
	if len(ev.keys) == 0 {
		return false
	}
	for _, added := range ev.contributions {
		for _, c := range added.counter.previousSteps {
			latest, ok := h.Latest(ev.key(c, ""), ev.call.At.Add(-c.retention), math.MaxInt64, 1)
			if ok && latest > at && slices.Contains(added.keys, key) {
				return true
			}
		}
	}
	return false
}
