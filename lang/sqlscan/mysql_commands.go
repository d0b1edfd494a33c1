package sqlscan

import (
	"cmp"
	"slices"

	"github.com/sqlc-dev/marino/ast"
	"github.com/sqlc-dev/marino/auth"

	"github.com/mcpfw/mcpfw/lang"
)

// noteDDL reports whether a node is a statement, or a part of one, that defines tables, views, sequences, indexes or
// schemas. What defines code, rights or settings is of the kind `other`.
func (w *mysqlWalker) noteDDL(node any) bool {
	switch n := node.(type) {
	case *ast.CreateTableStmt:
		w.schema = n.Table.Schema.O
	case *ast.AlterTableStmt:
		w.schema = n.Table.Schema.O
	case *ast.ReferenceDef: // a parent with no schema is in that of its child
		n.Table.Schema.O = cmp.Or(n.Table.Schema.O, w.schema)
	case *ast.AlterTableSpec:
		if n.Tp == ast.AlterTableTruncatePartition {
			w.addKind(lang.SQLDelete)
		}
	case *ast.TableOption:
		if mysqlReachesOut(n) {
			w.addKind(lang.SQLOther)
		}
	case *auth.UserIdentity: // the definer of a view, whose rights it has
		if !n.CurrentUser {
			w.addKind(lang.SQLOther)
		}
	case *ast.CreateDatabaseStmt:
		w.noteTable(n.Name.O, Any)
	case *ast.AlterDatabaseStmt:
		w.noteTable(n.Name.O, Any)
	case *ast.DropDatabaseStmt: // it may be the default schema, whose tables need not be named with it
		w.noteTable(n.Name.O, Any)
		w.noteTable("", Any)
	case *ast.CreateViewStmt, *ast.CreateIndexStmt, *ast.CreateSequenceStmt, *ast.AlterSequenceStmt, *ast.DropTableStmt,
		*ast.DropIndexStmt, *ast.DropSequenceStmt, *ast.RenameTableStmt, *ast.TableToTable, *ast.DatabaseOption,
		*ast.SequenceOption, *ast.ColumnDef, *ast.ColumnOption, *ast.AutoRandomOption, *ast.ColumnPosition, *ast.Constraint,
		*ast.OnDeleteOpt, *ast.OnUpdateOpt, *ast.IndexPartSpecification, *ast.IndexOption, *ast.IndexLockAndAlgorithm,
		*ast.AlterOrderItem, *ast.MaskingPolicyState, *ast.PartitionOptions, *ast.PartitionMethod,
		*ast.PartitionKeyAlgorithm, *ast.PartitionDefinition, *ast.SubPartitionDefinition,
		*ast.PartitionDefinitionClauseNone, *ast.PartitionDefinitionClauseLessThan, *ast.PartitionDefinitionClauseIn:
	default:
		return false
	}
	w.addKind(lang.SQLDDL)
	return true
}

// mysqlReachesOut reports whether an option may tie a table to a file, another table or another server.
func mysqlReachesOut(option *ast.TableOption) bool {
	switch option.Tp {
	case ast.TableOptionEngine:
		return !slices.Contains([]string{"innodb", "myisam", "aria", "memory"}, lowerASCII(option.StrValue))
	case ast.TableOptionConnection, ast.TableOptionDataDirectory, ast.TableOptionIndexDirectory, ast.TableOptionUnion,
		ast.TableOptionEngineAttribute, ast.TableOptionSecondaryEngine, ast.TableOptionSecondaryEngineAttribute:
		return true
	default:
		return false
	}
}

// noteCommand reports whether a node is any other statement.
func (w *mysqlWalker) noteCommand(node any) bool {
	switch n := node.(type) {
	case *ast.InsertStmt:
		w.noteWrite(lang.SQLInsert, n.Table)
		w.insertRows = n.Select
		if n.IsReplace {
			w.addKind(lang.SQLDelete)
		}
		if len(n.OnDuplicate) > 0 {
			w.addKind(lang.SQLUpdate)
		}
	case *ast.TruncateTableStmt:
		w.addKind(lang.SQLDelete)
	case *ast.BeginStmt, *ast.CommitStmt, *ast.RollbackStmt, *ast.SavepointStmt, *ast.ReleaseSavepointStmt:
		w.addKind(lang.SQLTransaction)
	case *ast.ExplainStmt:
		// Even without ANALYZE, the server asks for the statement's rights and runs some of its parts.
		w.addKind(lang.SQLSelect)
		if n.Stmt == nil || n.Explore || n.IntoVar != "" {
			w.addKind(lang.SQLOther)
		}
	case *ast.ShowStmt:
		w.noteShow(n)
	case ast.StmtNode:
		w.addKind(lang.SQLOther)
	default:
		return false
	}
	return true
}

// noteShow takes a description of one table, also by DESCRIBE, for a read of it, and a list for a read of the catalog.
func (w *mysqlWalker) noteShow(n *ast.ShowStmt) {
	switch n.Tp {
	case ast.ShowColumns, ast.ShowIndex, ast.ShowCreateTable, ast.ShowCreateView:
		n.Table.Schema.O = cmp.Or(n.DBName, n.Table.Schema.O) // SHOW COLUMNS FROM a.t FROM b means b.t
	case ast.ShowTables, ast.ShowTableStatus:
		w.noteTable(mysqlCatalog, "tables")
	case ast.ShowDatabases:
		w.noteTable(mysqlCatalog, "schemata")
	default:
		w.addKind(lang.SQLOther)
		return
	}
	w.addKind(lang.SQLSelect)
}
