package sqlscan

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/mcpfw/mcpfw/lang"
)

// noteExpression reports whether a node is a known expression, and adds the function that it calls.
func (w *pgWalker) noteExpression(node any) bool {
	switch n := node.(type) {
	case *ast.FuncCall:
		w.call(pgName(n.GetFuncname()))
	case *ast.SQLValueFunction:
		w.call(Name{pgCatalog, pgValueFunction(n.GetOp())})
	case *ast.ColumnRef:
		w.noteColumn(n.GetFields())
	case *ast.A_Indirection:
		for _, step := range n.GetIndirection() {
			if field := step.GetString_(); field != nil {
				w.noteField(field.GetSval(), true)
			}
		}
	case *ast.A_Expr:
		if n.GetKind() < ast.A_Expr_Kind_AEXPR_BETWEEN { // the forms of BETWEEN have no operator's name
			w.callUnlessBuiltIn(n.GetName(), pgOperators)
		}
	case *ast.SubLink:
		w.callUnlessBuiltIn(n.GetOperName(), pgOperators)
	case *ast.SortBy:
		w.callUnlessBuiltIn(n.GetUseOp(), pgOperators)
	case *ast.RangeTableSample:
		w.callUnlessBuiltIn(n.GetMethod(), []string{"bernoulli", "system"})
	case *ast.TypeName:
		if name := pgName(n.GetNames()); pgReadsCatalog(name) {
			w.call(name)
		}
	case *ast.List, *ast.Integer, *ast.Float, *ast.Boolean, *ast.BitString, *ast.ParamRef, *ast.A_Star, *ast.A_Indices,
		*ast.A_ArrayExpr, *ast.RowExpr, *ast.TypeCast, *ast.CollateClause, *ast.NamedArgExpr, *ast.BoolExpr, *ast.NullTest,
		*ast.BooleanTest, *ast.CaseExpr, *ast.CaseWhen, *ast.CoalesceExpr, *ast.MinMaxExpr, *ast.GroupingFunc,
		*ast.SetToDefault, *ast.CurrentOfExpr, *ast.MergeSupportFunc, *ast.XmlExpr, *ast.XmlSerialize,
		*ast.JsonFormat, *ast.JsonReturning, *ast.JsonValueExpr, *ast.JsonIsPredicate, *ast.JsonBehavior, *ast.JsonOutput,
		*ast.JsonArgument, *ast.JsonFuncExpr, *ast.JsonKeyValue, *ast.JsonParseExpr, *ast.JsonScalarExpr,
		*ast.JsonSerializeExpr, *ast.JsonObjectConstructor, *ast.JsonArrayConstructor, *ast.JsonArrayQueryConstructor,
		*ast.JsonAggConstructor, *ast.JsonObjectAgg, *ast.JsonArrayAgg:
	default:
		return false
	}
	return true
}

func (w *pgWalker) call(function Name) {
	w.addFunction(function)
	if slices.Contains(pgRunsText, function.Name) {
		w.addKind(lang.SQLOther)
	} else if pgMayBeBuiltIn(function) {
		w.addKind(pgKindsOfCall(function.Name)...)
	}
}

// pgKindsOfCall is for the built-in functions that do the work of a statement. It leaves out nextval, which any INSERT
// may call.
func pgKindsOfCall(function string) []lang.StatementKind {
	switch function {
	case "set_config", "lo_import", "lo_export": // SET and COPY
		return []lang.StatementKind{lang.SQLOther}
	case "lo_creat", "lo_create", "lo_from_bytea":
		return []lang.StatementKind{lang.SQLInsert}
	case "setval", "lo_put", "lowrite", "lo_truncate", "lo_truncate64":
		return []lang.StatementKind{lang.SQLUpdate}
	case "lo_unlink":
		return []lang.StatementKind{lang.SQLDelete}
	}
	return nil
}

// pgRunsText are the functions of the server and of its own extensions that take a query, or the tables to read, as a
// value. Like DO, they may do anything. An extension may be in any schema.
var pgRunsText = []string{
	"query_to_xml", "query_to_xmlschema", "query_to_xml_and_xmlschema", "cursor_to_xml", "cursor_to_xmlschema",
	"table_to_xml", "table_to_xmlschema", "table_to_xml_and_xmlschema",
	"schema_to_xml", "schema_to_xmlschema", "schema_to_xml_and_xmlschema",
	"database_to_xml", "database_to_xmlschema", "database_to_xml_and_xmlschema", "ts_stat", "ts_rewrite",
	"dblink", "dblink_exec", "dblink_open", "dblink_send_query", "dblink_build_sql_insert", "dblink_build_sql_update",
	"crosstab", "crosstab2", "crosstab3", "crosstab4", "connectby", "xpath_table",
}

// pgValueFunction names the function behind a keyword such as CURRENT_ROLE.
func pgValueFunction(op ast.SQLValueFunctionOp) string {
	switch op {
	case ast.SQLValueFunctionOp_SVFOP_CURRENT_ROLE, ast.SQLValueFunctionOp_SVFOP_CURRENT_USER,
		ast.SQLValueFunctionOp_SVFOP_USER:
		return "current_user"
	case ast.SQLValueFunctionOp_SVFOP_SESSION_USER:
		return "session_user"
	case ast.SQLValueFunctionOp_SVFOP_CURRENT_CATALOG:
		return "current_database"
	case ast.SQLValueFunctionOp_SVFOP_CURRENT_SCHEMA:
		return "current_schema"
	default:
		return "now"
	}
}

// pgOperators are those of pg_catalog. Any other calls a function of an extension or of the database's owner.
var pgOperators = []string{
	"=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "^", "||", "->", "->>", "~~", "~~*", "!~~", "!~~*", "~", "~*",
	"!~", "!~*", "!!", "#", "##", "#-", "#>", "#>>", "&", "&&", "&<", "&<|", "&>", "*<", "*<=", "*<>", "*=", "*>", "*>=",
	"-|-", "<->", "<<", "<<=", "<<|", "<@", "<^", ">>", ">>=", ">^", "?", "?#", "?&", "?-", "?-|", "?|", "?||", "@", "@-@",
	"@>", "@?", "@@", "@@@", "^@", "|", "|&>", "|/", "|>>", "||/", "~<=~", "~<~", "~=", "~>=~", "~>~",
}

// callUnlessBuiltIn takes an operator or a method of sampling for a function of that name.
func (w *pgWalker) callUnlessBuiltIn(parts []*ast.Node, builtIn []string) {
	if name := pgName(parts); len(parts) > 0 && (!pgMayBeBuiltIn(name) || !slices.Contains(builtIn, name.Name)) {
		w.call(name)
	}
}

// pgReadsCatalog reports whether a cast to a type looks names up in the catalogs, as one to regclass or regrole does. The
// row types of the catalogs have columns of such types.
func pgReadsCatalog(typeName Name) bool {
	element := strings.TrimPrefix(typeName.Name, "_") // _regclass is regclass[]
	return pgMayBeBuiltIn(typeName) &&
		(slices.Contains(pgNameTypes, element) || strings.HasPrefix(element, "pg_") && element != "pg_lsn")
}

// pgNameTypes leaves out regconfig and regdictionary, which only name languages for text search.
var pgNameTypes = []string{
	"aclitem", "regclass", "regcollation", "regdatabase", "regnamespace", "regoper", "regoperator", "regproc",
	"regprocedure", "regrole", "regtype",
}

// The server reads x.f as f(x) if x has no column f. For the row of a table, f must take a row, as no built-in function
// with an effect does. But x may also be a plain value, and then f may be any function with one argument:
//
//	SELECT ('/etc/passwd'::text).pg_read_file
//	SELECT x.pg_read_file FROM lower('/etc/passwd') AS x

// pgScalars counts the functions in FROM that are in scope, and whose result may be a plain value and not a row.
type pgScalars struct {
	aliases map[string]int
	columns map[Name]int // how many of those with an alias surely have a column
}

// pgNamedByAlias are functions whose one column has no name of its own, and so takes that of the alias.
var pgNamedByAlias = []string{
	"generate_series", "generate_subscripts", "json_object_keys", "jsonb_object_keys", "jsonb_path_query", "regexp_matches",
	"regexp_split_to_table", "string_to_table", "unnest",
}

// pgReturnsRows are functions whose result is never a plain value.
var pgReturnsRows = []string{
	"json_populate_record", "json_populate_recordset", "jsonb_populate_record", "jsonb_populate_recordset",
}

// count brings those of an item of FROM into scope, or with -1 takes them out.
func (s pgScalars) count(item *ast.Node, change int) {
	if join := item.GetJoinExpr(); join != nil {
		s.count(join.GetLarg(), change)
		s.count(join.GetRarg(), change)
	}
	from := item.GetRangeFunction()
	if len(from.GetFunctions()) != 1 || from.GetOrdinality() || len(from.GetColdeflist()) > 0 {
		return
	}
	function := pgName(pgFirstCall(from).GetFuncname())
	if pgMayBeBuiltIn(function) && slices.Contains(pgReturnsRows, function.Name) {
		return
	}
	// The name of a form such as CAST or EXTRACT depends on the server's version. The alias "" stands for any.
	alias := from.GetAlias().GetAliasname()
	if alias == "" && pgFirstCall(from).GetFuncformat() == ast.CoercionForm_COERCE_EXPLICIT_CALL {
		alias = function.Name
	}
	s.aliases[alias] += change
	var columns []Name
	for _, column := range from.GetAlias().GetColnames() {
		columns = append(columns, Name{alias, column.GetString_().GetSval()})
	}
	if columns == nil && pgMayBeBuiltIn(function) && slices.Contains(pgNamedByAlias, function.Name) {
		columns = []Name{{alias, alias}}
	}
	for _, column := range distinct(columns) {
		s.columns[column] += change
	}
}

// pgFirstCall returns nil for a form such as CAST.
func pgFirstCall(from *ast.RangeFunction) *ast.FuncCall {
	return from.GetFunctions()[0].GetList().GetItems()[0].GetFuncCall()
}

// noteColumn does not let an inner alias hide an outer one, since not every part of a query sees the inner one.
func (w *pgWalker) noteColumn(parts []*ast.Node) {
	if column := pgName(parts); column.Schema != "" && column.Name != "" {
		w.noteField(column.Name, w.scalars.aliases[column.Schema] > w.scalars.columns[column] || w.scalars.aliases[""] > 0)
	}
}

func (w *pgWalker) noteField(name string, ofScalar bool) {
	if ofScalar && name != "key" && name != "value" { // the columns of jsonb_each and its like
		w.call(Name{Name: name})
	} else {
		w.Fields = append(w.Fields, Name{Name: name})
	}
}
