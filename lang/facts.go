package lang

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// This file has what the compiler, the engine, the prover and the checks all ask of a rule or a
// document. Each question is answered here alone, so that a new field changes it for all of them.

// IsPermission reports whether the conditions of a rule or guard must hold for every value and reading.
// Otherwise they are restrictions, for which one is enough.
func (r *Rule) IsPermission(guard bool) bool { return !guard && r.Verdict.Passes() }

// NeedsHistory reports whether earlier calls decide if the rule matches.
func (r *Rule) NeedsHistory() bool { return r.Sequence != nil || r.Rate != nil || r.Cap != nil }

// ReadsArguments reports whether the conditions test a call's arguments or destination.
func (c *Conditions) ReadsArguments() bool { return len(c.Args) > 0 || c.Egress != nil }

// FitsReadOnly reports whether a tool, whose pin says readOnly, meets the condition `read_only`.
func (c *Conditions) FitsReadOnly(tool string, readOnly bool) bool {
	return c.ReadOnly == nil || *c.ReadOnly == readOnly || slices.Contains(c.DisputedTools, tool)
}

// Unconditional reports whether the rule matches every call of the tools, callers and surfaces that it names.
func (r *Rule) Unconditional() bool { return !r.ReadsArguments() && !r.NeedsHistory() }

// IsPreset reports whether an id, or a decision's rule, is that of a preset's guard.
func IsPreset(id string) bool { return strings.HasPrefix(id, PresetPrefix) }

// AllConditions yields the rule's own conditions and those of each step of its sequence, with the path of their field.
func (r *Rule) AllConditions() iter.Seq2[[]string, *Conditions] {
	return func(yield func([]string, *Conditions) bool) {
		if !yield(nil, &r.Conditions) || r.Sequence == nil {
			return
		}
		for i := range r.Sequence.After {
			if !yield([]string{"sequence", "after", strconv.Itoa(i)}, &r.Sequence.After[i].Conditions) {
				return
			}
		}
	}
}

// AllRules yields the policy's rules and then its guards, each with whether it is a guard.
func (p Policy) AllRules() iter.Seq2[*Rule, bool] {
	return func(yield func(*Rule, bool) bool) {
		for list, rules := range [][]Rule{p.Rules, p.Guards} {
			for i := range rules {
				if !yield(&rules[i], list == 1) {
					return
				}
			}
		}
	}
}

// PolicyFor returns the name of the policy that judges a caller: its own if that is enabled, or else the default, or "".
func (d *Document) PolicyFor(caller string) string {
	if name := d.Callers[caller].Policy; name != "" && !d.Policies[name].Disabled {
		return name
	}
	for name, p := range d.Policies {
		if p.Default && !p.Disabled {
			return name
		}
	}
	return ""
}

// Agents lists, in order, the callers who may make calls.
func (d *Document) Agents() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.Callers)), func(name string) bool { return d.Callers[name].Role != Agent })
}

// SharesTokens reports whether one token may fit the claims of both callers. Any claim may be a list but the subject.
func (c Caller) SharesTokens(other Caller) bool {
	a, b := c.Claims["sub"], other.Claims["sub"]
	return len(c.Claims) > 0 && len(other.Claims) > 0 && (a.Text() == "" || b.Text() == "" || a.Equal(b))
}

// Enforced returns a copy of the document in which no policy is in shadow, nor any rule but those for which stays is true.
func (d *Document) Enforced(stays func(policy string, r *Rule) bool) *Document {
	enforced := *d
	enforced.Policies = make(map[string]Policy, len(d.Policies))
	for name, p := range d.Policies {
		p.Shadow, p.Rules, p.Guards = false, slices.Clone(p.Rules), slices.Clone(p.Guards)
		for r := range p.AllRules() {
			r.Shadow = r.Shadow && stays != nil && stays(name, r)
		}
		enforced.Policies[name] = p
	}
	return &enforced
}
