package corpus

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// A testCall is one call of a test, with its result. A step with `repeat` makes several calls.
type testCall struct {
	step  lang.Step
	index int // the index of the step in the test
	got   replay.Result
}

// runCase runs a test up to its first failure.
func (r *runner) runCase(test lang.Test) (Result, []testCall) {
	res := Result{Name: test.Name, Kind: Case, OK: true, Test: test.Name, Place: test.Place}
	session := replay.New(r.engine)
	var calls []testCall
	var wait lang.Duration
	for i, written := range test.Steps {
		wait += written.Wait
		if written.Call == nil {
			continue
		}
		for n := range max(written.Repeat, 1) {
			step := written
			step.Wait, step.Repeat, wait = wait, 0, 0
			got := session.Step(step)
			calls = append(calls, testCall{step, i, got})
			res.record(step, got)
			if problem := r.stepProblem(step, got); problem != "" {
				res.OK, res.Problem = false, messagePrefix(test, i, n)+problem+r.timeHint(calls)
				res.Place = cmp.Or(step.Place, test.Place)
				return res, calls
			}
		}
	}
	return res, calls
}

// record appends the step to res.Calls, and copies the step's tool, decision and inspection outcome into res.
func (res *Result) record(step lang.Step, got replay.Result) {
	res.Calls = append(res.Calls, step)
	res.Tool, res.Decision, res.Output = step.Call.Tool, got.Decision, ""
	res.Confirmable = !got.Passed && got.Requirements.Confirmable()
	if got.Output != nil {
		res.Output, res.notJSON = got.Output.Outcome, slices.Contains(got.Output.Signals, lang.NotJSONSignal)
	}
}

// messagePrefix locates a call in its test, as in "step 2, call 3 of 5: ". It is empty for a test of one call.
func messagePrefix(test lang.Test, step, repetition int) string {
	var parts []string
	if len(test.Steps) > 1 {
		parts = append(parts, fmt.Sprintf("step %d", step+1))
	}
	if repeat := test.Steps[step].Repeat; repeat > 1 {
		parts = append(parts, fmt.Sprintf("call %d of %d", repetition+1, repeat))
	}
	if parts == nil {
		return ""
	}
	return strings.Join(parts, ", ") + ": "
}

// stepProblem says why a step fails. It returns "" if the step passes.
func (r *runner) stepProblem(step lang.Step, got replay.Result) string {
	if caller := r.doc.OmittedCaller(step.Call); caller != "" {
		return fmt.Sprintf("its claims fit the caller %q, whose policy is not the default: add `caller: %s` to the call, "+
			"or `policy` to the test", caller, caller)
	}
	switch rule, why := r.invalidCall(step.Call); {
	case why == "":
	case rule == "" || step.Expect.Rule != rule:
		return why
	case got.Verdict == lang.Deny:
		got.Rule = rule // the expected rule would deny the call too, although another denied it first
	}
	return mismatch(step, got)
}

// invalidCall says why no real client could make a call, and which built-in check (`pins` or `schema`), if any, refuses
// the call. It does not look at the engine's decision: another rule may deny the call first, and a test with a misspelt
// tool or argument would then pass.
func (r *runner) invalidCall(call *lang.Call) (rule, why string) {
	serverName, name := lang.SplitTool(call.Tool)
	if call.Surface == lang.SurfaceEgress || lang.IsMethodTool(name) {
		return "", ""
	}
	if why := r.misspeltBuiltIn(call); why != "" {
		return "", why
	}
	server, declared := r.doc.Servers[serverName]
	if !declared {
		joined := strings.Replace(strings.TrimPrefix(call.Tool, "mcp__"), "__", ".", 1)
		if _, pinned := r.doc.Tool(joined); pinned && joined != call.Tool {
			return "", fmt.Sprintf("%q is a client's spelling; a policy calls the tool %q", call.Tool, joined)
		}
		near := spell.Nearest(serverName, slices.Collect(maps.Keys(r.doc.Servers))) + "." + name
		if _, pinned := r.doc.Tool(near); pinned {
			return "", fmt.Sprintf("no server is called %q; did you mean %q?", serverName, near)
		}
	}
	if !server.Pinned {
		return "", ""
	}
	if _, pinned := server.Tools[name]; !pinned {
		return lang.RulePins, fmt.Sprintf("the server %s has no pinned tool %q (expect the rule `pins` to test that)%s",
			serverName, name, spell.Hint(name, slices.Collect(maps.Keys(server.Tools))))
	}
	if err := r.validate(*call); err != nil {
		return lang.RuleSchema, fmt.Sprintf(
			"the arguments do not fit the schema of %s (expect the rule `schema` to test that): %v", call.Tool, err)
	}
	return "", ""
}

// mismatch says how a step's result differs from what the step expects. It returns "" if they agree.
func mismatch(step lang.Step, got replay.Result) string {
	want, signals, args := step.Expect, got.Signals, cmp.Or(got.Args, step.Call.Args, noArgs)
	if got.Output != nil {
		signals = slices.Concat(signals, got.Output.Signals)
	}
	missing := slices.DeleteFunc(slices.Clone(want.Signals), func(s string) bool { return slices.Contains(signals, s) })
	switch {
	case want.Verdict != "" && want.Verdict != got.Verdict:
		return fmt.Sprintf("expected %s, got %s by %s", want.Verdict, got.Verdict, got.Rule)
	case want.Rule != "" && want.Rule != got.Rule:
		return fmt.Sprintf("expected the rule %s, got %s by %s", want.Rule, got.Verdict, got.Rule)
	case want.Requirement != nil && !asksFor(got.Requirements, *want.Requirement):
		return fmt.Sprintf("expected a hold with %s, got %s", want.Requirement.Fields(), describeHold(got))
	case want.Args != nil && !want.Args.Equal(args):
		return fmt.Sprintf("expected the arguments %s, got %s", want.Args, args)
	case want.Output != "" && !got.Passed:
		return fmt.Sprintf("expected %s output, but the call got %s by %s", want.Output, got.Verdict, got.Rule)
	case want.Output != "" && got.Output == nil:
		return fmt.Sprintf("expected %s output, but the step gives no `result`", want.Output)
	case want.Output != "" && want.Output != got.Output.Outcome:
		return fmt.Sprintf("expected %s output, got %s", want.Output, got.Output.Outcome)
	case want.Result != nil && got.Output == nil:
		return fmt.Sprintf("expected a result, but the call got %s by %s", got.Verdict, got.Rule)
	case want.Result != nil && got.Output.Value == nil:
		return fmt.Sprintf("expected a result, but it is blocked (%s)", got.Output.Cause())
	case want.Result != nil && !want.Result.Equal(got.Output.Value):
		return fmt.Sprintf("expected the result %s, got %s", want.Result, got.Output.Value)
	case len(missing) > 0:
		return fmt.Sprintf("expected the signal %s, got %s", missing[0], cmp.Or(strings.Join(signals, ", "), "none"))
	}
	return ""
}

// asksFor reports whether the user can release a held call, if that is wanted, or else whether one of the rules that hold
// it has just those approvers and that quorum.
func asksFor(all engine.Requirements, want lang.Requirement) bool {
	if want.Confirm != "" || all.Confirmable() {
		return want.Confirm != "" && all.Confirmable()
	}
	sorted := func(globs []string) []string { return slices.Sorted(slices.Values(globs)) }
	return slices.ContainsFunc(all, func(r engine.Requirement) bool {
		return r.Quorum == want.Quorum && slices.Equal(sorted(r.Approvers), sorted(want.Approvers))
	})
}

func describeHold(got replay.Result) string {
	if got.Verdict != lang.PendingApproval {
		return fmt.Sprintf("%s by %s", got.Verdict, got.Rule)
	}
	parts := make([]string, len(got.Requirements))
	for i, r := range got.Requirements {
		parts[i] = fmt.Sprintf("%s by %s", r.Fields(), r.Rule)
	}
	return strings.Join(parts, ", and ")
}
