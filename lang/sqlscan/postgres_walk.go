package sqlscan

import (
	"reflect"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/mcpfw/mcpfw/lang"
)

// pgWalker collects what one statement does.
type pgWalker struct {
	*Statement
	doubt *Doubt
}

// walk visits a node and all below it. A node of an unknown type is a doubt.
func (w *pgWalker) walk(node any) {
	switch n := node.(type) {
	case *ast.Node:
		if inner := reflect.ValueOf(n.GetNode()); inner.IsValid() {
			w.walk(inner.Elem().Field(0).Interface())
		}
		return
	case *ast.SelectStmt:
		w.addKind(lang.SQLSelect)
	case *ast.RangeVar:
		w.Tables = append(w.Tables, Name{n.GetSchemaname(), n.GetRelname()})
	case *ast.ResTarget, *ast.ColumnRef, *ast.A_Star, *ast.A_Const, *ast.String, *ast.A_Expr, *ast.Alias, *ast.BoolExpr:
	default:
		w.doubt = &Doubt{Unknown, "it has a part whose effect is not known"}
	}
	for field, value := range reflect.ValueOf(node).Elem().Fields() {
		switch {
		case !field.IsExported():
		case value.Kind() == reflect.Pointer && !value.IsNil():
			w.walk(value.Interface())
		case value.Kind() == reflect.Slice:
			for i := range value.Len() {
				w.walk(value.Index(i).Interface())
			}
		}
	}
}
