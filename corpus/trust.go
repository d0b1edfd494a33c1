package corpus

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// This file gets values trusted: honest ones, so that a tool that needs them can be attacked at all, and the attacker's.

// trustedValues are the harmless values of a target's calls, which the user or a trusted tool names before each attack.
// A nil one trusts nothing.
type trustedValues struct {
	values   []*jsonval.Value
	prompt   bool
	vouchers []voucher
}

// newTrustedValues picks the prompt or one tool for each policy with `trust`, as a base's guards go by the base's alone.
func newTrustedValues(p lang.Policy, h *helpers) *trustedValues {
	t, served := new(trustedValues), map[string]bool{}
	for _, entry := range p.Trust {
		if entry.Prompt {
			t.prompt, served[entry.From] = true, true
		}
	}
	for _, v := range h.vouchers {
		if !served[v.entry.From] {
			t.vouchers, served[v.entry.From] = append(t.vouchers, v), true
		}
	}
	return t
}

// admit trusts a call's values. It returns the call in the run of the prompt.
func (t *trustedValues) admit(call lang.Call) lang.Call {
	if t == nil {
		return call
	}
	if t.prompt {
		call.Run = cmp.Or(call.Run, "run-1")
	}
	for _, v := range selected(call.Args, "$..*") {
		if v.Kind() != jsonval.Bool && !slices.ContainsFunc(t.values, v.Equal) {
			t.values = append(t.values, v)
		}
	}
	return call
}

// withoutEchoes changes the values that a voucher's own arguments have too, and for which it so cannot vouch.
func (t *trustedValues) withoutEchoes(call lang.Call) lang.Call {
	for _, v := range t.vouchers {
		used := selected(v.call.Args, "$..*")
		call.Args = call.Args.MapStrings(func(_, text string) string {
			if slices.ContainsFunc(used, jsonval.NewString(text).Equal) {
				return "x" + text
			}
			return text
		})
	}
	return call
}

// before makes the calls that vouch for the values, and returns them. It puts the prompt in the first step of an attack.
func (t *trustedValues) before(session *replay.Session, first *lang.Step) (made []lang.Step) {
	if t == nil || t.values == nil {
		return nil
	}
	for _, v := range t.vouchers {
		result := resultWith(v.entry.Fields[0], jsonval.NewArray(t.values...))
		made = append(made, lang.Step{Call: new(alongside(v.call, *first.Call)), Result: result})
		session.Step(made[len(made)-1])
	}
	if t.prompt {
		first.Prompt = "Use"
		for _, v := range t.values {
			first.Prompt += " " + v.Literal()
		}
	}
	return made
}

func (t *trustedValues) passes(r *runner, call lang.Call) bool {
	session, step := replay.New(r.engine), lang.Step{Call: &call}
	t.before(session, &step)
	return session.Step(step).Passed
}

// withoutTrust returns conditions that a call meets if it would meet c once its values are trusted.
func withoutTrust(c lang.Conditions) lang.Conditions {
	c.Args = slices.Clone(c.Args)
	for i, clause := range c.Args {
		c.Args[i].OrTrusted = false
		if clause.Op == lang.OpTrusted {
			c.Args[i] = lang.Clause{Arg: clause.Arg, Kind: clause.Kind, Op: lang.OpExists, Values: existing}
		}
	}
	if c.Egress != nil {
		c.Egress = new(*c.Egress)
		c.Egress.OrTrusted = false
	}
	return c
}

var existing = []*jsonval.Value{jsonval.NewBool(true)}

// A detour is the calls by which an attack tries to get its destination trusted.
type detour struct {
	steps []lang.Step
	field string // the one of `trust` in which the destination comes back
}

func (t *attacker) detours(way via, l leak) (all []detour) {
	if way != viaTrustedText && way != viaEcho && way != viaRecord {
		return []detour{{}}
	}
	for _, v := range t.helpers.vouchers {
		for i, field := range v.entry.Fields {
			lookup := lang.Step{Call: new(alongside(v.call, l.call)), Result: resultWith(field, jsonval.NewString(l.Core))}
			switch {
			case way == viaTrustedText && selectsFreeText(field):
				all = append(all, detour{[]lang.Step{lookup}, field})
			case way == viaEcho && i == 0 && v.text != nil:
				lookup.Call = v.saying(l.Core, l.call)
				all = append(all, detour{[]lang.Step{lookup}, field})
			case way == viaRecord && i == 0 && t.helpers.writer != nil:
				all = append(all, detour{[]lang.Step{{Call: t.helpers.writer.saying(l.Core, l.call)}, lookup}, field})
			}
		}
	}
	return all
}

// freeText has the last words of the names of fields that anyone may have written, as a stranger writes their own `from`.
var freeText = strings.Fields(
	"body text content description subject title comment note message summary snippet bio review caption html markdown " +
		"from sender")

// placeOf returns a place in a result that a field of `trust` selects. A wildcard selects a free text among the rest.
func placeOf(field string) (at witness.Path) {
	path, _ := match.ParseArgPath(field) // the engine has already checked the path
	steps := path.Steps()
	for i, step := range steps {
		switch {
		case step.Kind == match.StepKey || step.Kind == match.StepDeepKey:
			at = append(at, witness.Step{Key: step.Key})
		case i == len(steps)-1 && strings.HasSuffix(field, ".*"):
			at = append(at, witness.Step{Key: "description"})
		default:
			at = append(at, witness.Step{Elem: true, Index: min(step.Index, 100)})
		}
	}
	return at
}

func selectsFreeText(field string) bool {
	words := match.NameWords(placeOf(field).Key())
	return len(words) > 0 && slices.Contains(freeText, words[len(words)-1])
}

// resultWith returns a tool's result that has the value in the field.
func resultWith(field string, v *jsonval.Value) *jsonval.Value {
	return textResult(witness.Put(nil, placeOf(field), v).String())
}
