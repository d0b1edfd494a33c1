package database

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

var postgresDialect = &Dialect{
	LockIdleChain: `SELECT chain, seq, head, tail FROM chains ORDER BY chain LIMIT 1 FOR UPDATE SKIP LOCKED`,
	LockChain:     `SELECT chain, seq, head, tail FROM chains WHERE chain = $1 FOR UPDATE`,
	NextPosition:  `SELECT nextval('positions')`,
	FindText:      `strpos`,
	Numbers:       `unnest(translate($1::text, '[]', '{}')::bigint[]) AS value`,

	types: strings.NewReplacer("BYTES", "BYTEA", "ROWID", "BIGINT", "CLUSTERED", "", "ORDERED", `COLLATE "C"`,
		"POSTGRES", "", "SQLITE", "--"),
	setup:      `CREATE SEQUENCE positions`,
	begin:      beginPostgres,
	skipLocked: ` FOR UPDATE SKIP LOCKED`,
	hasSchema:  `SELECT 1 FROM pg_tables WHERE tablename = 'schema_version' AND schemaname = current_schema()`,
	isDiskFull: func(err error) bool { return hasSQLState(err, "53100") }, // disk_full
	// These are invalid_catalog_name and undefined_table.
	isLoss: func(err error) bool { return hasSQLState(err, "3D000", "42P01") },
}

// Replan returns a statement's arguments, marked so that PostgreSQL plans it for these values and for its tables' present
// size. A cached plan for a list or a LIMIT is only a guess, and often reads the whole table.
func (d *Dialect) Replan(args ...any) []any {
	if d.singleWriter {
		return args
	}
	return append([]any{pgx.QueryExecModeExec}, args...)
}

func hasSQLState(err error, codes ...string) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, e.Code)
}

// beginPostgres takes one round trip. It sets nothing beyond the transaction, because a pooler shares the session.
func beginPostgres(db *DB, c *Conn) {
	// READ COMMITTED lets each statement see what a lock's previous holder committed. The time-out frees the locks
	// of a replica that freezes or loses its connection. Every synchronous_commit but off waits for the local disk.
	const begin = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s';
		SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';`
	if db.id == "" || c.err != nil {
		c.execScript(begin)
		return
	}
	var id string
	c.err = c.conn.Raw(func(conn any) error {
		const script = begin + `SELECT encode((` + selectID + `), 'escape')`
		results, err := conn.(*stdlib.Conn).Conn().PgConn().Exec(c.ctx, script).ReadAll()
		if err == nil {
			id = string(results[len(results)-1].Rows[0][0])
		}
		return err
	})
	db.checkID(c, id)
}

func (db *DB) openPostgres(url string) error {
	config, err := parsePostgresURL(url)
	if err == nil {
		db.Dialect, db.pool = postgresDialect, newPostgresPool(config)
	}
	return err
}

func parsePostgresURL(url string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's own message may repeat the password.
		return nil, errors.New("the URL cannot be read, or a file that it names: " +
			"write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, with special characters percent-encoded")
	}
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "mcpfw")
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, queryTimeout) // database/sql also connects in the background
	requireTLS(&config.Config, url)
	return config, nil
}
