package sqlscan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
)

var dialects = []lang.SQLDialect{lang.Postgres, lang.MySQL, lang.SQLite}

// shape makes texts in which two parts are repeated around a third.
type shape struct{ start, before, middle, after string }

func (s shape) text(n int) string {
	return s.start + strings.Repeat(s.before, n) + s.middle + strings.Repeat(s.after, n)
}

// costlyShapes are the ways to nest or chain that all the dialects have.
var costlyShapes = []shape{
	{"SELECT ", "(", "1", ")"},
	{"SELECT ", "(", "", ""},
	{"SELECT ", "(1,", "1", ")"},
	{"SELECT ", "(SELECT ", "1", ")"},
	{"SELECT ", "abs(", "1", ")"},
	{"SELECT * FROM ", "(", "t", ")"},
	{"", "WITH c AS (", "SELECT 1", ") SELECT 1"},
	{"SELECT ", "CASE ", "1", ""},
	{"SELECT ", "CASE WHEN 1 THEN ", "t.end", " END"},
	{"SELECT ", "- ", "1", ""},
	{"SELECT ", "+", "1", ""},
	{"SELECT ", "NOT ", "1", ""},
	{"SELECT ", "1+", "1", ""},
	{"SELECT ", "1 BETWEEN 1 AND ", "1", ""},
	{"SELECT 1", "", "", " COLLATE utf8mb4_bin"},
	{"SELECT 1 FROM t", "", "", " CROSS JOIN t"},
	{"SELECT 1 FROM t", " JOIN t", "", " USING (a, b)"},
	{"SELECT 1 FROM t", "", "", ",t"},
	{"SELECT 1,1", "", "", " UNION SELECT 1,1"},
	{"SELECT 1", "", "", ",1"},
	{"SELECT 1", "", "", ",a"},
	{"SELECT 1", "", "", ",f()"},
	{"", "SELECT 1;", "", ""},
}

// longTokenShapes are bounded by their bytes alone, in some dialects.
var longTokenShapes = []shape{
	{"SELECT ", "/**/", "1", ""},
	{"SELECT ", "'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa'\n", "", ""},
	{"SELECT ", "1", "", ""},
	{"CREATE PROCEDURE p() ", strings.Repeat("LOOP ", 100) + "SELECT 1;", "", ""},
}

// retriedShapes make a parser go back, or recurse in a way of its own.
var retriedShapes = map[lang.SQLDialect][]shape{
	lang.Postgres: {
		{"SELECT ", "((SELECT ", "1", ") + 1)"},
		{"SELECT ", "((SELECT ", "FROM FROM", ""},
		{"SELECT ", "(VALUES (", "FROM FROM", ""},
		{"SELECT 1", "", "", ",(values)"},
		{"SELECT * FROM ", "((SELECT * FROM ", "t", ") a CROSS JOIN t)"},
		{"SELECT ", "SUBSTRING /**/ (", "a", ", 1)"},
		{"SELECT ", "overlay(", "a", ", 1)"},
		{"SELECT ", "json_object(", "a", ")"},
		{"SELECT 1", "", "", ",substring(a,1)"},
		{"SELECT 1", "", "", ",((SELECT 1)+1)"},
		{"", "CREATE TABLE t (a int);", "", ""},
		{"SELECT ARRAY", "[", "1", "]"},
		{"SELECT 1", "", "", "::int"},
		{"", "CREATE FUNCTION f() BEGIN ATOMIC RETURN 1;", "", "END;"},
	},
	lang.MySQL: {
		{"SELECT ", "((SELECT ", "1", ") UNION SELECT 1)"},
		{"SELECT ", "1 IN ((SELECT ", "FROM FROM", ""},
		{"SELECT * FROM ", "((SELECT * FROM ", "t", ") a, t)"},
		{"", "(WITH c AS (", "SELECT 1", ") SELECT 1) LIMIT 1"},
		{"SELECT ", "json_value(", "a", ", '$')"},
		{"SELECT ", "INTERVAL(", "1", ", 1)"},
		{"SELECT ", "1 + INTERVAL ", "1", ""},
		{"SELECT ", "day + INTERVAL a.day + ", "1", ""},
		{"SELECT ", "{fn ", "1", "}"},
		{"SELECT ", "@a := ", "1", ""},
		{"SELECT ", "BINARY ", "1", ""},
		{"SELECT 1", "", "", ",json_value(a,'$')"},
		{"SELECT json_value(f(1", ",1", "), '$')", ""},
		{"SELECT 1 FROM " + strings.Repeat("t JOIN ", 63) + "(t", ",t", ") NATURAL JOIN t", ""},
		{"CREATE PROCEDURE p() ", "BEGIN SELECT 1;", "", "END;"},
		{"CREATE PROCEDURE p() ", "IF 1 THEN SELECT 1;", "", "END IF;"},
		{"CREATE PROCEDURE p() IF 1 THEN SELECT 1;", "ELSEIF 1 THEN SELECT 1;", "END IF", ""},
	},
}

// longestAdmitted returns the longest text of a shape that reaches the parser.
func longestAdmitted(dialect lang.SQLDialect, s shape) string {
	n := 0
	for step := maxBytes; step > 0; step /= 2 {
		fits := (n+step)*len(s.before+s.after) <= maxBytes
		if fits && new(Budget).admit(DialectOf(dialect), s.text(n+step)) == nil {
			n += step
		}
	}
	return s.text(n)
}

func TestLimitsRefuseEveryCostlyShape(t *testing.T) {
	for _, dialect := range dialects {
		for _, s := range slices.Concat(retriedShapes[dialect], costlyShapes) {
			text := s.text((maxBytes - 100) / len(s.before+s.after))
			if _, doubt := Scan(dialect, text); doubt == nil || doubt.Cause != OverLimit {
				t.Errorf("%s, %q: got %v, want it over a limit", dialect, s, doubt)
			}
		}
	}
}

func TestLimitsAdmitLongOrdinaryTexts(t *testing.T) {
	const row = "(1001, 'Ada Lovelace', 'ada@example.com', -12.50, NULL, '2026-01-01'),"
	for s, n := range map[shape]int{
		{"INSERT INTO t VALUES ", row, "(1)", ""}:                        12_000,
		{"INSERT INTO t VALUES ('", "A long text. ", "')", ""}:           80_000,
		{"", "UPDATE t SET a = 'b' WHERE id = 1;\n", "", ""}:             20_000,
		{"SELECT * FROM t WHERE id IN (", "123456, ", "1)", ""}:          100_000,
		{"SELECT * FROM t WHERE ", "(a = 1 AND b = 2) OR ", "a = 2", ""}: 2000,
		{"UPDATE t SET a = CASE id ", "WHEN 1 THEN 'a' ", "END", ""}:     2000,
		{"", "SELECT 1, 'a' UNION ALL ", "SELECT 1, 'a'", ""}:            2000,
		{"SELECT * FROM t", " LEFT JOIN u ON u.id = t.id", "", ""}:       200,
		{"SELECT * FROM ", "(SELECT * FROM ", "t", ") x"}:                maxDepth,
		{"SELECT ", "((SELECT ", "1", ") + 1)"}:                          6,
		{"SELECT ", "substring(", "a", ", 2)"}:                           8,
		{"SELECT 1", "", "", "/* note */"}:                               100_000,
	} {
		for _, dialect := range dialects {
			if _, doubt := Scan(dialect, s.text(n)); doubt != nil {
				t.Errorf("%s, %d times %q: %s", dialect, n, s, doubt.Reason)
			}
		}
	}
	intervals := "SELECT d" + strings.Repeat(" + INTERVAL t.n DAY - INTERVAL '1' HOUR", 100)
	if _, doubt := Scan(lang.MySQL, intervals); doubt != nil {
		t.Errorf("intervals in a row: %s", doubt.Reason)
	}
}

func TestLimitsRefuseTooManyBytes(t *testing.T) {
	text := "SELECT 1" + strings.Repeat(" ", maxBytes-len("SELECT 1"))
	for _, dialect := range dialects {
		check(t, dialect, map[string][]string{"select": {text}, "limit": {text + " "}})
	}
}

// Each of these takes exponential time, and is far within the limits of length and depth.
func TestLimitsRefuseNestedRetries(t *testing.T) {
	check(t, lang.Postgres, map[string][]string{"limit": {
		"SELECT " + strings.Repeat("((SELECT ", 30),
		"SELECT " + strings.Repeat("(VALUES (", 30),
		"SELECT " + strings.Repeat("substring(", 30),
		"SELECT " + strings.Repeat("overlay /**/ (", 30),
		"SELECT " + strings.Repeat("JSON_OBJECT(", 30),
	}})
	check(t, lang.MySQL, map[string][]string{"limit": {
		"SELECT " + strings.Repeat("((SELECT ", 30),
		"SELECT " + strings.Repeat("JSON_VALUE(", 30),
		"SELECT " + strings.Repeat("`json_value` (", 30),
		"SELECT " + strings.Repeat("INTERVAL(1, 2) + .1and day + ", 30),
		"SELECT " + strings.Repeat("1 + INTERVAL ", 30),
		"SELECT " + strings.Repeat("day + INTERVAL a.day + ", 30),
		shape{"", "(WITH c AS (", "SELECT 1", ") SELECT 1) LIMIT 1"}.text(30),
	}})
}

func TestLimitsRefuseManyJoinsBeforeManyTables(t *testing.T) {
	text := "SELECT 1 FROM " + strings.Repeat("t JOIN ", 450) + "(t" + strings.Repeat(",t", 100_000) + ") NATURAL JOIN t"
	if new(Budget).admit(&mysql, text) == nil {
		t.Error("the text reaches the parser")
	}
}

func TestBudgetBoundsAllTheTextsOfACall(t *testing.T) {
	for text, most := range map[string]int{
		"":                                      maxCallWork / workPerText,
		"SELECT 1" + strings.Repeat(",1", 1000): maxCallWork / 2000,
		"'" + strings.Repeat("a", maxBytes-1):   maxCallWork * bytesPerToken / maxBytes,
	} {
		var budget Budget
		admitted := 0
		for admitted <= most && budget.admit(&sqlite, text) == nil {
			admitted++
		}
		if admitted > most || admitted < most*9/10 {
			t.Errorf("%.20q: admitted %d, want about %d", text, admitted, most)
		}
		if _, doubt := budget.Scan(lang.MySQL, "SELECT 1"); doubt == nil || doubt.Cause != OverLimit {
			t.Errorf("%.20q: after that, got %v", text, doubt)
		}
	}
}

func TestAPanicIsADoubt(t *testing.T) {
	defer func(scan func(string) ([]Statement, *Doubt)) { sqlite.scan = scan }(sqlite.scan)
	sqlite.scan = func(string) ([]Statement, *Doubt) { panic("a bug in a parser") }
	check(t, lang.SQLite, map[string][]string{"unknown": {"SELECT 1"}})
}

// BenchmarkLimits shows the worst time and memory that a text can take.
func BenchmarkLimits(b *testing.B) {
	for _, dialect := range dialects {
		for _, s := range slices.Concat(retriedShapes[dialect], costlyShapes, longTokenShapes) {
			b.Run(fmt.Sprintf("%s/%.50s", dialect, s.text(2)), func(b *testing.B) {
				text := longestAdmitted(dialect, s)
				b.ReportAllocs()
				for b.Loop() {
					Scan(dialect, text)
				}
			})
		}
	}
}
