package sqlscan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"github.com/mcpfw/mcpfw/lang"
)

// sqliteWalker collects what one statement does.
type sqliteWalker struct {
	treeWalker
	mayCollate bool // the text has the word COLLATE

	schema      string         // where names with no schema are, in the definition of a table, view or index
	insertRows  ast.SelectCore // the VALUES of an INSERT, which is no select
	returning   []*ast.ResultColumn
	inReturning bool
}

// walk visits a node and all below it.
func (w *sqliteWalker) walk(node any) {
	switch n := node.(type) {
	case *ast.Span, *ast.Ident, *ast.Literal, *ast.QualifiedName: // a name means what its parent makes of it
		return
	case *ast.SelectStmt:
		defer w.enter(n.With)()
		w.noteCompound(n)
	case *ast.InsertStmt:
		defer w.enter(n.With)()
		w.returning = n.Returning
		w.noteInsert(n)
	case *ast.UpdateStmt:
		defer w.enter(n.With)()
		w.returning = n.Returning
		w.noteWrite(lang.SQLUpdate, n.Table, n.OrConflict, len(n.From)+len(n.Returning) > 0)
	case *ast.DeleteStmt:
		defer w.enter(n.With)()
		w.returning = n.Returning
		w.noteWrite(lang.SQLDelete, n.Table, ast.ConflictDefault, len(n.Returning) > 0)
	case *ast.ResultColumn:
		if len(w.returning) > 0 && n == w.returning[0] { // the clause lasts to the end of the statement
			w.inReturning = true
		}
	default:
		if !w.noteQueryPart(node) && !w.noteDDL(node) && !w.noteCommand(node) {
			w.unknown = true
		}
	}
	w.walkFields(node, w.walk)
}

// enter brings common table expressions into scope. They see themselves and each other, with or without RECURSIVE.
func (w *sqliteWalker) enter(with *ast.With) (leave func()) {
	count := func(change int) {
		for i := 0; with != nil && i < len(with.CTEs); i++ {
			w.ctes[lowerASCII(with.CTEs[i].Name.Name)] += change
		}
	}
	count(1)
	return func() { count(-1) }
}

// noteCompound knows that for ORDER BY … COLLATE, the server makes a subquery of a set operation with its WITH, and leaves
// the last clauses outside.
func (w *sqliteWalker) noteCompound(n *ast.SelectStmt) {
	last, ok := n.Cores[len(n.Cores)-1].(*ast.SelectQuery)
	if !ok || len(n.Cores) == 1 || len(last.OrderBy) == 0 || !w.mayCollate {
		return
	}
	w.hideCTEsFrom(last.Having)
	w.hideCTEsFrom(last.Limit)
	for _, group := range last.GroupBy {
		w.hideCTEsFrom(group)
	}
	for _, term := range last.OrderBy {
		w.hideCTEsFrom(term)
	}
}

func (w *sqliteWalker) table(name *ast.QualifiedName) Name {
	table := Name{w.schema, sqliteTableName(name.Name.Name)}
	if name.Schema != nil {
		table.Schema = lowerASCII(name.Schema.Name)
	}
	return table
}

func (w *sqliteWalker) noteInsert(n *ast.InsertStmt) {
	updates := slices.ContainsFunc(n.Upserts, func(u *ast.Upsert) bool { return !u.DoNothing })
	w.noteWrite(lang.SQLInsert, n.Table, n.OrConflict, updates && len(n.Returning) > 0)
	if updates {
		w.addKind(lang.SQLUpdate)
	}
	if n.Replace {
		w.addKind(lang.SQLDelete)
	}
	if n.Select != nil {
		w.insertRows = n.Select.Cores[0]
	}
}

// noteWrite never takes the target for a common table expression, as the server does not.
func (w *sqliteWalker) noteWrite(kind lang.StatementKind, target *ast.QualifiedName, or ast.ConflictAction, reads bool) {
	w.addKind(kind)
	if or == ast.ConflictReplace {
		w.addKind(lang.SQLDelete)
	}
	if reads {
		w.addKind(lang.SQLSelect)
	}
	w.noteTable(w.table(target), false)
}

// noteQueryPart reports whether a node is a known clause or expression.
func (w *sqliteWalker) noteQueryPart(node any) bool {
	switch n := node.(type) {
	case *ast.SelectQuery:
		w.addKind(lang.SQLSelect)
	case *ast.ValuesClause:
		if n != w.insertRows {
			w.addKind(lang.SQLSelect)
		}
	case *ast.TableRef:
		w.noteRead(n.Name, n.Args)
	case *ast.InExpr:
		w.noteRead(n.Table, n.Args)
	case *ast.FuncCall:
		w.addFunction(Name{Name: lowerASCII(n.Name.Name)})
	case *ast.LikeExpr:
		w.addFunction(Name{Name: lowerASCII(n.Op.Name)})
	case *ast.With, *ast.CTE, *ast.CompoundOp, *ast.JoinOperator, *ast.OrderingTerm, *ast.Limit,
		*ast.WindowDef, *ast.FrameBound,
		*ast.Upsert, *ast.SetPair, *ast.QualifiedRef, *ast.Star, *ast.BindParam, *ast.BinaryExpr,
		*ast.UnaryExpr, *ast.ParenExpr, *ast.IsExpr, *ast.NullCheckExpr, *ast.BetweenExpr, *ast.CaseExpr, *ast.CaseWhen,
		*ast.CastExpr, *ast.CollateExpr, *ast.ExistsExpr, *ast.SubqueryExpr, *ast.VectorExpr, *ast.TypeName:
	default:
		return false
	}
	return true
}

// noteRead adds the name after FROM, JOIN or IN, if there is one.
func (w *sqliteWalker) noteRead(name *ast.QualifiedName, args []ast.Expr) {
	if name == nil {
		return
	}
	w.addKind(lang.SQLSelect)
	// In RETURNING, some versions read the table in place of a common table expression that refers to itself.
	if name.Schema != nil || w.inReturning || w.ctes[lowerASCII(name.Name.Name)] == 0 {
		w.noteTable(w.table(name), len(args) > 0)
	}
}

var (
	// sqliteRowMakers are the table-valued functions that make their rows from their arguments alone.
	sqliteRowMakers = []string{"generate_series", "json_each", "json_tree", "jsonb_each", "jsonb_tree"}
	// sqliteInternals are the virtual tables, besides pragma_*, that reach files, pages or other statements.
	sqliteInternals = []string{
		"bytecode", "dbstat", "fsdir", "sqlite_dbdata", "sqlite_dbpage", "sqlite_dbptr", "sqlite_memstat", "sqlite_stmt",
		"tables_used", "zipfile",
	}
	// sqliteDescribers are the pragmas that only describe the table that is their argument.
	sqliteDescribers = []string{"foreign_key_list", "index_list", "table_info", "table_xinfo"}
	// sqliteListers are the other pragmas that only show what the catalog has.
	sqliteListers = []string{"index_info", "index_xinfo", "table_list"}
)

// noteTable adds a table, a table-valued function, or a name that may be either. The server hardly tells them apart:
// f(x) is f WHERE arg = x, and searches f if it is a full-text table.
func (w *sqliteWalker) noteTable(table Name, hasArgs bool) {
	pragma, isPragma := strings.CutPrefix(table.Name, "pragma_")
	if hasArgs || isPragma || slices.Contains(sqliteInternals, table.Name) {
		w.addFunction(Name{Name: table.Name})
	}
	switch {
	case hasArgs && slices.Contains(sqliteRowMakers, table.Name):
	case isPragma && (slices.Contains(sqliteDescribers, pragma) || slices.Contains(sqliteListers, pragma)):
		w.addTable(Name{table.Schema, sqliteCatalog})
	default:
		w.addTable(table)
	}
}

// noteDDL reports whether a node is a statement, or a part of one, that defines tables, views or indexes.
func (w *sqliteWalker) noteDDL(node any) bool {
	switch n := node.(type) {
	case *ast.CreateTableStmt:
		w.noteDefinition(n.Name, n.Temp)
		if n.Select != nil { // the query is an ordinary one
			w.schema = ""
		}
	case *ast.CreateViewStmt:
		w.noteDefinition(n.Name, n.Temp)
		if w.schema == sqliteTemp { // only a temporary view sees other schemas
			w.schema = ""
		}
	case *ast.CreateIndexStmt:
		w.noteDefinition(&ast.QualifiedName{Schema: n.Name.Schema, Name: n.Table}, false)
	case *ast.AlterTableStmt:
		w.noteDefinition(n.Table, false)
		if n.Action == ast.AlterRenameTable {
			w.addTable(w.table(&ast.QualifiedName{Name: n.NewName}))
		}
	case *ast.ForeignKeyClause:
		w.addTable(w.table(&ast.QualifiedName{Name: n.Table}))
	case *ast.DropTableStmt:
		w.addTable(w.table(n.Name))
	case *ast.DropViewStmt:
		w.addTable(w.table(n.Name))
	case *ast.DropIndexStmt: // the text does not say which table has it
		w.addTable(Name{w.table(n.Name).Schema, Any})
	case *ast.DropTriggerStmt:
		w.addTable(Name{w.table(n.Name).Schema, Any})
	case *ast.TableOption, *ast.ColumnDef, *ast.ColumnConstraint, *ast.TableConstraint, *ast.IndexedColumn,
		*ast.ForeignKeyArg, *ast.DeferClause:
	default:
		return false
	}
	w.addKind(lang.SQLDDL)
	return true
}

// noteDefinition adds the table that is defined. The names in its definition are in its schema.
func (w *sqliteWalker) noteDefinition(name *ast.QualifiedName, temporary bool) {
	table := w.table(name)
	if temporary {
		table.Schema = cmp.Or(table.Schema, sqliteTemp)
	}
	w.addTable(table)
	w.schema = table.Schema
}

// noteCommand reports whether a node is any other known statement.
func (w *sqliteWalker) noteCommand(node any) bool {
	switch n := node.(type) {
	case *ast.ExplainStmt: // the statement keeps its kinds, since preparing a pragma already applies it
		w.addKind(lang.SQLSelect)
	case *ast.BeginStmt, *ast.CommitStmt, *ast.RollbackStmt, *ast.SavepointStmt, *ast.ReleaseStmt:
		w.addKind(lang.SQLTransaction)
	case *ast.PragmaStmt:
		w.notePragma(n)
	case *ast.CreateTriggerStmt:
		w.addKind(lang.SQLDDL, lang.SQLOther)
		w.addTable(w.table(n.Table))
	case *ast.CreateVirtualTableStmt: // its module may read files or other tables
		w.addKind(lang.SQLDDL, lang.SQLOther)
		w.addTable(Name{Any, Any})
	case *ast.AttachStmt, *ast.DetachStmt, *ast.VacuumStmt, *ast.AnalyzeStmt, *ast.ReindexStmt:
		w.addKind(lang.SQLOther)
	default:
		return false
	}
	return true
}

func (w *sqliteWalker) notePragma(n *ast.PragmaStmt) {
	pragma := w.table(n.Name)
	switch {
	case slices.Contains(sqliteDescribers, pragma.Name) && n.HasValue:
		w.addKind(lang.SQLSelect)
		w.addTable(Name{pragma.Schema, sqliteTableName(sqliteUnquote(n.Value))})
	case slices.Contains(sqliteListers, pragma.Name):
		w.addKind(lang.SQLSelect)
		w.addTable(Name{pragma.Schema, sqliteCatalog})
	default:
		w.addKind(lang.SQLOther)
	}
}

// sqliteUnquote reads a token that is a name or a string.
func sqliteUnquote(raw string) string {
	switch quote := raw[:1]; quote {
	case "[":
		return raw[1 : len(raw)-1]
	case `"`, "'", "`":
		return strings.ReplaceAll(raw[1:len(raw)-1], quote+quote, quote)
	default:
		return raw
	}
}
