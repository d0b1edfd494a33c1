package sqlscan

import (
	"testing"

	"github.com/mcpfw/mcpfw/lang"
)

func TestMySQLFindsATableInEveryClause(t *testing.T) {
	check(t, lang.MySQL, map[string][]string{
		"select | a b": {
			`SELECT * FROM a, /* only a */ b`,
			`SELECT * FROM a NATURAL LEFT JOIN b USE INDEX (i)`,
			`SELECT * FROM a PARTITION (p) STRAIGHT_JOIN (b)`,
			`SELECT * FROM { OJ a LEFT JOIN b ON x = y }`,
			`TABLE a UNION TABLE b`,
			`(SELECT 1 FROM a LIMIT 1) UNION (SELECT 1) ORDER BY (SELECT 1 FROM b)`,
			`SELECT (SELECT 1 FROM b) FROM a`,
			`SELECT * FROM a, LATERAL (TABLE b) x`,
			`SELECT 1 FROM a GROUP BY (TABLE b) WITH ROLLUP`,
			`SELECT 1 FROM a HAVING x > ALL (TABLE b)`,
			`SELECT group_concat(x ORDER BY (TABLE b) SEPARATOR ';') FROM a`,
			`SELECT sum(x) OVER (ORDER BY x RANGE INTERVAL (TABLE b) DAY PRECEDING) FROM a`,
			`SELECT rank () OVER w FROM a WINDOW w AS (PARTITION BY (TABLE b))`,
			`SELECT CASE WHEN x THEN CAST((TABLE b) AS CHAR) COLLATE utf8mb4_bin END FROM a`,
			`SELECT * FROM a WHERE MATCH (x) AGAINST ((TABLE b))`,
			`SELECT * FROM a, JSON_TABLE((TABLE b), '$' COLUMNS (c INT PATH '$.c' DEFAULT '1' ON EMPTY)) j`,
			`SELECT JSON_VALUE((TABLE b), '$' RETURNING SIGNED), x->>'$.y', 1 MEMBER OF (x) FROM a`,
			`SELECT {fn concat(x, (TABLE b))}, DATE '2026-01-01', ?, @v FROM a`,
			`VALUES ROW((TABLE a)), ROW((TABLE b))`,
			`EXPLAIN ANALYZE SELECT * FROM a, b`,
			`EXPLAIN FORMAT=JSON SELECT * FROM a, b`,
			`SELECT 1 FROM a WHERE 1--(TABLE b)`,
			`SELECT 1 FROM a WHERE 1--/**/(TABLE b)`,
			"SELECT 1 FROM a WHERE 1---- note\n(TABLE b)",
			"SELECT 1 FROM a WHERE 1--#\n(TABLE b)",
			"SELECT * FROM a --\x01'\n, b -- '",
			"SELECT * FROM a # note\r, c\n, b",
			`SELECT * FROM a /* /* not nested */, b /*/ , c */`,
			`SELECT /*+ MAX_EXECUTION_TIME(10) ' */ * FROM a, b;; -- '`,
			`SELECT 1. FROM a WHERE 1. UNION TABLE b`,
		},
	})
}

// Where MySQL 9.6 or MariaDB 10.11 may read the table, it counts.
func TestMySQLScopesCommonTableExpressions(t *testing.T) {
	check(t, lang.MySQL, map[string][]string{
		"select | a": {
			`WITH b AS (TABLE a), c AS (TABLE b) SELECT (TABLE c) UNION TABLE b`,
			`WITH a AS (TABLE a) TABLE a`,
			`WITH b AS (TABLE a), a AS (SELECT 1) TABLE b`,
			`WITH RECURSIVE b AS (TABLE a UNION TABLE b) TABLE b`,
			`WITH RECURSIVE b AS (TABLE a), a AS (SELECT 1) TABLE b`,
			`WITH a AS (SELECT 1), c AS (WITH d AS (TABLE a) TABLE d) TABLE c`,
			`WITH a AS (SELECT 1), c AS (WITH a AS (TABLE a) TABLE a) SELECT * FROM c, c x`,
			`WITH RECURSIVE a AS (SELECT 1 UNION SELECT 1 ORDER BY (TABLE a)) TABLE a`,
			`WITH a AS (SELECT 1) SELECT 1 UNION (WITH c AS (SELECT 1) TABLE a UNION TABLE c)`,
			`WITH a AS (SELECT 1) SELECT 1 UNION (WITH c AS (SELECT 1) TABLE a) UNION SELECT 1`,
			`WITH b AS (TABLE a) SELECT * FROM (WITH c AS (SELECT 1) SELECT * FROM b, c) x`,
			`WITH a AS (SELECT 1) SELECT * FROM (WITH c AS (TABLE a) TABLE c) x`,
			`WITH a AS (SELECT 1), b AS (SELECT (WITH c AS (TABLE a) TABLE c)) TABLE b`,
			`SELECT * FROM (WITH a AS (SELECT 1) TABLE a) x, a`,
			`WITH A AS (SELECT 1) TABLE a`,
			`(WITH b AS (TABLE a) TABLE b) LIMIT 1`,
			`WITH b AS (TABLE a) (TABLE b)`,
		},
		"select | d/a":         {`WITH a AS (SELECT 1) TABLE d.a`},
		"select | a | nextval": {`WITH a AS (SELECT 1) SELECT nextval(a)`},
		"select update | a": {
			`WITH a AS (SELECT 1) UPDATE a SET x = 1`,
			`WITH b AS (SELECT 1) UPDATE a JOIN b SET x = 1`,
		},
		"delete select | a": {`WITH a AS (SELECT 1) DELETE FROM a`},
		"insert select | a": {`INSERT INTO a WITH a AS (SELECT 1) TABLE a`},
		"unknown":           {`WITH b AS (SELECT 1) (WITH c AS (TABLE a) TABLE c)`},
	})
}

func TestMySQLNames(t *testing.T) {
	check(t, lang.MySQL, map[string][]string{
		"select":               {`SELECT 1 FROM DUAL`, `SELECT "a"`},
		"select | dual":        {"SELECT 1 FROM `dual`"},
		"select | Shop/Orders": {`TABLE Shop.Orders`, "TABLE `Shop` . `Orders`"},
		"select | a.b`c":       {"TABLE `a.b``c`"},
		"select | 1st":         {`TABLE 1st`},
		"select | information_schema/tables": {
			`TABLE INFORMATION_SCHEMA.TABLES`,
			`SHOW FULL TABLES FROM d LIKE 'a%'`,
		},
		"select | information_schema/schemata": {`SHOW DATABASES`},
		"select | d/a": {
			`DESCRIBE d.a`,
			`SHOW CREATE TABLE d.a`,
			`SHOW COLUMNS FROM a FROM d`,
			`SHOW INDEX FROM a IN d`,
			`SHOW COLUMNS FROM e.a FROM d`,
		},
		"select | a b": {`SHOW COLUMNS FROM a WHERE EXISTS (TABLE b)`},
	})
}

func TestMySQLKinds(t *testing.T) {
	check(t, lang.MySQL, map[string][]string{
		"insert | a": {
			`INSERT IGNORE INTO a VALUES (1, DEFAULT), (2, now())`,
			`INSERT a SET x = 1`,
			`INSERT a VALUES ROW(1)`,
		},
		"insert select | a b": {`INSERT INTO a TABLE b`, `INSERT INTO a VALUES ((TABLE b))`},
		"insert update | a": {
			`INSERT INTO a VALUES (1) AS n ON DUPLICATE KEY UPDATE x = VALUES(x)`,
		},
		"delete insert | a":   {`REPLACE a VALUES (1)`},
		"update | a":          {`UPDATE a x SET y = 1 ORDER BY y LIMIT 1`},
		"delete | a":          {`DELETE FROM a`, `TRUNCATE a`},
		"delete select | a b": {`DELETE x FROM a x JOIN b`, `DELETE FROM x, b USING a x, b`},
		"select update | a": {
			`SELECT * FROM a x FOR UPDATE OF x`,
			`SELECT * FROM (SELECT * FROM a FOR SHARE) x`,
			`SELECT * FROM a LOCK IN SHARE MODE`,
			`EXPLAIN ANALYZE UPDATE a SET x = 1`,
		},
		"other select | a": {
			`SELECT * FROM a INTO OUTFILE '/tmp/a' FIELDS TERMINATED BY ','`,
			`SELECT x INTO DUMPFILE '/tmp/a' FROM a`,
			`SELECT 1 UNION SELECT x FROM a INTO @v`,
			`SELECT @v := x FROM a`,
			`EXPLAIN FORMAT=JSON INTO @v TABLE a`,
		},
		"other | a": {
			`HANDLER a OPEN`,
			`LOCK TABLES a WRITE`,
			`LOAD DATA INFILE '/tmp/a' INTO TABLE a`,
			`ANALYZE TABLE a`,
			`BACKUP TABLE a TO 'x'`,
		},
		"other": {
			`SET NAMES gbk`,
			`USE d`,
			`PREPARE s FROM 'x'`,
			`EXECUTE s`,
			`DO 1`,
			`SHOW VARIABLES`,
			`SHOW GRANTS`,
			`XA START 'x'`,
		},
		"other | | p":                      {`CALL p()`},
		"transaction; select; transaction": {`START TRANSACTION READ ONLY; SELECT 1; COMMIT`},
	})
}

func TestMySQLDDL(t *testing.T) {
	check(t, lang.MySQL, map[string][]string{
		"ddl | a": {
			`CREATE TABLE a (x INT PRIMARY KEY, y TEXT DEFAULT 'y' CHECK (y > ''), KEY (y(3))) ENGINE=InnoDB`,
			`CREATE TABLE a (x INT) PARTITION BY RANGE (x) (PARTITION p VALUES LESS THAN MAXVALUE)`,
			`ALTER TABLE a ADD COLUMN z INT AFTER y, DROP INDEX i`,
			`CREATE INDEX i ON a (x) ALGORITHM=INPLACE`,
			`DROP INDEX i ON a`,
			`DROP VIEW a`,
		},
		"ddl | a b": {
			`CREATE TABLE a LIKE b`,
			`RENAME TABLE a TO b`,
			`ALTER TABLE a EXCHANGE PARTITION p WITH TABLE b`,
		},
		"ddl | d/a d/b": {
			`CREATE TABLE d.a (x INT, FOREIGN KEY (x) REFERENCES b (x) ON DELETE CASCADE)`,
		},
		"ddl select | a b": {`CREATE TABLE a AS SELECT * FROM b`, `CREATE VIEW a AS TABLE b`},
		"ddl | * d/*":      {`DROP DATABASE d`},
		"ddl other | a": {
			`CREATE TABLE a (x INT) ENGINE=CONNECT`,
			`CREATE TABLE a (x INT) DATA DIRECTORY '/tmp'`,
		},
		"ddl other select | a": {`CREATE DEFINER=root VIEW a AS SELECT 1`},
	})
}

func TestMySQLFunctions(t *testing.T) {
	check(t, lang.MySQL, map[string][]string{
		"select": {
			`SELECT last_insert_id(), CAST(1 AS INT), CAST(1 AS integer), CAST(1 AS VARCHAR(9))`,
			`SELECT COUNT (*), count ( DISTINCT x), SUM (DISTINCT (x)), ST_AsText(POINT(1, 2))`,
			`SELECT COUNT(*), Lower ('A'), CHAR(65), INSERT('a', 1, 1, 'b'), std(1), now() + INTERVAL 1 DAY, CURRENT_DATE`,
		},
		"select | | sleep": {
			`SELECT SLEEP (1)`,
			"SELECT `sleep`(1)",
			`SELECT 1 FROM DUAL WHERE 1 ORDER BY abs(sleep/**/(1))`,
		},
		"select | | benchmark get_lock load_file": {
			`SELECT benchmark(1, load_file('a')), get_lock('a', 1)`,
		},
		"other select":         {`SELECT last_insert_id(1)`},
		"select | | d/count":   {`SELECT D.count(1)`},
		"select | | char_func": {`SELECT char_func(1)`},
		"select | | @@datadir": {`SELECT @@GLOBAL.datadir`, "SELECT @@`datadir`"},
		"select | s | nextval": {`SELECT NEXT VALUE FOR s`, `SELECT s.NEXTVAL`},
		"ambiguous": {
			`SELECT count (1)`,
			`SELECT count (*), count (distinct.x)`,
			`SELECT adddate/**/(x, 1)`,
			"SELECT `left`('a', 1)",
			`SELECT sléep(1)`,
		},
	})
}

func TestMySQLDoubts(t *testing.T) {
	check(t, lang.MySQL, map[string][]string{
		"ambiguous": {
			`SELECT 1 /*! , 2 */`,
			`SELECT 1 /*!99999 , 2 */`,
			`SELECT 1 /*M! FROM a */`,
			`SELECT 1 /*T![ttl] , 2 */`,
			`SELECT /*+ Set_Var(sql_mode = '') */ 1`,
			`SELECT 'a\', x FROM a -- '`,
			`SELECT "a\", x FROM a -- "`,
			`SELECT 'a\'; DROP TABLE a; \''`,
			`SELECT 'a\', \N FROM a -- '`,
			`SELECT 'a\' AS [' '] FROM a -- '`,
			`SELECT '名\', x FROM a \''`,
			"SELECT 1 `名`, 2 ` FROM a -- `",
			"SELECT 1 `名`, 2 `from`",
			"SELECT 1 `名`, '名`'",
			"SELECT 1 名`a`",
			`SELECT @àfrom a`,
			`SELECT 1 --é`,
			`SELECT 1 AS $q$, x, 2 AS $q$`,
			`SELECT * FROM d 1.e.a`,
			`SELECT 1e1from a`,
			`SELECT .1$q$, x FROM a x$q$`,
			`SELECT \N`,
			"INSERT INTO.`a` VALUES (1)",
			"TABLE `#mysql50#a`",
			"SELECT 1\x00",
		},
		"select | a": {
			`SELECT 'O\'Brien' FROM a;`,
			`SELECT 'O\'Brien', 'D\'Arcy', "say \"hi\"" FROM a`,
			`SELECT 'C:\\', 'a\_b\n', '{"k": "\"v\""}', '名\n', 'it''s' 'more' FROM a`,
			"SELECT `名前`, `année`, `café`, voilà, `id`, 5--3, 1.5e-3, .5, 0x1F, a.`b`, a.1st, `a`.1st, a.* FROM a",
		},
		"unknown": {
			`SELECT * FROM a AS OF TIMESTAMP now()`,
			`SELECT * FROM a TABLESAMPLE REGIONS ()`,
		},
		"not SQL": {
			`-- nothing`,
			`SELECT 'a`,
			`SELECT 1 /* a`,
			`SELECT @@(1))`,
			`SELECT @@global.(1))`,
			`SELECT * FROM "a"`,
			`SELECT * FROM a PROCEDURE analyse()`,
			`ANALYZE DELETE FROM a`,
			`SET STATEMENT sql_mode = '' FOR SELECT 1`,
			`EXECUTE IMMEDIATE 'SELECT 1'`,
		},
	})
}
