package match

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/sqlscan"
)

// postgresClause takes lists that are separated by spaces.
func postgresClause(statements, tables, functions string) lang.Clause {
	operand := &lang.SQL{Dialect: lang.Postgres, Tables: strings.Fields(tables), Functions: strings.Fields(functions)}
	for kind := range strings.FieldsSeq(statements) {
		operand.Statements = append(operand.Statements, lang.StatementKind(kind))
	}
	return lang.Clause{Arg: []string{"$.sql"}, Op: lang.OpSQL, SQL: operand}
}

func sqlCall(text string) *ParsedCall {
	return &ParsedCall{Args: jsonval.NewObject(jsonval.Field("sql", jsonval.NewString(text)))}
}

// checkSQL also checks that `not` on the other side gives the opposite.
func checkSQL(t *testing.T, clause lang.Clause, permission bool, texts map[bool][]string) {
	t.Helper()
	inverse := clause
	inverse.Not = true
	for want, all := range texts {
		for _, text := range all {
			if mustClause(t, clause, permission).Matches(sqlCall(text)) != want {
				t.Errorf("%+v on %q: want %v", *clause.SQL, text, want)
			}
			if mustClause(t, inverse, !permission).Matches(sqlCall(text)) == want {
				t.Errorf("not %+v on %q: want %v", *clause.SQL, text, !want)
			}
		}
	}
}

func TestSQLPermission(t *testing.T) {
	checkSQL(t, postgresClause("select", "orders report.*", "my_rate"), true, map[bool][]string{
		true: {
			`select 1`, `SELECT count(*), my_rate(x), public.my_rate(x) FROM ORDERS, public.orders, report.daily; TABLE orders`,
			`WITH secrets AS (TABLE orders) TABLE secrets`, `SELECT 'DROP TABLE secrets' -- FROM secrets`,
		},
		false: {
			`SELECT * FROM orders, /* report.x */ secrets`, `TABLE hr.orders`, `TABLE "Orders"`, `TABLE daily`,
			`TABLE "report.daily"`, `SELECT 1; DELETE FROM orders`, `TABLE orders FOR UPDATE`, `SELECT pg_sleep(1)`,
			`SELECT hr.my_rate(1)`, `SELECT public.lower('x')`, `SET ROLE x`, `SELEC 1`, ``, `SELECT 'a\'`,
		},
	})
	checkSQL(t, postgresClause("select other", "", ""), true, map[bool][]string{
		true:  {`TABLE hr.secrets`, `TABLE pg_class`, `SHOW timezone`},
		false: {`SELECT my_rate(1)`, `DELETE FROM orders`, `PREPARE p AS DELETE FROM orders`},
	})
}

func TestSQLRestrictionFoldsNamesAsMySQLDoes(t *testing.T) {
	clause := postgresClause("", "salaries information_schema.processlist", "")
	clause.SQL.Dialect = lang.MySQL
	checkSQL(t, clause, false, map[bool][]string{
		true:  {`TABLE SALARİES`, `TABLE information_schema.processlİst`},
		false: {`TABLE salariés`},
	})
}

func TestSQLPatternsInAPermission(t *testing.T) {
	long := strings.Repeat("x", 70)
	for pattern, texts := range map[string]map[bool][]string{
		`*`:             {true: {`a`, `public.a`}, false: {`s.a`, `pg_authid`, `information_schema.tables`}},
		`public.*`:      {true: {`a`, `public.pg_x`}, false: {`pg_authid`, `PG_SHADOW`}},
		`*.*`:           {true: {`a`, `s.a`, `pg_authid`}},
		`*.a`:           {true: {`a`, `s.a`}, false: {`b`, `"s.a"`}},
		`pg_tables`:     {true: {`pg_tables`, `pg_catalog.pg_tables`}, false: {`public.pg_tables`}},
		`pg_catalog.*`:  {true: {`pg_class`}, false: {`a`}},
		`Shop.Order`:    {true: {`shop."Order"`, `SHOP."order"`}, false: {`shop."ORDER"`}},
		`"Account"`:     {true: {`"Account"`}, false: {`Account`}},
		`"a.b"`:         {true: {`"a.b"`}, false: {`a.b`}},
		`s."a*"`:        {true: {`s."a*"`}, false: {`s.ab`}},
		`"a""b"`:        {true: {`"a""b"`}, false: {`ab`}},
		"`s`.[a]":       {true: {`s.a`}},
		long:            {true: {long, long[:63]}, false: {long[:62]}},
		long[:62] + "?": {true: {long}},
	} {
		for _, tables := range texts {
			for i := range tables {
				tables[i] = "TABLE " + tables[i]
			}
		}
		checkSQL(t, postgresClause("select", pattern, ""), true, texts)
	}
	const functions = `public.* geo.st_* public.rate pg_sleep "<=>" regclass`
	checkSQL(t, postgresClause("select", "", functions), true, map[bool][]string{
		true:  {`SELECT public.f(), geo.st_x(), rate(), pg_sleep(1), pg_catalog.pg_sleep(1), a <=> b, 'a'::regclass`},
		false: {`SELECT pg_read_file('x')`, `SELECT st_x()`, `SELECT pg_catalog.rate()`},
	})
	checkSQL(t, postgresClause("ddl delete", "scratch.*", ""), true, map[bool][]string{
		true:  {`DROP INDEX scratch.i`, `DROP TABLE scratch.a`},
		false: {`DROP INDEX i`, `TRUNCATE scratch.a CASCADE`, `DROP SCHEMA public`, `ALTER TABLE scratch.a SET SCHEMA public`},
	})
}

func TestSQLRestriction(t *testing.T) {
	checkSQL(t, postgresClause("delete ddl", "hr.salaries Audit_*", ""), false, map[bool][]string{
		true: {
			`DELETE FROM hr.salaries`, `TRUNCATE salaries`, `DROP TABLE any_schema.audit_log`, `DELETE FROM "AUDIT_log"`,
			`SELECT 1; WITH x AS (DELETE FROM salaries RETURNING 1) TABLE x`, `DROP SCHEMA hr`, `TRUNCATE staff CASCADE`,
			`DO $$ BEGIN END $$`, `CALL p()`, `SELEC`, `SELECT 'a\'`,
		},
		false: {`TABLE hr.salaries`, `DELETE FROM demo.salaries`, `TABLE salaries; DELETE FROM orders`, `BEGIN`},
	})
	checkSQL(t, postgresClause("", "", "pg_catalog.pg_sleep* leak lower"), false, map[bool][]string{
		true:  {`SELECT PG_SLEEP_FOR('1s')`, `SELECT * FROM s.leak()`, `SELECT o.leak FROM orders o`, `SELECT lower('x')`},
		false: {`SELECT leak FROM leak`, `SELECT s.pg_sleep(1)`, `SELECT upper('leak()')`},
	})
}

func TestSQLReadsOnlyText(t *testing.T) {
	for _, args := range []string{`{"sql": 1}`, `{"sql": {"text": "SELECT 1"}}`, `{"sql": ["SELECT 1", "DO ''"]}`} {
		if got := evaluate(t, postgresClause("select", "a", ""), ParsedCall{Args: jsonval.MustParse(args)}); got != doubt {
			t.Errorf("%s: got %+v", args, got)
		}
	}
}

func TestSQLRestrictionOnAllArgumentsSkipsOnlyWhatCannotRun(t *testing.T) {
	for _, dialect := range []lang.SQLDialect{lang.Postgres, lang.MySQL, lang.SQLite} {
		clause := postgresClause("delete", "", "")
		clause.Arg, clause.SQL.Dialect = []string{"$..*"}, dialect
		for text, want := range map[string]bool{
			`the monthly report; thanks; bye`: false, `SELECT 1;`: false,
			`DELETE FROM orders; oops`: true, `/* ; */ DELETE FROM orders WHERE a <> ';'; '`: true,
		} {
			if mustClause(t, clause, false).Matches(sqlCall(text)) != want {
				t.Errorf("%s, %q: want %v", dialect, text, want)
			}
		}
	}
}

func TestSQLIsParsedOnceForACall(t *testing.T) {
	call := sqlCall("TABLE a")
	mustClause(t, postgresClause("select", "", ""), true).Matches(call)
	call.sql.texts[sqlText{lang.Postgres, "TABLE a"}].statements[0].Tables[0] = sqlscan.Name{Name: "b"}
	if !mustClause(t, postgresClause("", "b", ""), false).Matches(call) {
		t.Error("the second clause parsed the text again")
	}
}

func TestSQLSaysWhyWithoutTheValues(t *testing.T) {
	permission := mustClause(t, postgresClause("select", "orders", ""), true)
	for text, want := range map[string]string{
		`SELECT 'é' FROM orders, ZEBRA`:     "it uses a table that the rule does not list (first named at character 25)",
		`SELECT 1; TABLE orders FOR SHARE`:  "statement 2 updates or locks rows, and the rule does not list the kind update",
		`SELECT zebras, a_zebra FROM zebra`: "(first named at character 29)",
		`SELECT s.zebra()`:                  "neither listed nor known to be harmless (first named at character 8)",
		`SELECT x.zebra FROM abs(1) x`:      "if it is a column, write it without x, or list the columns as in AS x (f)",
		`SELECT zebra FROM FROM`:            "it does not parse as PostgreSQL, at character 19",
		`SELECT 'zebra\'`:                   "standard_conforming_strings; write it between $$ and $$",
		` `:                                 "it has no statement",
	} {
		for _, got := range []string{permission.Miss(sqlCall(text)), permission.Why(sqlCall(text))} {
			if !strings.HasSuffix(got, want) || strings.Contains(strings.ToLower(got), "zebra") {
				t.Errorf("%s: got %q, want %q", text, got, want)
			}
		}
	}
	restriction := mustClause(t, postgresClause("delete", "orders", ""), false)
	want := `$.sql sql postgres statements "delete" tables "orders": it deletes rows and may use a table that the rule names`
	if got := restriction.Why(sqlCall(`TRUNCATE orders`)); got != want {
		t.Errorf("got %q", got)
	}
	call := sqlCall(`TRUNCATE TRUNCATE zebra`)
	if !restriction.Matches(call) || !strings.HasPrefix(restriction.Doubt(call), "the SQL cannot be checked") {
		t.Errorf("got the doubt %q", restriction.Doubt(call))
	}
}

func TestSQLPassesRealAnalyticalQueries(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(testenv.Shared(t), "data", "sql", "queries.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	passed, total := map[lang.SQLDialect]int{}, map[lang.SQLDialect]int{}
	for line := range strings.Lines(string(data)) {
		var query struct {
			Dialect lang.SQLDialect `json:"dialect"`
			SQL     string          `json:"sql"`
		}
		if err := json.Unmarshal([]byte(line), &query); err != nil {
			t.Fatal(err)
		}
		source := postgresClause("select", "", "")
		source.SQL.Dialect = query.Dialect
		total[query.Dialect]++
		if clause, call := mustClause(t, source, true), sqlCall(query.SQL); clause.Matches(call) {
			passed[query.Dialect]++
		} else {
			t.Logf("%s\n%s", clause.Why(call), query.SQL)
		}
	}
	for _, dialect := range []lang.SQLDialect{lang.Postgres, lang.MySQL, lang.SQLite} {
		t.Logf("%s: %d of %d pass", dialect, passed[dialect], total[dialect])
		if total[dialect] == 0 || passed[dialect]*100 < total[dialect]*99 {
			t.Errorf("fewer than 99%% of the queries for %s pass", dialect)
		}
	}
}
