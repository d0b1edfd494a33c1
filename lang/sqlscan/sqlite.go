package sqlscan

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sqlc-dev/meyer/lexer"
	"github.com/sqlc-dev/meyer/parser"
	"github.com/sqlc-dev/meyer/token"
)

const (
	sqliteMain    = "main"
	sqliteTemp    = "temp"
	sqliteCatalog = "sqlite_master"
)

var sqlite = Dialect{
	measure:      measureSQLite,
	scan:         scanSQLite,
	TableSchema:  sqliteTableSchema,
	TableName:    func(part string, _ bool) string { return sqliteTableName(part) },
	FunctionName: func(part string, _ bool) string { return lowerASCII(part) },
	Harmless:     func(function Name) bool { return sqliteFunctions()[function.Name] },
}

func sqliteTableSchema(table string) string {
	if table == "sqlite_temp_master" {
		return sqliteTemp
	}
	return sqliteMain
}

// sqliteTableName gives the catalogs, which have two names each, their older ones.
func sqliteTableName(name string) string {
	name = lowerASCII(name)
	if name == "sqlite_schema" || name == "sqlite_temp_schema" {
		return strings.TrimSuffix(name, "schema") + "master"
	}
	return name
}

//go:embed data/sqlite-functions.txt
var sqliteFunctionsFile string

var sqliteFunctions = sync.OnceValue(func() map[string]bool { return wordSet(sqliteFunctionsFile) })

// measureSQLite counts no retries, since the parser never goes back.
func measureSQLite(text string, m *meter) {
	for _, t := range lexer.Lex(text) {
		switch t.Kind {
		case token.LP:
			m.open(t.End, 1)
		case token.RP:
			m.close(t.End)
		case token.COMMA, token.SEMI:
			m.separator(t.End)
		default:
			m.token(t.End)
		}
		if m.doubt != nil {
			return
		}
	}
}

func scanSQLite(text string) ([]Statement, *Doubt) {
	trees, err := parser.Options{UpdateDeleteLimit: true}.ParseString(text)
	if err != nil {
		reason := "it does not parse as SQLite"
		if syntax, ok := errors.AsType[*parser.Error](err); ok && syntax.Offset >= 0 && syntax.Offset <= len(text) {
			reason += fmt.Sprintf(", at character %d", utf8.RuneCountInString(text[:syntax.Offset])+1)
		}
		return nil, &Doubt{NotSQL, reason}
	}
	mayCollate := strings.Contains(lowerASCII(text), "collate")
	statements := make([]Statement, len(trees))
	for i, tree := range trees {
		w := sqliteWalker{treeWalker: newTreeWalker(), mayCollate: mayCollate}
		w.walk(tree)
		var doubt *Doubt
		if statements[i], doubt = w.result(); doubt != nil {
			return nil, doubt
		}
	}
	return statements, nil
}
