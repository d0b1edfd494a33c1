package compiler

import (
	"slices"

	"github.com/mcpfw/mcpfw/compiler/internal/syntax"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/match"
)

func (c *compilation) sql(n *syntax.Node) *lang.SQL {
	return &lang.SQL{
		Dialect:    enum[lang.SQLDialect](n.Get("dialect")),
		Statements: buildList(n.Get("statements"), enum[lang.StatementKind]),
		Tables:     n.Get("tables").Strings(),
		Functions:  n.Get("functions").Strings(),
	}
}

// checkSQL refuses the options that mean nothing beside `sql`, and reports a bad pattern at its own place.
func (c *compilation) checkSQL(n *syntax.Node, clause lang.Clause) {
	if clause.Kind != "" {
		c.errs.Addf(n.Field("kind").Place, "SQL is not a %s", clause.Kind).
			Hintf("name the argument that has the SQL, as in `arg: $.sql`")
	}
	if f := n.Field("ignore_case"); f != nil {
		c.errs.Addf(f.Place, "ignore_case has no effect here").Hintf("remove it: sql reads names as the database does")
	}
	operand := n.Get("sql")
	for _, pattern := range slices.Concat(operand.Get("tables").List(), operand.Get("functions").List()) {
		_, err := match.NewSQL(&lang.SQL{Dialect: clause.SQL.Dialect, Tables: pattern.Strings()}, false)
		if err != nil {
			c.reportMatcherError(pattern.Place, err)
		}
	}
}
