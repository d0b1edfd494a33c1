package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// named says what a decision's `rule` stands for.
func named(name string) string {
	switch name {
	case lang.RuleDefault:
		return "the default verdict"
	case lang.RulePins:
		return "the list of pinned tools"
	case lang.RuleSchema:
		return "a pinned schema"
	case lang.RuleMethods:
		return "`methods`"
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

// blameCause says what has changed about a cause, or behind it.
func (p *pairing) blameCause(t *prover.Tool, cause prover.Cause) blame {
	name := cause.Name
	b := blame{story: named(name) + " has changed", rules: []string{name}, source: p.sourceOf(name), applies: cause.Applies}
	old, new := rulesNamed(p.docs[before], p.policies[before], name), rulesNamed(p.docs[after], p.policies[after], name)
	some := func(test func(lang.Rule) bool) bool { return slices.ContainsFunc(old, test) }
	switch hints := p.changedHints(t, old); {
	case name == lang.RuleSchema && p.hasOtherSchema(t):
		b.story, b.source = fmt.Sprintf("the pinned schema of %q has changed", t.Name), pinSource(t.Name)
	case name == lang.RulePins && t.Name != "":
		b.source = pinSource(t.Name)
	case old == nil && new == nil:
	case old == nil:
		b.story = named(name) + " is new"
	case new == nil:
		b.story = named(name) + " is gone"
	case !old[0].Shadow && new[0].Shadow:
		b.story = named(name) + " is now in shadow"
	case old[0].Shadow && !new[0].Shadow:
		b.story = named(name) + " has left shadow"
	case !slices.EqualFunc(old, new, sameButForPins):
	case hints != nil:
		b.story, b.source, b.hints = p.hintStory(hints)+", which "+named(name)+" reads", pinSource(hints[0]), hints
	case !prover.SameJSON(p.docs[before].Egress, p.docs[after].Egress) && some(func(r lang.Rule) bool { return r.Egress != nil || r.Sequence != nil }):
		b.story = "an egress list of " + named(name) + " has changed"
	case !prover.SameJSON(p.docs[before].Costs, p.docs[after].Costs) && some(func(r lang.Rule) bool { return r.Cap != nil }):
		b.story = "the costs that " + named(name) + " adds up have changed"
	case p.hasOtherSchema(t):
		b.story, b.source = fmt.Sprintf("the pinned schema of %q has changed, and with it the arguments that %s sees", t.Name, named(name)), pinSource(t.Name)
	default:
		b.story = "the pins, skills or callers behind " + named(name) + " have changed"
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

// sameButForPins leaves out the one field that the compiler fills in from the lock files.
func sameButForPins(a, b lang.Rule) bool {
	a.DisputedTools, b.DisputedTools = nil, nil
	return prover.SameJSON(a, b)
}

func (p *pairing) hasOtherSchema(t *prover.Tool) bool {
	old, _ := p.docs[before].Tool(t.Name)
	new, _ := p.docs[after].Tool(t.Name)
	return !old.InputSchema().Equal(new.InputSchema())
}

// changedHints lists the tools that are read-only on one side alone, and of which the rules ask that:
// t itself, or else the tools of their earlier calls.
func (p *pairing) changedHints(t *prover.Tool, rules []lang.Rule) (tools []string) {
	flips := func(tool *prover.Tool, c *lang.Conditions) bool {
		old, was := p.docs[before].Tool(tool.Name)
		new, is := p.docs[after].Tool(tool.Name)
		return c.ReadOnly != nil && was && is && old.ReadOnly != new.ReadOnly && (c.Tool == nil || p.model.Named(tool, c.Tool...) != sat.False)
	}
	for i := range rules {
		if flips(t, &rules[i].Conditions) {
			return []string{t.Name}
		}
		for field, c := range rules[i].AllConditions() {
			for _, tool := range p.model.Pinned() {
				if (field != nil || rules[i].Rate != nil) && flips(tool, c) && !slices.Contains(tools, tool.Name) {
					tools = append(tools, tool.Name)
				}
			}
		}
	}
	return tools
}

// hintStory tells a change of the lock file from one of a server's `read_only`.
func (p *pairing) hintStory(tools []string) string {
	old, _ := p.docs[before].Tool(tools[0])
	new, _ := p.docs[after].Tool(tools[0])
	story := fmt.Sprintf("the pin of %q now has readOnlyHint %t", tools[0], new.ReadOnly)
	if old.Definition.Get("annotations").Get("readOnlyHint").True() == new.Definition.Get("annotations").Get("readOnlyHint").True() {
		story = fmt.Sprintf("the server's `read_only` is now %t for %q", new.ReadOnly, tools[0])
	}
	if len(tools) > 1 {
		story += fmt.Sprintf(" (and %d more differ)", len(tools)-1)
	}
	return story
}

func (p *pairing) sourceOf(name string) []string {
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
