package sqlscan

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
)

func connectPostgres(t *testing.T) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), testenv.Postgres(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

// The harmless function `length` stands in for any that takes a text. The query runs only if the server calls it.
func TestPostgresCallsAFieldWhereTheServerDoes(t *testing.T) {
	conn := connectPostgres(t)
	for _, from := range []string{
		`lower('a') x`, `lower('a') x (y)`, `unnest('{a}'::text[]) x`, `ROWS FROM (lower('a')) x`, `CAST('a' AS text) x`,
		`json_array_elements_text('["a"]') x`, `(SELECT 1) y JOIN LATERAL lower('a') x ON true`,
		`lower('a') WITH ORDINALITY x`, `ROWS FROM (lower('a'), lower('b')) x`, `(SELECT 'a'::text) x`, `(VALUES ('a')) x`,
		`json_to_record('{}') x (y text)`, `(lower('a') JOIN upper('a') ON true) x`,
		`json_populate_record(NULL::pg_am, '{}') x`, `json_populate_recordset(NULL::pg_am, '[]') x`,
	} {
		text := "SELECT x.length FROM " + from
		_, err := conn.Exec(t.Context(), text)
		statements, doubt := Scan(lang.Postgres, text)
		if doubt != nil || slices.Contains(statements[0].Functions, Name{Name: "length"}) != (err == nil) {
			t.Errorf("%s: got %v and %v, and the server says %v", text, statements, doubt, err)
		}
	}
}

// TestPostgresListsAgainstTheCatalog checks what this package assumes of pg_catalog on a real server.
func TestPostgresListsAgainstTheCatalog(t *testing.T) {
	conn := connectPostgres(t)
	names := func(query string, args ...any) []string {
		t.Helper()
		rows, _ := conn.Query(t.Context(), query, args...) // CollectRows returns the error
		all, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			t.Fatal(err)
		}
		return all
	}
	major := names(`SELECT (current_setting('server_version_num')::int / 10000)::text`)[0]
	var harmless []string
	for i, section := range strings.Split(pgFunctionsFile, "# Since PostgreSQL ") {
		if i > 0 && section[:2] > major {
			break
		}
		for name := range wordSet("#" + section) {
			harmless = append(harmless, name)
		}
	}
	const procs = `SELECT proname::text FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace `
	volatile := []string{
		"array_sample", "array_shuffle", "clock_timestamp", "gen_random_uuid", "random", "random_normal", "timeofday",
		"uuidv4", "uuidv7",
	}
	for problem, found := range map[string][]string{
		"are listed, but not built in": names(`SELECT unnest($1::text[]) EXCEPT `+procs, harmless),
		"are listed, but may have an effect": names(procs+`AND proname = ANY ($1) AND proname <> ALL ($2)
			AND (provolatile = 'v' OR proparallel = 'u' AND proname NOT LIKE 'current\_schema%' OR proacl IS NOT NULL)`,
			harmless, volatile),
		"take a row, and so can be called as columns, but may have an effect": names(procs + `AND provolatile = 'v'
			AND pronargs - pronargdefaults <= 1
			AND proargtypes[0] = ANY ('{record,anyelement,anynonarray,anycompatible}'::regtype[])`),
		"are operators that are not listed": names(`SELECT oprname::text FROM pg_operator
			WHERE oprnamespace = 'pg_catalog'::regnamespace EXCEPT SELECT unnest($1::text[])`, pgOperators),
		"are listed operators that are not built in": names(
			`SELECT unnest($1::text[]) EXCEPT SELECT oprname::text FROM pg_operator`, pgOperators),
		"are catalogs without the prefix": names(`SELECT relname::text FROM pg_class
			WHERE relnamespace = 'pg_catalog'::regnamespace AND relname NOT LIKE 'pg\_%'`),
		"are types that look names up": names(`SELECT typname::text FROM pg_type WHERE typname LIKE 'reg%'
			AND typnamespace = 'pg_catalog'::regnamespace AND typname <> ALL ($1)`,
			slices.Concat(pgNameTypes, []string{"regconfig", "regdictionary"})),
		"have a column with a name of its own": names(procs+`AND proname = ANY ($1)
			AND (SELECT count(*) FROM unnest(proargmodes) m WHERE m = 'o') = 1`, pgNamedByAlias),
	} {
		if len(found) > 0 {
			t.Errorf("%v %s", found, problem)
		}
	}
}
