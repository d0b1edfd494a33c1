package compiler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// document builds the document as it was written. Levels, presets and bases are not yet expanded into its policies.
func (c *compilation) document() *lang.Document {
	root := c.root
	doc := &lang.Document{Version: lang.Version, Observe: root.Get("observe").Bool(false)}
	doc.Egress = c.egressLists(root.Get("egress"))
	doc.Servers = buildMap(root.Get("servers"), c.server)
	c.checkServerAliases(doc.Servers)
	doc.Providers = buildMap(root.Get("providers"), c.provider)
	doc.Skills = buildMap(root.Get("skills"), func(f syntax.Field) lang.Skill { return c.skill(f, doc.Egress) })
	doc.Costs = buildList(root.Get("costs"), func(n *syntax.Node) lang.Cost {
		return lang.Cost{Tool: c.toolGlobs(n.Get("tool")), Cents: c.amount(n.Get("cents"))}
	})
	doc.Policies = buildMap(root.Get("policies"), c.policy)
	c.checkBases(doc.Policies)
	c.chooseDefault(doc.Policies)
	keys := map[string]string{}
	doc.Callers = buildMap(root.Get("callers"), func(f syntax.Field) lang.Caller { return c.caller(f, keys) })
	for f := range root.Entries() {
		if f.Key != "policies" {
			c.recordPlaces(f.Key, f.Place, f.Value)
		}
	}
	return doc
}

// chooseDefault marks the default policy. A lone policy is the default unless it says otherwise.
func (c *compilation) chooseDefault(policies map[string]lang.Policy) {
	written := c.root.Field("policies")
	var chosen string
	for f := range c.root.Get("policies").Entries() {
		p := policies[f.Key]
		p.Default = !p.Disabled && f.Value.Get("default").Bool(len(policies) == 1)
		policies[f.Key] = p
		if p.Default && chosen != "" {
			c.errs.Addf(f.Value.Field("default").Place, "policies %q and %q are both the default", chosen, f.Key).
				Hintf("keep `default: true` on one, and give the other to callers by name")
		} else if p.Default {
			chosen = f.Key
		}
	}
	if chosen == "" && c.root.Get("observe") == nil {
		at := c.root.Place
		if written != nil {
			at = written.Place
		}
		c.errs.Addf(at, "no enabled policy is the default, and `observe` is not set").
			Hintf("give a policy `default: true`; or, to allow calls that have no policy, " +
				"set `observe: true` (recorded as gaps) or `observe: false`")
	}
}

// caller builds a caller. keyOwners maps each key hash seen so far to its caller's name, so that a shared key is
// reported. This caller's hashes are added to it.
func (c *compilation) caller(f syntax.Field, keyOwners map[string]string) lang.Caller {
	n := f.Value
	caller := lang.Caller{
		Policy: c.policyName(n.Get("policy")),
		Role:   cmp.Or(enum[lang.Role](n.Get("role")), lang.Agent),
		Claims: buildMap(n.Get("claims"), func(f syntax.Field) *jsonval.Value { return f.Value.JSON() }),

		TrustedClient: n.Get("trusted_client").Bool(false),
	}
	if caller.TrustedClient && caller.Role != lang.Agent {
		c.refuseKeys(n, "a caller with the role agent", "trusted_client")
	}
	for _, item := range n.Get("key_sha256").List() {
		hash := strings.ToLower(item.Text)
		if owner, taken := keyOwners[hash]; taken && owner != f.Key {
			c.errs.Addf(item.Place, "callers %q and %q have the same key", owner, f.Key).
				Hintf("make one for each with `mcpfw key new NAME`")
		}
		keyOwners[hash] = f.Key
		caller.KeySHA256 = append(caller.KeySHA256, hash)
	}
	slices.Sort(caller.KeySHA256)
	caller.KeySHA256 = slices.Compact(caller.KeySHA256)
	if claims := n.Field("claims"); claims != nil && len(caller.Claims) == 0 {
		c.errs.Addf(claims.Place, "claims is empty, so every token would fit").
			Hintf("name at least one claim, as in {sub: build-bot}")
	} else if claims != nil && caller.KeySHA256 != nil {
		c.errs.Addf(claims.Place, "caller %q has both key_sha256 and claims", f.Key).
			Hintf("a caller is known by one of them: declare two callers")
	}
	return caller
}

// policyName returns the policy name in n, and reports an unknown policy. n may be nil.
func (c *compilation) policyName(n *syntax.Node) string {
	if policies := c.root.Get("policies"); n != nil && !c.errs.Full() && policies.Field(n.Text) == nil {
		c.errs.Addf(n.Place, "unknown policy %s", syntax.Quote(n.Text)).Hintf("%s", syntax.Suggest(n.Text, policies.Keys()))
	}
	return n.Str()
}

// amount reads a number that may be absent.
func (c *compilation) amount(n *syntax.Node) lang.Amount {
	amount, err := lang.ParseAmount(cmp.Or(n.Str(), "0"))
	if err != nil {
		c.errs.Addf(n.Place, "%s is too large or too fine", syntax.Quote(n.Text)).Hintf("%v", err)
	}
	return amount
}

// duration reads a positive duration, or returns fallback if n is absent.
func (c *compilation) duration(n *syntax.Node, fallback lang.Duration) lang.Duration {
	if n == nil {
		return fallback
	}
	d, err := lang.ParseDuration(n.Text)
	if err != nil || d == 0 {
		c.errs.Addf(n.Place, "the duration cannot be %s", syntax.Quote(n.Text)).
			Hintf("write more than zero and at most ten years, the largest unit first, as 1h30m")
	}
	return d
}
