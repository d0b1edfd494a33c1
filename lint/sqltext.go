package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/sqlguess"
	"github.com/mcpfw/mcpfw/internal/yamltext"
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

// sqlAsTextID returns the ID under which a rule's `nolint` can waive sql-as-text. That finding takes the place of two more
// general ones, so a waiver of either covers it.
func sqlAsTextID(rule *checkedRule) string {
	for _, id := range []string{looseMatch, denyList} {
		if _, waived := rule.NoLint[id]; waived {
			return id
		}
	}
	return sqlAsText
}

// sqlIn returns the statements, tables and functions that a clause on text names.
func sqlIn(cl lang.Clause, allowList bool) (named lang.SQL) {
	words := sqlguess.Words(cl)
	// In a pattern with no keyword, such as `salaries|payroll`, each word that is no function is a table.
	namesTables := !allowList && !slices.ContainsFunc(words, sqlguess.IsKeyword)
	for _, word := range words {
		switch kind := sqlguess.KindOf(word); {
		case sqlguess.IsKeyword(word):
			namesTables = slices.Contains(beforeTable, word)
			if kind != "" && !slices.Contains(named.Statements, kind) {
				named.Statements = append(named.Statements, kind)
			}
		case slices.Contains(named.Tables, word), slices.Contains(named.Functions, word):
		case !allowList && (isRiskyFunction(word) || sqlguess.IsCalled(cl, word)):
			named.Functions = append(named.Functions, word)
		case namesTables:
			named.Tables = append(named.Tables, word)
		}
	}
	switch {
	case named.Statements == nil && allowList:
		named.Statements = []lang.StatementKind{lang.SQLSelect}
	case named.Statements == nil && named.Tables == nil && named.Functions == nil:
		named.Statements = []lang.StatementKind{lang.SQLInsert, lang.SQLUpdate, lang.SQLDelete, lang.SQLDDL}
	}
	return named
}

// isRiskyFunction knows the functions that people forbid by name.
func isRiskyFunction(name string) bool {
	names := "sleep pg_sleep benchmark"
	for _, risks := range risksByDialect {
		names += " " + risks.functions
	}
	return slices.Contains(strings.Fields(names), name)
}

// sqlClauseFor writes the `sql` clause to use in place of a clause on text.
func (c *checker) sqlClauseFor(conditions *lang.Conditions, cl lang.Clause, allowList bool) string {
	dialect, remark := c.dialectOf(conditions), ""
	if dialect == "" {
		dialect, remark = lang.Postgres, "  # or mysql, or sqlite"
	}
	arg, not := yamltext.Strings(cl.Arg), ""
	if len(cl.Arg) == 1 {
		arg = arg[1 : len(arg)-1]
	}
	if cl.Not {
		not = ", not: true"
	}
	named, lists := sqlIn(cl, allowList), ""
	if named.Statements != nil {
		lists += ", statements: " + yamltext.Strings(named.Statements)
	}
	if named.Tables != nil {
		lists += ", tables: " + yamltext.Strings(named.Tables)
	}
	var clauses []string
	add := func(lists string) {
		clauses = append(clauses, fmt.Sprintf("{arg: %s, sql: {dialect: %s%s}%s}%s", arg, dialect, lists, not, remark))
	}
	if lists != "" {
		add(lists)
	}
	if named.Functions != nil { // in one clause, a statement would need something from each list
		add(", functions: " + yamltext.Strings(named.Functions))
	}
	if cl.Not { // a permission must pass both
		return strings.Join(clauses, "\nand\n")
	}
	return strings.Join(clauses, "\nand in a rule of its own\n")
}
