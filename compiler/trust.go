package compiler

import (
	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

func (c *compilation) trustSource(n *syntax.Node) lang.TrustSource {
	source := lang.TrustSource{
		Prompt:     n.Get("prompt").Bool(false),
		Tool:       c.toolGlobs(n.Get("tool")),
		ExceptTool: c.toolGlobs(n.Get("except_tool")),
		Fields:     buildList(n.Get("fields"), c.resultPath),
		Within:     c.duration(n.Get("within"), lang.DefaultTrustWithin),
	}
	if readOnly := n.Get("read_only"); readOnly != nil {
		source.ReadOnly = new(readOnly.Bool(false))
	}
	if source.Prompt {
		c.refuseKeys(n, "an entry for tools' results", "tool", "except_tool", "read_only", "fields")
	} else if source.Fields == nil {
		c.errs.Addf(n.Place, "a trust entry is missing the field \"fields\" or \"prompt\"").
			Hintf("name the fields that an attacker cannot write, as in `fields: [$..email]`")
	}
	return source
}

// checkTrustUse refuses a clause in which trust would count against a call. Trust can be lost, as when the store fails, and
// that must never help the caller.
func (c *compilation) checkTrustUse(n *syntax.Node, clause lang.Clause, permission bool) {
	key, asksForTrusted := "or_trusted", !clause.Not
	if clause.Op == lang.OpTrusted {
		key, asksForTrusted = "trusted", clause.Not != n.Get("trusted").Bool(false)
	}
	switch {
	case clause.Op != lang.OpTrusted && !clause.OrTrusted:
	case clause.OrTrusted && !match.OperatorOf(clause.Op).TakesOrTrusted():
		c.errs.Addf(n.Field("or_trusted").Place, "or_trusted does not go with %s", clause.Op).
			Hintf("it adds to the values that an operator such as in or email_domain lists; `trusted: true` tests trust alone")
	case permission && !asksForTrusted:
		c.errs.Addf(n.Field(key).Place, "this would let a call through because a value is not trusted").
			Hintf("ask for a trusted value, with no `not`; or, to act on untrusted ones, move the rule to guards")
	case !permission && asksForTrusted:
		fix := "add `not: true`"
		if clause.Op == lang.OpTrusted {
			fix = "write `trusted: false`, with no `not`,"
		}
		c.errs.Addf(n.Field(key).Place, "this would restrict a call because a value is trusted").
			Hintf("%s to match the values that are not", fix)
	}
}
