package sqlscan

import (
	"testing"

	"github.com/mcpfw/mcpfw/lang"
)

func TestSQLiteFindsATableInEveryClause(t *testing.T) {
	check(t, lang.SQLite, map[string][]string{
		"select | a b": {
			`SELECT * FROM a, /* only a */ b`,
			`SELECT * FROM (a NATURAL FULL JOIN (b INDEXED BY i))`,
			`SELECT * FROM a WHERE x NOT IN b`,
			`SELECT * FROM a WHERE x IN 'B'()`,
			`SELECT * FROM a LIMIT 1 OFFSET (SELECT x FROM b)`,
			`SELECT count(*) FILTER (WHERE x IN b) FROM a`,
			`SELECT group_concat(x ORDER BY x IN b) FROM a`,
			`SELECT sum(x) OVER (ROWS (1 IN b) PRECEDING) FROM a`,
			`SELECT sum(x) OVER w FROM a WINDOW w AS (PARTITION BY x IN b)`,
			`SELECT x LIKE 'a' ESCAPE (SELECT x FROM b), x -> '$.y', :v FROM a`,
			`SELECT * FROM a, json_each((SELECT x FROM b))`,
			`VALUES (1 IN a), (CASE WHEN 1 THEN CAST(1 IN b AS TEXT) END)`,
			`EXPLAIN QUERY PLAN SELECT * FROM a EXCEPT SELECT * FROM b`,
			`SELECT '\' FROM a, b -- '`,
			`SELECT $v('), x FROM a, b -- ')`,
			"\ufeffSELECT * FROM a --\r, c\n, b /* not closed",
		},
	})
}

func TestSQLiteScopesCommonTableExpressions(t *testing.T) {
	check(t, lang.SQLite, map[string][]string{
		"select | a": {
			`WITH b AS (SELECT * FROM a) SELECT 1 IN b FROM "B"`,
			`WITH b AS (SELECT * FROM c), c AS (SELECT * FROM a UNION SELECT * FROM c) SELECT * FROM b`,
			`WITH b AS (SELECT * FROM a) SELECT * FROM (WITH c AS (SELECT * FROM b) SELECT * FROM c)`,
			`WITH b AS (SELECT * FROM a) SELECT * FROM (WITH a AS (SELECT 1) SELECT * FROM b)`,
			`SELECT * FROM (WITH a AS (SELECT 1) SELECT * FROM a), a`,
			`WITH a AS (SELECT 1) SELECT 1 UNION SELECT 1 ORDER BY 1 COLLATE nocase LIMIT 1 IN a`,
			`WITH a AS (SELECT 1) SELECT 1 UNION SELECT 1 GROUP BY 1 IN a ORDER BY 1 COLLATE nocase`,
			`WITH b AS (SELECT 1) SELECT 1 UNION SELECT x FROM a ORDER BY 1 LIMIT 1 IN b`,
		},
		"select | main/a":   {`WITH a AS (SELECT 1) SELECT * FROM main.a`},
		"delete select | a": {`WITH a AS (SELECT 1) DELETE FROM a`},
		"delete select | a b": {
			`WITH b AS (SELECT * FROM b) DELETE FROM a RETURNING 1 IN b`,
			`DELETE FROM a RETURNING x, (WITH b AS (SELECT * FROM b) SELECT * FROM b)`,
		},
		"insert select | a b": {
			`INSERT INTO a WITH b AS (SELECT 1) SELECT * FROM b RETURNING 1 IN b`,
		},
	})
}

func TestSQLiteNames(t *testing.T) {
	check(t, lang.SQLite, map[string][]string{
		"select | main/orders": {
			"SELECT * FROM MAIN.Orders, \"main\".[ORDERS], 'main'.`orders`",
		},
		"select | É é": {`SELECT * FROM É, é`},
		"select | sqlite_master": {
			`SELECT * FROM sqlite_schema`,
			`SELECT * FROM pragma_table_info('a'), pragma_table_list`,
			`PRAGMA table_list`,
		},
		"select | a": {
			`PRAGMA table_info(A)`,
			`PRAGMA Foreign_Key_List = 'a'`,
			`PRAGMA index_list([a])`,
		},
		"select | temp/a":    {`PRAGMA temp.table_xinfo("a")`},
		"select | json_each": {`SELECT 1 IN json_each()`},
	})
}

func TestSQLiteKinds(t *testing.T) {
	check(t, lang.SQLite, map[string][]string{
		"insert | a": {
			`INSERT INTO a VALUES (1), (2) ON CONFLICT DO NOTHING RETURNING *`,
			`INSERT INTO a DEFAULT VALUES`,
		},
		"insert select | a b": {
			`INSERT INTO a SELECT * FROM b`,
			`INSERT INTO a VALUES (1 IN b)`,
		},
		"insert update | a": {`INSERT INTO a VALUES (1) ON CONFLICT (x) DO UPDATE SET x = 2`},
		"delete insert | a": {
			`REPLACE INTO a VALUES (1)`,
			`INSERT OR REPLACE INTO a VALUES (1)`,
		},
		"delete update | a": {`UPDATE OR REPLACE a SET x = 1`},
		"select update | a": {`UPDATE a SET x = x RETURNING *`, `EXPLAIN UPDATE a SET x = 1`},
		"delete | a":        {`DELETE FROM a ORDER BY x LIMIT 1`},
		"other": {
			`PRAGMA writable_schema = ON`,
			`PRAGMA optimize`,
			`PRAGMA database_list`,
			`ATTACH 'a.db' AS a`,
			`DETACH a`,
			`VACUUM INTO 'a.db'`,
			`ANALYZE`,
			`REINDEX`,
		},
		"other select":                          {`EXPLAIN PRAGMA query_only = 0`},
		"transaction; transaction; transaction": {`BEGIN IMMEDIATE; SAVEPOINT s; END`},
	})
}

func TestSQLiteDDL(t *testing.T) {
	check(t, lang.SQLite, map[string][]string{
		"ddl | a": {
			`CREATE TABLE a (x INTEGER PRIMARY KEY, y TEXT DEFAULT 'y' CHECK (y > ''), UNIQUE (x, y)) STRICT`,
			`ALTER TABLE a ADD z`,
			`CREATE INDEX i ON a (x)`,
			`DROP TABLE a`,
		},
		"ddl | temp/a": {`CREATE TEMP TABLE a (x)`},
		"ddl | d/a d/b": {
			`ALTER TABLE d.a RENAME TO b`,
			`CREATE TABLE d.a (x REFERENCES b ON DELETE CASCADE)`,
		},
		"ddl select | d/a d/b": {`CREATE VIEW d.a AS SELECT * FROM b`},
		"ddl select | b temp/a": {
			`CREATE TEMP VIEW a AS SELECT * FROM b`,
			`CREATE TEMP TABLE a AS SELECT * FROM b`,
		},
		"ddl | *": {`DROP INDEX i`},
		"ddl delete other | a b": {
			`CREATE TRIGGER t AFTER INSERT ON a BEGIN DELETE FROM b; END`,
		},
		"ddl other | */*": {`CREATE VIRTUAL TABLE a USING csv(filename='a.csv')`},
	})
}

func TestSQLiteFunctions(t *testing.T) {
	check(t, lang.SQLite, map[string][]string{
		"select": {
			`SELECT COUNT(*), "lower"('A'), 'a' REGEXP 'b', CURRENT_DATE FROM json_each('[]'), generate_series(1, 2)`,
		},
		"select | | load_extension": {
			`SELECT [LOAD_EXTENSION] ('a')`,
			`SELECT 1 FROM json_each(load_extension('a'))`,
		},
		"select | | fts3_tokenizer readfile writefile": {
			`SELECT writefile('a', readfile('b')), fts3_tokenizer('a')`,
		},
		"select | fsdir | fsdir": {
			`SELECT * FROM fsdir('.')`,
			`SELECT * FROM fsdir WHERE path = '.'`,
		},
		"select | pragma_optimize | pragma_optimize": {`SELECT 1 IN pragma_optimize`},
		"select | docs | docs":                       {`SELECT * FROM docs('word')`},
	})
}

func TestSQLiteDoubts(t *testing.T) {
	check(t, lang.SQLite, map[string][]string{
		"not SQL":   {`;`, `SELECT 'a`, `SELECT 1from a`, `.shell ls`},
		"ambiguous": {"SELECT 1\x00; DROP TABLE a"},
	})
}
