package engine

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// Resolve returns the call with its Tool set to the policy's name for a tool that an agent spells in its own way. If
// the spelling may mean several tools, the call is then decided, and its result inspected, as each of them.
func (e *Engine) Resolve(call lang.Call, s lang.Spelling) lang.Call {
	names := e.resolver.Resolve(s)
	call.Tool, call.Ambiguous = names[0], lang.Spelling{}
	if len(names) > 1 {
		call.Ambiguous = s
	}
	return call
}

// otherReadings returns the call under each further name that its tool may have.
func (e *Engine) otherReadings(call *lang.Call) (others []lang.Call) {
	// A call in one form must also pass as `test` and `diff` see it, which is with the schemas of all forms together.
	if call.Form != "" && e.pinOf(call) != e.pins[call.Tool] {
		other := *call
		other.Form = ""
		return []lang.Call{other}
	}
	if call.Ambiguous.Name == "" {
		return nil
	}
	for _, name := range e.resolver.Resolve(call.Ambiguous) {
		if other := *call; name != call.Tool {
			other.Tool, other.Ambiguous, other.MayRunAsSent = name, lang.Spelling{}, true
			others = append(others, other)
		}
	}
	return others
}

// AddReading makes o the outcome of a call that must also pass in another way, such as under another tool's name. What
// both count is counted once. If the other way decides, `explain` adds why to its reason.
func (o *Outcome) AddReading(other Outcome, explain func(reason string) string) {
	if other.Verdict.Strictness() > o.Verdict.Strictness() {
		other.Reason = explain(other.Reason)
	}
	if o.Args != nil && other.Args != nil && !o.Args.Equal(other.Args) && other.Verdict != lang.Deny {
		other.Verdict, other.Reason = lang.Deny, explain("the two are redacted differently")
	}
	if o.Args == nil {
		o.Args = other.Args
	}
	if other.CostCents.Cmp(o.CostCents) > 0 {
		o.CostCents = other.CostCents
	}
	o.Increments = union(o.Increments, other.Increments)
	o.tighten(other)
}

func ambiguityReason(reason string, call *lang.Call, tool string) string {
	if tool == call.Tool {
		return reason
	}
	const format = "%s (%s may be %s or %s, so it must pass as both)"
	return fmt.Sprintf(format, reason, call.Ambiguous.Name, call.Tool, tool)
}

// union returns the larger increment for each key.
func union(a, b []Increment) []Increment {
	a = slices.Clone(a)
	for _, inc := range b {
		if i := slices.IndexFunc(a, func(x Increment) bool { return x.Key == inc.Key }); i < 0 {
			a = append(a, inc)
		} else if inc.Amount.Cmp(a[i].Amount) > 0 {
			a[i] = inc
		}
	}
	return a
}

// tighten adopts another outcome's verdict if it is stricter, and adds what holds it.
func (o *Outcome) tighten(other Outcome) {
	tightenDecision(&o.Decision, other.Decision)
	o.Requirements = slices.Clip(o.Requirements)
	for _, r := range other.Requirements {
		if !slices.ContainsFunc(o.Requirements, r.equal) {
			o.Requirements = append(o.Requirements, r)
		}
	}
	if other.RuleDigest != o.RuleDigest {
		o.RuleDigest += other.RuleDigest
	}
	if o.Verdict == lang.Deny {
		o.Args, o.Inputs, o.Increments, o.Requirements, o.RuleDigest = nil, nil, nil, nil, ""
	}
}

func tightenDecision(d *lang.Decision, other lang.Decision) {
	if other.Verdict.Strictness() > d.Verdict.Strictness() {
		d.Verdict, d.Rule, d.Reason = other.Verdict, other.Rule, other.Reason
	}
	d.Untrusted = addUntrusted(d.Untrusted, other.Untrusted...)
	if other.Would != "" && (d.Would == "" || other.Would.Strictness() > d.Would.Strictness()) {
		d.Would, d.WouldRule = other.Would, other.WouldRule
	}
	if d.Would == d.Verdict {
		d.Would, d.WouldRule = "", ""
	}
}
