package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// describeCause puts the `rule` of a decision into words.
func describeCause(name string) string {
	switch name {
	case lang.RuleDefault:
		return "the default verdict"
	case lang.RulePins:
		return "the list of pinned tools"
	case lang.RuleSchema:
		return "a pinned schema"
	case lang.RuleMethods:
		return "`methods`"
	case lang.RuleHeaders:
		return "what a server's headers need"
	case lang.SkillPrefix:
		return "the list of skills"
	}
	if skill, ok := strings.CutPrefix(name, lang.SkillPrefix); ok {
		return fmt.Sprintf("skill %q", skill)
	}
	if preset, ok := strings.CutPrefix(name, lang.PresetPrefix); ok {
		return fmt.Sprintf("preset %q", preset)
	}
	return fmt.Sprintf("rule %q", name)
}

// blameCause describes the edit that made a cause behave differently: an edit to the rule itself, or to something
// that it depends on, such as a pin or an egress list.
func (p *policyPair) blameCause(t *prover.Tool, cause prover.Cause) blame {
	name, who := cause.Name, describeCause(cause.Name)
	b := blame{summary: who + " has changed", rules: []string{name}, source: p.sourceOf(name), applies: cause.Applies}
	old := rulesNamed(p.docs[before], p.policies[before], name)
	new := rulesNamed(p.docs[after], p.policies[after], name)
	readOnlyChanged := p.readOnlyChanges(t, old)
	mayReadEgress := func(r lang.Rule) bool { return r.Egress != nil || r.Sequence != nil }
	switch {
	case name == lang.RuleSchema && p.schemaChanged(t):
		b.summary, b.source = fmt.Sprintf("the pinned schema of %q has changed", t.Name), pinSource(t.Name)
	case name == lang.RuleHeaders:
		server, _ := lang.SplitTool(t.Name)
		b.source = []string{"servers", server, "headers"}
	case name == lang.RulePins && t.Name != "":
		b.source = pinSource(t.Name)
	case old == nil && new == nil: // one of the engine's own steps
	case old == nil:
		b.summary = who + " is new"
	case new == nil:
		b.summary = who + " is gone"
	case !old[0].Shadow && new[0].Shadow:
		b.summary = who + " is now in shadow"
	case old[0].Shadow && !new[0].Shadow:
		b.summary = who + " has left shadow"
	case !slices.EqualFunc(old, new, equalIgnoringDisputed): // the rule itself was edited
	case readOnlyChanged == nil && p.blameTrust(&b, cause):
	case readOnlyChanged != nil && p.isBuiltIn(readOnlyChanged[0]):
		b.summary, b.source = p.describeAgentsChange(who), []string{"agents"}
	case t.BuiltIn != nil && isDisputed(t, old) != isDisputed(t, new):
		b.summary = "`agents` of an included directory has changed, and with it the tools that are read-only for " + who
	case readOnlyChanged != nil:
		b.summary = p.describeReadOnlyChange(readOnlyChanged) + ", which " + who + " reads"
		b.source, b.readOnlyChanged = pinSource(readOnlyChanged[0]), readOnlyChanged
	case !prover.SameJSON(p.docs[before].Egress, p.docs[after].Egress) && slices.ContainsFunc(old, mayReadEgress):
		b.summary = "an egress list of " + who + " has changed"
	case !prover.SameJSON(p.docs[before].Costs, p.docs[after].Costs) && slices.ContainsFunc(old, isCap):
		b.summary = "the costs that " + who + " adds up have changed"
	case p.schemaChanged(t):
		b.summary = fmt.Sprintf("the pinned schema of %q has changed, and with it the arguments that %s sees",
			t.Name, who)
		b.source = pinSource(t.Name)
	case slices.ContainsFunc(old, func(r lang.Rule) bool { return p.countsOtherCallers(&r, cause.Guard) }):
		b.summary = "the callers whose calls " + who + " counts for a subject have changed"
	default:
		b.summary = "the pins, skills or callers behind " + who + " have changed"
	}
	return b
}

// rulesNamed returns the rule or guard with an id, or all guards of a preset.
func rulesNamed(doc *lang.Document, policy, id string) (rules []lang.Rule) {
	for r := range doc.Policies[policy].AllRules() {
		if r.ID == id {
			rules = append(rules, *r)
		}
	}
	return rules
}

// equalIgnoringDisputed compares two rules without DisputedTools, which the compiler fills in from the lock files.
func equalIgnoringDisputed(a, b lang.Rule) bool {
	a.DisputedTools, b.DisputedTools = nil, nil
	return prover.SameJSON(a, b)
}

func (p *policyPair) schemaChanged(t *prover.Tool) bool {
	old, _ := p.docs[before].Tool(t.Name)
	new, _ := p.docs[after].Tool(t.Name)
	return !old.InputSchema().Equal(new.InputSchema())
}

// readOnlyChanges lists the tools whose read-only status has changed and is tested by the rules. If t is such a tool,
// the list has only t. Otherwise the list has those tools whose earlier calls the rules' sequences and rates count.
func (p *policyPair) readOnlyChanges(t *prover.Tool, rules []lang.Rule) (tools []string) {
	flips := func(tool *prover.Tool, c *lang.Conditions) bool {
		_, was := p.docs[before].Tool(tool.Name)
		_, is := p.docs[after].Tool(tool.Name)
		return c.ReadOnly != nil && (was && is || tool.BuiltIn != nil) &&
			p.docs[before].IsReadOnly(tool.Name) != p.docs[after].IsReadOnly(tool.Name) &&
			(c.Tool == nil || p.model.Named(tool, c.Tool...) != sat.False)
	}
	for i := range rules {
		if flips(t, &rules[i].Conditions) {
			return []string{t.Name}
		}
		for field, c := range rules[i].AllConditions() {
			for _, tool := range p.edits.repinned {
				if (field != nil || rules[i].Rate != nil) && flips(tool, c) && !slices.Contains(tools, tool.Name) {
					tools = append(tools, tool.Name)
				}
			}
		}
	}
	return tools
}

// describeReadOnlyChange says whether the pin changed, or the server's `read_only` setting.
func (p *policyPair) describeReadOnlyChange(tools []string) string {
	old, _ := p.docs[before].Tool(tools[0])
	new, _ := p.docs[after].Tool(tools[0])
	summary := fmt.Sprintf("the pin of %q now has readOnlyHint %t", tools[0], new.ReadOnly)
	hint := func(t lang.Tool) bool {
		every, _ := t.ReadOnlyHints()
		return every
	}
	if hint(old) == hint(new) {
		summary = fmt.Sprintf("the server's `read_only` is now %t for %q", new.ReadOnly, tools[0])
	}
	if len(tools) > 1 {
		summary += fmt.Sprintf(" (and %d more differ)", len(tools)-1)
	}
	return summary
}

func isDisputed(t *prover.Tool, rules []lang.Rule) bool {
	return slices.ContainsFunc(rules, func(r lang.Rule) bool { return slices.Contains(r.DisputedTools, t.Name) })
}

func (p *policyPair) isBuiltIn(name string) bool {
	t, _ := p.model.Tool(name)
	return t.BuiltIn != nil
}

// describeAgentsChange says why built-in tools have another read-only status for a cause.
func (p *policyPair) describeAgentsChange(who string) string {
	old, new := p.docs[before].CodingAgents, p.docs[after].CodingAgents
	var edits []string
	note := func(words string, in, notIn []lang.CodingAgent) {
		var names []string
		for _, agent := range in {
			if !slices.Contains(notIn, agent) {
				names = append(names, string(agent))
			}
		}
		if names != nil {
			edits = append(edits, words+strings.Join(names, ", "))
		}
	}
	note("now has ", new, old)
	note("no longer has ", old, new)
	if edits == nil {
		return "the bundles were compiled with different lists of the agents' read-only tools, which " + who + " reads"
	}
	return "`agents` " + strings.Join(edits, ", and ") + ", which changes the tools that are read-only for " + who
}

// sourceOf returns the key in [lang.Sources] for a cause.
func (p *policyPair) sourceOf(name string) []string {
	switch skill, isSkill := strings.CutPrefix(name, lang.SkillPrefix); {
	case isSkill:
		return []string{"skills", skill}
	case name == lang.RuleDefault:
		return p.source("default_verdict")
	case name == lang.RuleMethods:
		return p.source("methods")
	}
	return p.source("rules", name)
}

func (p *policyPair) describePolicyChange() string {
	switch old, new := p.policies[before], p.policies[after]; {
	case new == "":
		return fmt.Sprintf("callers of policy %q now have no policy", old)
	case old == "":
		return fmt.Sprintf("callers with no policy now have %q", new)
	case old != new:
		return fmt.Sprintf("callers of policy %q now have %q", old, new)
	case p.inShadow(after):
		return "the policy is now in shadow"
	}
	return "the policy has left shadow"
}
