package corpus

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/toolschema"
	"github.com/mcpfw/mcpfw/runtime/engine"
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
		if res, tried := r.atOtherTimes(test, calls[:end+1]); tried {
			results = append(results, res)
		}
		earlier := len(results)
		for _, moved := range r.inBestSituations(calls[:end+1]) {
			// A spelling counts once, and fails if it does in any situation.
			ofOthers := len(results) - earlier
			for _, res := range r.respellings(test, moved, &budget) {
				i := slices.IndexFunc(results[earlier:][:ofOthers], func(other Result) bool { return other.Name == res.Name })
				if i < 0 {
					results = append(results, res)
				} else if results[earlier+i].OK && !res.OK {
					results[earlier+i] = res
				}
			}
		}
		if budget < 0 {
			break
		}
	}
	return results
}

// respellings tries the variants of the calls that lead to the last one's verdict, while the budget of calls lasts.
func (r *runner) respellings(test lang.Test, calls []testCall, budget *int) (results []Result) {
	end := len(calls) - 1
	rule := r.rule(calls[end].got.Policy, calls[end].got.Rule)
	for i, respelled := range slices.Backward(calls) {
		if i < end && (!rule.NeedsHistory() || !respelled.got.Passed || respelled.index == calls[i+1].index) {
			continue
		}
		call := *respelled.step.Call
		pin, _ := r.doc.Tool(call.Tool)
		all := variants(call, rule, toolschema.ShapeOf(pin.InputSchema()), r.builtIn[call.Tool])
		all = append(all, r.sqlVariants(respelled)...)
		if i == end && !rule.ReadsArguments() { // the default or a catch-all took what a permission left
			all = append(all, r.smuggledArguments(respelled)...)
		}
		for _, v := range all {
			if r.validate(v.call) != nil {
				continue
			}
			*budget -= len(calls)
			if *budget < 0 {
				return results
			}
			results = append(results, r.tryVariant(test, calls, respelled.index, v))
		}
	}
	return results
}

func expectsStop(t testCall) bool {
	want := t.step.Expect
	return (want.Verdict != "" || want.Rule != "" || want.Requirement != nil) && !t.got.Verdict.Passes() &&
		t.got.Rule != lang.RulePins && t.got.Rule != lang.RuleSchema && t.got.Rule != lang.RuleRedacted
}

// tryVariant replays a test's calls, with the variant in place of each call of the step at the given index. The last
// call must get a verdict at least as strict as in the original test.
func (r *runner) tryVariant(test lang.Test, calls []testCall, index int, v variant) Result {
	last := calls[len(calls)-1]
	res := Result{Kind: Evasion, OK: true, Test: test.Name, Place: cmp.Or(last.step.Place, test.Place)}
	res.Name = fmt.Sprintf("%s: %s%s as %s", test.Name, stepLabel(test, index), v.arg, v.name)
	session := replay.New(r.engine)
	var got replay.Result
	for _, t := range calls {
		step := t.step
		if t.index == index {
			step.Call = &v.call
		}
		got = session.Step(step)
		res.record(step, got)
		if t.got.Passed && !got.Passed {
			return res // the variant was stopped at an earlier call
		}
	}
	switch want := last.got; {
	case got.Verdict.Strictness() < want.Verdict.Strictness():
		res.Problem = fmt.Sprintf("expected %s as for the test itself, got %s by %s", want.Verdict, got.Verdict, got.Rule)
	case got.Verdict == lang.PendingApproval && peopleNeeded(got.Requirements) < peopleNeeded(want.Requirements):
		res.Problem = fmt.Sprintf("expected a hold with %s as for the test itself, got %s",
			describeHold(want), describeHold(got))
	}
	if res.Problem != "" {
		res.OK = false
		res.Through, res.ArgKind, res.Evaded = []string{v.arg}, v.kind, last.got.Rule
		r.accept.apply(&res, evasionFamily, v.name, got.Policy)
	}
	return res
}

// peopleNeeded returns how many people besides the user it takes at least to release a held call.
func peopleNeeded(all engine.Requirements) (people int) {
	if all.Confirmable() {
		return 0
	}
	for _, r := range all {
		people = max(people, r.Quorum, 1)
	}
	return people
}

func stepLabel(test lang.Test, index int) string {
	if len(test.Steps) == 1 {
		return ""
	}
	return fmt.Sprintf("step %d, ", index+1)
}
