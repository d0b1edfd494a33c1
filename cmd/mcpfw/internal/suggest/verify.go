package suggest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// verify tests and lints the policy with the draft applied. If an attack gets through a drafted allow rule, that rule
// is changed to require approval. verify drops the rules that would fail a check, and drafts tests for the rest.
func (d *Draft) verify(doc *lang.Document, res *compiler.Result, set *corpus.Set, now time.Time) error {
	before, err := corpus.Test(doc, "", corpus.Options{Tests: res.Tests, NoCorpus: true})
	if err != nil {
		return err
	}
	failing := map[string]bool{}
	for _, r := range before.Cases {
		if r.Kind == corpus.Case && !r.OK {
			failing[r.Name] = true
		}
	}
	drafted := d.appliedTo(doc)
	after, err := corpus.Test(drafted, "", corpus.Options{Tests: res.Tests, Accept: res.Accept, Now: now, Set: set})
	if err != nil {
		return err
	}
	found, err := lint.Check(drafted, lint.Options{})
	if err != nil {
		return err
	}
	for _, r := range after.Cases {
		if !r.OK && !failing[r.Test] {
			d.drop(func(rule Rule) bool { return callsTool(r, rule.Tool) },
				fmt.Sprintf("a rule for it would fail the test %q", r.Test))
		}
	}
	for _, g := range after.Groups {
		if !g.OK && g.Kind == corpus.Attack {
			d.requireApproval(g)
		}
	}
	for _, f := range found.Findings {
		if f.Severity == lang.Error {
			d.drop(func(rule Rule) bool {
				return rule.Policy == f.Policy && (rule.ID == f.Rule || rule.isNarrowed() && rule.Narrow.ID == f.Rule)
			},
				"lint would refuse a rule for it: "+f.Message)
		}
	}
	d.Trusting = d.lackingTrust(doc)
	return d.draftTests(d.appliedTo(doc))
}

func callsTool(r corpus.Result, tool string) bool {
	return slices.ContainsFunc(r.Calls, func(step lang.Step) bool { return step.Call.Tool == tool })
}

// requireApproval changes the verdict of the drafted rule that let an attack through from allow to pending_approval.
// A narrow rule becomes a comment.
func (d *Draft) requireApproval(attack corpus.Group) {
	for i, rule := range d.Rules {
		if rule.Tool != attack.Tool || !slices.Contains(attack.Policies, rule.Policy) {
			continue
		}
		if rule.isNarrowed() {
			rule.Narrow.Active = false
		} else if rule.Verdict == lang.Allow {
			d.Rules[i].Verdict = lang.PendingApproval
			d.Rules[i].Why = fmt.Sprintf("read-only, but %s attacks would get through an allow (see `level: tight`)",
				attack.Family)
		}
	}
}

func (d *Draft) drop(unwanted func(Rule) bool, why string) {
	for _, rule := range d.Rules {
		if unwanted(rule) {
			d.skip(rule.Tool, why)
		}
	}
	d.Rules = slices.DeleteFunc(d.Rules, unwanted)
}

// appliedTo returns a copy of doc with the drafted rules added: after each policy's own rules,
// and before its inherited ones.
func (d *Draft) appliedTo(doc *lang.Document) *lang.Document {
	out := *doc
	out.Policies = maps.Clone(doc.Policies)
	for _, rule := range d.Rules {
		p := out.Policies[rule.Policy]
		own := slices.IndexFunc(p.Rules, func(r lang.Rule) bool { return r.From != "" })
		if own < 0 {
			own = len(p.Rules)
		}
		p.Rules = slices.Insert(slices.Clone(p.Rules), own, rule.compiledRules()...)
		out.Policies[rule.Policy] = p
	}
	for _, name := range d.lackingTrust(doc) {
		p := out.Policies[name]
		p.Trust = []lang.TrustSource{{Prompt: true, Within: lang.DefaultTrustWithin}}
		out.Policies[name] = p
	}
	return &out
}

func (d *Draft) draftTests(doc *lang.Document) error {
	e, err := engine.New(doc, "", engine.Options{Enforce: true})
	if err != nil {
		return err
	}
	for i, rule := range d.Rules {
		call := rule.minimalCall(doc)
		if _, declared := doc.Callers[call.Caller]; !declared {
			call.Caller = ""
		}
		if got := replay.New(e).Step(lang.Step{Call: &call}); got.Rule != lang.RuleSchema {
			name := fmt.Sprintf("%s gets %s under %s", rule.Tool, got.Verdict, rule.Policy)
			d.Rules[i].Test = &Test{Name: name, Call: call, Verdict: got.Verdict, Rule: got.Rule}
		}
	}
	return nil
}
