package sqlscan

import (
	"strings"
	"testing"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/mcpfw/mcpfw/lang"
)

func TestPostgresFindsATableInEveryClause(t *testing.T) {
	check(t, lang.Postgres, map[string][]string{"select | a b": {
		`SELECT * FROM a, /* only a */ b`,
		`SELECT * FROM a NATURAL FULL JOIN ONLY b`,
		`TABLE a UNION TABLE b`,
		`SELECT (SELECT 1 FROM b) FROM a`,
		`SELECT * FROM a, LATERAL (TABLE b) x`,
		`SELECT * FROM a LIMIT (TABLE b)`,
		`SELECT * FROM a OFFSET (TABLE b)`,
		`SELECT * FROM a ORDER BY (TABLE b)`,
		`SELECT DISTINCT ON ((TABLE b)) * FROM a`,
		`SELECT 1 FROM a GROUP BY ROLLUP ((TABLE b))`,
		`SELECT 1 FROM a HAVING EXISTS (TABLE b)`,
		`SELECT count(*) FILTER (WHERE x IN (TABLE b)) FROM a`,
		`SELECT string_agg(x, ',' ORDER BY (TABLE b)) FROM a`,
		`SELECT sum(x) OVER (ROWS (TABLE b) PRECEDING) FROM a`,
		`SELECT sum(x) OVER w FROM a WINDOW w AS (PARTITION BY (TABLE b))`,
		`SELECT x[(TABLE b):2], ARRAY(TABLE b) FROM a`,
		`SELECT CASE WHEN x THEN coalesce(greatest((TABLE b))) END FROM a`,
		`SELECT * FROM a TABLESAMPLE system ((TABLE b))`,
		`SELECT * FROM a TABLESAMPLE bernoulli (1) REPEATABLE ((TABLE b))`,
		`SELECT * FROM a, ROWS FROM (unnest((TABLE b)), generate_series(1, 2))`,
		`SELECT * FROM a, XMLTABLE('/r' PASSING x COLUMNS c text DEFAULT (TABLE b))`,
		`SELECT * FROM a, JSON_TABLE(x, '$' PASSING (TABLE b) AS v COLUMNS (c text PATH '$.c'))`,
		`SELECT JSON_ARRAY(SELECT 1 FROM b), JSON_OBJECT('k': x), x IS JSON FROM a`,
		`SELECT xmlelement(name e, xmlattributes((TABLE b) AS k)) FROM a`,
		`VALUES ((TABLE a)), ((TABLE b))`,
		`EXPLAIN (ANALYZE, FORMAT JSON) SELECT * FROM a, b`,
		"SELECT * FROM a -- note\r, b",
		`SELECT * FROM a /* /* nested */ ' */, b -- '`,
		`SELECT $q$ $$ ' $q$ FROM a, b;;`,
	}})
}

func TestPostgresScopesCommonTableExpressions(t *testing.T) {
	check(t, lang.Postgres, map[string][]string{
		"select | a": {
			`WITH b AS (TABLE a) TABLE b`,
			`WITH b AS (TABLE a), c AS (TABLE b) SELECT (TABLE c) UNION TABLE b`,
			`WITH a AS (TABLE a) TABLE a`,
			`WITH b AS (TABLE a), a AS (SELECT 1) TABLE b`,
			`WITH RECURSIVE b AS (TABLE a UNION TABLE b) CYCLE x SET y USING z TABLE b`,
			`WITH RECURSIVE b AS (TABLE c), c AS (TABLE a) TABLE b`,
			`WITH b AS (TABLE a) SELECT * FROM (WITH b AS (TABLE b) TABLE b) x, b`,
			`SELECT * FROM (WITH a AS (SELECT 1) TABLE a) x, a`,
			`(WITH a AS (SELECT 1) TABLE a) UNION TABLE a`,
			`WITH "A" AS (SELECT 1) TABLE A`,
		},
		"select | public/a":  {`WITH a AS (SELECT 1) TABLE public.a`},
		"select | É":         {`WITH "É" AS (SELECT 1) TABLE É`},
		"select; select | a": {`WITH a AS (SELECT 1) TABLE a; TABLE a`},
		"delete select | a":  {`WITH a AS (SELECT 1) DELETE FROM a`, `WITH b AS (DELETE FROM a RETURNING *) TABLE b`},
		"insert select | a":  {`WITH a AS (SELECT 1) INSERT INTO a TABLE a`},
		"select update | a": {
			`WITH a AS (SELECT 1), b AS (SELECT 1) UPDATE a SET x = 1 FROM b`,
			`WITH a AS (SELECT 1), b AS (SELECT 1) MERGE INTO a USING b ON true WHEN MATCHED THEN UPDATE SET x = 1`,
		},
		"ddl select | a": {
			`WITH a AS (SELECT 1) SELECT * INTO a FROM a`, `CREATE TABLE a AS WITH a AS (SELECT 1) TABLE a`,
		},
	})
}

func TestPostgresNames(t *testing.T) {
	long := strings.Repeat("x", 62)
	check(t, lang.Postgres, map[string][]string{
		"select | orders": {
			`TABLE ORDERS`, `TABLE "orders"`, `TABLE U&"\006Frders"`, `TABLE U&"!006Frders" UESCAPE '!'`,
		},
		"select | system_user":   {`SELECT * FROM system_user`, `SELECT * FROM (SELECT 1) a, SYSTEM_USER u`},
		"select | Orders":        {`TABLE "Orders"`},
		"select | report/orders": {`TABLE Report . Orders`, `TABLE shop.report.orders`},
		"select | report.orders": {`TABLE "report.orders"`},
		"select | " + long + "y": {`TABLE ` + long + `yz`, `TABLE "` + long + `yz"`, `TABLE U&"` + long + `\0079z"`},
		"select | " + long:       {`TABLE ` + long + `é`},
	})
}

func TestPostgresKinds(t *testing.T) {
	check(t, lang.Postgres, map[string][]string{
		"insert | a": {
			`INSERT INTO a VALUES (1, DEFAULT), (2, $1)`, `INSERT INTO a DEFAULT VALUES RETURNING id`,
			`INSERT INTO a VALUES (1) ON CONFLICT (x) WHERE y DO NOTHING`,
		},
		"insert select | a b":      {`INSERT INTO a TABLE b`, `INSERT INTO a VALUES ((TABLE b))`},
		"insert update | a":        {`INSERT INTO a VALUES (1) ON CONFLICT (x) DO UPDATE SET x = excluded.x`},
		"insert select update | a": {`INSERT INTO a VALUES (1) ON CONFLICT (x) DO UPDATE SET x = a.x RETURNING *`},
		"update | a":               {`UPDATE a SET (x, y) = (1, 2) WHERE z`},
		"select update | a": {
			`UPDATE a SET x = x RETURNING *`, `SELECT 1 FROM a t FOR KEY SHARE OF t`, `(TABLE a FOR UPDATE)`,
		},
		"select update | a b": {`UPDATE a SET x = 1 FROM b`, `UPDATE a SET (x, y) = (TABLE b)`},
		"delete | a":          {`DELETE FROM a`, `TRUNCATE a`},
		"delete | */* a":      {`TRUNCATE a CASCADE`},
		"delete select | a": {
			`DELETE FROM a RETURNING x`, `EXPLAIN ANALYZE DELETE FROM a`, `EXPLAIN DELETE FROM a`,
		},
		"delete insert select | a b": {
			`MERGE INTO a USING b ON true WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (1)`,
		},
		"transaction": {
			`BEGIN READ ONLY`, `COMMIT`, `ROLLBACK TO s`, `SET TRANSACTION ISOLATION LEVEL SERIALIZABLE`,
			`SET CONSTRAINTS c DEFERRED`,
		},
		"transaction; delete | a": {`COMMIT; DELETE FROM a`},
		"other transaction":       {`COMMIT PREPARED 'x'`, `PREPARE TRANSACTION 'x'`},
		"other": {
			`SET search_path = hr`, `SET ROLE admin`, `RESET ALL`, `SHOW ALL`, `DO $$ BEGIN END $$`, `EXECUTE p`, `FETCH c`,
			`SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE`, `NOTIFY x`, `LOAD 'x'`, `ALTER SYSTEM SET a = 1`,
			`CREATE EXTENSION x`, `CREATE FUNCTION f() RETURNS int AS 'SELECT 1' LANGUAGE sql`, `VACUUM`, `DROP DATABASE d`,
		},
		"other | a":        {`COPY a TO STDOUT`, `COPY a FROM PROGRAM 'x'`, `LOCK a`, `ANALYZE a`},
		"other | | p":      {`CALL p()`},
		"other select":     {`EXPLAIN EXECUTE p`},
		"other select | a": {`PREPARE p AS TABLE a`, `DECLARE c CURSOR FOR TABLE a`, `COPY (TABLE a) TO '/tmp/x'`},
	})
}

func TestPostgresDDL(t *testing.T) {
	check(t, lang.Postgres, map[string][]string{
		"ddl | a": {
			`CREATE TABLE a (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, x text CHECK (x > '')) PARTITION BY RANGE (id)`,
			`ALTER TABLE a ADD x int DEFAULT 1, DROP y, ALTER z TYPE text`, `ALTER TABLE a RENAME x TO y`,
			`ALTER TABLE a RENAME CONSTRAINT c TO d`, `CREATE INDEX i ON a (lower(x))`, `DROP VIEW a`, `DROP TRIGGER t ON a`,
			`COMMENT ON COLUMN a.x IS 'x'`, `CREATE SEQUENCE a START 2`, `REFRESH MATERIALIZED VIEW a`,
			`CREATE TYPE a AS ENUM ('x')`, `ALTER SEQUENCE a OWNED BY NONE`, `ALTER TABLE a SET (fillfactor = 70)`,
		},
		"ddl | a b": {
			`CREATE TABLE a (LIKE b)`, `CREATE TABLE a (x int REFERENCES b)`, `ALTER TABLE a INHERIT b`, `DROP TABLE a, b`,
			`CREATE TABLE a PARTITION OF b FOR VALUES FROM (MINVALUE) TO (2)`, `ALTER TABLE a ATTACH PARTITION b DEFAULT`,
			`ALTER TABLE a RENAME TO b`, `CREATE SEQUENCE a OWNED BY b.id`,
			`ALTER TABLE a ALTER id ADD GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME b)`,
		},
		"ddl | s/a s/b": {`ALTER VIEW s.a RENAME TO b`, `DROP TABLE IF EXISTS s.a, shop.s.b`},
		"ddl | a s/a":   {`ALTER TABLE a SET SCHEMA s`},
		"ddl | */* a":   {`DROP TABLE a CASCADE`, `ALTER TABLE a DROP x CASCADE`},
		"ddl | s/*": {
			`DROP INDEX s.i`, `DROP TYPE s.t`, `DROP SCHEMA s`, `CREATE SCHEMA s`, `ALTER TYPE s.t ADD VALUE 'x'`,
		},
		"ddl | s/* t/*": {`ALTER SCHEMA s RENAME TO t`},
		"ddl select | a b": {
			`SELECT * INTO a FROM b`, `CREATE VIEW a AS TABLE b`, `CREATE MATERIALIZED VIEW a AS TABLE b`,
		},
		"ddl | a | pg_read_file": {`ALTER TABLE a ALTER x TYPE text USING pg_read_file('x')`},
		"ddl other": {
			`DROP FUNCTION f`, `DROP POLICY p ON a`, `ALTER ROLE a RENAME TO b`, `DROP EXTENSION e`,
		},
		"ddl other | a": {
			`ALTER TABLE a DISABLE ROW LEVEL SECURITY`, `ALTER TABLE a OWNER TO b`, `GRANT ALL ON a TO b`,
			`ALTER VIEW a SET (security_invoker = false)`, `ALTER VIEW a RESET (security_barrier)`,
		},
	})
}

func TestPostgresFunctions(t *testing.T) {
	check(t, lang.Postgres, map[string][]string{
		"select | | f": {
			`SELECT F()`, `SELECT * FROM f()`, `SELECT U&"\0066"(x => 1)`, `SELECT 1 ORDER BY lower(f())`,
			`SELECT ('x'::text).f`, `SELECT (lower('x')).upper.f`, `SELECT $1.f`, `SELECT x[1].f`,
			`SELECT x.f FROM lower('x') x`, `SELECT lower.f FROM lower('x')`, `SELECT x.f FROM unnest('{x}') x (y)`,
			`SELECT (SELECT 1 FROM unnest('{x}') x (y, f, f), (SELECT x.f) z) FROM lower('x') x`,
			`SELECT f.f FROM unnest('{x}') f (y)`, `SELECT f.f FROM json_array_elements_text('["x"]') f`,
			`SELECT date_part.f FROM extract(epoch FROM now())`,
			`SELECT text.f FROM CAST('x' AS text)`, `SELECT x.f FROM (SELECT 1) y JOIN ROWS FROM (lower('x')) x ON true`,
			`SELECT (SELECT 1 FROM (SELECT 1) x, (SELECT x.f) y) FROM lower('x') x`,
		},
		"select | a | f":     {`SELECT * FROM a TABLESAMPLE f (1)`},
		"select | | s/lower": {`SELECT s.lower('x')`, `SELECT shop.s.lower('x')`},
		"select | | system":  {`SELECT system('x')`},
		"select | | s/=": {
			`SELECT 1 OPERATOR(s.=) 1`, `SELECT 1 OPERATOR(s.=) ANY (SELECT 1)`, `SELECT 1 ORDER BY 1 USING OPERATOR(s.=)`,
		},
		"select | | <=>": {`SELECT x <=> y`},
		"select | | regclass": {
			`SELECT 1::regclass`, `SELECT regclass 'a'`, `SELECT * FROM json_to_record('{}') x (a regclass)`,
		},
		"select | | _regrole":         {`SELECT '{1}'::_regrole`},
		"select | | pg_authid":        {`SELECT (NULL::pg_authid).*`},
		"other select | | set_config": {`SELECT set_config('a', 'b', false)`},
		"select update | | setval":    {`SELECT setval('s', 1)`},
		"delete select | | lo_unlink": {`SELECT lo_unlink(1)`, `SELECT (1::oid).lo_unlink`},
		"select": {
			`SELECT extract(year FROM now()), trim(both 'x' FROM y), substring(x FROM 1 FOR 2), position('a' IN x)`,
			`SELECT overlay(x PLACING 'a' FROM 1), x AT TIME ZONE 'UTC', (a, b) OVERLAPS (c, d), COLLATION FOR (x)`,
			`SELECT x LIKE 'a' ESCAPE '!', x NOT ILIKE 'a', x SIMILAR TO 'a', x NOT BETWEEN SYMMETRIC 1 AND 2, x != ALL (y)`,
			`SELECT x IS DISTINCT FROM y, nullif(x, y), x NOT IN (1), x IS NFC NORMALIZED, x OPERATOR(pg_catalog.+) 1`,
			`SELECT current_date, current_timestamp(0), current_user, session_user, current_catalog, current_schema`,
			`SELECT x::numeric(9, 2), 'a'::order_status, interval '1' day, to_tsvector('english'::regconfig, x), B'1', x ->> 'k'`,
			`SELECT e.key, e.value, (jsonb_each(x)).key FROM jsonb_each('{}') e`,
			`SELECT g.g, t.day, r.id, o.ordinality FROM generate_series(1, 2) g, unnest(x) t (day),
				json_to_record(x) r (id int), unnest(x) WITH ORDINALITY o`,
			`SELECT r.id FROM jsonb_populate_recordset(NULL::orders, '[]') r`,
			`WITH days AS (SELECT t.x FROM unnest(y) t (x)) SELECT t.anything FROM days t`,
		},
	})
}

func TestPostgresDoubts(t *testing.T) {
	check(t, lang.Postgres, map[string][]string{
		"not SQL": {``, " ;\n", `-- nothing`, `SELEC 1`, `SELECT 1; x`, `SELECT '`, `SELECT 1 /*`, `\d`, "\ufeffSELECT 1"},
		"ambiguous": {
			`SELECT 'a\' -- ', x FROM b`, `SELECT N'a\\\'`, "SELECT 'a'\n'b\\'", `SELECT 'a\''b'`,
			`SELECT E'ぁ\' , x FROM b -- '`, "SELECT 1\x00", "SELECT '\xff'",
		},
		"select": {`SELECT '\d+', 'a\\', E'it\'s', $$é\'$$, 'é', E'é\n', "a\'" -- \'`},
	})
}

func TestPostgresDoubtsANodeThatItDoesNotKnow(t *testing.T) {
	query := &ast.SelectStmt{WhereClause: &ast.Node{Node: &ast.Node_FuncExpr{FuncExpr: &ast.FuncExpr{}}}}
	_, doubt := scanPostgresStatement(&ast.Node{Node: &ast.Node_SelectStmt{SelectStmt: query}})
	if doubt == nil || doubt.Cause != Unknown {
		t.Errorf("got %v", doubt)
	}
}

// Each column of an assignment points at the same source, so a walk that follows them all would not end.
func TestPostgresWalksASharedSourceOnce(t *testing.T) {
	text := "SELECT 1"
	for range 12 {
		text = "WITH c AS (UPDATE a SET (a, b, c, d, e, f, g, h) = (" + text + ")) SELECT 1"
	}
	check(t, lang.Postgres, map[string][]string{"select update | a": {text}})
}
