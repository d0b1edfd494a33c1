package prover

import (
	"fmt"
	"iter"
	"math/big"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lint/internal/prover/clause"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// MaxCalls bounds the calls of one example.
const MaxCalls = 10_000

// run is the calls before the last one, and the last.
type run struct {
	before []lang.Step
	last   lang.Call
	wait   lang.Duration
}

// stagehand sets up the history that a case supposes.
type stagehand struct {
	*Case
	*Earlier
}

// Earlier finds the calls that come before an example's last.
type Earlier struct {
	passes func(*Tool) F
	found  map[string]lang.Call
}

// NewEarlier chooses among the calls for which passes holds.
func NewEarlier(passes func(*Tool) F) *Earlier { return &Earlier{passes, map[string]lang.Call{}} }

// Runs yields series of calls that end with the case's own, after calls that
// may bring about the history that it supposes. Only the engine can say which works.
func (c *Case) Runs(earlier *Earlier) iter.Seq[[]lang.Step] {
	const maxRuns = 48
	h := stagehand{c, earlier}
	runs := []run{{last: c.Call}}
	for _, p := range slices.Concat(c.failing, c.holding) {
		if p.sum != "" {
			runs[0].last = withAmount(runs[0].last, c.tool, p, modest(p, runs[0].last))
		}
	}
	// A rate counts only what follows its sequence.
	holding := slices.Clone(c.holding)
	slices.SortStableFunc(holding, func(a, b *past) int { return min(len(b.stages), 1) - min(len(a.stages), 1) })
	for _, p := range holding {
		var next []run
		for _, r := range runs {
			next = append(next, h.bringAbout(p, r)...)
		}
		// One series may do for several conditions, or for none of the ways tried here.
		runs = append(next[:min(len(next), maxRuns)], runs[0])
	}
	return func(yield func([]lang.Step) bool) {
		left := 3 * MaxCalls
		for _, vary := range h.variations() {
			for _, r := range runs {
				if len(r.before) >= min(left, MaxCalls) {
					continue
				}
				left -= len(r.before)
				if vary(&r); !yield(append(slices.Clip(r.before), lang.Step{Wait: r.wait, Call: &r.last})) {
					return
				}
			}
		}
	}
}

func (h stagehand) bringAbout(p *past, r run) []run {
	switch {
	case p.stages != nil:
		return h.sequence(p, r)
	case p.prices != nil:
		return h.spend(p, r)
	case p.sum != "":
		return h.total(p, r)
	}
	var runs []run
	for _, call := range append([]lang.Call{r.last}, h.calls(p.counted)...) {
		runs = append(runs, r.after(call, quotient(p.limit.Rat(), one)))
	}
	return runs
}

var one = big.NewRat(1, 1)

// quotient is how often b fits in a, up to MaxCalls.
func quotient(a, b *big.Rat) int {
	q := new(big.Rat).Quo(a, b)
	if n := new(big.Int).Quo(q.Num(), q.Denom()); n.IsInt64() {
		return int(min(n.Int64(), MaxCalls))
	}
	return MaxCalls
}

func (r run) after(call lang.Call, times int) run {
	r.before = slices.Concat(r.before, slices.Repeat([]lang.Step{{Call: &call}}, min(times, MaxCalls)))
	return r
}

// calls finds earlier calls for a step: one that the failing conditions do not count, if there is one, and any.
func (h stagehand) calls(wanted *step) (calls []lang.Call) {
	m := h.model
	var avoided []*step
	for _, p := range h.failing {
		for _, st := range append(slices.Clip(p.stages), stage{step: p.counted}) {
			if st.step != nil && p.prices == nil && len(avoided) < 16 && !m.entails(wanted, st.step) {
				avoided = append(avoided, st.step)
			}
		}
	}
	for {
		if call, ok := h.call(wanted, avoided); ok {
			calls = append(calls, call)
		}
		if avoided == nil {
			return calls
		}
		avoided = nil
	}
}

// call remembers its answers, as each guess at a last call asks for much the same earlier ones.
func (h stagehand) call(wanted *step, avoided []*step) (lang.Call, bool) {
	key := fmt.Sprint(wanted.id, " ", h.Call.Caller)
	for _, other := range avoided {
		key += fmt.Sprint(" ", other.id)
	}
	call, known := h.found[key]
	if !known {
		call = h.search(wanted, avoided)
		h.found[key] = call
	}
	return call, call.Tool != ""
}

func (h stagehand) search(wanted *step, avoided []*step) (call lang.Call) {
	const maxTools = 8
	m, tried := h.model, 0
	// The same caller does for every scope, and another may be what a policy's count needs.
	for _, who := range []F{m.Caller(h.Call.Caller), sat.True} {
		for i, t := range m.Tools {
			goal := m.And(wanted.by[i], who)
			for _, other := range avoided {
				goal = m.And(goal, other.by[i].Not())
			}
			if goal == sat.False || tried >= maxTools && t != m.Other() {
				continue
			}
			answer := m.Example(Question{Tool: t, Goal: m.And(goal, h.passes(t))}, func(c *Case) bool {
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

// Result is a tool's result with text in which a detector finds something.
func Result(detector string) *jsonval.Value {
	text := jsonval.NewObject(jsonval.Field("type", jsonval.NewString("text")), jsonval.Field("text", jsonval.NewString(clause.Detected(detector))))
	return jsonval.NewObject(jsonval.Field("content", jsonval.NewArray(text)))
}

func (h stagehand) sequence(p *past, r run) []run {
	runs := []run{r, r}
	for _, st := range p.stages {
		calls := h.calls(st.step)
		if calls == nil {
			return nil
		}
		for i := range runs {
			from := len(runs[i].before)
			runs[i] = runs[i].after(calls[min(i, len(calls)-1)], st.count)
			for n := from; st.flagged && n < len(runs[i].before); n++ {
				runs[i].before[n].Result = Result("injection")
			}
		}
	}
	return runs
}

// variations lists changes that keep the last call out of a failing condition's window, scope or group.
func (h stagehand) variations() []func(*run) {
	all := []func(*run){func(*run) {}}
	seen := map[string]bool{}
	add := func(key string, vary func(*run)) {
		if !seen[key] && len(all) < 8 {
			seen[key], all = true, append(all, vary)
		}
	}
	for _, held := range h.holding {
		for _, p := range h.failing {
			if p.within < held.within {
				add(p.within.String(), func(r *run) { r.wait = max(r.wait, p.within) })
			}
			if p.per == lang.PerRun && held.per != lang.PerRun {
				add("run", func(r *run) { r.last.Run = "another-run" })
			}
			if p.per != lang.PerPolicy && held.per == lang.PerPolicy {
				add("caller", byAnother)
			}
			if p.by != "" && p.by != held.by {
				add(p.by, func(r *run) { r.last = withValue(r.last, h.tool, p.by, jsonval.NewInt(2)) })
			}
		}
	}
	if single := slices.Clone(all); len(all) > 2 {
		all = append(all, func(r *run) {
			for _, vary := range single {
				vary(r)
			}
		})
	}
	return all
}

// byAnother gives the earlier calls to another caller.
func byAnother(r *run) {
	r.before = slices.Clone(r.before)
	for i := range r.before {
		call := *r.before[i].Call
		call.Caller += "another"
		r.before[i].Call = &call
	}
}
