package clause

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/sqlscan"
)

// This file writes the SQL of examples. No proof depends on it.

// sqlParts are what a statement has. The table and the function may be missing.
type sqlParts struct {
	kind            lang.StatementKind
	table, function sqlscan.Name
	value           string // an expression to use if there is no function
}

var (
	otherStatements = map[lang.SQLDialect]string{
		lang.Postgres: "VACUUM", lang.MySQL: "SET GLOBAL example = 1", lang.SQLite: "PRAGMA example = 1",
	}
	// ownExpressions parse in one dialect only.
	ownExpressions = map[lang.SQLDialect]string{
		lang.Postgres: "1::int", lang.MySQL: "1 + (1 DIV 1)", lang.SQLite: "1 + (1 IS NOT 2)",
	}
)

func (p sqlParts) text(dialect lang.SQLDialect, quoted bool) string {
	value := cmp.Or(p.value, "1")
	if p.function.Name != "" {
		value = sqlName(dialect, p.function, quoted) + "(1)"
	}
	table := cmp.Or(sqlName(dialect, p.table, quoted), "example")
	switch p.kind {
	case lang.SQLSelect:
		if p.table.Name == "" {
			return "SELECT " + value
		}
		return fmt.Sprintf("SELECT %s FROM %s", value, table)
	case lang.SQLInsert:
		return fmt.Sprintf("INSERT INTO %s VALUES (%s)", table, value)
	case lang.SQLUpdate:
		return fmt.Sprintf("UPDATE %s SET n = %s", table, value)
	case lang.SQLDelete:
		return fmt.Sprintf("DELETE FROM %s WHERE n = %s", table, value)
	case lang.SQLDDL:
		if value == "1" {
			return "DROP TABLE " + table
		}
		return fmt.Sprintf("CREATE TABLE %s (n int CHECK (n = %s))", table, value)
	case lang.SQLTransaction:
		return "COMMIT"
	}
	return otherStatements[dialect]
}

func sqlName(dialect lang.SQLDialect, name sqlscan.Name, quoted bool) string {
	quote := `"`
	if dialect == lang.MySQL {
		quote = "`"
	}
	var parts []string
	for _, part := range []string{name.Schema, name.Name} {
		if part != "" && quoted {
			part = quote + strings.ReplaceAll(part, quote, quote+quote) + quote
		}
		if part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ".")
}

// sqlSamples returns a statement for each combination of a kind, a table and a function that the constraints tell apart.
func sqlSamples(toPass, toFail []constraint) (all []*jsonval.Value) {
	var dialects []lang.SQLDialect
	var tables, functions [][]sqlPattern
	for _, c := range slices.Concat(toPass, toFail) {
		s := c.test.sql()
		if s == nil {
			continue
		}
		if !slices.Contains(dialects, s.dialect) {
			dialects = append(dialects, s.dialect)
		}
		lists := s.sought
		if c.property == mayFail && s.allowed != nil {
			lists = s.allowed
		}
		tables, functions = append(tables, lists.tables), append(functions, lists.functions)
	}
	if dialects == nil {
		return nil
	}
	dialect := dialects[0]
	values := []string{""}
	for i := 0; i < len(dialects) && len(dialects) > 1; i++ {
		values = append(values, ownExpressions[dialects[i]])
	}
	var statements []sqlParts
	tableNames := append(distinctNames(tables, sqlscan.DialectOf(dialect).TableSchema), sqlscan.Name{})
	for _, function := range slices.Concat([]sqlscan.Name{{}}, distinctNames(functions, func(string) string { return "" })) {
		for _, table := range tableNames {
			for _, kind := range kindsToTry(toPass) {
				for _, value := range values {
					statements = append(statements, sqlParts{kind, table, function, value})
				}
				if kind == lang.SQLSelect && dialect == lang.Postgres && function.Name != "" && table.Name != "" {
					statements = append(statements, sqlParts{kind: kind, table: table, value: table.Name + "." + function.Name})
				}
			}
		}
	}
	seen := map[string]bool{}
	for _, quoted := range []bool{false, true} { // a name may be a keyword, or have capitals
		for _, parts := range statements[:min(len(statements), maxCandidates/2)] {
			if text := parts.text(dialect, quoted); !seen[text] {
				seen[text], all = true, append(all, jsonval.NewString(text))
			}
		}
		for _, table := range tableNames { // a text with several kinds may pass one allow-list, and none for a single kind
			var each []string
			for _, kind := range kindsToTry(toPass) {
				each = append(each, sqlParts{kind: kind, table: table}.text(dialect, quoted))
			}
			all = append(all, jsonval.NewString(strings.Join(each, "; ")))
		}
	}
	return all
}

// kindsToTry leaves out the kinds that an allow-list refuses.
func kindsToTry(toPass []constraint) []lang.StatementKind {
	return slices.DeleteFunc(slices.Clone(statementKinds), func(kind lang.StatementKind) bool {
		return slices.ContainsFunc(toPass, func(c constraint) bool {
			s := c.test.sql()
			return s != nil && c.property == mayFail && s.allowed != nil && !slices.Contains(s.allowed.kinds, kind)
		})
	})
}

// distinctNames returns examples of the patterns, of which no two are in the same lists.
func distinctNames(lists [][]sqlPattern, defaultSchema func(name string) string) (names []sqlscan.Name) {
	const maxNames = 12
	seen := map[string]bool{}
	patterns := append(slices.Concat(lists...), everyName)
	for _, p := range patterns[:min(len(patterns), maxNames)] { // one pattern's name in another's schema
		for _, other := range patterns[:min(len(patterns), maxNames)] {
			patterns = append(patterns, sqlPattern{p.schema, other.name})
		}
	}
	for _, p := range patterns {
		for _, name := range p.examples() {
			exact := sqlPattern{charGlob(cmp.Or(name.Schema, defaultSchema(name.Name))), charGlob(name.Name)}
			signature := fmt.Sprint(name.Schema == "")
			for _, list := range lists {
				signature += fmt.Sprint(exact.withinAny(list), sqlPattern{charGlob(name.Schema), exact.name}.foundByAny(list))
			}
			if !seen[signature] && len(names) < maxNames {
				seen[signature], names = true, append(names, name)
			}
		}
	}
	return names
}
