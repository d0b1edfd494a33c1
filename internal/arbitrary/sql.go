package arbitrary

import "github.com/mcpfw/mcpfw/lang"

var sqlTopic = topic{
	ops:      []lang.Op{lang.OpSQL, lang.OpSQL, lang.OpSQL, lang.OpSQL, lang.OpSQL, lang.OpEq},
	operands: map[lang.Op]string{lang.OpSQL: `"unused"`, lang.OpEq: `"SELECT 1", "DELETE FROM a"`},
	args:     []string{"$.text", "$.text", "$.text", "$..*"}, keys: []string{"text", "text", "text", "note"},
	values: parseList(`"SELECT 1", "SELECT * FROM a", "SELECT * FROM A", "SELECT * FROM \"A\"", "SELECT * FROM ab",
		"SELECT * FROM a, b", "SELECT * FROM r.a", "SELECT * FROM public.a", "SELECT * FROM main.a", "SELECT * FROM r.b",
		"SELECT * FROM pg_a", "SELECT * FROM sqlite_a", "SELECT f(1)", "SELECT f(1) FROM a", "SELECT r.f(1) FROM b",
		"SELECT lower('a') FROM a", "SELECT g(1), f(1) FROM r.a", "SELECT a.f FROM a", "DELETE FROM a", "DELETE FROM b",
		"DELETE FROM a WHERE n = f(1)", "INSERT INTO a SELECT * FROM b", "UPDATE r.a SET n = 1", "DROP TABLE a",
		"DROP TABLE a CASCADE", "COMMIT",
		"SELECT * FROM a; DELETE FROM b", "VACUUM", "CALL f(1)", "SELECT 1 DIV 1 FROM a", "SELECT 'a", "", 5`),
}

// KeepToSQL makes SQL the Source's only topic.
func (s *Source) KeepToSQL() {
	t := sqlTopic
	t.args = Some(s, 2, t.args...)
	s.topics = []topic{t}
}

var dialects = []lang.SQLDialect{lang.Postgres, lang.MySQL, lang.SQLite}

// sql returns an operand of `sql`. Most of a Source's are in one dialect, so that they can be compared.
func (s *Source) sql(allowList bool) *lang.SQL {
	if s.dialect == "" {
		s.dialect = Pick(s, dialects...)
	}
	q := &lang.SQL{Dialect: s.dialect}
	if s.Chance(10) {
		q.Dialect = Pick(s, dialects...)
	}
	if s.Chance(2) {
		q.Tables = Some(s, 3, "a", "a", "A", `"A"`, "b", "a*", "*", "r.*", "r.a", "*.a", "*.*", "public.*", "main.*",
			"pg_*", "?.?")
	}
	if s.Chance(3) {
		q.Functions = Some(s, 2, "f", "f", "g", "r.f", "lower", "*", "*.*")
	}
	if allowList || q.Tables == nil && q.Functions == nil || s.Chance(2) {
		q.Statements = Some(s, 4, lang.SQLSelect, lang.SQLSelect, lang.SQLDelete, lang.SQLInsert, lang.SQLUpdate,
			lang.SQLDDL, lang.SQLTransaction, lang.SQLOther)
	}
	if allowList && s.Chance(2) {
		q.Statements = append(q.Statements, lang.SQLSelect)
	}
	return q
}

// SQLPair returns two small documents whose rules read only SQL. They differ in one rule.
func (s *Source) SQLPair() (old, new *lang.Document) {
	s.KeepToSQL()
	return s.pairOf(s.replaceCondition, lang.Allow, lang.Allow, lang.Deny, lang.PendingApproval)
}

func (s *Source) replaceCondition(r *lang.Rule, guard bool) {
	r.Args, r.Egress = nil, nil
	s.AddCondition(&r.Conditions, r.IsPermission(guard))
}
