package compiler

import (
	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

func (c *compilation) trustSource(n *syntax.Node) lang.TrustSource {
	source := lang.TrustSource{
		Prompt:     n.Get("prompt").Bool(false),
		Tool:       c.toolGlobs(n.Get("tool")),
		ExceptTool: c.toolGlobs(n.Get("except_tool")),
		Fields:     buildList(n.Get("fields"), c.argPath),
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
