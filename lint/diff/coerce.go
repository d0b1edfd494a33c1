package diff

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lint/internal/schema"
)

// The proofs are about the call that a policy judges. They hold for a server with `coerce` as long as both sides judge
// the same conversion of a call. This file reports the edits after which they may not.

func (c *comparison) compareCoercion(name string, old, new lang.Server) {
	source := []string{"servers", name, "coerce"}
	switch {
	case !old.Pinned || !new.Pinned: // with no pins nothing is converted, and the pinning is reported
		if old.Pinned != new.Pinned && new.Coerce {
			c.addUndecided(Server, source, "server %q now converts arguments, so rules may judge other values", name)
		}
	case !old.Coerce && new.Coerce:
		c.addChange(Wider, Server, source, "server %q now converts arguments, so calls that its schemas refused may pass", name)
	case old.Coerce && !new.Coerce:
		c.addChange(Narrower, Server, source, "server %q no longer converts arguments that its schemas refuse", name)
		for _, policy := range sortedKeys(c.docs[before].Policies, nil) {
			if judgesBothForms(c.docs[before].Policies[policy]) {
				c.addUndecided(Server, source, "policy %q is in shadow mode, and its base's guards no longer judge "+
					"the converted form of a call to server %q", policy, name)
			}
		}
	case new.Coerce:
		c.compareConversions(name, old, new)
	}
}

// compareConversions finds the tools whose schemas have changed, since a schema decides what is converted.
func (c *comparison) compareConversions(name string, old, new lang.Server) {
	var tools []string
	for _, tool := range sortedKeys(new.Tools, nil) {
		a, b := old.Tools[tool].InputSchema(), new.Tools[tool].InputSchema()
		if a != nil && !a.Equal(b) && !schema.Enforced(a).Equal(schema.Enforced(b)) {
			tools = append(tools, name+"."+tool)
		}
	}
	if tools != nil {
		c.Undecided = append(c.Undecided, Undecided{
			Kind: Pins, Rules: []string{lang.RuleSchema}, Tools: tools, Source: pinSource(tools[0]),
			Message: fmt.Sprintf("server %q converts arguments to fit schemas that have changed, "+
				"so the same calls may be judged and sent with other values", name),
		})
	}
}

// compareJudgedForms finds a policy that enters or leaves shadow mode, in which a call runs as it was sent.
func (p *policyPair) compareJudgedForms() {
	if p.inShadow(before) == p.inShadow(after) || !judgesBothForms(p.policy(before)) && !judgesBothForms(p.policy(after)) {
		return
	}
	for _, name := range sortedKeys(p.docs[after].Servers, nil) {
		if p.docs[before].Servers[name].Coerce && p.docs[after].Servers[name].Coerce {
			p.Undecided = append(p.Undecided, Undecided{
				Policy: p.name(), Kind: Server, Source: p.source("shadow"),
				Message: fmt.Sprintf("only in shadow mode do the base's guards also judge a call to server %q "+
					"as it was before `coerce`", name),
			})
		}
	}
}

// judgesBothForms reports whether a policy enforces something on a call both as it was sent and as converted.
func judgesBothForms(p lang.Policy) bool {
	return p.Shadow && slices.ContainsFunc(p.Guards, func(g lang.Rule) bool { return g.EnforcedByBase && !g.Shadow })
}
