package lint_test

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/lint"
)

const databaseCatalog = `db=[
	{"name":"query","description":"Run a SQL query.","inputSchema":{"type":"object","required":["sql"],
		"properties":{"sql":{"type":"string"}}}},
	{"name":"run","description":"Execute SQL on the MariaDB server.","inputSchema":{"type":"object","required":["query"],
		"properties":{"query":{"type":"string"}}}},
	{"name":"search","description":"Searches the SQL manual.","inputSchema":{"type":"object","required":["query"],
		"properties":{"query":{"type":"string","description":"Words to look for."},"n":{"type":"number"}}}},
	{"name":"warehouse","description":"Run SQL on BigQuery.","inputSchema":{"type":"object","required":["sql"],
		"properties":{"sql":{"type":"string"}}}}]`

func TestSQL(t *testing.T) {
	on := func(tool, clause string) string { return ", tool: db." + tool + ", args: [{" + clause + "}]" }
	in := func(dialect, operand string) string {
		return on("query", "arg: $.sql, sql: {dialect: "+dialect+", "+operand+"}")
	}
	pg := func(operand string) string { return in("postgres", operand) }
	for _, c := range [][]string{
		{"allow" + on("query", `arg: $.sql, regex: "^SELECT"`), `^warning sql-as-text`},
		{"deny" + on("query", `arg: $.sql, glob: "DROP *"`), `^warning sql-as-text`},
		{"deny" + on("run", `arg: $.query, contains: salaries`), `^warning sql-as-text`},
		{"allow, nolint: {loose-match: the role is read-only}" + on("query", `arg: $.sql, regex: "^SELECT"`)},
		{"deny, nolint: {deny-list: it stops accidents}" + on("query", `arg: $.sql, glob: "DROP *"`)},
		{"deny" + on("query", `arg: $.sql, regex: '(?i)\blimit\s+\d+', not: true`)},
		{"deny" + on("search", `arg: $.query, contains: delete`)},
		{"deny" + on("warehouse", `arg: $.sql, contains: delete`)},
		{"allow" + on("query", `arg: $.sql, in: [SELECT 1]`)},
		{"deny" + on("query", `arg: $.sql, regex: ONLY, not: true}, {arg: $.sql, sql: {dialect: postgres, tables: big}`)},

		{
			"allow" +
				pg(`statements: select, tables: [orders, "report.*", "*", pg_authid, "information_schema.*"], functions: "my_*"`),
		},
		{"allow" + pg(`statements: [select, other]`), "^warning broad-sql.*`other`"},
		{"deny" + on("query", "arg: $.sql, not: true, sql: {dialect: postgres, statements: other}"), "^warning broad-sql"},
		{"allow" + pg(`statements: select, functions: "*"`), "^warning broad-sql.*pg_read_file"},
		{"allow" + pg(`statements: select, functions: [Query_To_XML]`), "^warning broad-sql.*query_to_xml"},
		{"allow" + pg(`statements: select, tables: "*.*"`), "^warning broad-sql.*pg_authid"},
		{"allow" + pg(`statements: select, tables: "pg_*"`), "^warning broad-sql.*pg_authid"},
		{"allow" + in("mysql", `statements: select, tables: "*.user*"`), `^warning broad-sql.*mysql\.user`},
		{"allow" + in("sqlite", `statements: select, functions: "load_*"`), `^warning broad-sql.*load_extension`},
		{"deny" + pg(`statements: [other, delete], tables: "*.*", functions: "*"`)},

		{"deny" + pg(`tables: "pay|staff"`), "^warning faulty-sql.*is a glob"},
		{"deny" + pg(`tables: '"pay|staff"'`)},
		{"deny" + pg(`functions: [COPY]`), "^warning faulty-sql.*is a statement"},
		{"deny" + pg(`statements: transaction, tables: pay`), "^warning faulty-sql.*no effect"},
		{"deny" + in("mysql", `functions: pg_sleep`), "^warning faulty-sql.*a name in postgres"},
		{"deny" + in("sqlite", `functions: main.f`), "^warning faulty-sql.*has a schema"},
		{"deny" + on("run", "arg: $.query, sql: {dialect: postgres, tables: pay}"), "^warning faulty-sql.*seems to be mysql"},
		{"deny" + on("run", "arg: $.query, sql: {dialect: mysql, tables: pay}")},

		{"allow" + on("search", "arg: $.n, sql: {dialect: sqlite, statements: select}"), "^error type-mismatch.*`sql` cannot"},
		{"allow" + pg(`statements: select`) + "\naudit" + pg(`statements: select, tables: orders`), "^error shadowed-rule"},
		{"deny" + pg(`statements: delete`) + "\nallow" + pg(`statements: delete, tables: orders`), "^error shadowed-rule"},
		{"deny" + pg(`tables: pay`) + "\nallow" + pg(`statements: select, tables: pay`)}, // SELECT 1 has no table
		{"allow" + pg(`statements: select, tables: orders`) + "\npending_approval" + pg(`statements: select`)},
	} {
		expect(t, c[0], findings(t, rules(c[0]), databaseCatalog), c[1:]...)
	}
}

func TestTheFixForSQLAsTextCanBePasted(t *testing.T) {
	for _, c := range [][3]string{
		{
			"allow, tool: db.query", `{arg: $.sql, regex: '(?i)^select\s+[^;]*\bfrom\s+(orders|report\.daily)\s+where'}`,
			"{arg: $.sql, sql: {dialect: postgres, statements: [select], tables: [orders, report.daily]}}  # or mysql, or sqlite",
		},
		{
			"deny, tool: db.run", `{arg: $.query, regex: '(?i)\b(drop|alter|delete)\b'}`,
			"{arg: $.query, sql: {dialect: mysql, statements: [ddl, delete]}}",
		},
		{
			"deny, tool: db.run", `{arg: $.query, contains: [salaries, payroll]}`,
			"{arg: $.query, sql: {dialect: mysql, tables: [salaries, payroll]}}",
		},
		{
			"deny, tool: db.run", `{arg: $.query, regex: '(?i)load_file|my_export\s*\('}`,
			"{arg: $.query, sql: {dialect: mysql, functions: [load_file, my_export]}}",
		},
		{
			"deny, tool: db.run", `{arg: $.query, regex: '(?i)\b(drop|sleep)\b'}`,
			"{arg: $.query, sql: {dialect: mysql, statements: [ddl]}}\nand in a rule of its own\n" +
				"{arg: $.query, sql: {dialect: mysql, functions: [sleep]}}",
		},
		{
			"deny, tool: db.run", `{arg: $.query, glob: "SELECT *", not: true}`,
			"{arg: $.query, sql: {dialect: mysql, statements: [select]}, not: true}",
		},
	} {
		with := func(clause string) string { return rules(c[0] + ", args: [" + clause + "]") }
		report, err := lint.Check(compilertest.Compile(t, with(c[1]), databaseCatalog).Bundle.Document, lint.Options{})
		if err != nil || len(report.Findings) != 1 {
			t.Fatal(c[1], report, err)
		}
		_, clause, _ := strings.Cut(report.Findings[0].Fix, "\n")
		if clause != c[2] {
			t.Errorf("%s\n got %s\nwant %s", c[1], clause, c[2])
		}
		clause, _, _ = strings.Cut(strings.ReplaceAll(clause, "\n", "#"), "#")
		expect(t, clause, findings(t, with(clause), databaseCatalog))
	}
}
