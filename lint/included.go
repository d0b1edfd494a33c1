package lint

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
)

// checkIncludedPolicies finds ways to bypass the policies of an included directory that the compiler does not refuse.
func (c *checker) checkIncludedPolicies(included lang.Included) {
	if len(included) > 0 {
		c.checkBasesInUse(included)
	}
	for _, name := range slices.Sorted(maps.Keys(included)) {
		c.checkApprovers(name, included[name].Callers)
		c.checkExceptedCallers(name, included[name].Callers)
		c.checkDisputedPins(name)
	}
}

// checkBasesInUse finds callers whose policy extends no included policy.
func (c *checker) checkBasesInUse(included lang.Included) {
	bases := slices.Sorted(maps.Keys(included))
	// Not every included directory is a base: a team may include its own policies too. Count a directory as a base
	// only if a policy outside it extends one of its policies.
	isBase := map[string]bool{}
	for name, p := range c.doc.Policies {
		if base, ok := included[p.Written.Extends]; ok && base.Directory != included[name].Directory {
			isBase[base.Directory] = true
		}
	}
	for _, name := range c.policiesInUse() {
		directory := included[name].Directory
		sameDirectory := func(base string) bool { return included[base].Directory == directory }
		others := slices.DeleteFunc(slices.Clone(bases), sameDirectory)
		extended := func(base string) bool { return c.isOrExtends(name, base) }
		if isBase[directory] || len(others) == 0 || slices.ContainsFunc(others, extended) {
			continue
		}
		c.reportPolicy(Finding{
			ID: noBase, Severity: lang.Warning, Place: c.sources.Find("policies", name), Policy: name,
			Message: fmt.Sprintf("policy %q extends none of the included ones (%s), "+
				"so their guards do not hold for its callers", name, joinNames(others)),
			Fix: fmt.Sprintf("add `extends: %s`", others[0]),
		})
	}
	agents := c.doc.Agents()
	if len(agents) == 0 {
		agents = []string{""}
	}
	if slices.ContainsFunc(agents, func(agent string) bool { return c.doc.PolicyFor(agent) == "" }) {
		c.add(Finding{
			ID: noBase, Severity: lang.Warning, Place: c.sources.Find("observe"),
			Message: fmt.Sprintf("some agents have no policy, so the guards of %s do not hold for them",
				joinNames(bases)),
			Fix: fmt.Sprintf("give them one that extends %s, or make such a policy the default", bases[0]),
		})
	}
}

// isOrExtends reports whether a policy is the given base, or extends that base at any depth.
func (c *checker) isOrExtends(policy, base string) bool {
	// The loop is bounded because a bundle that the compiler did not write may have a cycle.
	for range len(c.doc.Policies) {
		if policy == base || policy == "" {
			break
		}
		policy = c.doc.Policies[policy].Written.Extends
	}
	return policy == base
}

// checkApprovers finds rules of an included policy whose approvers are not among ownCallers, the callers that the
// policy's directory declares. Another directory could declare those approvers. If any of ownCallers matches a rule's
// approvers, the compiler has replaced the approvers by the matching names, so it is enough to test the first approver.
func (c *checker) checkApprovers(policy string, ownCallers []string) {
	seen := map[string]bool{} // a preset has several guards
	for r, guard := range c.doc.Policies[policy].AllRules() {
		if r.From != "" || len(r.Approvers) == 0 || slices.Contains(ownCallers, r.Approvers[0]) || seen[r.ID] {
			continue
		}
		seen[r.ID] = true
		rule := &checkedRule{Rule: r, policy: policy, guard: guard}
		c.reportRule(rule, []string{"approvers"}, openApprovers, lang.Warning,
			fmt.Sprintf("%s is included, but none of its approvers (%s) is declared with it, "+
				"so another directory can declare its own", rule, joinNames(r.Approvers)),
			"declare them under `callers` in the directory that has the rule")
	}
}

// checkExceptedCallers is as [checker.checkApprovers], for the `except_caller` of restrictions. That of a permission gives
// a caller nothing.
func (c *checker) checkExceptedCallers(policy string, ownCallers []string) {
	for r, guard := range c.doc.Policies[policy].AllRules() {
		rule := &checkedRule{Rule: r, policy: policy, guard: guard}
		for field, conditions := range r.AllConditions() {
			excepted := conditions.ExceptCaller
			if r.From != "" || rule.isPermission() || len(excepted) == 0 || slices.Contains(ownCallers, excepted[0]) {
				continue
			}
			c.reportRule(rule, subfield(field, "except_caller"), openException, lang.Warning,
				fmt.Sprintf("%s is included, but none of the callers that it excepts (%s) is declared with it, "+
					"so another directory can escape it by declaring one", rule, joinNames(excepted)),
				"declare them under `callers` in the directory that has the rule")
		}
	}
}

// checkDisputedPins reports, once for a policy, the tools on whose read-only status the directories disagree.
func (c *checker) checkDisputedPins(policy string) {
	for r := range c.doc.Policies[policy].AllRules() {
		for _, conditions := range r.AllConditions() {
			disputed := slices.DeleteFunc(slices.Clone(conditions.DisputedTools), func(name string) bool {
				pin, _ := c.doc.Tool(name)
				return pin.MayBeReadOnly // checkTool reports these.
			})
			if len(disputed) == 0 || r.From != "" {
				continue
			}
			report := func(tools []string, message, fix string) {
				if len(tools) > 0 {
					message = fmt.Sprintf(message+", so for the guards of %q `read_only` is in doubt", joinNames(tools), policy)
					c.add(Finding{disputedPin, lang.Info, message, c.sources.Find("policies", policy), policy, "", fix})
				}
			}
			builtIn := func(name string) bool { return slices.Contains(c.builtInNames, name) }
			report(slices.DeleteFunc(slices.Clone(disputed), builtIn),
				"the included pins give another readOnlyHint, or none, for %s",
				"run `mcpfw pin` in the directory that declares the server, and here")
			report(slices.DeleteFunc(disputed, func(name string) bool { return !builtIn(name) }),
				"the included directory does not declare the agent of %s",
				"add the agent to `agents` in the directory that has the policy")
			return
		}
	}
}
