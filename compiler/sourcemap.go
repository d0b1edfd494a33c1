package compiler

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

// recordPlaces adds a value and all its children to the source map.
func (c *compilation) recordPlaces(key string, at lang.Place, n *syntax.Node) {
	c.sources[key] = at
	for i, item := range n.Items {
		c.recordPlaces(lang.SourceKey(key, strconv.Itoa(i)), item.Place, item)
	}
	for _, f := range n.Fields {
		c.recordPlaces(lang.SourceKey(key, f.Key), f.Place, f.Value)
	}
}

// recordPolicies adds every policy of a resolved document to the source map, with the rules that it inherits.
func (c *compilation) recordPolicies(doc *lang.Document) {
	type ruleKey struct{ policy, id string }
	policies, rules := map[string]*syntax.Node{}, map[ruleKey]*syntax.Node{}
	for policy := range c.root.Get("policies").Entries() {
		key := lang.SourceKey("policies", policy.Key)
		c.sources[key], policies[policy.Key] = policy.Place, policy.Value
		for _, f := range policy.Value.Fields {
			if f.Key != "rules" && f.Key != "guards" {
				c.recordPlaces(lang.SourceKey(key, f.Key), f.Place, f.Value)
			}
		}
		for _, rule := range rulesAndGuards(policy.Value) {
			rules[ruleKey{policy.Key, rule.Get("id").Text}] = rule
		}
	}
	for name, policy := range doc.Policies {
		for _, list := range [][]lang.Rule{policy.Guards, policy.Rules} {
			// Go backwards, so that if a policy and its base use the same preset, the policy's own place is recorded last.
			for _, rule := range slices.Backward(list) {
				key, owner := lang.SourceKey("policies", name, "rules", rule.ID), cmp.Or(rule.From, name)
				if preset, ok := strings.CutPrefix(rule.ID, lang.PresetPrefix); ok {
					c.sources[key] = presetPlace(policies[owner], preset)
				} else {
					n := rules[ruleKey{owner, rule.ID}]
					c.recordPlaces(key, n.Place, n)
				}
			}
		}
	}
}

// presetPlace returns the position of a preset in a policy's `presets`. If the preset is not listed there, it came from
// the level, so the result is the position of `level`.
func presetPlace(policy *syntax.Node, preset string) lang.Place {
	for _, item := range policy.Get("presets").List() {
		if item.Text == preset || item.Get("name").Str() == preset {
			return item.Place
		}
	}
	return policy.Field("level").Place
}

func rulesAndGuards(policy *syntax.Node) []*syntax.Node {
	return slices.Concat(policy.Get("rules").List(), policy.Get("guards").List())
}
