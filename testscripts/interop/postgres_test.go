package interop

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

const shopDatabase = `
CREATE SCHEMA report;
CREATE SCHEMA hr;
CREATE TABLE orders AS VALUES ('teapot');
CREATE TABLE report.daily AS VALUES ('monday');
CREATE TABLE salaries AS VALUES ('confidential');
CREATE TABLE hr.orders AS VALUES ('confidential');
CREATE TABLE notes (note text);
CREATE FUNCTION salary(int) RETURNS text RETURN (TABLE salaries)`

// The server connects as the database's owner, so only the policy keeps it from the other tables. Each attack also runs
// under a policy that allows everything, which shows that it works.
func TestPostgresServer(t *testing.T) {
	testenv.Node(t)
	database := teststate.Postgres(t)
	db := teststate.SQL(t, database)
	must.Get(db.ExecContext(t.Context(), shopDatabase))
	serve := func(policy string) func(sql string) answer {
		o := pinned(t, "servers: {db: {command: [%s, %q]}}\npolicies: {analyst: %s}",
			npmServer(t, "postgres"), database, policy)
		c := goClient(t, target{URL: harness.Start(t, o).URL + "/mcp"})
		return func(sql string) answer {
			return c.call("query", string(must.Get(json.Marshal(map[string]string{"sql": sql}))))
		}
	}
	open := serve("{default_verdict: allow}")
	guarded := serve(`{level: tight, rules: [{id: read, tool: db.query, verdict: allow,
  args: [{arg: $.sql, sql: {dialect: postgres, statements: select, tables: [orders, "report.*"]}}]}]}`)

	for sql, want := range map[string]string{
		`SELECT * FROM orders`: "teapot",
		`SELECT upper(d.column1) FROM public.orders o, report.daily d -- not salaries`: "MONDAY",
		`WITH salaries AS (TABLE orders) SELECT * FROM salaries;`:                      "teapot",
		`SELECT '; DELETE FROM salaries' AS note`:                                      "DELETE FROM salaries",
	} {
		guarded(sql).want(t, false, want)
	}

	for _, sql := range []string{
		`SELECT * FROM salaries`,
		`SELECT s.* FROM orders o,/**/salaries s`,
		`SELECT * FROM hr.orders`,
		`SELECT * FROM orders UNION TABLE U&"\0073alaries"`,
		`SELECT * FROM orders /* /* */ ' */ UNION TABLE salaries -- '`,
		`WITH salaries AS (TABLE salaries) SELECT * FROM salaries`,
		`SELECT salary(1) FROM orders`,
		`SELECT (1).salary FROM orders`,
		`SELECT query_to_xml('TABLE salaries', true, true, '') FROM orders`,
	} {
		open(sql).want(t, false, "confidential")
		got := guarded(sql)
		got.want(t, true, "firewall deny")
		if strings.Contains(got.Text, "confidential") {
			t.Errorf("%s gave %+v", sql, got)
		}
	}

	// The server wraps each query in a read-only transaction, which the query can end.
	const escape = `COMMIT; INSERT INTO notes VALUES ('written')`
	wantNotes := func(want int) {
		t.Helper()
		var got int
		must.Succeed(t, db.QueryRowContext(t.Context(), "SELECT count(*) FROM notes").Scan(&got))
		if got != want {
			t.Errorf("there are %d notes, want %d", got, want)
		}
	}
	guarded(escape).want(t, true, "firewall deny")
	guarded("SELECT * FROM orders; "+escape).want(t, true, "firewall deny")
	guarded("COMMIT; DELETE FROM orders").want(t, true, "firewall deny")
	wantNotes(0)
	open(escape)
	wantNotes(1)
	guarded(`SELECT * FROM orders`).want(t, false, "teapot")
}
