package compiler

import (
	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
)

func (c *compilation) sql(n *syntax.Node) *lang.SQL {
	return &lang.SQL{
		Dialect:    enum[lang.SQLDialect](n.Get("dialect")),
		Statements: buildList(n.Get("statements"), enum[lang.StatementKind]),
		Tables:     n.Get("tables").Strings(),
		Functions:  n.Get("functions").Strings(),
	}
}
