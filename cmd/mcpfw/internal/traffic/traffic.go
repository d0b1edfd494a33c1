// Package traffic replays a gateway's audit log in a simulation.
//
// Start with [Replay].
package traffic

import (
	"iter"
	"slices"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/simulate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/operator"
)

// Replay feeds events, oldest first, to a simulation: calls, flagged and redacted results, and model spend. It keeps
// about maxBytes of recent calls, to connect them with their later events.
func Replay(sim *simulate.Simulation, events iter.Seq2[operator.Event, error], maxBytes int) error {
	r := replayer{sim, recentCalls{maxBytes: maxBytes / 2}, recentCalls{maxBytes: maxBytes / 2}}
	for e, err := range events {
		if err != nil {
			return err
		}
		switch e.Kind {
		case operator.KindCall:
			r.call(e)
		case operator.KindSpend:
			sim.Spend(callOf(e), e.CostCents)
		case operator.KindOutput:
			r.output(e)
		}
	}
	return nil
}

type replayer struct {
	sim                 *simulate.Simulation
	requests, approvals recentCalls
}

// call replays a call event. It counts each call only once, even if it was retried for an approval or had follow-up
// requests.
func (r *replayer) call(e operator.Event) {
	if e.Rule == lang.RuleMethods {
		return // not a tool call
	}
	if e.Outcome == lang.NotSent {
		return // replaying it would add it to history, which the gateway did not
	}
	current := replayedCall{call: callOf(e)}
	held, retried := r.approvals.get(e.ApprovalID)
	switch {
	case e.Repeat:
		current.passed = bothSides
	case retried && e.Passed():
		current.passed = r.sim.Resume(current.call, held.passed)
	case retried:
		return
	default:
		current.passed = r.sim.Add(current.call)
	}
	r.requests.put(e.Request+" "+e.Tool, current)
	if e.ApprovalID != "" {
		r.approvals.put(e.ApprovalID, replayedCall{passed: current.passed})
	}
}

var bothSides = simulate.Passed{Before: true, After: true}

func (r *replayer) output(e operator.Event) {
	found := engine.Inspection{
		Outcome: e.Outcome, Would: e.WouldOutcome, Injection: slices.Contains(e.Signals, lang.InjectionSignal),
	}
	if !found.Injection && found.Outcome != lang.Redacted && found.Would != lang.Redacted {
		return
	}
	origin, known := r.requests.get(e.Request + " " + e.Tool)
	// Output has no call event if it is a notification, or a tool result that the relay saw in a request to a model.
	if !known {
		origin = replayedCall{callOf(e), bothSides}
	}
	r.sim.AddOutput(origin.call, found, origin.passed)
}

func callOf(e operator.Event) simulate.Call {
	original := simulate.OutcomeOf(lang.Decision{
		Verdict: e.Verdict, Rule: e.Rule, Would: e.Would, WouldRule: e.WouldRule,
	})
	approved := e.Passed() && e.ApprovalID != ""
	if approved {
		original.Verdict = lang.PendingApproval
	}
	call := &lang.Call{
		Tool: e.Tool, Args: e.Args, Surface: e.Surface, Skill: e.Skill, Destination: e.Destination,
		Caller: e.Caller, Subject: e.Subject, Claims: e.Claims,
		Run: e.Run, At: e.Time, CostCents: e.CostCents, Folders: e.Folders, MayRunElsewhere: e.MayRunElsewhere,
	}
	return simulate.Call{
		Step:     lang.Step{Call: call, Approve: approved},
		Name:     "event " + e.ID,
		Original: &original,
		Recorded: true, FoldersReported: e.FoldersReported, Answers: e.Trust,
	}
}

type replayedCall struct {
	call   simulate.Call
	passed simulate.Passed
}

// size estimates the memory that the call takes up in a [recentCalls].
func (r replayedCall) size() int {
	const entryBytes, callBytes, bytesPerArgByte = 320, 536, 4
	c := r.call.Call
	if c == nil {
		return entryBytes
	}
	size := entryBytes + callBytes + 2*len(c.Tool) + len(c.Skill) + len(c.Destination) + len(c.Caller) + len(c.Run)
	size += len(c.Cwd) + len(c.Home) + len(c.Project) + len(c.Subject)
	if c.Claims != nil {
		size += bytesPerArgByte * len(c.Claims.Bytes())
	}
	if c.Args != nil {
		size += bytesPerArgByte * len(c.Args.Bytes())
	}
	return size
}

// recentCalls is a map that forgets its older entries, so that memory does not grow with the audit log.
type recentCalls struct {
	young, old           map[string]replayedCall
	youngBytes, maxBytes int
}

func (r *recentCalls) put(key string, call replayedCall) {
	size := call.size()
	if r.young == nil || r.youngBytes+size > r.maxBytes/2 {
		r.young, r.old, r.youngBytes = map[string]replayedCall{}, r.young, 0
	}
	r.young[key] = call
	r.youngBytes += size
}

func (r *recentCalls) get(key string) (replayedCall, bool) {
	if call, ok := r.young[key]; ok {
		return call, true
	}
	call, ok := r.old[key]
	return call, ok
}
