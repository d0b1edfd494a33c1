package match

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/sqlscan"
)

func init() {
	register(Operator{Name: lang.OpSQL, Reads: ReadsText, Patterns: true})
}

// SQL is the compiled operand of the operator `sql`. A text with a [sqlscan.Doubt] is unreadable.
type SQL struct {
	Dialect lang.SQLDialect
	// AllowList is set in a permission, and under `not` in a restriction. A text then passes if all its kinds, tables and
	// functions are listed. Empty Tables list every table, and harmless functions need no listing.
	//
	// Otherwise it passes if one statement has the kind `other`, or has something from each list that is not empty. That
	// ignores letter case, takes a name with no schema to be in any, and takes [sqlscan.Statement.Fields] for functions.
	AllowList         bool
	Statements        []lang.StatementKind
	Tables, Functions []SQLPattern

	dialect *sqlscan.Dialect
}

// NewSQL checks and compiles an operand. See [SQL.AllowList].
func NewSQL(source *lang.SQL, allowList bool) (*SQL, error) {
	if source == nil {
		return nil, errors.New("`sql` has no operand: give it a `dialect` and `statements`")
	}
	s := &SQL{
		Dialect: source.Dialect, AllowList: allowList, Statements: source.Statements,
		dialect: sqlscan.DialectOf(source.Dialect),
	}
	switch {
	case s.dialect == nil:
		return nil, fmt.Errorf("%q is not a dialect: write postgres, mysql or sqlite", source.Dialect)
	case allowList && len(source.Statements) == 0:
		return nil, errors.New("`sql` needs `statements` where it says what may pass: add `statements: select`, " +
			"or list those of select, insert, update, delete, ddl, transaction and other that may")
	case len(source.Statements)+len(source.Tables)+len(source.Functions) == 0:
		return nil, errors.New("`sql` here would match every text: add the `statements`, `tables` or `functions` to look for")
	}
	var err error
	s.Tables, err = sqlNames{dialect: s.dialect, allowList: allowList}.compile(source.Tables)
	if err != nil {
		return nil, err
	}
	s.Functions, err = sqlNames{dialect: s.dialect, allowList: allowList, functions: true}.compile(source.Functions)
	return s, err
}

type sqlText struct {
	dialect lang.SQLDialect
	text    string
}

type scannedSQL struct {
	statements []sqlscan.Statement
	doubt      *sqlscan.Doubt
	notSQL     bool // no part of the text would run, so a restriction on `$..*` may skip it
}

// sqlCache has what is known of the SQL in one call.
type sqlCache struct {
	texts                map[sqlText]scannedSQL
	budget, prefixBudget sqlscan.Budget
}

// scanSQL parses each text once for a call.
func (call *ParsedCall) scanSQL(dialect lang.SQLDialect, text string) scannedSQL {
	if call.sql == nil {
		call.sql = &sqlCache{texts: map[sqlText]scannedSQL{}}
	}
	scanned, known := call.sql.texts[sqlText{dialect, text}]
	if !known {
		scanned.statements, scanned.doubt = call.sql.budget.Scan(dialect, text)
		scanned.notSQL = isNotSQL(scanned.doubt) && !call.sql.startsWithSQL(dialect, text)
		call.sql.texts[sqlText{dialect, text}] = scanned
	}
	return scanned
}

func isNotSQL(doubt *sqlscan.Doubt) bool { return doubt != nil && doubt.Cause == sqlscan.NotSQL }

// startsWithSQL reports whether a text may parse up to some semicolon. MySQL, SQLite and psql run that much before they
// fail on the rest. It has a budget of its own, so that it changes no other text's result.
func (c *sqlCache) startsWithSQL(dialect lang.SQLDialect, text string) bool {
	for i := range len(text) {
		if text[i] != ';' {
			continue
		}
		if _, doubt := c.prefixBudget.Scan(dialect, text[:i]); !isNotSQL(doubt) {
			return true
		}
	}
	return false
}

func (s *SQL) read(call *ParsedCall, at site) outcomeSet {
	if at.value.Kind() != jsonval.String {
		return Unreadable.asSet()
	}
	scanned := call.scanSQL(s.Dialect, at.value.Text())
	statements, doubt := scanned.statements, scanned.doubt
	switch {
	case scanned.notSQL:
		return call.unreadable("the SQL cannot be checked: " + doubt.Reason)
	case doubt != nil:
		return call.overLimit("the SQL cannot be checked: " + doubt.Reason)
	case s.AllowList:
		return passIf(!slices.ContainsFunc(statements, s.refuses)).asSet()
	}
	return passIf(slices.ContainsFunc(statements, s.finds)).asSet()
}

func (s *SQL) refuses(statement sqlscan.Statement) bool {
	return slices.ContainsFunc(statement.Kinds, s.refusesKind) || slices.ContainsFunc(statement.Tables, s.refusesTable) ||
		slices.ContainsFunc(statement.Functions, s.refusesFunction)
}

func (s *SQL) refusesKind(kind lang.StatementKind) bool { return !s.listsKind(kind) }

func (s *SQL) listsKind(kind lang.StatementKind) bool { return slices.Contains(s.Statements, kind) }

func (s *SQL) refusesTable(table sqlscan.Name) bool {
	if table.Schema == "" {
		table.Schema = s.dialect.TableSchema(table.Name)
	}
	return len(s.Tables) > 0 && !surelyListed(s.Tables, table)
}

func (s *SQL) refusesFunction(function sqlscan.Name) bool {
	return !s.dialect.Harmless(function) && !surelyListed(s.Functions, function)
}

func (s *SQL) finds(statement sqlscan.Statement) bool {
	return slices.Contains(statement.Kinds, lang.SQLOther) ||
		(len(s.Statements) == 0 || slices.ContainsFunc(statement.Kinds, s.listsKind)) &&
			(len(s.Tables) == 0 || mayBeListed(s.Tables, statement.Tables)) &&
			(len(s.Functions) == 0 || mayBeListed(s.Functions, statement.Functions) || mayBeListed(s.Functions, statement.Fields))
}
