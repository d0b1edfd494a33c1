package compiler

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

const maxBases = 16

// checkBases checks each policy against the policies that it extends.
func (c *compilation) checkBases(policies map[string]lang.Policy) {
	written := c.root.Get("policies")
	ids := buildMap(written, c.ownRuleIDs)
	inCycle := map[string]bool{}
	for f := range written.Entries() {
		chain := []string{f.Key}
		for base := policies[f.Key].Written.Extends; base != "" && !inCycle[base]; base = policies[base].Written.Extends {
			if start := slices.Index(chain, base); start >= 0 {
				for _, name := range chain[start:] {
					inCycle[name] = true
				}
				c.errs.Addf(written.Get(base).Get("extends").Place, "extends makes a cycle: %s → %s",
					strings.Join(chain[start:], " → "), base).
					Hintf("move what they share into a policy that extends neither")
				continue
			}
			chain = append(chain, base)
			if len(chain) > maxBases+1 {
				c.errs.Addf(f.Value.Get("extends").Place, "policy %q has more than %d bases above it", f.Key, maxBases).
					Hintf("join some of them")
				return
			}
		}
		for _, base := range chain[1:] {
			c.checkAgainstBase(f.Value, base, policies[base], ids[base])
		}
		if !slices.ContainsFunc(chain[1:], func(base string) bool { return policies[base].Methods != nil }) {
			c.checkCustomMethods(f, chain[1:])
		}
	}
}

func (c *compilation) ownRuleIDs(policy syntax.Field) map[string]lang.Place {
	ids := map[string]lang.Place{}
	for _, rule := range rulesAndGuards(policy.Value) {
		id := rule.Get("id")
		if first, taken := ids[id.Text]; taken {
			c.errs.Addf(id.Place, "duplicate id %q in policy %q", id.Text, policy.Key).
				Hintf("it is also at %s; rename one", first)
		} else {
			ids[id.Text] = id.Place
		}
	}
	return ids
}

func (c *compilation) checkAgainstBase(policy *syntax.Node, name string, base lang.Policy, ids map[string]lang.Place) {
	for _, rule := range rulesAndGuards(policy) {
		id := rule.Get("id")
		if first, taken := ids[id.Text]; taken {
			c.errs.Addf(id.Place, "duplicate id %q: the base %q has it too", id.Text, name).
				Hintf("it is at %s; a policy cannot replace what it inherits, so rename this one", first)
		}
	}
	for _, item := range policy.Get("methods").List() {
		covers := func(glob string) bool {
			// The policy's entry may itself be a glob. The base's glob covers the entry if it matches the entry's text, as
			// tools/* matches tools/l*. That test is unsound if a ? in the base's glob could match a * in the entry.
			sound := glob == item.Text || !strings.Contains(glob, "?") || !strings.Contains(item.Text, "*")
			return sound && match.NewGlob(glob).Match(item.Text)
		}
		// Matching the text is not enough: tools/* matches tools/execute, but a custom method must be named in full.
		widens := !strings.ContainsAny(item.Text, "*?") && match.NewMethods([]string{item.Text}).Allows(item.Text) &&
			!match.NewMethods(base.Methods).Allows(item.Text)
		if base.Methods != nil && (widens || !slices.ContainsFunc(base.Methods, covers)) {
			c.errs.Addf(item.Place, "the base %q does not let %s pass", name, syntax.Quote(item.Text)).
				Hintf("a policy can only narrow its base's methods: %s", strings.Join(base.Methods, ", "))
		}
	}
}

// checkCustomMethods stops a policy from allowing custom (non-MCP) methods when it extends a base from an included
// directory. Such requests would bypass the base's guards. It is called only if no base sets `methods`.
func (c *compilation) checkCustomMethods(policy syntax.Field, bases []string) {
	for _, item := range policy.Value.Get("methods").List() {
		group, _, _ := strings.Cut(item.Text, "/")
		if lang.IsProtocolMethod(item.Text) ||
			strings.ContainsAny(item.Text, "*?") && slices.Contains(lang.MethodGroups(), group) {
			continue
		}
		for _, base := range bases {
			if c.owner("policies", base) != c.owner("policies", policy.Key) {
				c.errs.Addf(item.Place, "the included base %q does not let %s pass", base, syntax.Quote(item.Text)).
					Hintf("no guard reads a server's own methods, so the base must name them in its `methods`")
			}
		}
	}
}
