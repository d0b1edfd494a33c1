package database

import (
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
)

func TestPostgresSyncsWhereSynchronousCommitIsOff(t *testing.T) {
	state := teststate.Postgres(t)
	must.Get(teststate.SQL(t, state).ExecContext(t.Context(),
		`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET synchronous_commit = off', current_database()); END $$`))
	db := open(t, state)
	for i := range 10 {
		var written string
		must.Succeed(t, db.Write(t.Context(), Scope{}, func(tx *Tx) {
			tx.Exec(`INSERT INTO settings (name, value) VALUES ($1, '')`, Encode(i))
			tx.Query(`SELECT pg_current_wal_insert_lsn()::text`).One(&written)
		}))
		if !must.Get(db.Exists(t.Context(), `SELECT 1 WHERE pg_current_wal_flush_lsn() > $1::text::pg_lsn`, written)) {
			t.Fatal("a write returned before the server had flushed it")
		}
	}
}
