package engine

import (
	"sync"

	"github.com/mcpfw/mcpfw/lang"
)

// Match is a call that has been tried against its policy, but for history.
// It is for one goroutine at a time.
type Match struct {
	engine *Engine
	call   lang.Call
	fresh  Outcome     // with no history
	open   *evaluation // nil if history has no bearing on the call
}

// Most calls need no history, so their evaluation is over at once and its memory serves the next.
var evaluations = sync.Pool{New: func() any { return new(evaluation) }}

// Match tries a call against its policy. The call's time is its At.
func (e *Engine) Match(call lang.Call) *Match {
	m := &Match{engine: e, call: call}
	m.evaluate()
	return m
}

func (m *Match) evaluate() {
	ev := evaluations.Get().(*evaluation)
	ev.run(m.engine, &m.call)
	if m.fresh = ev.fresh; len(ev.keys) > 0 {
		m.open = ev
		return
	}
	*ev = evaluation{}
	evaluations.Put(ev)
}

// inFull evaluates the call again if it has to, for the questions that are seldom asked.
func (m *Match) inFull() *evaluation {
	if m.open != nil {
		return m.open
	}
	ev := new(evaluation)
	ev.run(m.engine, &m.call)
	return ev
}

// Keys returns, sorted, every key that [Match.Decide] may read or mark. Calls
// that share a key must be decided and stored one after the other.
func (m *Match) Keys() []Key {
	if m.open == nil {
		return nil
	}
	return m.open.keys
}

// Decide gives the outcome after the calls in h. With nil, there were none.
func (m *Match) Decide(h History) Outcome {
	if h == nil || m.open == nil {
		return m.fresh
	}
	return m.open.after(h)
}

// FlagIncrements returns the marks to store if the call's result carries the
// injection signal. They get a position of their own: the result's.
func (m *Match) FlagIncrements() []Increment { return m.inFull().flagMarks() }

// Explain lists the rules up to the one that ended the search, and then every guard.
func (m *Match) Explain(h History) []Trial { return m.inFull().explain(h) }

// OverCap returns the denial of a `cap_cost` on all tools that the spend in h
// has passed, whatever else would decide the call. The relay asks it before it spends more.
func (m *Match) OverCap(h History) (d lang.Decision, over bool) {
	if m.open == nil {
		return d, false
	}
	return m.open.capDenial(h)
}

// Overtaken reports whether the call's mark under key, made at a position, stands before
// a step that it would follow in some sequence if it were made now.
func (m *Match) Overtaken(h History, key Key, at Position) bool {
	return m.open != nil && m.open.overtaken(h, key, at)
}
