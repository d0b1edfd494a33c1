package lint

import (
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/internal/sqlguess"
	"github.com/mcpfw/mcpfw/lang"
)

// This file finds the clauses that read SQL as text, and writes the `sql` clause to use in their place.

var beforeTable = []string{"from", "join", "into", "table", "update"}

// toolsNamed returns the globs of some conditions' tools, and the pinned tools that they match.
func (c *checker) toolsNamed(conditions *lang.Conditions) []string {
	return slices.Concat(conditions.Tool, namesOf(c.applicableTools(conditions)))
}

// dialectOf returns the only dialect that the conditions' tools and their servers mention, or "".
func (c *checker) dialectOf(conditions *lang.Conditions) lang.SQLDialect {
	return sqlguess.Dialect(c.doc, c.toolsNamed(conditions)...)
}

// readsSQLAsText reports whether a clause compares an argument that is plainly SQL as text, with no `sql` beside it.
func (c *checker) readsSQLAsText(conditions *lang.Conditions, cl lang.Clause) bool {
	isParsed := func(other lang.Clause) bool { return other.Op == lang.OpSQL && slices.Equal(other.Arg, cl.Arg) }
	return sqlguess.MayReadAsText(cl) && !slices.ContainsFunc(conditions.Args, isParsed) &&
		sqlguess.ReadsAsText(c.doc, cl, c.toolsNamed(conditions)...)
}

// sqlClauseFor writes an `sql` clause with the statements and tables that a clause on text names.
func (c *checker) sqlClauseFor(conditions *lang.Conditions, cl lang.Clause, allowList bool) string {
	var kinds []lang.StatementKind
	var tables []string
	words := sqlguess.Words(cl)
	// In a pattern with no keyword, such as `salaries|payroll`, each word is a table.
	namesTables := !allowList && !slices.ContainsFunc(words, sqlguess.IsKeyword)
	for _, word := range words {
		if kind := sqlguess.KindOf(word); kind != "" && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
		if sqlguess.IsKeyword(word) {
			namesTables = slices.Contains(beforeTable, word)
		} else if namesTables && !slices.Contains(tables, word) {
			tables = append(tables, word)
		}
	}
	switch {
	case kinds == nil && allowList:
		kinds = []lang.StatementKind{lang.SQLSelect}
	case kinds == nil && tables == nil:
		kinds = []lang.StatementKind{lang.SQLInsert, lang.SQLUpdate, lang.SQLDelete, lang.SQLDDL}
	}
	dialect, remark := c.dialectOf(conditions), ""
	if dialect == "" {
		dialect, remark = lang.Postgres, "  # or mysql, or sqlite"
	}
	operand := "dialect: " + string(dialect)
	if kinds != nil {
		operand += ", statements: " + flowList(kinds)
	}
	if tables != nil {
		operand += ", tables: " + flowList(tables)
	}
	arg, not := flowList(cl.Arg), ""
	if len(cl.Arg) == 1 {
		arg = arg[1 : len(arg)-1]
	}
	if cl.Not {
		not = ", not: true"
	}
	return fmt.Sprintf("{arg: %s, sql: {%s}%s}%s", arg, operand, not, remark)
}
