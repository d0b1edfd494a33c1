package database

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/teststate"
)

func open(t *testing.T, state string) *DB {
	db, err := Open(t.Context(), state, false, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestMigration(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		db := open(t, state)
		broken := append(migrations[:len(migrations):len(migrations)], `CREATE TABLE later (n BIGINT); CREATE TABLE events (n BIGINT)`)
		wantError(t, db.migrate(t.Context(), broken, false), "write its schema")
		open(t, state) // the failure left the old version whole

		broken[len(migrations)] = `CREATE TABLE later (n BIGINT)`
		check(t, db.migrate(t.Context(), broken, false))
		_, err := Open(t.Context(), state, false, slog.New(slog.DiscardHandler))
		wantError(t, err, fmt.Sprintf("schema version %d, and this mcpfw knows versions up to %d", len(broken), len(migrations)))
	})
}
