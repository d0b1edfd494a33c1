package sqlscan

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode"

	"github.com/sqlc-dev/oliphant/ast"
	"github.com/sqlc-dev/oliphant/parser"
	"google.golang.org/protobuf/proto"
)

const (
	pgCatalog = "pg_catalog"
	pgPublic  = "public"
)

var postgres = Dialect{
	measure:         measurePostgres,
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

func pgHarmless(function Name) bool { return pgMayBeBuiltIn(function) && pgFunctions()[function.Name] }

func pgMayBeBuiltIn(name Name) bool { return name.Schema == "" || name.Schema == pgCatalog }

func scanPostgres(text string) ([]Statement, *Doubt) {
	tree, err := parser.ParseToTree(text)
	if err != nil {
		reason := "it does not parse as PostgreSQL"
		if syntax, ok := errors.AsType[*parser.Error](err); ok && syntax.Cursorpos > 0 {
			reason += fmt.Sprintf(", at character %d", syntax.Cursorpos)
		}
		return nil, &Doubt{NotSQL, reason}
	}
	if doubt := pgBackslashDoubt(text); doubt != nil {
		return nil, doubt
	}
	var statements []Statement
	for _, raw := range tree.GetStmts() {
		statement, doubt := scanPostgresStatement(raw.GetStmt())
		if doubt != nil {
			return nil, doubt
		}
		statements = append(statements, statement)
	}
	return statements, nil
}

// pgBackslashDoubt looks for a string whose end depends on a setting. Other backslashes change only a string's value.
func pgBackslashDoubt(text string) *Doubt {
	if !strings.Contains(text, `\'`) {
		return nil
	}
	var scanned ast.ScanResult
	encoded, err := parser.ScanToProtobuf(text)
	if err != nil || proto.Unmarshal(encoded, &scanned) != nil {
		return &Doubt{Unknown, "the parser failed on it"}
	}
	for _, token := range scanned.GetTokens() {
		if token.GetToken() != ast.Token_SCONST {
			continue
		}
		switch s := text[token.GetStart():token.GetEnd()]; {
		case s[0] == '$' || !strings.Contains(s, `\'`):
		case strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII }):
			// In a client encoding such as SJIS or GBK, the backslash may be the second half of a character.
			return &Doubt{Ambiguous, "a string has both a backslash before a quote and a character outside ASCII, " +
				"so its end depends on client_encoding; write it between $$ and $$"}
		case s[0] == '\'' && strings.Contains(strings.ReplaceAll(s, `\\`, ""), `\'`):
			return &Doubt{Ambiguous, "a string has a backslash before a quote, so its end depends on " +
				"standard_conforming_strings; write it between $$ and $$"}
		}
	}
	return nil
}
