package lint

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// checkIncluded finds the ways round an included directory that compile.
func (c *checker) checkIncluded(included lang.Included) {
	if len(included.Policies) > 0 {
		c.checkBasesInUse(included.Policies)
	}
	for _, name := range included.Policies {
		c.checkApprovers(name, included.Callers)
		c.checkDisputed(name)
	}
}

func (c *checker) checkBasesInUse(bases []string) {
	fix := fmt.Sprintf("add `extends: %s`", bases[0])
	for _, name := range c.policiesInUse() {
		if !slices.ContainsFunc(bases, func(base string) bool { return c.buildsOn(name, base) }) && !c.waivedIn(name, noBase) {
			c.add(Finding{
				ID: noBase, Severity: lang.Warning, Place: c.sources.Find("policies", name), Policy: name, Fix: fix,
				Message: fmt.Sprintf("policy %q extends none of the included ones (%s), so their guards do not hold for its callers", name, list(bases)),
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

// checkApprovers finds approvers whom an including directory could supply. The compiler has
// replaced every other list by the names of included callers.
func (c *checker) checkApprovers(policy string, callers []string) {
	seen := map[string]bool{} // a preset has several guards
	for r, guard := range c.doc.Policies[policy].AllRules() {
		if r.From != "" || len(r.Approvers) == 0 || slices.Contains(callers, r.Approvers[0]) || seen[r.ID] {
			continue
		}
		seen[r.ID] = true
		s := &subject{Rule: r, policy: policy, guard: guard}
		c.onRule(s, []string{"approvers"}, openApprovers, lang.Warning,
			fmt.Sprintf("%s is included, but none of its approvers (%s) is, so an including directory can declare its own", s, list(r.Approvers)),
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
