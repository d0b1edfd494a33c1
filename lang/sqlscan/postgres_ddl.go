package sqlscan

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/mcpfw/mcpfw/lang"
)

// noteDDL reports whether a node is a statement, or a part of one, that defines tables, views, sequences, indexes, types
// or schemas. What defines code, rights or settings is of the kind `other`.
func (w *pgWalker) noteDDL(node any) bool {
	switch n := node.(type) {
	case *ast.CreateStmt, *ast.CreateTableAsStmt, *ast.ViewStmt, *ast.RefreshMatViewStmt, *ast.IndexStmt,
		*ast.CreateSeqStmt, *ast.AlterSeqStmt, *ast.CreateStatsStmt, *ast.CompositeTypeStmt,
		*ast.Constraint, *ast.ATAlterConstraint, *ast.TableLikeClause, *ast.ReplicaIdentityStmt, *ast.StatsElem,
		*ast.PartitionSpec, *ast.PartitionElem, *ast.PartitionBoundSpec, *ast.PartitionCmd, *ast.RoleSpec:
	case *ast.AlterTableStmt:
		w.noteObject(n.GetObjtype(), n.GetRelation(), nil)
	case *ast.AlterTableCmd:
		w.noteCascade(n.GetBehavior())
		options := n.GetDef().GetList().GetItems()
		if slices.Contains(pgAltersRights, n.GetSubtype()) || slices.ContainsFunc(options, pgGuardsView) {
			w.addKind(lang.SQLOther)
		}
	case *ast.DropStmt:
		w.noteCascade(n.GetBehavior())
		for _, object := range n.GetObjects() {
			w.noteObject(n.GetRemoveType(), nil, object)
		}
	case *ast.CommentStmt:
		w.noteObject(n.GetObjtype(), nil, n.GetObject())
	case *ast.RenameStmt:
		w.noteRename(n)
	case *ast.AlterObjectSchemaStmt:
		old := w.noteObject(n.GetObjectType(), n.GetRelation(), n.GetObject())
		w.Tables = append(w.Tables, Name{n.GetNewschema(), old.Name})
	case *ast.CreateSchemaStmt:
		if len(n.GetSchemaElts()) > 0 || n.GetAuthrole() != nil { // the names inside are in the new schema
			w.addKind(lang.SQLOther)
		}
		w.Tables = append(w.Tables, Name{n.GetSchemaname(), Any})
	case *ast.CreateEnumStmt:
		w.Tables = append(w.Tables, pgName(n.GetTypeName()))
	case *ast.CreateDomainStmt:
		w.Tables = append(w.Tables, pgName(n.GetDomainname()))
	case *ast.AlterEnumStmt:
		w.Tables = append(w.Tables, Name{pgName(n.GetTypeName()).Schema, Any})
	default:
		return false
	}
	w.addKind(lang.SQLDDL)
	return true
}

// pgAltersRights are the forms of ALTER TABLE that change who may see the rows.
var pgAltersRights = []ast.AlterTableType{
	ast.AlterTableType_AT_ChangeOwner, ast.AlterTableType_AT_DisableRowSecurity, ast.AlterTableType_AT_NoForceRowSecurity,
	ast.AlterTableType_AT_GenericOptions, // a foreign table's options may name a file or a program
}

// pgGuardsView reports whether an option is security_invoker or security_barrier, which also say who may see the rows.
func pgGuardsView(option *ast.Node) bool {
	return strings.HasPrefix(option.GetDefElem().GetDefname(), "security_")
}

// noteOption adds the table that an option of a sequence names.
func (w *pgWalker) noteOption(option *ast.DefElem) {
	switch parts := option.GetArg().GetList().GetItems(); {
	case option.GetDefname() == "sequence_name":
		w.addTable(pgName(parts))
	case option.GetDefname() == "owned_by" && len(parts) > 1: // a column, or else NONE
		w.addTable(pgName(parts[:len(parts)-1]))
	}
}

func (w *pgWalker) noteCascade(behavior ast.DropBehavior) {
	if behavior == ast.DropBehavior_DROP_CASCADE {
		w.Tables = append(w.Tables, Name{Any, Any})
	}
}

func (w *pgWalker) noteRename(n *ast.RenameStmt) {
	if n.GetRenameType() == ast.ObjectType_OBJECT_SCHEMA {
		w.Tables = append(w.Tables, Name{n.GetSubname(), Any}, Name{n.GetNewname(), Any})
		return
	}
	old := w.noteObject(n.GetRenameType(), n.GetRelation(), n.GetObject())
	if n.GetSubname() == "" && old.Name != Any { // not a column or a constraint
		w.Tables = append(w.Tables, Name{old.Schema, n.GetNewname()})
	}
}

// noteObject adds and returns the table that an object is, or belongs to. The object is given by its table or its name.
func (w *pgWalker) noteObject(kind ast.ObjectType, relation *ast.RangeVar, object *ast.Node) Name {
	parts := object.GetList().GetItems()
	if object.GetTypeName() != nil {
		parts = object.GetTypeName().GetNames()
	}
	table := pgName(parts)
	if relation != nil {
		table = pgTable(relation)
	}
	switch kind {
	case ast.ObjectType_OBJECT_TABLE, ast.ObjectType_OBJECT_VIEW, ast.ObjectType_OBJECT_MATVIEW,
		ast.ObjectType_OBJECT_FOREIGN_TABLE, ast.ObjectType_OBJECT_SEQUENCE:
	case ast.ObjectType_OBJECT_COLUMN, ast.ObjectType_OBJECT_TABCONSTRAINT, ast.ObjectType_OBJECT_TRIGGER:
		if len(parts) > 1 {
			table = pgName(parts[:len(parts)-1])
		}
	case ast.ObjectType_OBJECT_INDEX, ast.ObjectType_OBJECT_STATISTIC_EXT, ast.ObjectType_OBJECT_TYPE,
		ast.ObjectType_OBJECT_DOMAIN:
		table.Name = Any // the text does not say which table has it
	case ast.ObjectType_OBJECT_SCHEMA:
		table = Name{object.GetString_().GetSval(), Any}
	default:
		w.addKind(lang.SQLOther)
		return Name{Any, Any}
	}
	w.Tables = append(w.Tables, table)
	return table
}
