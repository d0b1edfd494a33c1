package sqlscan

import (
	"slices"
	"strings"
	"testing"

	oliphant "github.com/sqlc-dev/oliphant"

	"github.com/mcpfw/mcpfw/lang"
)

func FuzzPostgres(f *testing.F) { fuzzDialect(f, lang.Postgres) }

func FuzzMySQL(f *testing.F) { fuzzDialect(f, lang.MySQL) }

func FuzzSQLite(f *testing.F) { fuzzDialect(f, lang.SQLite) }

// fuzzDialect puts a query between two texts. If the parser reads it as code, then its table must be found.
func fuzzDialect(f *testing.F, dialect lang.SQLDialect) {
	for _, seed := range [][2]string{
		{"", ""},
		{"SELECT 'a\\'', \"b\", `c` /* d */, $e$ -- f\n, (", ") -- $e$"},
		{"WITH RECURSIVE c (x) AS (", ") (SELECT * FROM c) UNION ALL (SELECT 1) ORDER BY 1 LIMIT 2"},
		{"SELECT sum(x) OVER w, CASE WHEN x IN (", ") THEN 1 END FROM t a LEFT JOIN u USING (x) WINDOW w AS (ORDER BY 1)"},
		{"SELECT CAST(substring(x, 1) AS CHAR) FROM t, (", ") z GROUP BY 1 HAVING x NOT LIKE 'a' ESCAPE 'b'"},
		{"INSERT INTO t (x) VALUES ((", ")) ON CONFLICT (x) DO UPDATE SET x = 1 RETURNING *"},
		{"BEGIN; UPDATE t SET x = x + INTERVAL (", ") DAY; COMMIT"},
		{"EXPLAIN DELETE FROM t WHERE EXISTS (", ")"},
		{"CREATE TABLE t (x INT DEFAULT 1 REFERENCES u (x)); CREATE VIEW v AS", ""},
		{"PRAGMA table_info('t'); SHOW TABLES;", "FOR UPDATE"},
	} {
		f.Add(seed[0], seed[1])
	}
	for _, s := range append(retriedShapes[dialect], costlyShapes...) {
		f.Add(s.start+s.before+s.before+"(", ")"+s.after+s.after)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		text := before + " SELECT * FROM secret " + after
		statements, doubt := Scan(dialect, text)
		if (doubt == nil) == (len(statements) == 0) {
			t.Fatalf("%q: got %v and %v", text, statements, doubt)
		}
		if doubt != nil || strings.Contains(strings.ToLower(before+after), "secret") {
			return
		}
		if _, broken := Scan(dialect, before+" SELECT * FROM FROM   "+after); broken == nil || broken.Cause != NotSQL {
			return
		}
		if !slices.ContainsFunc(statements, func(s Statement) bool {
			return slices.Contains(s.Kinds, lang.SQLOther) ||
				slices.ContainsFunc(append(s.Tables, s.Functions...), func(n Name) bool {
					return n.Name == "secret" || n.Schema == "secret"
				})
		}) {
			t.Errorf("%q: the table is missing from %v", text, statements)
		}
	})
}

// A bracket that the meter takes for part of a string or a comment would not count towards the limits.
func FuzzPostgresBrackets(f *testing.F) {
	for _, seed := range []string{
		`('(', "(", E'\'(', $a$ ( $a$, $1$$($$, a$$(, U&'\(')`,
		"(e'a' -- (\n '\\'(', 'a'\n'\\' /* /* ( */ ( */ (1.e1$$($$ +-- (\r(",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		scanned, err := oliphant.Scan(text)
		if err != nil || strings.Contains(text, "\x00") {
			return
		}
		var got, want []int
		for _, token := range scanned.GetTokens() {
			if token.GetToken() == '(' {
				want = append(want, int(token.GetStart()))
			}
		}
		for start := 0; start < len(text); {
			length, _ := pgNextToken(text[start:])
			if text[start] == '(' {
				got = append(got, start)
			}
			start += length
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got brackets at %v, want %v", text, got, want)
		}
	})
}
