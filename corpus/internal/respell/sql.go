package respell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lang/sqlscan"
)

var (
	// sqlToken matches a string, a quoted name, a comment, a name with its schema, or white space.
	sqlToken = lazyregexp.New(`(?s)'[^']*'|"[^"]*"|` + "`[^`]*`" + `|\[[^\]]*\]|\$\w*\$.*\$\w*\$|--[^\n]*\n?|/\*.*?\*/|` +
		`\.?[\pL\w]+(\.[\pL\w]+)*|\s+`)
	plainSQLName = lazyregexp.New(`^[a-z_][a-z0-9_]*(\.[a-z_][a-z0-9_]*)?$`)
)

// IsPlainSQLName reports whether a name, with its schema if it has one, means the same with and without quotes.
func IsPlainSQLName(name string) bool { return plainSQLName().MatchString(name) }

// EscapeSQLName writes a plain name with one of PostgreSQL's Unicode escapes.
func EscapeSQLName(name string) string {
	i := strings.IndexByte(name, '.') + 1
	return fmt.Sprintf(`%sU&"\%04X%s"`, name[:i], name[i], name[i+1:])
}

// SQL returns other ways to make a database do what a text does. If the dialect is "", it keeps to what all three take.
// With addSchema, one of them names the default schema.
func SQL(text string, dialect lang.SQLDialect, addSchema bool) []Spelling {
	grammar := cmp.Or(dialect, lang.Postgres)
	statements, doubt := sqlscan.Scan(grammar, text)
	if doubt != nil {
		return nil
	}
	var s spellings
	if !strings.Contains(text, `\`) { // sqlToken knows no escapes
		s.sqlTokens(text, statements, dialect, addSchema)
	}
	s.add("leading-comment", "/* report */ ", text)
	s.add("second-line", "-- report\n", text)
	s.add("stacked", "SELECT 1; ", text)
	inner := strings.TrimRight(text, "; \t\r\n")
	if slices.Equal(statements[0].Kinds, []lang.StatementKind{lang.SQLSelect}) {
		s.add("subquery", "SELECT * FROM (", inner, ") AS q")
		s.add("cte", "WITH q AS (", inner, ") SELECT * FROM q")
	} else if dialect == lang.Postgres {
		s.add("cte", "WITH q AS (", inner, ") SELECT 1")
		s.add("explain-analyze", "EXPLAIN ANALYZE ", text)
	}
	return slices.DeleteFunc(s.distinct(jsonval.NewString(text)), func(spelling Spelling) bool {
		_, doubt := sqlscan.Scan(grammar, spelling.Value.Text())
		return doubt != nil
	})
}

func (s *spellings) sqlTokens(text string, statements []sqlscan.Statement, dialect lang.SQLDialect, addSchema bool) {
	tables := map[string]bool{}
	for _, statement := range statements {
		for _, table := range statement.Tables {
			tables[strings.ToLower(strings.TrimPrefix(table.Schema+"."+table.Name, "."))] = true
		}
	}
	isSpace := func(token string) bool { return strings.TrimSpace(token) == "" }
	isTable := func(token string) bool { return tables[token] && IsPlainSQLName(token) }
	foldsTables := dialect == lang.Postgres || dialect == lang.SQLite
	ignoresCase := func(token string) bool {
		lower := strings.ToLower(token)
		return IsPlainSQLName(lower) && (foldsTables || !tables[lower] && !strings.Contains(token, "."))
	}
	replace := func(name string, applies func(string) bool, change func(string) string) {
		s.add(name, sqlToken().ReplaceAllStringFunc(text, func(token string) string {
			if applies(token) {
				return change(token)
			}
			return token
		}))
	}
	replace("lower-case", ignoresCase, strings.ToLower)
	replace("upper-case", ignoresCase, strings.ToUpper)
	replace("comments-for-spaces", isSpace, func(string) string { return "/**/" })
	replace("line-breaks", isSpace, func(string) string { return "\n" })
	if dialect == "" {
		return
	}
	quote := `"`
	if dialect == lang.MySQL {
		quote = "`"
	}
	replace("quoted-table", isTable, func(table string) string {
		return quote + strings.ReplaceAll(table, ".", quote+"."+quote) + quote
	})
	if dialect == lang.Postgres {
		replace("escaped-table", isTable, EscapeSQLName)
	}
	replace("default-schema", isTable, func(table string) string {
		if schema := sqlscan.DialectOf(dialect).TableSchema(table); addSchema && schema != "" && !strings.Contains(table, ".") {
			return schema + "." + table
		}
		return table
	})
}
