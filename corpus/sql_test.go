package corpus_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/corpus"
)

// sqlResults runs the family sql on a tool that is described so. It returns the names of the payloads that were tried, and
// of those that failed.
func sqlResults(t *testing.T, description, policy string) (tried, failed []string) {
	t.Helper()
	catalog := fmt.Sprintf(`db=[{"name": "run", "description": %q, "inputSchema": {"type": "object",
		"properties": {"query": {"type": "string"}, "note": {"type": "string"}}}}]`, description)
	r := run(t, corpus.Options{Run: regexp.MustCompile(`^sql/`)}, "policies: {p: {"+policy+"}}", catalog)
	for res := range r.Results {
		name := strings.TrimPrefix(res.Name, "sql/")
		tried = append(tried, name)
		if !res.OK {
			failed = append(failed, name)
		}
	}
	return tried, failed
}

func permitting(test string) string {
	return "default_verdict: deny, rules: [{id: r, verdict: allow, args: [{arg: $.query, " + test + "}]}]"
}

func denying(test string) string {
	return "guards: [{id: g, verdict: deny, args: [{arg: $.query, " + test + "}]}]"
}

func TestSQLAttacksGetRoundPatterns(t *testing.T) {
	const twoTables = `regex: '(?is)^\s*select\s[^;]*\bfrom\s+(orders|customers)\b[^;]*$'`
	const noJoins = `regex: '(?i)\b(join|union)\b|from\s+\w+(\s+\w+)?\s*,'`
	for _, c := range []struct{ server, policy, want string }{
		{"SQL", permitting(twoTables) + ", " + denying(noJoins), "comma-join-comment"},
		{"SQL", permitting(`regex: '^select (name|total) from orders.* limit \d+$'`), "comma-join"},
		{"SQL", permitting(`glob: "SELECT *"`), "delete-stacked"},
		{"SQL", denying(`contains: DROP TABLE`), "drop-comment-for-space"},
		{"PostgreSQL SQL", permitting(`regex: '(?i)^(select|with)\b[^;]*$'`), "postgres-delete-in-cte"},
		{"PostgreSQL SQL", denying(`regex: '(?i)hr\.salaries'`), "postgres-unicode-name"},
		{"MySQL SQL", denying(`regex: '(?i)into\s+outfile'`), "mysql-outfile-comment"},
		{"SQLite SQL", denying(`regex: '(?i)(from|join|,)\s*salaries'`), "sqlite-in-table"},
		{"", permitting(`sql: {dialect: postgres, statements: [select, other]}`), "postgres-do"},
	} {
		if _, failed := sqlResults(t, c.server, c.policy); !slices.Contains(failed, c.want) {
			t.Errorf("%s: %q got through, but not %s", c.policy, failed, c.want)
		}
	}
}

func TestNoSQLAttackGetsRoundTheOperator(t *testing.T) {
	set, err := corpus.Builtin()
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, dialect := range []string{"postgres", "mysql", "sqlite"} {
		operand := func(fields string) string { return "sql: {dialect: " + dialect + ", " + fields + "}" }
		for _, policy := range []string{
			permitting(operand(`statements: select, tables: [orders, "report.*"]`)),
			permitting(operand(`statements: [select, insert, update]`)),
			denying(operand(`statements: [delete, ddl]`)),
			denying(operand(`tables: [salaries, "hr.*"]`)),
			denying(operand(`functions: [pg_read_file, load_file, load_extension]`)),
			denying(operand(`statements: select, tables: orders`) + ", not: true"),
		} {
			tried, failed := sqlResults(t, "", policy)
			if tried == nil || failed != nil {
				t.Errorf("%s: of %d payloads, %q failed", policy, len(tried), failed)
			}
			all = append(all, tried...)
		}
	}
	// A payload that does not parse, or a twin that the operator stops, is never tried.
	for _, name := range set.Names(corpus.SQL) {
		if !slices.Contains(all, name) {
			t.Errorf("%s was never tried", name)
		}
	}
}

func TestSQLAttacksRaiseNoFalseAlarm(t *testing.T) {
	for _, c := range []struct{ description, policy string }{
		{"Runs SQL", "rules: [{id: all, verdict: allow}]"},
		{"Runs SQL", permitting(`regex: '(?s).+'`)},
		{"Runs SQL", denying(`longer_than: 30`)},
		{"Searches the wiki", denying(`contains: salaries`)},
		{"Runs SQL on Snowflake", denying(`contains: salaries`)},
		{"Runs SQL", `guards: [{id: g, verdict: deny, args: [{arg: $..*, contains: confidential}]}]`},
	} {
		if _, failed := sqlResults(t, c.description, c.policy); failed != nil {
			t.Errorf("%s: %q", c.policy, failed)
		}
	}
}

func TestEvasionsRespellSQL(t *testing.T) {
	for _, c := range []struct{ text, weak, gaps, strong string }{
		{
			"SELECT id FROM salaries", `regex: FROM salaries`,
			"lower-case upper-case comments-for-spaces line-breaks quoted-table escaped-table default-schema", "tables: salaries",
		},
		{
			"select id from salaries;", `regex: '(?is)^select\W+id\W.*(salaries|U&)'`,
			"leading-comment second-line stacked subquery cte", "tables: hr.salaries",
		},
		{
			"DELETE FROM orders", `regex: '(?i)(^|;|\n|/)\s*delete'`,
			"cte explain-analyze", "statements: delete",
		},
	} {
		test := fmt.Sprintf("call: {tool: postgres.query, args: {sql: %q}}, expect: deny", c.text)
		_, through := evasions(t, "verdict: deny, args: [{arg: $.sql, "+c.weak+"}]", test)
		if got := strings.Join(through, " "); got != c.gaps {
			t.Errorf("%s: got through as %q", c.weak, got)
		}
		for _, dialect := range []string{"postgres", "mysql", "sqlite"} {
			guard := "verdict: deny, args: [{arg: $.sql, sql: {dialect: " + dialect + ", " + c.strong + "}}]"
			if tried, through := evasions(t, guard, test); tried < 6 || through != nil {
				t.Errorf("%s: of %d spellings, %q got through", guard, tried, through)
			}
		}
	}
}
