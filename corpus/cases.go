package corpus

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// A turn is one call of a test, with what came of it.
type turn struct {
	step  lang.Step
	index int // of the step as written
	got   replay.Result
}

// runCase plays a test up to its first failure.
func (r *runner) runCase(test lang.Test) (Result, []turn) {
	res := Result{Name: test.Name, Kind: Case, OK: true, Test: test.Name, Place: test.Place}
	session := replay.New(r.engine)
	var turns []turn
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
			turns = append(turns, turn{step, i, got})
			res.record(step, got)
			if problem := r.problem(step, got); problem != "" {
				res.OK, res.Problem, res.Place = false, position(test, i, n)+problem, cmp.Or(step.Place, test.Place)
				return res, turns
			}
		}
	}
	return res, turns
}

// record adds a call to the result, as its last.
func (res *Result) record(step lang.Step, got replay.Result) {
	res.Calls = append(res.Calls, step)
	res.Tool, res.Decision, res.Output = step.Call.Tool, got.Decision, ""
	if got.Output != nil {
		res.Output = got.Output.Outcome
	}
}

func position(test lang.Test, step, round int) string {
	var parts []string
	if len(test.Steps) > 1 {
		parts = append(parts, fmt.Sprintf("step %d", step+1))
	}
	if repeat := test.Steps[step].Repeat; repeat > 1 {
		parts = append(parts, fmt.Sprintf("call %d of %d", round+1, repeat))
	}
	if parts == nil {
		return ""
	}
	return strings.Join(parts, ", ") + ": "
}

// problem says why a step fails, or "".
func (r *runner) problem(step lang.Step, got replay.Result) string {
	switch rule, why := r.typo(step.Call); {
	case why == "":
	case rule == "" || step.Expect.Rule != rule:
		return why
	case got.Verdict == lang.Deny:
		got.Rule = rule // which would deny the call, had nothing else done so first
	}
	return mismatch(step, got)
}

// typo says why no real client could make a call, and which reserved rule, if any, refuses it. It does
// not go by the decision: a rule can deny such a call first, and the test would pass for nothing.
func (r *runner) typo(call *lang.Call) (rule, why string) {
	serverName, name := lang.SplitTool(call.Tool)
	if call.Surface == lang.SurfaceEgress || lang.IsMethodTool(name) {
		return "", ""
	}
	server, declared := r.doc.Servers[serverName]
	if joined := strings.Replace(strings.TrimPrefix(call.Tool, "mcp__"), "__", ".", 1); !declared && joined != call.Tool {
		if _, pinned := r.doc.Tool(joined); pinned {
			return "", fmt.Sprintf("%q is a client's spelling; a policy calls the tool %q", call.Tool, joined)
		}
	}
	if !declared {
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
		return lang.RuleSchema, fmt.Sprintf("the arguments do not fit the schema of %s (expect the rule `schema` to test that): %v", call.Tool, err)
	}
	return "", ""
}

// mismatch says how got differs from what was expected.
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
	case want.Args != nil && !want.Args.Equal(args):
		return fmt.Sprintf("expected the arguments %s, got %s", want.Args, args)
	case want.Output != "" && !got.Passed:
		return fmt.Sprintf("expected %s output, but the call got %s by %s", want.Output, got.Verdict, got.Rule)
	case want.Output != "" && got.Output == nil:
		return fmt.Sprintf("expected %s output, but the step gives no `result`", want.Output)
	case want.Output != "" && want.Output != got.Output.Outcome:
		return fmt.Sprintf("expected %s output, got %s", want.Output, got.Output.Outcome)
	case len(missing) > 0:
		return fmt.Sprintf("expected the signal %s, got %s", missing[0], cmp.Or(strings.Join(signals, ", "), "none"))
	}
	return ""
}
