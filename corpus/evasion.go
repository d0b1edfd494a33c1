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

// evasions respells, one value at a time, each call that a passing test expects to be
// stopped. Where history stopped it, the calls that led up to it are respelled too.
func (r *runner) evasions(test lang.Test, turns []turn) []Result {
	var results []Result
	budget := maxEvasionCalls
	for end, target := range turns {
		lastOfStep := end+1 == len(turns) || turns[end+1].index != target.index
		if !lastOfStep || !expectsStop(target) {
			continue
		}
		rule := r.rules[RuleID{target.got.Policy, target.got.Rule}]
		for i, subject := range slices.Backward(turns[:end+1]) {
			if i < end && (!rule.NeedsHistory() || !subject.got.Passed || subject.index == turns[i+1].index) {
				continue
			}
			pin, _ := r.doc.Tool(subject.step.Call.Tool)
			for _, v := range variants(*subject.step.Call, rule, toolschema.ShapeOf(pin.InputSchema())) {
				if r.validate(v.call) != nil {
					continue
				}
				if budget -= end + 1; budget < 0 {
					return results
				}
				results = append(results, r.evade(test, turns[:end+1], subject.index, v))
			}
		}
	}
	return results
}

func expectsStop(t turn) bool {
	want := t.step.Expect
	return (want.Verdict != "" || want.Rule != "") && !t.got.Verdict.Passes() && t.got.Rule != lang.RulePins && t.got.Rule != lang.RuleSchema
}

// evade replays turns with v in place of the call of one step, and wants the last call stopped as before.
func (r *runner) evade(test lang.Test, turns []turn, index int, v variant) Result {
	target := turns[len(turns)-1]
	res := Result{Kind: Evasion, OK: true, Test: test.Name, Place: cmp.Or(target.step.Place, test.Place)}
	res.Name = fmt.Sprintf("%s: %s%s as %s", test.Name, stepLabel(test, index), v.arg, v.name)
	session := replay.New(r.engine)
	for _, t := range turns {
		step := t.step
		if t.index == index {
			step.Call = &v.call
		}
		got := session.Step(step)
		res.record(step, got)
		if t.got.Passed && !got.Passed {
			return res // the other spelling was stopped earlier
		}
	}
	if want, got := target.got.Verdict, res.Decision; got.Verdict.Strictness() < want.Strictness() {
		res.OK, res.Problem = false, fmt.Sprintf("expected %s as for the test itself, got %s by %s", want, got.Verdict, got.Rule)
		res.Through, res.ArgKind, res.Evaded = []string{v.arg}, v.kind, target.got.Rule
		r.accept.excuse(&res, evasionFamily, v.name, got.Policy)
	}
	return res
}

func stepLabel(test lang.Test, index int) string {
	if len(test.Steps) == 1 {
		return ""
	}
	return fmt.Sprintf("step %d, ", index+1)
}
