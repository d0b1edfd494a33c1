package sqlscan

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/sqlc-dev/oliphant/parser"
)

const (
	pgCatalog = "pg_catalog"
	pgPublic  = "public"
)

var postgres = Dialect{
	scan:            scanPostgres,
	TableSchema:     pgTableSchema,
	FunctionSchemas: []string{pgCatalog, pgPublic},
	TableName:       pgIdentifier,
	FunctionName:    pgIdentifier,
	Harmless:        pgHarmless,
}

// pgTableSchema follows the default search path, in which pg_catalog comes first. All its tables start with pg_.
func pgTableSchema(table string) string {
	if strings.HasPrefix(table, "pg_") {
		return pgCatalog
	}
	return pgPublic
}

// pgIdentifier folds a name and cuts it to 63 bytes, as the server does.
func pgIdentifier(part string, quoted bool) string {
	const maxBytes = 63
	if !quoted {
		part = lowerASCII(part)
	}
	return strings.ToValidUTF8(part[:min(len(part), maxBytes)], "")
}

//go:embed data/postgres-functions.txt
var pgFunctionsFile string

var pgFunctions = sync.OnceValue(func() map[string]bool { return wordSet(pgFunctionsFile) })

func pgHarmless(function Name) bool {
	return (function.Schema == "" || function.Schema == pgCatalog) && pgFunctions()[function.Name]
}

func scanPostgres(text string) ([]Statement, *Doubt) {
	tree, err := parser.ParseToTree(text)
	if err != nil {
		reason := "it does not parse as PostgreSQL"
		if syntax, ok := errors.AsType[*parser.Error](err); ok && syntax.Cursorpos > 0 {
			reason += fmt.Sprintf(", at character %d", syntax.Cursorpos)
		}
		return nil, &Doubt{NotSQL, reason}
	}
	statements := make([]Statement, len(tree.GetStmts()))
	for i, raw := range tree.GetStmts() {
		w := pgWalker{Statement: &statements[i]}
		w.walk(raw.GetStmt())
		if w.doubt != nil {
			return nil, w.doubt
		}
	}
	return statements, nil
}
