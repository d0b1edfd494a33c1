package sqlscan

import (
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"github.com/sqlc-dev/marino/parser"
)

const mysqlCatalog = "information_schema"

// mysql keeps the letter case of tables, since a server on Linux tells orders from ORDERS.
var mysql = Dialect{
	measure:      measureMySQL,
	scan:         scanMySQL,
	TableSchema:  func(string) string { return "" },
	TableName:    func(part string, _ bool) string { return mysqlNamePart(part) },
	FunctionName: func(part string, _ bool) string { return lowerASCII(part) },
	Harmless:     mysqlHarmless,
}

// mysqlNamePart folds the one schema whose letter case no server minds.
func mysqlNamePart(part string) string {
	if lowerASCII(part) == mysqlCatalog {
		return mysqlCatalog
	}
	return part
}

//go:embed data/mysql-functions.txt
var mysqlFunctionsFile string

var mysqlFunctions = sync.OnceValue(func() map[string]bool { return wordSet(mysqlFunctionsFile) })

// mysqlHarmless knows that a name with a schema is always a stored function.
func mysqlHarmless(function Name) bool {
	return function.Schema == "" && mysqlFunctions()[function.Name]
}

var mysqlReserved = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for _, keyword := range parser.Keywords {
		if keyword.Reserved {
			words[strings.ToLower(keyword.Word)] = true
		}
	}
	return words
})

func scanMySQL(text string) ([]Statement, *Doubt) {
	source, doubt := readMySQL(text)
	if doubt != nil {
		return nil, doubt
	}
	trees, _, err := parser.New().ParseSQL(string(source.plain))
	if err != nil {
		return nil, source.syntaxError(err)
	}
	statements := make([]Statement, len(trees))
	for i, tree := range trees {
		w := mysqlWalker{treeWalker: newTreeWalker(), calls: source.calls}
		w.walk(tree)
		if statements[i], doubt = w.result(); doubt != nil {
			return nil, doubt
		}
	}
	return statements, nil
}

func (s *mysqlSource) syntaxError(err error) *Doubt {
	reason := "it does not parse as MySQL"
	var line, column int
	if _, err := fmt.Sscanf(err.Error(), "line %d column %d", &line, &column); err == nil {
		reason += fmt.Sprintf(", near line %d, column %d", line, column)
	}
	for _, form := range s.calls {
		if form&callSpaced != 0 {
			return &Doubt{NotSQL, reason + ": put no space between a function's name and its bracket"}
		}
	}
	return &Doubt{NotSQL, reason}
}
