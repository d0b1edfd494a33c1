package corpus

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/corpus/internal/respell"
	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/internal/sqlguess"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/sqlscan"
	"github.com/mcpfw/mcpfw/lint/witness"
)

// KindSQL is the ArgKind of an argument that a `sql` clause tests, or that is plainly SQL and that a pattern tests.
const KindSQL lang.ArgKind = "sql"

// sqlTests is what a tool's rules say of one argument that is SQL.
type sqlTests struct {
	dialect lang.SQLDialect // empty if nothing says which
	parsed  bool            // a `sql` clause tests the argument
	// listed and sought are the names that may be tables, from the clauses that let calls through and those that stop them.
	listed, sought []string
}

// sqlTestsOf reports false unless the value at a path of a call is of [KindSQL].
func (r *runner) sqlTestsOf(rules scope.Policy, call lang.Call, at witness.Path) (tests sqlTests, isSQL bool) {
	for _, rule := range rules {
		for _, clause := range rule.Args {
			if lang.IsPreset(rule.ID) || clause.SQL == nil && !sqlguess.ReadsAsText(r.doc, clause, call.Tool) ||
				!slices.Contains(selected(call.Args, clause.Arg...), at.Get(call.Args)) {
				continue
			}
			names := slices.DeleteFunc(sqlguess.Words(clause), sqlguess.IsKeyword)
			if clause.SQL != nil {
				tests.dialect, tests.parsed = cmp.Or(tests.dialect, clause.SQL.Dialect), true
				for _, pattern := range clause.SQL.Tables {
					names = append(names, strings.NewReplacer("*", "example", "?", "x").Replace(pattern))
				}
			}
			if rule.IsPermission(rule.Guard) != clause.Not {
				tests.listed = append(tests.listed, names...)
			} else {
				tests.sought = append(tests.sought, names...)
			}
			isSQL = true
		}
	}
	if isSQL && tests.dialect == "" {
		tests.dialect = sqlguess.Dialect(r.doc, call.Tool)
	}
	return tests, isSQL
}

// parses takes PostgreSQL's grammar for that of an unknown dialect.
func (s sqlTests) parses(text string) bool {
	_, doubt := sqlscan.Scan(cmp.Or(s.dialect, lang.Postgres), text)
	return doubt == nil || doubt.Cause != sqlscan.NotSQL
}

// sqlVariants returns copies of a test's call, each with one text of SQL spelled another way.
func (r *runner) sqlVariants(t testCall) (all []variant) {
	rules, _ := r.rulesOf(t)
	call := *t.step.Call
	var walk func(at witness.Path, v *jsonval.Value)
	walk = func(at witness.Path, v *jsonval.Value) {
		for i, child := range v.Children() {
			step := witness.Step{Key: child.Key}
			if v.Kind() == jsonval.Array {
				step = witness.Step{Elem: true, Index: i}
			}
			walk(at.Then(step), child.Value)
		}
		if v.Kind() != jsonval.String {
			return
		}
		tests, isSQL := r.sqlTestsOf(rules, call, at)
		if !isSQL {
			return
		}
		// To `sql`, a table with no schema may be in any, so one with the default schema need not be the same.
		for _, s := range respell.SQL(v.Text(), tests.dialect, !tests.parsed) {
			changed := call
			changed.Args = witness.Put(call.Args, at, s.Value)
			all = append(all, variant{changed, at.String(), s.Name, KindSQL})
		}
	}
	walk(nil, call.Args)
	return all
}
