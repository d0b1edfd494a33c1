package store

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

var postgresDialect = &dialect{
	types: strings.NewReplacer("BYTES", "BYTEA", "ROWID", "BIGINT", "CLUSTERED", "", "ORDERED", `COLLATE "C"`),
	setup: `CREATE SEQUENCE positions`,
	begin: func(c *session) {
		// Each statement must see what the last holder of a lock committed, and a
		// replica that freezes or is cut off must not keep its locks.
		c.once(`BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s'`)
	},
	commit: func(c *session, durable bool) {
		if durable {
			c.once(`SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`)
		}
		c.once(`COMMIT`)
	},
	lock:       `SELECT pg_advisory_xact_lock(n) FROM unnest($1::bigint[]) AS n`,
	freeChain:  `SELECT chain, seq, head FROM chains ORDER BY chain LIMIT 1 FOR UPDATE SKIP LOCKED`,
	waitChain:  `SELECT chain, seq, head FROM chains WHERE chain = $1 FOR UPDATE`,
	skipLocked: ` FOR UPDATE SKIP LOCKED`,
	position:   `SELECT nextval('positions')`,
	hasSchema:  `SELECT count(*) > 0 FROM pg_tables WHERE tablename = 'schema_version' AND schemaname = current_schema()`,
	noSpace: func(err error) bool {
		const diskFull = "53100"
		e, ok := errors.AsType[*pgconn.PgError](err)
		return ok && e.Code == diskFull
	},
}

func (s *Store) openPostgres(url string) error {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's message may repeat the password.
		return errors.New("the URL cannot be read: write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, with special characters percent-encoded")
	}
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "mcpfw")
	// A reader's connection may date from before a restart of the server. A writer finds out at BEGIN, and tries again.
	checked := stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return true })
	s.dialect, s.writers, s.readers = postgresDialect, stdlib.OpenDB(*config), stdlib.OpenDB(*config, checked)
	limitPool(s.writers, writerConns)
	limitPool(s.readers, readerConns)
	s.prober = stdlib.OpenDB(*config, checked)
	limitPool(s.prober, 1)
	return nil
}
