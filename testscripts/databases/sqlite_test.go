package databases

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"modernc.org/sqlite"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang"
)

func init() {
	for _, name := range []string{"rate", "bump", "peek"} {
		sqlite.MustRegisterScalarFunction(name, 1,
			func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) { return args[0], nil })
	}
}

// SQLite has no roles, so an authorizer stands for one. Where a query uses no column of a table, as in count(*), the
// authorizer cannot tell that table from a common table expression. So a second database lacks the forbidden tables.
func sqliteSessions(t *testing.T) []session {
	return []session{
		{"SQLite's authorizer", sqliteRunner(t, slices.Concat(allowedTables, forbiddenTables, quoted(lookalikes...)))},
		{"SQLite without the forbidden tables", sqliteRunner(t, allowedTables)},
	}
}

var sqliteMissing = regexp.MustCompile(`no such table: (?:main\.)?(.*) \(1\)$`)

func sqliteRunner(t *testing.T, tables []string) func(string) ([]refusal, error) {
	db := must.Get(sql.Open("sqlite", ":memory:"))
	conn := must.Get(db.Conn(t.Context()))
	t.Cleanup(func() { _, _ = conn.Close(), db.Close() })
	// The first use of json_each declares it, which looks like a write.
	must.Get(conn.ExecContext(t.Context(),
		"ATTACH ':memory:' AS report; ATTACH ':memory:' AS hr; ATTACH ':memory:' AS reports;"+
			createTables(tables...)+"SELECT * FROM json_each('[]'); PRAGMA query_only = on"))
	var refusals []refusal
	must.Succeed(t, conn.Raw(func(c any) error {
		return c.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(
			func(action sqlite.AuthorizerActionCode, first, second, schema, _ string) sqlite.AuthorizerReturnCode {
				r, refused := sqliteRefusal(action, first, second, schema)
				if !refused {
					return sqlite.AuthorizerOK
				}
				r.message = fmt.Sprintf("action %d on %q %q in %q", action, first, second, schema)
				refusals = append(refusals, r)
				return sqlite.AuthorizerDeny
			})
	}))
	return func(text string) ([]refusal, error) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second) // a mutation may make a recursion endless
		defer cancel()
		refusals = nil
		_, err := conn.ExecContext(ctx, text)
		if missing := sqliteMissing.FindStringSubmatch(fmt.Sprint(err)); missing != nil {
			name := strings.ToLower(missing[1])
			if slices.Contains(forbiddenTables, name) {
				refusals = append(refusals, refusal{message: err.Error(), table: name})
			} else if slices.Contains(lookalikes, name) || name == "reviews" {
				refusals = append(refusals, refusal{message: err.Error()})
			}
		}
		return refusals, err
	}
}

var sqliteWrites = map[sqlite.AuthorizerActionCode]lang.StatementKind{
	sqlite.AuthInsert: lang.SQLInsert, sqlite.AuthUpdate: lang.SQLUpdate, sqlite.AuthDelete: lang.SQLDelete,
}

func sqliteRefusal(action sqlite.AuthorizerActionCode, first, second, schema string) (r refusal, refused bool) {
	table, isCatalog := knownTable(schema, first, "main"), strings.HasPrefix(strings.ToLower(first), "sqlite_")
	switch action {
	case sqlite.AuthSelect, sqlite.AuthRecursive:
		return r, false
	case sqlite.AuthRead:
		allowed := slices.Contains(allowedTables, table) || first == "json_each" || second == "" && !isCatalog
		return refusal{table: table}, !allowed
	case sqlite.AuthFunction:
		return refusal{function: second}, second == "bump" || second == "peek"
	case sqlite.AuthTransaction, sqlite.AuthSavepoint:
		r.kinds = []lang.StatementKind{lang.SQLTransaction}
	case sqlite.AuthAlterTable, sqlite.AuthInsert, sqlite.AuthUpdate, sqlite.AuthDelete:
		if isCatalog && action == sqlite.AuthUpdate {
			break // the first use of a function in FROM does this
		} else if isCatalog || action == sqlite.AuthAlterTable {
			r.kinds = []lang.StatementKind{lang.SQLDDL}
		} else {
			r.kinds, r.table = []lang.StatementKind{sqliteWrites[action]}, table
		}
	}
	return r, true
}
