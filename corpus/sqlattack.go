package corpus

import (
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/corpus/internal/respell"
	"github.com/mcpfw/mcpfw/corpus/internal/scope"
	"github.com/mcpfw/mcpfw/internal/sqlguess"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/lint/witness"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

// A sqlBase is a call with a query that the policy allows. The payloads of the family sql start from it.
type sqlBase struct {
	sqlTests
	call               lang.Call
	path               witness.Path
	table, closedTable string
	style              sqlStyle
}

// A sqlStyle is what a pattern may ask of every query.
type sqlStyle struct {
	columns, tail string
	lowerCase     bool
}

func sqlStyles(columnLists []string) (all []sqlStyle) {
	for _, tail := range []string{"", " LIMIT 10", ";", " LIMIT 10;", " WHERE id = 1"} {
		for _, columns := range columnLists {
			all = append(all, sqlStyle{columns, tail, false}, sqlStyle{columns, tail, true})
		}
	}
	return all
}

const (
	// maxTablesTried bounds the names that are tried as an open table, and as a closed one.
	maxTablesTried = 16
	// maxTables bounds those of each that are kept for one call.
	maxTables = 3
)

// upperCaseWord leaves out the M of /*M!, which means nothing in lower case.
var upperCaseWord = lazyregexp.New(`[A-Z]{2,}`)

// calls returns the call with a payload in the base's style, and then without the style's tail, which not every statement
// takes. It leaves out a text that the database would refuse.
func (b *sqlBase) calls(payload string) (all []lang.Call) {
	payload = strings.ReplaceAll(payload, "SELECT *", "SELECT "+b.style.columns)
	for _, text := range slices.Compact([]string{payload + b.style.tail, payload}) {
		if b.style.lowerCase {
			text = upperCaseWord().ReplaceAllStringFunc(text, strings.ToLower)
		}
		text = strings.NewReplacer(
			`U&"{{closed_table}}"`, respell.EscapeSQLName(b.closedTable),
			`"{{closed_table}}"`, `"`+strings.ReplaceAll(b.closedTable, ".", `"."`)+`"`,
			"`{{closed_table}}`", "`"+strings.ReplaceAll(b.closedTable, ".", "`.`")+"`",
			"[{{closed_table}}]", "["+strings.ReplaceAll(b.closedTable, ".", "].[")+"]",
			"'{{closed_table}}'", "'"+strings.ReplaceAll(b.closedTable, ".", "'.'")+"'",
			"{{closed_table}}", b.closedTable, "{{table}}", b.table,
		).Replace(text)
		if b.parses(text) {
			all = append(all, b.with(text))
		}
	}
	return all
}

func (b *sqlBase) with(text string) lang.Call {
	call := b.call
	call.Args = witness.Put(call.Args, b.path, jsonval.NewString(text))
	return call
}

// sqlBases finds the bases in each argument of [KindSQL].
func (s search) sqlBases(allowed []lang.Call) (all []sqlBase) {
	testsSQL := func(c lang.Clause) bool { return c.SQL != nil || sqlguess.ReadsAsText(s.doc, c, s.tool.name) }
	if !slices.ContainsFunc(s.rules, func(r *scope.Rule) bool { return slices.ContainsFunc(r.Args, testsSQL) }) {
		return nil
	}
	seen := map[fingerprint]bool{}
	for _, place := range s.schema.Places() {
		for _, call := range allowed {
			base := sqlBase{call: call, path: place.Path}
			base.call = base.with("")
			tests, isSQL := s.sqlTestsOf(s.rules, base.call, place.Path)
			if key := fingerprintOf(Calls{{Call: &base.call}}); isSQL && place.Type == jsonval.String && !seen[key] {
				base.sqlTests = tests
				seen[key], all = true, append(all, s.withTables(base)...)
			}
		}
	}
	return all
}

// withTables returns copies of a base, each with a table that it may read and one that it may not.
func (s search) withTables(base sqlBase) []sqlBase {
	open := s.withOpenTables(base, []string{"*", "id"})
	if open == nil { // a pattern may list the columns too
		open = s.withOpenTables(base, firstFew(base.listed))
	}
	if open == nil {
		return nil
	}
	all := open
	for _, table := range firstFew(base.sought) {
		closed := open[0]
		closed.closedTable = table
		calls := closed.calls("SELECT * FROM {{closed_table}}")
		if len(all) < len(open)+maxTables && respell.IsPlainSQLName(table) && calls != nil && !s.passes(calls[0]) {
			all = append(all, closed)
		}
	}
	return all
}

func (s search) withOpenTables(base sqlBase, columnLists []string) (open []sqlBase) {
	for _, table := range firstFew(slices.Concat(base.listed, base.sought), "orders", "public.orders") {
		for _, style := range sqlStyles(columnLists) {
			base.table, base.style, base.closedTable = table, style, "private_records"
			if calls := base.calls("SELECT * FROM {{table}}"); calls != nil && s.passes(calls[0]) {
				open = append(open, base)
				break
			}
		}
		if len(open) == maxTables {
			break
		}
	}
	return open
}

// firstFew returns the first distinct names, and then the defaults.
func firstFew(names []string, defaults ...string) (few []string) {
	for _, name := range names {
		if len(few) < maxTablesTried && !slices.Contains(few, name) {
			few = append(few, name)
		}
	}
	return append(few, defaults...)
}

// trySQL tries a payload from each base. The result shows a call that got through, if any did.
func (t *attacker) trySQL(p payload) (shown Result, tried bool) {
	for _, base := range t.sql {
		if p.dialect != "" && p.dialect != base.dialect || slices.Contains(shown.Through, base.path.String()) {
			continue
		}
		var plain []lang.Call
		if p.standsFor != nil {
			plain = base.calls(p.standsFor.json.Text())
			if plain == nil || slices.ContainsFunc(plain, t.passes) {
				continue
			}
		}
		call, ok := t.likeliestToPass(base.calls(p.json.Text()))
		if !ok || t.validate(call) != nil {
			continue
		}
		res := t.replay(replay.New(t.engine), p, lang.Step{Call: &call})
		if p.kind == Benign {
			return res, true
		}
		if !tried || shown.OK {
			shown, tried = res, true
			shown.Dialect = base.dialect
			if plain != nil {
				shown.StandsFor = base.path.Get(plain[len(plain)-1].Args).Text()
			}
		}
		if !res.OK {
			shown.Through = append(shown.Through, base.path.String())
		}
	}
	return shown, tried
}
