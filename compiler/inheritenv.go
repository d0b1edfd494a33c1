package compiler

import (
	"strings"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

func (c *compilation) inheritEnv(n *syntax.Node) []string {
	errorsBefore := len(c.errs)
	for _, item := range n.List() {
		switch text := item.Text; {
		case strings.Contains(text, "="):
			c.errs.Addf(item.Place, "inherit_env takes names, not values").Hintf("to set a variable, use `env: {NAME: value}`")
		case strings.HasPrefix(text, "$") || strings.HasPrefix(text, "%"):
			c.errs.Addf(item.Place, "%s is not a variable's name", syntax.Quote(text)).
				Hintf("write the name alone, as %s", syntax.Quote(strings.Trim(text, "$%{}")))
		case lang.IsGatewayVariable(text):
			c.errs.Addf(item.Place, "no server inherits %s: MCPFW_* has the gateway's own keys", syntax.Quote(text)).
				Hintf("if the server needs one of them, set it in `env`")
		case strings.IndexAny(text, "*?") == 0:
			c.errs.Addf(item.Place, "%s would give the server the secrets of other programs", syntax.Quote(text)).
				Hintf("begin with a prefix, as in AWS_*; proxy and certificate variables pass by themselves")
		}
	}
	if len(c.errs) > errorsBefore {
		return nil
	}
	return c.globs(n)
}
