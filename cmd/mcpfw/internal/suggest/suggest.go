// Package suggest drafts rules and tests for the tools that recorded traffic used and no rule covers.
//
// Start with [New]. A draft is verified before it is offered: its tests expect what the
// engine really decides, and a rule that would fail `mcpfw check` is tightened or left out.
package suggest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/corpus"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/agenttools"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// Gap is a tool that callers used and that no rule covered.
type Gap struct {
	Tool    string
	Callers []string
	Calls   int64
}

// Draft contains the suggested rules, and the tools for which no rule is suggested. It is the JSON output of `mcpfw
// suggest`.
type Draft struct {
	// NewPolicy names a default policy that the draft adds, if some callers had no policy.
	NewPolicy string    `json:"new_policy,omitempty"`
	Rules     []Rule    `json:"rules"`
	Skipped   []Skipped `json:"skipped"`
	// Trusting names the policies that get `trust: [{prompt: true}]`.
	Trusting []string `json:"trusting,omitempty"`
}

// Rule is a drafted rule with its test.
type Rule struct {
	Policy  string       `json:"policy"`
	ID      string       `json:"id"`
	Tool    string       `json:"tool"`
	Verdict lang.Verdict `json:"verdict"`
	// The Last flag is set if the policy has other rules for the tool, so that the drafted rule must come after them.
	Last   bool    `json:"last,omitzero"`
	Why    string  `json:"why"`
	Calls  int64   `json:"calls"`
	Test   *Test   `json:"test,omitzero"` // nil if no valid call could be built
	Narrow *Narrow `json:"narrow,omitzero"`

	caller string
}

// Test is a drafted test.
type Test struct {
	Name    string       `json:"name"`
	Call    lang.Call    `json:"call"`
	Verdict lang.Verdict `json:"verdict"`
	Rule    string       `json:"rule"`
}

// Skipped is a tool that gets no rule.
type Skipped struct {
	Tool string `json:"tool"`
	Why  string `json:"why"`
}

// maxRules bounds a draft, because a caller can make up any number of tool names.
const maxRules = 500

// New drafts a rule for each gap that the current policy still does not cover, starting with the most called tool.
func New(res *compiler.Result, set *corpus.Set, gaps []Gap) (*Draft, error) {
	d := new(Draft)
	doc, err := d.withDefaultPolicy(res.Bundle.Document, gaps)
	if err != nil {
		return nil, err
	}
	e, err := engine.New(doc, "", engine.Options{Enforce: true})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(gaps, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), strings.Compare(a.Tool, b.Tool))
	})
	for _, gap := range gaps {
		if why := whyNoRule(doc, gap.Tool); why != "" {
			d.skip(gap.Tool, why)
			continue
		}
		callers := map[string]string{} // by policy: one caller who has that policy
		for _, caller := range gap.Callers {
			callers[e.PolicyFor(caller)] = caller
		}
		for _, policy := range slices.Sorted(maps.Keys(callers)) {
			err := d.add(e, Rule{Policy: policy, Tool: gap.Tool, Calls: gap.Calls, caller: callers[policy]})
			if err != nil {
				return nil, err
			}
		}
	}
	if len(d.Rules) == 0 {
		d.NewPolicy = ""
		return d, nil
	}
	return d, d.verify(doc, res, set, time.Now())
}

func (d *Draft) skip(tool, why string) { d.Skipped = append(d.Skipped, Skipped{tool, why}) }

// withDefaultPolicy returns doc with a new default policy if some caller has no policy. The new
// policy is in shadow mode, so it is not enforced yet.
func (d *Draft) withDefaultPolicy(doc *lang.Document, gaps []Gap) (*lang.Document, error) {
	e, err := engine.New(doc, "", engine.Options{})
	if err != nil {
		return nil, err
	}
	hasNoPolicy := func(caller string) bool { return e.PolicyFor(caller) == "" }
	if !slices.ContainsFunc(gaps, func(g Gap) bool { return slices.ContainsFunc(g.Callers, hasNoPolicy) }) {
		return doc, nil
	}
	d.NewPolicy = uniqueName("suggested", func(name string) bool { _, taken := doc.Policies[name]; return taken })
	onlyDefault := *doc
	onlyDefault.Policies = map[string]lang.Policy{d.NewPolicy: {Default: true, Shadow: true}}
	tight, err := compiler.WithLevel(&onlyDefault, lang.Tight)
	if err != nil {
		return nil, err
	}
	maps.Copy(tight.Policies, doc.Policies)
	return tight, nil
}

// plainName matches a name with no glob characters and nothing that could mislead a reviewer.
var plainName = lazyregexp.New(`^[A-Za-z0-9_][A-Za-z0-9_./:-]{0,127}$`)

// whyNoRule says why no rule should be drafted for a tool. It returns "" if a rule may be drafted.
func whyNoRule(doc *lang.Document, tool string) string {
	server, name := lang.SplitTool(tool)
	_, pinned := doc.Tool(tool)
	switch {
	case !plainName().MatchString(tool):
		return "its name is not plain: a rule for it could match other tools, or mislead a reviewer"
	case doc.Servers[server].Pinned && !pinned && name != lang.ResourcesRead && name != lang.PromptsGet:
		return "it is not pinned: if the server has it now, run `mcpfw pin`"
	}
	return ""
}

// add chooses the rule's ID and verdict and adds it to the draft, unless an existing rule already covers the tool.
func (d *Draft) add(e *engine.Engine, r Rule) (err error) {
	doc := e.Document()
	call := r.minimalCall(doc)
	rules := doc.Policies[r.Policy].Rules
	for i, tried := range replay.New(e).Explain(call) {
		forOtherTools := len(tried.Field) > 0 &&
			slices.Contains([]string{"tool", "except_tool", "read_only"}, tried.Field[0])
		switch {
		case tried.Guard || forOtherTools:
		case tried.Matched && coversCaller(rules[i]):
			return nil
		case rules[i].From != "":
			d.skip(r.Tool, fmt.Sprintf("a rule in %s would come before the rule %s of its base %s",
				r.Policy, tried.Rule, rules[i].From))
			return nil
		default:
			r.Last = true
		}
	}
	_, name := lang.SplitTool(r.Tool)
	r.Verdict = lang.PendingApproval
	if !r.Last && len(d.Rules) < maxRules {
		r.Narrow, err = narrowRule(doc, r)
		if err != nil {
			return err
		}
	}
	switch {
	case len(d.Rules) >= maxRules:
		d.skip(r.Tool, fmt.Sprintf("a draft has at most %d rules", maxRules))
		return nil
	case r.Last:
		r.Why = "other rules cover some of its calls"
	case r.Narrow != nil:
		r.Why = "it takes a destination"
	case doc.IsReadOnly(r.Tool) || name == lang.ResourcesRead || name == lang.PromptsGet:
		r.Verdict, r.Why = lang.Allow, "read-only"
	case agenttools.SchemaOf(doc, r.Tool) != nil:
		r.Why = "not read-only"
	default:
		r.Why = "not pinned, so it may change things"
	}
	isTaken := func(id string) bool {
		policy := doc.Policies[r.Policy]
		existing := slices.Concat(policy.Rules, policy.Guards)
		return slices.Contains(reservedIDs, id) ||
			slices.ContainsFunc(d.Rules, func(o Rule) bool {
				return o.Policy == r.Policy && (o.ID == id || o.Narrow != nil && o.Narrow.ID == id)
			}) ||
			slices.ContainsFunc(existing, func(o lang.Rule) bool { return o.ID == id })
	}
	r.ID = uniqueName(strings.Trim(notInID().ReplaceAllString(strings.ToLower(r.Tool), "-"), "-"), isTaken)
	if r.Narrow != nil {
		r.Narrow.ID = uniqueName("known-"+r.ID, isTaken)
	}
	d.Rules = append(d.Rules, r)
	return nil
}

// coversCaller reports whether a rule that matches one call of a caller and a tool matches them all.
func coversCaller(r lang.Rule) bool {
	r.ExceptCaller = nil
	return r.Unconditional()
}

var (
	notInID     = lazyregexp.New(`[^a-z0-9]+`)
	reservedIDs = []string{"", lang.RuleDefault, lang.RulePins, lang.RuleSchema, lang.RuleMethods}
)

func uniqueName(name string, taken func(string) bool) string {
	candidate := name
	for n := 2; taken(candidate); n++ {
		candidate = fmt.Sprintf("%s-%d", cmp.Or(name, "tool"), n)
	}
	return candidate
}

// minimalCall returns a minimal valid call of the rule's tool. It uses no recorded arguments,
// because they may be private and the drafted tests end up in git.
func (r Rule) minimalCall(doc *lang.Document) lang.Call {
	call := lang.Call{Tool: r.Tool, Policy: r.Policy, Caller: r.caller}
	if doc.ReadsTime() {
		call.At = replay.DefaultStart // a test that expects a stop and states no time must get it at all times
	}
	if schema := agenttools.SchemaOf(doc, r.Tool); schema != nil {
		call.Args, _ = witness.NewSchema(schema).Args()
	}
	return call
}

// compiled returns the rule as the compiler will produce it.
func (r Rule) compiled() lang.Rule {
	rule := lang.Rule{ID: r.ID, Verdict: r.Verdict, Conditions: lang.Conditions{Tool: []string{r.Tool}}}
	if !strings.Contains(r.Tool, ".") {
		rule.ExceptTool = []string{"*.*"} // otherwise the rule would match a tool of that name on every server
	}
	return rule
}
