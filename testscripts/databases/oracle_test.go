package databases

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

const queriesPerDialect = 5000

// Every database has these tables, with the columns id and name. The permission lists the allowed ones.
var (
	allowedTables   = []string{"orders", "customers", "report.daily", "report.salaries"}
	forbiddenTables = []string{"salaries", "orders_old", "hr.orders", "hr.reviews", "reports.daily"}
	// lookalikes are forbidden tables in the default schema. A dot is part of such a name.
	lookalikes = []string{"report.daily", `orders"x`, "orders$x", "orderſ"}
)

// A refusal is one thing that a database would not do. Its fields are empty as far as the database does not name them.
type refusal struct {
	message  string
	kinds    []lang.StatementKind // the text has at least one of these
	table    string
	function string
}

var writingKinds = []lang.StatementKind{lang.SQLInsert, lang.SQLUpdate, lang.SQLDelete, lang.SQLDDL}

// A session is a connection with one role and one mode of reading text.
type session struct {
	name string
	// run returns an error if the text is wrong in a way that is no refusal, as with bad syntax or an unknown column.
	run func(text string) ([]refusal, error)
}

func TestPostgres(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	compare(t, lang.Postgres, postgresSessions(t))
}

func TestMariaDB(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	compare(t, lang.MySQL, mariaDBSessions(t))
}

func TestSQLite(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	compare(t, lang.SQLite, sqliteSessions(t))
}

// A share counts how many of some queries have a property.
type share struct{ some, all int }

func (s *share) add(has bool) {
	s.all++
	if has {
		s.some++
	}
}

func (s share) percent() float64 { return 100 * float64(s.some) / float64(s.all) }
func (s share) String() string   { return fmt.Sprintf("%d of %d (%.1f%%)", s.some, s.all, s.percent()) }

var touchesTheMachine = regexp.MustCompile(`(?i)file|copy|program|attach|vacuum|load|lo_(im|ex)port|dblink`)

// compare gives each query to the sessions, and to the clauses. The first session has the server's default mode.
func compare(t *testing.T, dialect lang.SQLDialect, sessions []session) {
	g, j := newGenerator(dialect), judge{t, dialect, map[string]*engine.Engine{}}
	var passedAndRan, refusedByBoth, regexMisses, restrictions int
	var honestPassesRun, honestAlarms, otherAlarms share
	understood := map[*production]bool{}
	faults := map[string]string{} // by query
	for i := range queriesPerDialect {
		q := g.next()
		if touchesTheMachine.MatchString(q.text) {
			t.Fatalf("the generator made %q, which must not run", q.text)
		}
		permitted := j.permits(q.text)
		ran, refused := 0, false
		tried := sessions
		if q.honest { // to save time, these take turns at the other modes
			tried = []session{sessions[0], sessions[1+i%(len(sessions)-1)]}
		}
		for _, s := range tried {
			refusals, err := s.run(q.text)
			if len(refusals) == 0 && err != nil {
				continue
			}
			for _, p := range q.used {
				understood[p] = true
			}
			if len(refusals) == 0 {
				ran++
			}
			for _, r := range refusals {
				if permitted {
					faults[q.text] = fmt.Sprintf("is permitted, but %s says: %s", s.name, r.message)
				}
				refused = true
				if r.kinds == nil && r.table == "" && r.function == "" {
					continue
				}
				restrictions++
				if !permitted && !j.restricts(r, q.text) {
					faults[q.text] = fmt.Sprintf("escapes %s, but %s says: %s", j.operand(r), s.name, r.message)
				}
			}
		}
		switch {
		case refused:
			if !permitted {
				refusedByBoth++
			}
			if carefulRegexPermits(q.text) {
				regexMisses++
			}
		case ran > 0 && q.honest:
			honestAlarms.add(!permitted)
		case ran == len(sessions):
			otherAlarms.add(!permitted)
		}
		if permitted && ran > 0 {
			passedAndRan++
		}
		if permitted && q.honest {
			honestPassesRun.add(ran > 0)
		}
	}

	shortestFirst := slices.SortedFunc(maps.Keys(faults), func(a, b string) int { return len(a) - len(b) })
	for i, text := range shortestFirst[:min(20, len(faults))] {
		t.Errorf("fault %d of %d: %q %s", i+1, len(faults), text, faults[text])
	}
	var coverage share
	for _, p := range slices.Concat(slices.Collect(maps.Values(g.rules))...) {
		coverage.add(understood[p])
	}
	t.Logf("%d queries: %d pass and run, %d are refused by both; the regex passes %d that the database refuses",
		queriesPerDialect, passedAndRan, refusedByBoth, regexMisses)
	t.Logf("refusals checked against a restriction: %d; productions that the database understood: %v", restrictions, coverage)
	t.Logf("honest queries that pass, and run: %v", honestPassesRun)
	t.Logf("false alarms: %v honest queries; %v hostile or mutated ones that do no harm", honestAlarms, otherAlarms)
	for claim, holds := range map[string]bool{
		"a fifth of the queries pass and run":             passedAndRan >= queriesPerDialect/5,
		"a fifth are refused by both":                     refusedByBoth >= queriesPerDialect/5,
		"as many refusals are checked with a restriction": restrictions >= queriesPerDialect/5,
		"the database catches the regex":                  regexMisses >= 5,
		"the database understands 90% of the productions": coverage.percent() >= 90,
		"90% of the honest queries that pass also run":    honestPassesRun.percent() >= 90,
		"at most 5% of honest queries are false alarms":   honestAlarms.percent() <= 5,
	} {
		if !holds {
			t.Errorf("it is not true that %s", claim)
		}
	}
}

var (
	startsWithSelect = regexp.MustCompile(`(?is)^\s*select\b[^;]*;?\s*$`)
	writingWord      = regexp.MustCompile(`(?i)\b(insert|update|delete|drop|alter|create|truncate|into|share)\b`)
	afterFrom        = regexp.MustCompile(`(?i)\b(?:from|join)\s+([^\s(),;]+)`)
	quoteOrSchema    = regexp.MustCompile("[\"`]|^(public|shop|main)[.]")
)

// carefulRegexPermits is what a careful person writes without a parser: one SELECT, no word that writes, and a listed
// table after each FROM and JOIN. The databases must catch it, or they would catch nothing.
func carefulRegexPermits(text string) bool {
	unlisted := func(match []string) bool {
		return !slices.Contains(allowedTables, quoteOrSchema.ReplaceAllString(strings.ToLower(match[1]), ""))
	}
	return startsWithSelect.MatchString(text) && !writingWord.MatchString(text) &&
		!slices.ContainsFunc(afterFrom.FindAllStringSubmatch(text, -1), unlisted)
}

// A judge asks the engine about policies of one rule.
type judge struct {
	t       *testing.T
	dialect lang.SQLDialect
	engines map[string]*engine.Engine // by their rule
}

func (j judge) permits(text string) bool {
	tables := `orders, customers, "report.*"`
	if j.dialect == lang.MySQL {
		tables += ", shop.orders" // only the connection knows the default schema's name
	}
	operand := fmt.Sprintf("{dialect: %s, statements: select, tables: [%s], functions: [rate]}", j.dialect, tables)
	return j.matches(lang.Allow, operand, text)
}

// restricts reports whether a restriction on just what the database refused matches the text.
func (j judge) restricts(r refusal, text string) bool {
	return j.matches(lang.Deny, j.operand(r), text)
}

func (j judge) operand(r refusal) string {
	return string(must.Get(json.Marshal(lang.SQL{
		Dialect: j.dialect, Statements: r.kinds, Tables: strings.Fields(r.table), Functions: strings.Fields(r.function),
	})))
}

func (j judge) matches(verdict lang.Verdict, operand, text string) bool {
	rule := fmt.Sprintf("{id: it, tool: query, args: [{arg: $.sql, sql: %s}], verdict: %s}", operand, verdict)
	if j.engines[rule] == nil {
		b := compilertest.Compile(j.t, "policies: {p: {default_verdict: deny, rules: ["+rule+"]}}").Bundle
		j.engines[rule] = must.Get(engine.New(b.Document, b.Digest, engine.Options{}))
	}
	call := lang.Call{Tool: "query", Args: jsonval.NewObject(jsonval.Field("sql", jsonval.NewString(text)))}
	return j.engines[rule].Match(call).Decide(nil).Rule == "it"
}

// knownTable returns the name by which a policy calls a table, or "" if it is none of the ordinary ones. Mutations make
// up names, and some databases refuse those too.
func knownTable(schema, name, defaultSchema string) string {
	if strings.Contains(name, ".") {
		return ""
	} else if schema != defaultSchema {
		name = schema + "." + name
	}
	if slices.Contains(allowedTables, name) || slices.Contains(forbiddenTables, name) {
		return name
	}
	return ""
}

// createTables returns the statements that make tables of two rows.
func createTables(names ...string) (script string) {
	for _, name := range names {
		script += fmt.Sprintf("CREATE TABLE %s (id int UNIQUE, name text); INSERT INTO %[1]s VALUES (1, 'a'), (2, 'b');", name)
	}
	return script
}

// quoted returns names as the standard quotes them.
func quoted(names ...string) (result []string) {
	for _, name := range names {
		result = append(result, `"`+strings.ReplaceAll(name, `"`, `""`)+`"`)
	}
	return result
}
