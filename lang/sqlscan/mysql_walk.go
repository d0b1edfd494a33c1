package sqlscan

import (
	"strings"
	"unicode/utf8"

	"github.com/sqlc-dev/marino/ast"
	"github.com/sqlc-dev/marino/types"

	"github.com/mcpfw/mcpfw/lang"
)

// mysqlWalker collects what one statement does. What only TiDB or HeatWave has, such as AS OF, is unknown to it.
type mysqlWalker struct {
	treeWalker
	calls map[string]callForm

	insertRows ast.Node // the query of an INSERT, which is no select if it is VALUES
	schema     string   // that of the table that is defined
}

// walk visits a node and all below it.
func (w *mysqlWalker) walk(node any) {
	switch n := node.(type) {
	case *ast.CIStr, *ast.ColumnName, *types.FieldType, *ast.ParamMarkerExprBase:
		return
	case *ast.ValueExprBase:
		if _, hidesNode := n.GetValue().(ast.Node); hidesNode {
			w.unknown = true
		}
		return
	case *ast.WithClause: // enter has been there
		return
	case *ast.DeleteTableList: // its names stand for those in FROM
		return
	case *ast.SelectLockInfo: // likewise
		w.addKind(lang.SQLUpdate)
		return
	case *ast.TableSource:
		if table, ok := n.Source.(*ast.TableName); ok && table.Schema.O == "" && w.ctes[table.Name.O] > 0 {
			w.walkFields(table, w.walk)
			return
		}
	case *ast.TableName:
		w.noteTable(n.Schema.O, n.Name.O)
	case *ast.SelectStmt:
		defer w.enter(n.With)()
		if n != w.insertRows || n.Kind != ast.SelectStmtKindValues {
			w.addKind(lang.SQLSelect)
		}
	case *ast.SetOprStmt:
		defer w.enter(n.With)()
		w.hideCTEsFrom(n.OrderBy) // as MariaDB does
	case *ast.SetOprSelectList:
		w.hideCTEsFrom(n.OrderBy)
		w.noteOperands(n)
		defer w.enter(n.With)()
	case *ast.UpdateStmt:
		defer w.enter(n.With)()
		w.noteWrite(lang.SQLUpdate, n.TableRefs)
	case *ast.DeleteStmt:
		defer w.enter(n.With)()
		w.noteWrite(lang.SQLDelete, n.TableRefs)
	default:
		if !w.noteExpression(node) && !w.noteClause(node) && !w.noteDDL(node) && !w.noteCommand(node) {
			w.unknown = true
		}
	}
	w.walkFields(node, w.walk)
}

// noteOperands knows that MySQL hides outer common table expressions from an operand that has its own.
func (w *mysqlWalker) noteOperands(n *ast.SetOprSelectList) {
	for _, operand := range n.Selects {
		switch operand := operand.(type) {
		case *ast.SelectStmt:
			if operand.With == n.With { // the parser may put it in both
				n.With = nil
			}
			if operand.With != nil {
				w.hideCTEsFrom(operand)
			}
		case *ast.SetOprSelectList:
			if operand.With != nil {
				w.hideCTEsFrom(operand)
			}
		}
	}
}

// enter walks the common table expressions of a query, and leaves them in scope. A name is one of them only where both
// servers take it so. Thus it must have the same letter case, and come after its definition or, with RECURSIVE, inside it.
func (w *mysqlWalker) enter(with *ast.WithClause) (leave func()) {
	if with == nil {
		return func() {}
	}
	outer := w.ctes
	w.ctes = map[string]int{} // MariaDB mostly hides outer expressions from these definitions
	for _, cte := range with.CTEs {
		if with.IsRecursive {
			w.ctes[cte.Name.O] = 1
		}
		w.walkFields(cte, w.walk)
		w.ctes[cte.Name.O] = 1
	}
	w.ctes = outer
	count := func(change int) {
		for _, cte := range with.CTEs {
			outer[cte.Name.O] += change
		}
	}
	count(1)
	return func() { count(-1) }
}

func (w *mysqlWalker) noteTable(schema, name string) {
	if strings.HasPrefix(schema, "#mysql50#") || strings.HasPrefix(name, "#mysql50#") {
		w.doubt = ambiguous("it has a name with the prefix #mysql50#, which some servers drop")
	}
	if schema = mysqlNamePart(schema); schema == mysqlCatalog {
		name = lowerASCII(name)
	}
	w.addTable(Name{schema, name})
}

// noteWrite takes a lone target for a table, even if a common table expression has its name. With several tables, some may
// only be read.
func (w *mysqlWalker) noteWrite(kind lang.StatementKind, from *ast.TableRefsClause) {
	w.addKind(kind)
	if source, ok := from.TableRefs.Left.(*ast.TableSource); ok && from.TableRefs.Right == nil {
		if table, ok := source.Source.(*ast.TableName); ok {
			w.noteTable(table.Schema.O, table.Name.O)
			return
		}
	}
	w.addKind(lang.SQLSelect)
}

// noteClause reports whether a node is a known clause of a query.
func (w *mysqlWalker) noteClause(node any) bool {
	switch node.(type) {
	case *ast.SelectIntoOption: // it writes a file or sets variables
		w.addKind(lang.SQLOther)
	case *ast.SelectStmtOpts, *ast.FieldList, *ast.SelectField, *ast.WildCardField, *ast.TableRefsClause, *ast.Join,
		*ast.OnCondition, *ast.IndexHint, *ast.GroupByClause, *ast.ByItem, *ast.HavingClause, *ast.OrderByClause,
		*ast.Limit, *ast.WindowSpec, *ast.PartitionByClause, *ast.FrameClause, *ast.FrameExtent, *ast.FrameBound,
		*ast.Assignment, *ast.JSONTableExpr, *ast.JSONTableColumn, *ast.JSONOnResponse:
	default:
		return false
	}
	return true
}

// noteExpression reports whether a node is a known expression, and adds the function that it calls.
func (w *mysqlWalker) noteExpression(node any) bool {
	switch n := node.(type) {
	case *ast.FuncCallExpr:
		w.noteCall(n.Schema.O, n.FnName.O)
		if n.FnName.L == ast.LastInsertId && len(n.Args) > 0 { // it sets the session's value
			w.addKind(lang.SQLOther)
		}
	case *ast.AggregateFuncExpr:
		w.noteCall("", n.F)
	case *ast.WindowFuncExpr:
		w.noteCall("", n.Name)
	case *ast.JSONValueExpr:
		w.noteCall("", "json_value")
	case *ast.VariableExpr:
		if n.Value != nil { // like SET, it changes the session
			w.addKind(lang.SQLOther)
		}
		if n.IsSystem {
			w.addFunction(Name{Name: "@@" + n.Name})
		}
	case *ast.ColumnNameExpr:
		// In MariaDB's mode ORACLE, s.nextval is nextval(s).
		if column := n.Name; column.Table.O != "" && (column.Name.L == "nextval" || column.Name.L == "currval") {
			w.noteTable(column.Schema.O, column.Table.O)
			w.addFunction(Name{Name: strings.Replace(column.Name.L, "curr", "last", 1)})
		}
	case *ast.BetweenExpr, *ast.BinaryOperationExpr, *ast.UnaryOperationExpr, *ast.CaseExpr, *ast.WhenClause,
		*ast.SubqueryExpr, *ast.CompareSubqueryExpr, *ast.ExistsSubqueryExpr, *ast.PatternInExpr, *ast.IsNullExpr,
		*ast.IsTruthExpr, *ast.PatternLikeOrIlikeExpr, *ast.PatternRegexpExpr, *ast.ParenthesesExpr, *ast.PositionExpr,
		*ast.RowExpr, *ast.DefaultExpr, *ast.ValuesExpr, *ast.MaxValueExpr, *ast.MatchAgainst, *ast.SetCollationExpr,
		*ast.FuncCastExpr, *ast.TrimDirectionExpr, *ast.TimeUnitExpr, *ast.GetFormatSelectorExpr, *ast.TableNameExpr:
	default:
		return false
	}
	return true
}

func (w *mysqlWalker) noteCall(schema, name string) {
	function := Name{lowerASCII(schema), lowerASCII(name)}
	form := w.calls[function.Name]
	switch function.Name {
	case ast.DateLiteral, ast.TimeLiteral, ast.TimestampLiteral, ast.JSONMemberOf, ast.CharFunc, ast.InsertFunc:
		if form&callWritten == 0 { // the parser's own name for a piece of syntax
			if builtIn, isCall := strings.CutSuffix(function.Name, "_func"); isCall {
				w.addFunction(Name{Name: builtIn})
			}
			return
		}
	}
	switch {
	case strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }):
		w.doubt = ambiguous("it has a function whose name is not ASCII, and servers ignore accents in such names")
	case !mysqlHarmless(function):
	case form&callQuoted != 0:
		w.doubt = ambiguous("it has a built-in function's name in backticks, which may call a stored function: remove them")
	case form&callSpaced != 0:
		w.doubt = ambiguous("it has a space between a built-in function's name and its bracket, " +
			"which may call a stored function: remove the space")
	}
	w.addFunction(function)
}
