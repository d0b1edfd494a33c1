package database

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

var postgresDialect = &Dialect{
	LockIdleChain: `SELECT chain, seq, head FROM chains ORDER BY chain LIMIT 1 FOR UPDATE SKIP LOCKED`,
	LockChain:     `SELECT chain, seq, head FROM chains WHERE chain = $1 FOR UPDATE`,
	NextPosition:  `SELECT nextval('positions')`,

	types: strings.NewReplacer("BYTES", "BYTEA", "ROWID", "BIGINT", "CLUSTERED", "", "ORDERED", `COLLATE "C"`),
	setup: `CREATE SEQUENCE positions`,
	begin: func(c *Conn) {
		// READ COMMITTED lets each statement see what a lock's previous holder committed. The time-out frees the locks
		// of a replica that freezes or loses its connection. Every synchronous_commit but off waits for the local disk.
		c.execScript(`BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s';
			SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`)
	},
	skipLocked: ` FOR UPDATE SKIP LOCKED`,
	hasSchema:  `SELECT 1 FROM pg_tables WHERE tablename = 'schema_version' AND schemaname = current_schema()`,
	isDiskFull: func(err error) bool {
		e, ok := errors.AsType[*pgconn.PgError](err)
		return ok && e.Code == "53100" // disk_full
	},
}

func (db *DB) openPostgres(url string) error {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's own message may repeat the password.
		return errors.New("the URL cannot be read: write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, " +
			"with special characters percent-encoded")
	}
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "mcpfw")
	// A pooled connection may date from before a restart of the server. Readers ping first; writers retry BEGIN.
	pingFirst := stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return true })
	db.Dialect = postgresDialect
	db.writers = limitPool(stdlib.OpenDB(*config), writerConns)
	db.readers = limitPool(stdlib.OpenDB(*config, pingFirst), readerConns)
	db.prober = limitPool(stdlib.OpenDB(*config, pingFirst), 1)
	return nil
}
