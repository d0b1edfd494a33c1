package prover

import (
	"cmp"
	"fmt"
	"iter"
	"math/big"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// MaxTraceCalls bounds the calls in one trace.
const MaxTraceCalls = 10_000

// trace is a series of calls that ends with a candidate's call.
type trace struct {
	before      []lang.Step
	last        lang.Call
	wait        lang.Duration // before the last call
	prompt      string
	promptIsOld bool // it comes before the wait, and not again after it
}

// historyBuilder builds the earlier calls that trigger the sequences, rates and caps that a candidate needs.
type historyBuilder struct {
	*Candidate
	*EarlierCalls
}

// EarlierCalls finds and caches the calls that go before the last one in a trace.
type EarlierCalls struct {
	passes func(*Tool) sat.Formula
	found  map[string]lang.Call
}

// NewEarlierCalls returns an empty cache. The function gives, for each tool, the formula for the calls that get
// through. Only such calls are used as earlier calls.
func NewEarlierCalls(passes func(*Tool) sat.Formula) *EarlierCalls {
	return &EarlierCalls{passes, map[string]lang.Call{}}
}

// Traces yields series of calls that end with the candidate's call. The earlier calls are guesses at the history
// that the candidate assumes, so replay each series in the engine to see if it works.
func (c *Candidate) Traces(earlier *EarlierCalls) iter.Seq[[]lang.Step] {
	const maxTraces = 48
	b := historyBuilder{c, earlier}
	traces := []trace{{last: c.Call}}
	for _, h := range slices.Concat(c.untriggered, c.triggered) {
		if h.sum != "" {
			traces[0].last = withAmount(traces[0].last, c.tool, h, amountOrSmall(h, traces[0].last))
		}
	}
	// Sequences go first, because a rate counts only the calls that follow its sequence.
	triggered := slices.Clone(c.triggered)
	slices.SortStableFunc(triggered, func(a, b *historyAtom) int { return min(len(b.steps), 1) - min(len(a.steps), 1) })
	for _, h := range triggered {
		var next []trace
		for _, tr := range traces {
			next = append(next, b.tracesTriggering(h, tr)...)
		}
		// Also keep one trace as it is: its calls may be enough to trigger h.
		traces = append(next[:min(len(next), maxTraces)], traces[0])
	}
	for i := len(traces) - 1; i >= 0; i-- {
		var ok bool
		if traces[i], ok = b.withVouchers(traces[i]); !ok {
			traces = slices.Delete(traces, i, i+1)
		}
	}
	return func(yield func([]lang.Step) bool) {
		left := 3 * MaxTraceCalls
		for _, vary := range b.variations() {
			for _, tr := range traces {
				if len(tr.before) >= min(left, MaxTraceCalls) {
					continue
				}
				left -= len(tr.before)
				vary(&tr)
				if !yield(tr.steps()) {
					return
				}
			}
		}
	}
}

// steps returns the trace's calls, with its prompt.
func (tr trace) steps() []lang.Step {
	if tr.promptIsOld && len(tr.before) == 0 { // a prompt needs a call beside it
		tr = tr.withEarlier(tr.last, 1)
	}
	steps := tr.timedSteps()
	steps[0].Prompt = tr.prompt
	if last := len(steps) - 1; !tr.promptIsOld && (tr.wait > 0 || steps[last].Call.Run != steps[0].Call.Run) {
		steps[last].Prompt = tr.prompt
	}
	return steps
}

// timedSteps returns the trace's calls. If one of them needs a time, all but the last are made then, and the last after the
// wait.
func (tr trace) timedSteps() []lang.Step {
	steps, at := slices.Clone(tr.before), tr.last.At
	for _, step := range steps {
		at = cmp.Or(at, step.Call.At)
	}
	if at.IsZero() {
		return append(steps, lang.Step{Wait: tr.wait, Call: &tr.last})
	}
	for i, step := range steps {
		steps[i].Call = new(*step.Call)
		steps[i].Call.At = at
	}
	tr.last.At = at.Add(time.Duration(tr.wait))
	return append(steps, lang.Step{Call: &tr.last})
}

// tracesTriggering returns variants of tr that may trigger the sequence, rate or cap h.
func (b historyBuilder) tracesTriggering(h *historyAtom, tr trace) []trace {
	switch {
	case h.steps != nil:
		return b.tracesCompletingSequence(h, tr)
	case h.prices != nil:
		return b.tracesOverCap(h, tr)
	case h.sum != "":
		return b.tracesOverSum(h, tr)
	}
	var traces []trace
	for _, call := range append([]lang.Call{tr.last}, b.callsIn(h.counted)...) {
		traces = append(traces, tr.withEarlier(call, quotient(h.limit.Rat(), one)))
	}
	return traces
}

var one = big.NewRat(1, 1)

// quotient returns a/b, rounded down, and at most MaxTraceCalls.
func quotient(a, b *big.Rat) int {
	q := new(big.Rat).Quo(a, b)
	if n := new(big.Int).Quo(q.Num(), q.Denom()); n.IsInt64() {
		return int(min(n.Int64(), MaxTraceCalls))
	}
	return MaxTraceCalls
}

func (tr trace) withEarlier(call lang.Call, times int) trace {
	tr.before = slices.Concat(tr.before, slices.Repeat([]lang.Step{{Call: &call}}, min(times, MaxTraceCalls)))
	return tr
}

// callsIn finds up to two calls in a set. The first, if possible, does not count towards the sequences and rates
// that must stay untriggered. The second may count towards them.
func (b historyBuilder) callsIn(wanted *callSet) (calls []lang.Call) {
	m := b.model
	var avoided []*callSet
	for _, h := range b.untriggered {
		for _, st := range append(slices.Clip(h.steps), sequenceStep{callSet: h.counted}) {
			if st.callSet != nil && h.prices == nil && len(avoided) < 16 && !m.isSubset(wanted, st.callSet) {
				avoided = append(avoided, st.callSet)
			}
		}
	}
	for {
		if call, ok := b.cachedCall(wanted, avoided); ok {
			calls = append(calls, call)
		}
		if avoided == nil {
			return calls
		}
		avoided = nil
	}
}

// cachedCall is findCall with a cache, because successive candidates need much the same earlier calls.
func (b historyBuilder) cachedCall(wanted *callSet, avoided []*callSet) (lang.Call, bool) {
	key := fmt.Sprintf("%d %q %q %s %d", wanted.id, b.Call.Caller, b.Call.Subject, b.Call.Claims, b.Call.At.Unix())
	for _, other := range avoided {
		key += fmt.Sprint(" ", other.id)
	}
	call, known := b.found[key]
	if !known {
		call = b.findCall(wanted, avoided)
		b.found[key] = call
	}
	return call, call.Tool != ""
}

// findCall returns a call that is in the wanted set and in none of the avoided sets, or the zero Call.
func (b historyBuilder) findCall(wanted *callSet, avoided []*callSet) (call lang.Call) {
	const maxTools = 8
	m, tried := b.model, 0
	// Try the candidate's own caller and subject first, since their calls count whatever `per` says. A rule with a wider
	// scope may need calls by others.
	sameCaller, sameSubject, sameTime := m.Caller(b.Call.Caller), sat.True, sat.True
	if b.Call.Subject != "" {
		sameSubject = m.oneOf(subjectName, []string{b.Call.Subject})
	}
	if !b.Call.At.IsZero() {
		sameTime = m.at(b.Call.At)
	}
	for _, who := range slices.Compact([]sat.Formula{m.And(sameCaller, sameSubject), sameCaller, sameSubject, sat.True}) {
		for i, t := range m.Tools {
			if wanted.byTool[i] == sat.False || b.passes(t) == sat.False {
				continue
			}
			goal := m.And(wanted.byTool[i], who, sameTime)
			for _, other := range avoided {
				goal = m.And(goal, other.byTool[i].Not())
			}
			if goal == sat.False || tried >= maxTools && t != m.Unpinned() {
				continue
			}
			answer := m.FindWitness(Query{Tool: t, Goal: m.And(goal, b.passes(t))}, func(c *Candidate) bool {
				call = c.Call
				return !c.NeedsHistory()
			})
			switch answer {
			case sat.Found:
				return call
			case sat.GaveUp:
				tried++
			}
		}
	}
	return lang.Call{}
}

// ResultWith returns a tool result with text that the detector finds.
func ResultWith(detector string) *jsonval.Value {
	text := jsonval.NewObject(
		jsonval.Field("type", jsonval.NewString("text")),
		jsonval.Field("text", jsonval.NewString(clause.SampleFor(detector))),
	)
	return jsonval.NewObject(jsonval.Field("content", jsonval.NewArray(text)))
}

// tracesCompletingSequence returns two variants of tr with earlier calls for each step of the sequence h. For each
// step, the first variant uses the first call from callsIn, and the second variant the last.
func (b historyBuilder) tracesCompletingSequence(h *historyAtom, tr trace) []trace {
	traces := []trace{tr, tr}
	for _, st := range h.steps {
		calls := b.callsIn(st.callSet)
		if calls == nil {
			return nil
		}
		for i := range traces {
			from := len(traces[i].before)
			traces[i] = traces[i].withEarlier(calls[min(i, len(calls)-1)], st.count)
			for n := from; st.flagged && n < len(traces[i].before); n++ {
				traces[i].before[n].Result = ResultWith("injection")
			}
		}
	}
	return traces
}

// variations returns edits that may keep a trace from triggering a sequence, rate or cap by accident. The first edit
// changes nothing. The others move the last call out of the time window, `per` scope or `by` group of the earlier
// calls.
func (b historyBuilder) variations() []func(*trace) {
	all := []func(*trace){func(*trace) {}}
	seen := map[string]bool{}
	add := func(key string, vary func(*trace)) {
		if !seen[key] && len(all) < 8 {
			seen[key] = true
			all = append(all, vary)
		}
	}
	for _, triggered := range b.triggered {
		for _, h := range b.untriggered {
			if h.within < triggered.within {
				add(h.within.String(), func(tr *trace) { tr.wait = max(tr.wait, h.within) })
			}
			if h.per == lang.PerRun && triggered.per != lang.PerRun {
				add("run", func(tr *trace) { tr.last.Run = "another-run" })
			}
			if h.per != lang.PerPolicy && triggered.per == lang.PerPolicy {
				add("caller", changeEarlier(func(call *lang.Call) { call.Caller += "another" }))
			}
			if h.per == lang.PerCaller && triggered.per == lang.PerSubject {
				add("same subject", withSubject(func(call *lang.Call) { call.Caller += "another" }))
			}
			if h.per == lang.PerSubject && triggered.per != lang.PerSubject && triggered.per != lang.PerRun {
				add("subject", withSubject(func(call *lang.Call) { call.Subject = "another-" + call.Subject }))
			}
			if h.by != "" && h.by != triggered.by {
				add(h.by, func(tr *trace) { tr.last = withValue(tr.last, b.tool, h.by, jsonval.NewInt(2)) })
			}
		}
	}
	if single := slices.Clone(all); len(all) > 2 {
		all = append(all, func(tr *trace) {
			for _, vary := range single {
				vary(tr)
			}
		})
	}
	return all
}

// changeEarlier returns an edit that changes all calls but the last.
func changeEarlier(change func(*lang.Call)) func(*trace) {
	return func(tr *trace) {
		tr.before = slices.Clone(tr.before)
		for i, step := range tr.before {
			tr.before[i].Call = new(*step.Call)
			change(tr.before[i].Call)
		}
	}
}

// withSubject is like [changeEarlier], but first gives every call a subject.
func withSubject(change func(*lang.Call)) func(*trace) {
	return func(tr *trace) {
		tr.last.Subject = cmp.Or(tr.last.Subject, match.ExampleSubject)
		changeEarlier(func(call *lang.Call) {
			call.Subject = cmp.Or(call.Subject, tr.last.Subject)
			change(call)
		})(tr)
	}
}
