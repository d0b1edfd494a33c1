// Package teststate gives a test its own empty gateway state, in SQLite or PostgreSQL. Start at [Each].
package teststate

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the drivers
	_ "modernc.org/sqlite"

	"github.com/mcpfw/mcpfw/internal/testenv"
)

// Each runs a test twice: on a new SQLite directory and, if MCPFW_TEST_POSTGRES is set, on a new PostgreSQL database.
func Each(t *testing.T, test func(t *testing.T, state string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, t.TempDir()) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// Postgres returns the URL of a new database, which is dropped when the test ends.
func Postgres(t testing.TB) string {
	t.Helper()
	server := testenv.Postgres(t)
	admin, name := SQL(t, server), "mcpfw_"+strings.ToLower(rand.Text())
	if _, err := admin.ExecContext(t.Context(), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _, err := admin.ExecContext(context.Background(), "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)"); err != nil {
			t.Error(err)
		}
	})
	u := parse(t, server)
	u.Path = "/" + name
	return u.String()
}

// PostgresWithLimit is like [Postgres], for a role that may have only some connections. Limits spare a superuser.
func PostgresWithLimit(t testing.TB, conns int) string {
	t.Helper()
	admin, role, password := SQL(t, testenv.Postgres(t)), "mcpfw_"+strings.ToLower(rand.Text()), rand.Text()
	run := func(statement string, args ...any) {
		if _, err := admin.ExecContext(context.Background(), fmt.Sprintf(statement, args...)); err != nil {
			t.Fatal(err)
		}
	}
	run("CREATE ROLE %s LOGIN PASSWORD '%s'", role, password)
	t.Cleanup(func() { run("DROP ROLE %s", role) })
	u := parse(t, Postgres(t))
	run("ALTER DATABASE %s OWNER TO %s; ALTER DATABASE %[1]s CONNECTION LIMIT %[3]d", u.Path[1:], role, conns)
	u.User = url.UserPassword(role, password)
	return u.String()
}

// SQL opens a state's database directly, so that a test can inspect it or tamper with it.
func SQL(t testing.TB, state string) *sql.DB {
	t.Helper()
	driver, source := "pgx", state
	if !strings.Contains(state, "://") {
		driver, source = "sqlite", filepath.Join(state, "state.db")+"?_pragma=busy_timeout(30000)"
	}
	db, err := sql.Open(driver, source)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func parse(t testing.TB, state string) *url.URL {
	u, err := url.Parse(state)
	if err != nil {
		t.Fatal(err)
	}
	return u
}
