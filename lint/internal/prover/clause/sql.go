package clause

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/match"
	"github.com/mcpfw/mcpfw/lang/sqlscan"
	"github.com/mcpfw/mcpfw/lint/internal/regular"
	"github.com/mcpfw/mcpfw/lint/internal/sat"
)

// sqlSet is the operand of `sql`. It has two meanings, neither of which implies the other: an allow-list of the table
// `a` passes SELECT 1, in which a search for that table finds nothing. So [sqlConflict] compares such operands, and the
// methods of [operand] prove nothing.
type sqlSet struct {
	dialect lang.SQLDialect
	allowed *sqlLists // says whether a text may fail; nil if the clause has no `statements`
	sought  *sqlLists // says whether a text may pass
}

// sqlLists is a [match.SQL] whose patterns can be compared. A list that is not given is nil.
type sqlLists struct {
	kinds             []lang.StatementKind
	tables, functions []sqlPattern
}

var statementKinds = []lang.StatementKind{
	lang.SQLSelect, lang.SQLInsert, lang.SQLUpdate, lang.SQLDelete, lang.SQLDDL, lang.SQLTransaction, lang.SQLOther,
}

func sqlOperands(c lang.Clause) []operand {
	return []operand{&sqlSet{c.SQL.Dialect, newSQLLists(c.SQL, true), newSQLLists(c.SQL, false)}}
}

func newSQLLists(source *lang.SQL, allowList bool) *sqlLists {
	compiled, err := match.NewSQL(source, allowList)
	if err != nil {
		return nil
	}
	kinds := append([]lang.StatementKind(nil), compiled.Statements...)
	return &sqlLists{kinds, sqlPatterns(compiled.Tables), sqlPatterns(compiled.Functions)}
}

func (*sqlSet) subset(operand) (must, may bool)   { return false, false }
func (*sqlSet) disjoint(operand) (must, may bool) { return false, false }
func (*sqlSet) language() *regular.Language       { return nil }

// samples returns one text that the operand finds. [sqlSamples] has the others.
func (s *sqlSet) samples() []*jsonval.Value {
	parts := sqlParts{kind: append(slices.Clip(s.sought.kinds), lang.SQLSelect)[0]}
	if len(s.sought.tables) > 0 {
		parts.table = s.sought.tables[0].examples()[0]
	}
	if len(s.sought.functions) > 0 {
		parts.function = s.sought.functions[0].examples()[0]
	}
	return stringValues(parts.text(s.dialect, false))
}

// sql returns nil for a test of another operator.
func (t *valueTest) sql() *sqlSet {
	if t == nil || t.op != lang.OpSQL {
		return nil
	}
	s, _ := t.operands[0].(*sqlSet)
	return s
}

// sqlFacts is what some constraints say for sure about a text, in one dialect.
type sqlFacts struct {
	name       lang.SQLDialect
	dialect    *sqlscan.Dialect
	allowLists []*sqlLists // the text passes each
	absent     []*sqlLists // none of these finds anything in it
}

// sqlConflict returns the literals of some constraints on SQL that no text meets together, or nil.
func sqlConflict(constraints []constraint) []sat.Formula {
	var dialects []lang.SQLDialect
	for _, c := range constraints {
		if s := c.test.sql(); s != nil && !c.want && !slices.Contains(dialects, s.dialect) {
			dialects = append(dialects, s.dialect)
		}
	}
	for _, dialect := range dialects {
		core := slices.DeleteFunc(slices.Clone(constraints), func(c constraint) bool {
			return c.test.sql() == nil || c.test.sql().dialect != dialect || !c.property.isTestResult()
		})
		if !noTextMeets(dialect, core) {
			continue
		}
		// The fewer literals a conflict has, the more it rules out.
		var literals []sat.Formula
		for i := len(core) - 1; i >= 0; i-- {
			if fewer := slices.Delete(slices.Clone(core), i, i+1); noTextMeets(dialect, fewer) {
				core = fewer
			} else {
				literals = append(literals, core[i].literal)
			}
		}
		return literals
	}
	return nil
}

func noTextMeets(dialect lang.SQLDialect, constraints []constraint) bool {
	f := sqlFacts{name: dialect, dialect: sqlscan.DialectOf(dialect)}
	for _, c := range constraints {
		switch s := c.test.sql(); {
		case c.want:
		case c.property == mayFail:
			f.allowLists = append(f.allowLists, s.allowed)
		default:
			f.absent = append(f.absent, s.sought)
		}
	}
	if f.allowLists == nil && f.absent == nil { // a text that cannot be read may pass and may fail
		return false
	}
	kinds := slices.DeleteFunc(slices.Clone(statementKinds), f.rulesOutKind)
	return len(kinds) == 0 || slices.ContainsFunc(constraints, func(c constraint) bool {
		if c.want && c.property == mayFail {
			return f.mustPass(kinds, c.test.sql().allowed)
		}
		return c.want && f.hasNothingOf(kinds, c.test.sql().sought)
	})
}

func (f sqlFacts) rulesOutKind(kind lang.StatementKind) bool {
	return slices.ContainsFunc(f.allowLists, func(l *sqlLists) bool { return !slices.Contains(l.kinds, kind) }) ||
		slices.ContainsFunc(f.absent, func(l *sqlLists) bool {
			return kind == lang.SQLOther || slices.Contains(l.kinds, kind) && l.tables == nil && l.functions == nil
		})
}

// mustPass reports whether a text that has only these kinds must pass an allow-list.
func (f sqlFacts) mustPass(kinds []lang.StatementKind, list *sqlLists) bool {
	var absentTables, absentFunctions []sqlPattern
	for _, l := range f.absent {
		switch {
		case l.kinds != nil && !containsAll(l.kinds, kinds):
		case l.functions == nil:
			absentTables = append(absentTables, l.tables...)
		case l.tables == nil:
			absentFunctions = append(absentFunctions, l.functions...)
		}
	}
	tablePasses := func(p sqlPattern) bool {
		return list.tables == nil || p.withinAny(list.tables) || p.foundByAny(absentTables) ||
			slices.ContainsFunc(f.allowLists, func(l *sqlLists) bool { return l.tables != nil && !p.overlapsAny(l.tables) })
	}
	functionPasses := func(p sqlPattern) bool {
		return p.withinAny(list.functions) || p.foundByAny(absentFunctions) || f.isHarmless(p) ||
			slices.ContainsFunc(f.allowLists, func(l *sqlLists) bool { return !p.overlapsAny(l.functions) })
	}
	tablesPass, functionsPass := tablePasses(everyName), everyName.withinAny(list.functions) ||
		everyName.foundByAny(absentFunctions)
	for _, l := range f.allowLists {
		tablesPass = tablesPass || l.tables != nil && every(l.tables, tablePasses)
		functionsPass = functionsPass || every(l.functions, functionPasses)
	}
	return containsAll(list.kinds, kinds) && tablesPass && functionsPass
}

func containsAll(list, kinds []lang.StatementKind) bool {
	return every(kinds, func(kind lang.StatementKind) bool { return slices.Contains(list, kind) })
}

func (f sqlFacts) isHarmless(p sqlPattern) bool {
	name, ok := p.literal()
	return ok && f.dialect.Harmless(name)
}

// hasNothingOf reports whether a search must fail on a text that has only these kinds. It rules out each combination of
// a kind, a table and a function that the search looks for.
func (f sqlFacts) hasNothingOf(kinds []lang.StatementKind, search *sqlLists) bool {
	if slices.Contains(kinds, lang.SQLOther) {
		return false
	}
	tables, functions := remaining(search.tables, f.rulesOutTable), remaining(search.functions, f.rulesOutFunction)
	return every(kinds, func(kind lang.StatementKind) bool {
		return search.kinds != nil && !slices.Contains(search.kinds, kind) || every(tables, func(table *sqlPattern) bool {
			return every(functions, func(function *sqlPattern) bool {
				return slices.ContainsFunc(f.absent, func(l *sqlLists) bool {
					return (l.kinds == nil || slices.Contains(l.kinds, kind)) &&
						alsoFinds(l.tables, table) && alsoFinds(l.functions, function)
				})
			})
		})
	})
}

// remaining returns the patterns of a search that are not ruled out. If it has none, the one result is nil.
func remaining(patterns []sqlPattern, ruledOut func(sqlPattern) bool) (left []*sqlPattern) {
	if patterns == nil {
		return []*sqlPattern{nil}
	}
	for i, p := range patterns {
		if !ruledOut(p) {
			left = append(left, &patterns[i])
		}
	}
	return left
}

func alsoFinds(patterns []sqlPattern, found *sqlPattern) bool {
	return patterns == nil || found != nil && found.withinAny(patterns)
}

// rulesOutTable reports whether an allow-list has no table that a search's pattern finds.
func (f sqlFacts) rulesOutTable(sought sqlPattern) bool {
	return slices.ContainsFunc(f.allowLists, func(l *sqlLists) bool {
		return l.tables != nil && every(l.tables, func(p sqlPattern) bool {
			return !p.mayBeFoundBy(sought, p.mayOmitSchema(f.dialect))
		})
	})
}

// rulesOutFunction is never true in PostgreSQL, where a search also takes a column for a function of the row.
func (f sqlFacts) rulesOutFunction(sought sqlPattern) bool {
	name, isLiteral := sought.name.literal()
	if f.name == lang.Postgres || !isLiteral || f.dialect.Harmless(sqlscan.Name{Name: name}) {
		return false
	}
	return slices.ContainsFunc(f.allowLists, func(l *sqlLists) bool {
		return every(l.functions, func(p sqlPattern) bool { return !p.mayBeFoundBy(sought, p.schema.overlaps(nil)) })
	})
}
