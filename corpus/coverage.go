package corpus

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// untested lists the rules and guards that decided no call. An inherited rule counts once,
// in the policy that declares it.
func untested(doc *lang.Document, decided map[RuleID]bool) []RuleID {
	var written []RuleID
	tested := map[RuleID]bool{}
	for _, name := range slices.Sorted(maps.Keys(doc.Policies)) {
		policy := doc.Policies[name]
		for _, rule := range slices.Concat(policy.Rules, policy.Guards) {
			if decided[RuleID{name, rule.ID}] {
				tested[RuleID{cmp.Or(rule.From, name), rule.ID}] = true
			}
			if rule.From == "" && !policy.Disabled && !lang.IsPreset(rule.ID) {
				written = append(written, RuleID{name, rule.ID})
			}
		}
	}
	return slices.DeleteFunc(written, func(rule RuleID) bool { return tested[rule] })
}
