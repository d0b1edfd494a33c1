// Package database is the SQL layer under the store: SQLite or PostgreSQL, the schema, and group commit. Start at
// [DB.Read] and [DB.Update]. commit.go runs a transaction, and queue.go groups updates into one.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

// Package store re-exports and documents these errors, except ErrQuota, which means that an owner stores too much.
var (
	ErrUnavailable = errors.New("the state store cannot be reached")
	ErrNoSpace     = errors.New("its disk is full")
	ErrQuota       = errors.New("a bound is reached")
	ErrNotFound    = errors.New("not found")
)

const (
	queryTimeout = 5 * time.Second // for a transaction or a read
	writerConns  = 8               // for each process
	readerConns  = 4
)

// DB is an open database. It is safe for concurrent use, and several processes may share one database.
type DB struct {
	Dialect *Dialect
	Log     *slog.Logger
	// RunsMaintenance is true if this process runs the store's maintenance. A gateway does; other commands do not.
	RunsMaintenance atomic.Bool

	// The pools are separate so that slow queries neither delay a call nor look like an outage.
	writers, readers, prober *sql.DB

	health health
	queues queues
	erased atomic.Bool // whether SQLite's write-ahead log may still contain erased data
}

// Dialect contains everything that differs between SQLite and PostgreSQL.
type Dialect struct {
	LockIdleChain string // locks a hash chain that no other transaction is writing
	LockChain     string // locks the hash chain $1, and waits for it if necessary
	NextPosition  string // allocates the next sequence number for increments (engine.Position)

	// singleWriter means that a transaction locks the whole database, so one queue and one connection are enough.
	singleWriter bool
	types        *strings.Replacer // fills in the column types of a migration
	setup        string            // runs after the first migration
	begin        func(*Conn)
	skipLocked   string // ends a SELECT of rows to delete, so that it skips locked rows
	hasSchema    string
	isDiskFull   func(error) bool
}

// Open opens the database that `state` names: a directory, a postgres:// URL or, if empty, the user's state directory.
// It upgrades the schema as needed, and creates it unless mustExist is set.
func Open(ctx context.Context, state string, mustExist bool, log *slog.Logger) (*DB, error) {
	db := &DB{Log: log, queues: queues{byName: map[string]*queue{}}}
	var err error
	switch scheme, _, isURL := strings.Cut(state, "://"); {
	case !isURL:
		err = db.openSQLite(state, mustExist)
	case strings.EqualFold(scheme, "postgres") || strings.EqualFold(scheme, "postgresql"):
		err = db.openPostgres(strings.ToLower(scheme) + state[len(scheme):])
	default:
		err = fmt.Errorf("%s:// is not supported: give a directory or a postgres:// URL", scheme)
	}
	if err != nil {
		return nil, err
	}
	if err := db.migrate(ctx, migrations, mustExist); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func (db *DB) Close() error {
	db.StopWrites()
	db.TruncateWAL()
	return errors.Join(db.prober.Close(), db.readers.Close(), db.writers.Close())
}

// Read runs queries outside any transaction.
func (db *DB) Read(ctx context.Context, queries func(*Conn)) error {
	return db.readFrom(ctx, db.readers, queries)
}

// Get is [DB.Read] for queries that produce one value.
func Get[T any](ctx context.Context, db *DB, queries func(*Conn) T) (value T, err error) {
	err = db.Read(ctx, func(c *Conn) { value = queries(c) })
	return value, err
}

// Exists reports whether a query returns a row.
func (db *DB) Exists(ctx context.Context, query string, arg any) (bool, error) {
	return Get(ctx, db, func(c *Conn) bool { return c.Query(query+` LIMIT 1`, arg).One(new(int)) })
}

func (db *DB) readFrom(ctx context.Context, pool *sql.DB, queries func(*Conn)) error {
	if err := db.checkReachable(); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	conn, err := pool.Conn(limited)
	if err == nil {
		c := &Conn{ctx: limited, conn: conn}
		if db.Dialect.singleWriter {
			// No time-out: a local file does not hang, and the driver starts a goroutine for each cancellable statement.
			c.ctx = context.WithoutCancel(ctx)
		}
		queries(c)
		c.release()
		err = c.err
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return db.unavailable(err)
}

func limitPool(pool *sql.DB, conns int) *sql.DB {
	pool.SetMaxOpenConns(conns)
	pool.SetMaxIdleConns(conns)
	pool.SetConnMaxIdleTime(5 * time.Minute)
	return pool
}

type health struct {
	needsProbe atomic.Bool // PostgreSQL failed lately, so probe it before sending more work
	writesFail atomic.Bool // the last commit failed
	probes     singleflight.Group
}

// probeTimeout is how long a call waits to learn whether a failed database is back.
const probeTimeout = 500 * time.Millisecond

// unavailable records a failure of the database, and wraps it in ErrUnavailable.
func (db *DB) unavailable(err error) error {
	db.health.needsProbe.Store(!db.Dialect.singleWriter)
	if db.Dialect.isDiskFull(err) {
		return fmt.Errorf("%w: %w: %w", ErrUnavailable, ErrNoSpace, err)
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// checkReachable fails fast during an outage. Callers share one probe, so that they do not each wait for a time-out.
func (db *DB) checkReachable() error {
	if !db.health.needsProbe.Load() {
		return nil
	}
	probe := db.health.probes.DoChan("", func() (any, error) {
		// Close the idle connections, which may have died with the server.
		db.writers.SetMaxIdleConns(0)
		db.readers.SetMaxIdleConns(0)
		limitPool(db.writers, writerConns)
		limitPool(db.readers, readerConns)
		ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
		defer cancel()
		err := db.prober.PingContext(ctx)
		db.health.needsProbe.Store(err != nil)
		return nil, err
	})
	select {
	case result := <-probe:
		if result.Err != nil {
			return fmt.Errorf("%w: %w", ErrUnavailable, result.Err)
		}
		return nil
	case <-time.After(probeTimeout):
		return fmt.Errorf("%w: the database does not answer", ErrUnavailable)
	}
}

// recordWrite records whether a commit failed. In a gateway, it also logs the start and the end of an outage.
func (db *DB) recordWrite(err error) {
	wasFailing, logs := db.health.writesFail.Swap(err != nil), db.RunsMaintenance.Load()
	if logs && err != nil && !wasFailing {
		db.Log.Error("calls are denied until the state store works again", "error", err)
	} else if logs && err == nil && wasFailing {
		db.Log.Info("the state store works again")
	}
}

func (db *DB) WritesFail() bool { return db.health.writesFail.Load() }

// Ping checks that the database can be read.
func (db *DB) Ping(ctx context.Context) error {
	return db.readFrom(ctx, db.prober, func(c *Conn) { c.Query(`SELECT version FROM schema_version`).One(new(int)) })
}
