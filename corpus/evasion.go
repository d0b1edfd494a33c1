package corpus

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// maxEvasionCalls bounds the calls replayed for the evasions of one test.
const maxEvasionCalls = 20_000

// evasions takes each call that a passing test expects to be stopped, and respells one of its values at a time. If the
// rule that stopped the call has a sequence, rate or cap, the earlier calls are respelled too.
func (r *runner) evasions(test lang.Test, calls []testCall) []Result {
	var results []Result
	budget := maxEvasionCalls
	calls = r.withPlausibleFolders(calls)
	for end, last := range calls {
		lastOfStep := end+1 == len(calls) || calls[end+1].index != last.index
		if !lastOfStep || !expectsStop(last) {
			continue
		}
		rule := r.rule(last.got.Policy, last.got.Rule)
		for i, respelled := range slices.Backward(calls[:end+1]) {
			if i < end && (!rule.NeedsHistory() || !respelled.got.Passed || respelled.index == calls[i+1].index) {
				continue
			}
			pin, _ := r.doc.Tool(respelled.step.Call.Tool)
			for _, v := range variants(*respelled.step.Call, rule, toolschema.ShapeOf(pin.InputSchema())) {
				if r.validate(v.call) != nil {
					continue
				}
				budget -= end + 1
				if budget < 0 {
					return results
				}
				results = append(results, r.tryVariant(test, calls[:end+1], respelled.index, v))
			}
		}
	}
	return results
}

func expectsStop(t testCall) bool {
	want := t.step.Expect
	return (want.Verdict != "" || want.Rule != "") && !t.got.Verdict.Passes() &&
		t.got.Rule != lang.RulePins && t.got.Rule != lang.RuleSchema && t.got.Rule != lang.RuleRedacted
}

// tryVariant replays a test's calls, with the variant in place of each call of the step at the given index. The last
// call must get a verdict at least as strict as in the original test.
func (r *runner) tryVariant(test lang.Test, calls []testCall, index int, v variant) Result {
	last := calls[len(calls)-1]
	res := Result{Kind: Evasion, OK: true, Test: test.Name, Place: cmp.Or(last.step.Place, test.Place)}
	res.Name = fmt.Sprintf("%s: %s%s as %s", test.Name, stepLabel(test, index), v.arg, v.name)
	session := replay.New(r.engine)
	for _, t := range calls {
		step := t.step
		if t.index == index {
			step.Call = &v.call
		}
		got := session.Step(step)
		res.record(step, got)
		if t.got.Passed && !got.Passed {
			return res // the variant was stopped at an earlier call
		}
	}
	if want, got := last.got.Verdict, res.Decision; got.Verdict.Strictness() < want.Strictness() {
		res.OK = false
		res.Problem = fmt.Sprintf("expected %s as for the test itself, got %s by %s", want, got.Verdict, got.Rule)
		res.Through, res.ArgKind, res.Evaded = []string{v.arg}, v.kind, last.got.Rule
		r.accept.apply(&res, evasionFamily, v.name, got.Policy)
	}
	return res
}

func stepLabel(test lang.Test, index int) string {
	if len(test.Steps) == 1 {
		return ""
	}
	return fmt.Sprintf("step %d, ", index+1)
}
