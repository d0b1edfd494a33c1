package lint

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/prover"
)

// checkCoverage finds the pinned tools that a policy in use leaves to its default verdict.
func (c *checker) checkCoverage() {
	used := c.policiesInUse()
	for _, policy := range used {
		verdict, uncovered := c.doc.Policies[policy].DefaultVerdict, map[string][]string{}
		// A policy that denies by default need not mention a tool that is meant for another policy's callers.
		deciders := []string{policy}
		if verdict == lang.Deny {
			deciders = used
		}
		for _, t := range c.model.Pinned() {
			server, _ := lang.SplitTool(t.Name)
			covered := slices.ContainsFunc(deciders, func(name string) bool { return c.covers(name, t) })
			switch {
			case covered || c.doc.Servers[server].Disabled:
			case c.isWaived(uncoveredTool, t.Name):
				c.report.Waived++
			default:
				uncovered[server] = append(uncovered[server], t.Name)
			}
		}
		for _, server := range sortedKeys(uncovered) {
			c.add(Finding{
				ID: uncoveredTool, Severity: lang.Warning, Place: c.sources.Find("policies", policy), Policy: policy,
				Message: fmt.Sprintf("no rule of policy %q is about %s, so the default decides: %s",
					policy, joinNames(uncovered[server]), verdict),
				Fix: fmt.Sprintf("add rules for them, or end with one for the rest, as\n"+
					"- {id: other-%s, tool: %[1]s.*, verdict: %s}", server, verdict),
			})
		}
	}
}

// policiesInUse lists the default policy and those of the agents.
func (c *checker) policiesInUse() (used []string) {
	for _, caller := range append(c.doc.Agents(), "") {
		if policy := c.doc.PolicyFor(caller); policy != "" {
			used = append(used, policy)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(used)))
}

// covers reports whether a rule applies to the tool, or a guard names it and always denies it.
func (c *checker) covers(policy string, t *prover.Tool) bool {
	p := c.doc.Policies[policy]
	for i := range p.Rules {
		if c.applicable(t, &p.Rules[i].Conditions) {
			return true
		}
	}
	for i := range p.Guards {
		g := &p.Guards[i]
		if len(g.Tool) > 0 && g.Verdict == lang.Deny && g.Unconditional() && c.applicable(t, &g.Conditions) {
			return true
		}
	}
	return false
}
