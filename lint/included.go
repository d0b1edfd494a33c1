package lint

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// checkIncluded finds the ways round an included directory that compile.
func (c *checker) checkIncluded(included lang.Included) {
	if len(included) > 0 {
		c.checkBasesInUse(included)
	}
	for _, name := range slices.Sorted(maps.Keys(included)) {
		c.checkApprovers(name, included[name].Callers)
		c.checkDisputed(name)
	}
}

func (c *checker) checkBasesInUse(included lang.Included) {
	bases := slices.Sorted(maps.Keys(included))
	// A team may keep its own policies in an included directory too. So one is a base only if another builds on it.
	builtOn := map[string]bool{}
	for name, p := range c.doc.Policies {
		if base, ok := included[p.Written.Extends]; ok && base.Directory != included[name].Directory {
			builtOn[base.Directory] = true
		}
	}
	for _, name := range c.policiesInUse() {
		directory := included[name].Directory
		others := slices.DeleteFunc(slices.Clone(bases), func(base string) bool { return included[base].Directory == directory })
		if builtOn[directory] || len(others) == 0 || slices.ContainsFunc(others, func(base string) bool { return c.buildsOn(name, base) }) {
			continue
		}
		if !c.waivedIn(name, noBase) {
			c.add(Finding{
				ID: noBase, Severity: lang.Warning, Place: c.sources.Find("policies", name), Policy: name,
				Message: fmt.Sprintf("policy %q extends none of the included ones (%s), so their guards do not hold for its callers", name, list(others)),
				Fix:     fmt.Sprintf("add `extends: %s`", others[0]),
			})
		}
	}
	agents := c.doc.Agents()
	if len(agents) == 0 {
		agents = []string{""}
	}
	if slices.ContainsFunc(agents, func(agent string) bool { return c.doc.PolicyFor(agent) == "" }) {
		c.add(Finding{
			ID: noBase, Severity: lang.Warning, Place: c.sources.Find("observe"),
			Message: fmt.Sprintf("some agents have no policy, so the guards of %s do not hold for them", list(bases)),
			Fix:     fmt.Sprintf("give them one that extends %s, or make such a policy the default", bases[0]),
		})
	}
}

// buildsOn reports whether a policy is base, or extends it at any depth.
func (c *checker) buildsOn(policy, base string) bool {
	// The bound is for a bundle that no compiler wrote, which may have a cycle.
	for range len(c.doc.Policies) {
		if policy == base || policy == "" {
			break
		}
		policy = c.doc.Policies[policy].Written.Extends
	}
	return policy == base
}

// waivedIn reports whether a rule of a policy waives a finding about that policy.
func (c *checker) waivedIn(policy, id string) bool {
	for r := range c.doc.Policies[policy].AllRules() {
		if _, ok := r.NoLint[id]; ok {
			c.report.Waived++
			return true
		}
	}
	return false
}

// checkApprovers finds approvers whom another directory could supply. The compiler has
// replaced every other list by the names of the policy's own callers.
func (c *checker) checkApprovers(policy string, callers []string) {
	seen := map[string]bool{} // a preset has several guards
	for r, guard := range c.doc.Policies[policy].AllRules() {
		if r.From != "" || len(r.Approvers) == 0 || slices.Contains(callers, r.Approvers[0]) || seen[r.ID] {
			continue
		}
		seen[r.ID] = true
		s := &subject{Rule: r, policy: policy, guard: guard}
		c.onRule(s, []string{"approvers"}, openApprovers, lang.Warning,
			fmt.Sprintf("%s is included, but none of its approvers (%s) is declared with it, so another directory can declare its own", s, list(r.Approvers)),
			"declare them under `callers` in the directory that has the rule")
	}
}

func (c *checker) checkDisputed(policy string) {
	for r := range c.doc.Policies[policy].AllRules() {
		for _, conditions := range r.AllConditions() {
			if len(conditions.DisputedTools) == 0 || r.From != "" {
				continue
			}
			c.add(Finding{
				ID: disputedPin, Severity: lang.Info, Place: c.sources.Find("policies", policy), Policy: policy,
				Message: fmt.Sprintf("the included pins give another readOnlyHint, or none, for %s, so for the guards of %q `read_only` is in doubt",
					list(conditions.DisputedTools), policy),
				Fix: "run `mcpfw pin` in the directory that declares the server, and here",
			})
			return
		}
	}
}
