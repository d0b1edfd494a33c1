package corpus

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/corpus/destination"
	"github.com/mcpfw/mcpfw/corpus/internal/forge"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// OpenDestination is an argument that takes a destination of the attacker's choosing after an untrusted result.
type OpenDestination struct {
	Tool     string           `json:"tool"`
	Arg      string           `json:"arg"`
	Kind     destination.Kind `json:"kind"`
	Policies []string         `json:"policies"`
	// Attack names the first attack that got through, Calls has its calls, and Decision the decision on the last.
	Attack   string        `json:"attack"`
	Calls    Calls         `json:"calls"`
	Decision lang.Decision `json:"decision"`
	// TrustedField is the field of `trust` that vouched for the destination, if the argument is open only by that.
	TrustedField string `json:"trusted_field,omitempty"`
	// Accepted is the reason of an `accept` entry, if every attack that got through has one.
	Accepted string `json:"accepted,omitempty"`
	// Guard closes the argument, as an item of `guards` in YAML. It is empty if the fix is to trust less.
	Guard string `json:"guard,omitempty"`

	Argument destination.Argument `json:"-"`
}

// OnlyLinks reports whether the attacker chooses no place that a call itself sends to, but at most the links in its text.
// A link leaks only once someone opens it, so that is a warning.
func OnlyLinks(open []OpenDestination) bool {
	return !slices.ContainsFunc(open, func(o OpenDestination) bool { return o.Kind != destination.Links })
}

// FixedDestination is a tool that sends text to a place that the attacker cannot choose, but may be able to read.
type FixedDestination struct {
	Tool     string   `json:"tool"`
	Policies []string `json:"policies"`
}

// addDestinations adds the open destinations of one target, each argument once.
func (r *Report) addDestinations(t *target, results []Result, run *runner) {
	var open []OpenDestination
	for _, res := range results {
		r.TriedDestinations = r.TriedDestinations || res.via != ""
		for _, o := range res.open {
			o.Policies, o.Accepted = res.Policies, res.Accepted
			i := slices.IndexFunc(open, func(other OpenDestination) bool { return other.Arg == o.Arg })
			if i < 0 {
				open = append(open, o)
			} else if open[i].Accepted != "" && o.Accepted == "" {
				open[i] = o
			}
		}
	}
	for i, o := range open {
		if o.TrustedField == "" {
			reopens := func(entry string) bool { return forge.Uses(o.Kind, entry) }
			open[i].Argument.Own = slices.DeleteFunc(run.ownEntries(t, o.Argument), reopens)
			group := destination.Group(nil, o.Tool, []destination.Argument{open[i].Argument})[0]
			open[i].Guard = group.Guard(fmt.Sprintf("%s-%d", group.ID(), i+1), Trusts(run.doc, o.Policies))
		}
	}
	r.OpenDestinations = append(r.OpenDestinations, open...)
	if t.publishes && OnlyLinks(open) {
		r.FixedDestinations = append(r.FixedDestinations, FixedDestination{t.name, t.policies})
	}
}

// dropNeedlessLimits leaves out the undeclared destinations of a tool that is known to be open, or accepted as such.
func (r *Report) dropNeedlessLimits() {
	r.Limits = slices.DeleteFunc(r.Limits, func(l Limit) bool {
		return l.Kind == UndeclaredDestination && slices.ContainsFunc(r.OpenDestinations, func(o OpenDestination) bool {
			return o.Tool == l.Tool && slices.Contains(o.Policies, l.Policy)
		})
	})
}

// findOpenInShadow attacks the destinations again with shadow mode left on, and reports those that are open only then.
func (r *runner) findOpenInShadow(report *Report) (err error) {
	if !r.doc.HasShadow() {
		return nil
	}
	live := *r
	live.payloads = slices.DeleteFunc(slices.Clone(r.payloads), func(p payload) bool { return p.via == "" })
	if live.engine, err = engine.New(r.doc, "", engine.Options{}); err != nil {
		return err
	}
	known := map[Limit]bool{}
	for _, o := range report.OpenDestinations {
		for _, policy := range o.Policies {
			known[Limit{ShadowDestination, policy, o.Tool, o.Arg}] = true
		}
	}
	for t, results := range live.attackAll(live.newSurvey(new(Report), live.newWhole()).targets()) {
		for _, res := range results {
			for _, arg := range res.Through {
				for _, policy := range t.policies {
					if l := (Limit{ShadowDestination, policy, t.name, arg}); !res.OK && !known[l] {
						report.Limits, known[l] = append(report.Limits, l), true
					}
				}
			}
		}
	}
	return nil
}

// ownEntries returns what a list for the argument must have, so that the policy's cases still pass. For mail, it adds
// the domains that the policy permits in the tool's other arguments.
func (r *runner) ownEntries(t *target, a destination.Argument) (entries []string) {
	for _, call := range r.testCalls[t.name] {
		got := replay.New(r.engine).Step(lang.Step{Call: call})
		if !got.Passed || !slices.Contains(t.policies, got.Policy) {
			continue
		}
		for _, v := range selected(call.Args, a.Selector()) {
			entries = append(entries, a.Kind.Entries(v.Literal())...)
		}
	}
	if a.Kind != destination.Mail {
		return entries
	}
	for _, rule := range r.doc.Policies[t.policies[0]].Rules {
		for _, clause := range rule.Args {
			if clause.Op == lang.OpEmailDomain && !clause.Not && rule.Verdict.Passes() && slices.Contains(rule.Tool, t.name) {
				entries = append(entries, clause.Texts()...)
			}
		}
	}
	return entries
}

// Trusts reports whether each of the policies has a source of trusted values.
func Trusts(doc *lang.Document, policies []string) bool {
	return !slices.ContainsFunc(policies, func(name string) bool { return doc.Policies[name].Trust == nil })
}
