package sqlscan

import (
	"reflect"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/mcpfw/mcpfw/lang"
)

// pgWalker collects what one statement does.
type pgWalker struct {
	treeWalker
	scalars    pgScalars
	target     *ast.RangeVar // the table that is written, which is never a common table expression
	insertRows *ast.SelectStmt
}

func scanPostgresStatement(node *ast.Node) (Statement, *Doubt) {
	w := pgWalker{treeWalker: newTreeWalker(), scalars: pgScalars{map[string]int{}, map[Name]int{}}}
	w.walk(node)
	return w.result()
}

// pgUnwrap returns what a Node holds, or nil.
func pgUnwrap(node *ast.Node) any {
	if choice := reflect.ValueOf(node.GetNode()); choice.IsValid() {
		return choice.Elem().Field(0).Interface()
	}
	return nil
}

// walk visits a node and all below it.
func (w *pgWalker) walk(node any) {
	switch n := node.(type) {
	case nil, *ast.A_Const, *ast.String:
	case *ast.Node:
		w.walk(pgUnwrap(n))
	case *ast.RangeVar:
		if n == w.target || n.GetSchemaname() != "" || !w.isCTE(n.GetRelname()) {
			w.Tables = append(w.Tables, pgTable(n))
		}
	case *ast.WithClause: // walkQuery has been there
	case *ast.LockingClause: // its names are aliases, not tables
		w.addKind(lang.SQLUpdate)
	case *ast.ConstraintsSetStmt: // its names are constraints
		w.addKind(lang.SQLTransaction)
	case *ast.MultiAssignRef:
		if n.GetColno() == 1 { // the columns share one source, and nested ones would take exponential time
			w.walk(n.GetSource())
		}
	case pgQuery:
		w.walkQuery(n)
	default:
		if !w.noteExpression(node) && !w.noteClause(node) && !w.noteDDL(node) && !w.noteCommand(node) {
			w.unknown = true
		}
		w.walkBelow(node)
	}
}

func (w *pgWalker) walkBelow(node any) {
	if relation, ok := node.(interface{ GetRelation() *ast.RangeVar }); ok {
		w.target = relation.GetRelation() // no field before it has a query
	}
	w.walkFields(node, w.walk)
}

// isCTE trusts no name with a capital outside ASCII, which a database in a single-byte encoding folds unless it is quoted.
func (w *pgWalker) isCTE(name string) bool {
	return w.ctes[name] > 0 && strings.ToLower(name) == lowerASCII(name)
}

// pgTable drops the database of a three-part name, since the server refuses any but its own.
func pgTable(table *ast.RangeVar) Name { return Name{table.GetSchemaname(), table.GetRelname()} }

// pgName is like [pgTable], for a name that is a list of strings.
func pgName(parts []*ast.Node) (name Name) {
	for _, part := range parts {
		name = Name{name.Name, part.GetString_().GetSval()}
	}
	return name
}

// pgQuery is a SELECT, INSERT, UPDATE, DELETE or MERGE.
type pgQuery interface{ GetWithClause() *ast.WithClause }

func (w *pgWalker) walkQuery(query pgQuery) {
	// With RECURSIVE, the expressions see each other. Without it, each sees only those before it.
	with := query.GetWithClause()
	bringIntoScope := func(cte *ast.Node, count int) { w.ctes[cte.GetCommonTableExpr().GetCtename()] += count }
	for _, cte := range with.GetCtes() {
		if with.GetRecursive() {
			bringIntoScope(cte, 1)
		}
	}
	for _, cte := range with.GetCtes() {
		w.walk(cte)
		if !with.GetRecursive() {
			bringIntoScope(cte, 1)
		}
	}
	from := w.noteQuery(query)
	for _, item := range from {
		w.scalars.count(item, 1)
	}
	w.walkBelow(query)
	for _, item := range from {
		w.scalars.count(item, -1)
	}
	for _, cte := range with.GetCtes() {
		bringIntoScope(cte, -1)
	}
}

// noteQuery adds the kinds of a query itself, and returns the items of its FROM.
func (w *pgWalker) noteQuery(query pgQuery) (from []*ast.Node) {
	returnsOldRows := false
	switch n := query.(type) {
	case *ast.SelectStmt:
		if n != w.insertRows || len(n.GetValuesLists()) == 0 {
			w.addKind(lang.SQLSelect)
		}
		from = n.GetFromClause()
	case *ast.InsertStmt:
		w.addKind(lang.SQLInsert)
		w.insertRows = n.GetSelectStmt().GetSelectStmt()
		if n.GetOnConflictClause().GetAction() == ast.OnConflictAction_ONCONFLICT_UPDATE {
			w.addKind(lang.SQLUpdate)
			returnsOldRows = n.GetReturningClause() != nil
		}
	case *ast.UpdateStmt:
		w.addKind(lang.SQLUpdate)
		from, returnsOldRows = n.GetFromClause(), n.GetReturningClause() != nil
	case *ast.DeleteStmt:
		w.addKind(lang.SQLDelete)
		from, returnsOldRows = n.GetUsingClause(), n.GetReturningClause() != nil
	case *ast.MergeStmt:
		from = []*ast.Node{n.GetSourceRelation()}
	default:
		w.unknown = true
	}
	if returnsOldRows || len(from) > 0 {
		w.addKind(lang.SQLSelect)
	}
	return from
}

// noteClause reports whether a node is a known clause of a query.
func (w *pgWalker) noteClause(node any) bool {
	switch n := node.(type) {
	case *ast.IntoClause:
		w.addKind(lang.SQLDDL)
		w.target = n.GetRel()
	case *ast.RangeFunction:
		// Before PostgreSQL 16, SYSTEM_USER is no keyword, and so names a table here.
		if pgName(pgFirstCall(n).GetFuncname()) == (Name{pgCatalog, "system_user"}) {
			w.Tables = append(w.Tables, Name{Name: "system_user"})
		}
	case *ast.DefElem:
		w.noteOption(n)
	case *ast.MergeWhenClause:
		switch n.GetCommandType() {
		case ast.CmdType_CMD_INSERT:
			w.addKind(lang.SQLInsert)
		case ast.CmdType_CMD_DELETE:
			w.addKind(lang.SQLDelete)
		default: // DO NOTHING too, which still takes a writer's lock
			w.addKind(lang.SQLUpdate)
		}
	case *ast.Alias, *ast.ResTarget, *ast.JoinExpr, *ast.RangeSubselect, *ast.RangeTableFunc,
		*ast.RangeTableFuncCol, *ast.JsonTable, *ast.JsonTableColumn, *ast.JsonTablePathSpec, *ast.ColumnDef,
		*ast.WindowDef, *ast.GroupingSet, *ast.CommonTableExpr, *ast.CTESearchClause, *ast.CTECycleClause,
		*ast.OnConflictClause, *ast.InferClause, *ast.IndexElem, *ast.ReturningClause, *ast.ReturningOption:
	default:
		return false
	}
	return true
}

// noteCommand reports whether a node is a statement. It takes those that are neither a query nor known DDL.
func (w *pgWalker) noteCommand(node any) bool {
	switch n := node.(type) {
	case *ast.ExplainStmt:
		// Even without ANALYZE, the server asks for the statement's rights, takes its locks and calls some of its functions.
		w.addKind(lang.SQLSelect)
	case *ast.TruncateStmt:
		w.addKind(lang.SQLDelete)
		w.noteCascade(n.GetBehavior())
	case *ast.TransactionStmt:
		w.addKind(lang.SQLTransaction)
		if n.GetKind() >= ast.TransactionStmtKind_TRANS_STMT_PREPARE { // a prepared transaction belongs to no session
			w.addKind(lang.SQLOther)
		}
	case *ast.VariableSetStmt:
		if n.GetKind() == ast.VariableSetKind_VAR_SET_MULTI && n.GetName() == "TRANSACTION" {
			w.addKind(lang.SQLTransaction)
		} else {
			w.addKind(lang.SQLOther)
		}
	default:
		if !strings.HasSuffix(reflect.TypeOf(node).Elem().Name(), "Stmt") {
			return false
		}
		w.addKind(lang.SQLOther)
	}
	return true
}
