// Package traffic feeds a gateway's record to a simulation.
//
// Start with [Replay].
package traffic

import (
	"iter"
	"slices"

	"github.com/mcpfw/mcpfw/corpus/simulate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/store"
)

// Replay adds the calls among events, which come oldest first, with what their results and models added to history.
func Replay(run *simulate.Run, events iter.Seq2[store.Event, error]) error {
	r := replayer{run: run}
	for e, err := range events {
		if err != nil {
			return err
		}
		switch e.Kind {
		case store.KindCall:
			r.call(e)
		case store.KindSpend:
			run.Spend(*callOf(e).Call, e.CostCents)
		case store.KindOutput:
			r.output(e)
		}
	}
	return nil
}

type replayer struct {
	run                 *simulate.Run
	requests, approvals recent
}

// call counts an agent's call once, however often it came back for its approval or a later round.
func (r *replayer) call(e store.Event) {
	if e.Rule == lang.RuleMethods {
		return // not a tool call
	}
	now := made{call: callOf(e)}
	held, retried := r.approvals.get(e.ApprovalID)
	switch {
	case e.Repeat:
		now.passage = everywhere
	case retried && e.Passed():
		now.passage = r.run.Resume(now.call, held.passage)
	case retried:
		return
	default:
		now.passage = r.run.Add(now.call)
	}
	r.requests.put(e.Request+" "+e.Tool, now)
	if e.ApprovalID != "" {
		r.approvals.put(e.ApprovalID, now)
	}
}

var everywhere = simulate.Passage{Before: true, After: true}

func (r *replayer) output(e store.Event) {
	if !slices.Contains(e.Signals, lang.InjectionSignal) {
		return
	}
	of, known := r.requests.get(e.Request + " " + e.Tool)
	if !known { // a notification, or a result that the relay saw
		of = made{callOf(e), everywhere}
	}
	r.run.Flag(of.call, of.passage)
}

func callOf(e store.Event) simulate.Call {
	then := simulate.OutcomeOf(lang.Decision{Verdict: e.Verdict, Rule: e.Rule, Would: e.Would, WouldRule: e.WouldRule})
	approved := e.Passed() && e.ApprovalID != ""
	if approved {
		then.Verdict = lang.PendingApproval
	}
	call := &lang.Call{
		Tool: e.Tool, Args: e.Args, Surface: e.Surface, Skill: e.Skill, Destination: e.Destination,
		Caller: e.Caller, Run: e.Run, At: e.Time, CostCents: e.CostCents,
	}
	return simulate.Call{Step: lang.Step{Call: call, Approve: approved}, Name: "event " + e.ID, Then: &then, Recorded: true}
}

type made struct {
	call    simulate.Call
	passage simulate.Passage
}

// recent keeps at least the latest generation entries, so that memory does not grow with the record.
type recent struct{ young, old map[string]made }

const generation = 20_000

func (r *recent) put(key string, m made) {
	if r.young == nil || len(r.young) >= generation {
		r.young, r.old = map[string]made{}, r.young
	}
	r.young[key] = m
}

func (r *recent) get(key string) (made, bool) {
	if m, ok := r.young[key]; ok {
		return m, true
	}
	m, ok := r.old[key]
	return m, ok
}
