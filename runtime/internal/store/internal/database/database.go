// Package database is the SQL layer under the store: SQLite or PostgreSQL, the schema, and group commit. Start at
// [DB.Read] and [DB.Update]. commit.go runs a transaction, and queue.go groups updates into one.
package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// Package store re-exports and documents these errors, except ErrQuota, which means that an owner stores too much.
var (
	ErrUnavailable = errors.New("the state store is unavailable")
	ErrNoSpace     = errors.New("its disk is full")
	ErrLost        = errors.New("its data is lost")
	ErrQuota       = errors.New("a bound is reached")
	ErrNotFound    = errors.New("not found")
)

const (
	queryTimeout = 5 * time.Second // the default of [Options.Timeout]
	writerConns  = 8               // for each process
	readerConns  = 4
	maxIdleTime  = 5 * time.Minute // of a connection
)

type Options struct {
	Log       *slog.Logger
	MustExist bool          // return an error instead of creating a new database
	Timeout   time.Duration // for a transaction or a read, with its wait for other processes
}

// DB is an open database. It is safe for concurrent use, and several processes may share one database.
type DB struct {
	Dialect *Dialect
	Log     *slog.Logger
	Clock   Clock
	// RunsMaintenance is true if this process runs the store's maintenance. A gateway does; other commands do not.
	RunsMaintenance atomic.Bool

	timeout time.Duration
	id      string // see [stamp]
	pool    pool
	files   *stateFiles // nil for PostgreSQL
	health  health
	queues  queues
	erased  atomic.Bool // whether SQLite's write-ahead log may still contain erased data
}

// A pool hands out connections. Each purpose has its own share, so that slow queries neither delay a call nor look like
// an outage.
type pool interface {
	// connect returns a connection, which must be released even if it has failed.
	connect(context.Context, purpose) *Conn
	closeIdle()
	Close() error
}

type purpose int

const (
	writing purpose = iota
	reading
	probing
)

// Dialect contains everything that differs between SQLite and PostgreSQL.
type Dialect struct {
	LockIdleChain string // locks a hash chain that no other transaction is writing
	LockChain     string // locks the hash chain $1, and waits for it if necessary
	NextPosition  string // allocates the next sequence number for increments (engine.Position)
	FindText      string // the function that returns the place of its second argument in its first, or 0
	Numbers       string // a table whose column `value` has the integers of the JSON array $1

	// singleWriter means that a transaction locks the whole database, so one queue and one connection are enough.
	singleWriter bool
	types        *strings.Replacer // fills in the column types of a migration
	setup        string            // runs after the first migration
	begin        func(*DB, *Conn)  // also checks that the state is still the one that was opened
	skipLocked   string            // ends a SELECT of rows to delete, so that it skips locked rows
	hasSchema    string
	isDiskFull   func(error) bool
	isLoss       func(error) bool
}

// Open opens the database that `state` names: a directory, a postgres:// URL or, if empty, the user's state directory.
// It upgrades the schema as needed, and creates it unless MustExist is set.
func Open(ctx context.Context, state string, options Options) (*DB, error) {
	db := &DB{
		Log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), timeout: cmp.Or(options.Timeout, queryTimeout),
		queues: queues{byName: map[string]*queue{}},
	}
	var err error
	switch scheme, _, isURL := strings.Cut(state, "://"); {
	case !isURL:
		err = db.openSQLite(state, options.MustExist)
	case strings.EqualFold(scheme, "postgres") || strings.EqualFold(scheme, "postgresql"):
		err = db.openPostgres(strings.ToLower(scheme) + state[len(scheme):])
	default:
		err = fmt.Errorf("%s:// is not supported: give a directory or a postgres:// URL", scheme)
	}
	if err == nil {
		err = db.prepare(ctx, options.MustExist)
		if err != nil {
			db.Close()
		}
	}
	if errors.Is(err, ErrLost) && db.Dialect.singleWriter {
		err = fmt.Errorf("%w\nmove the directory away to start with an empty state; to restore a backup, "+
			"then copy it into a new one as %s", err, sqliteFile)
	}
	if err != nil {
		return nil, err
	}
	return db, nil
}

// prepare brings the schema up to date, and reads what the process keeps in memory.
func (db *DB) prepare(ctx context.Context, mustExist bool) error {
	if err := db.migrate(ctx, migrations, mustExist); err != nil {
		return err
	}
	if err := db.identify(ctx); err != nil {
		return err
	}
	if err := db.Read(ctx, db.startClock); err != nil {
		return err
	}
	if err := db.files.watch(ctx, db.pool); err != nil {
		return db.unavailable(err)
	}
	return nil
}

func (db *DB) Close() error {
	db.StopWrites()
	db.TruncateWAL()
	db.files.close()
	return db.pool.Close()
}

// Dir returns the directory of an SQLite database, or "" for PostgreSQL.
func (db *DB) Dir() string {
	if db.files == nil {
		return ""
	}
	return filepath.Dir(db.files.path)
}

// Read runs queries outside any transaction.
func (db *DB) Read(ctx context.Context, queries func(*Conn)) error {
	return db.read(ctx, reading, queries)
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

func (db *DB) read(ctx context.Context, use purpose, queries func(*Conn)) error {
	if err := db.checkReachable(); err != nil {
		return err
	}
	if err := db.files.checkPresent(); err != nil {
		return db.unavailable(err)
	}
	limited, cancel := context.WithTimeout(ctx, db.timeout)
	defer cancel()
	c := db.pool.connect(limited, use)
	if c.err == nil {
		if db.Dialect.singleWriter {
			// No time-out: a local file does not hang, and the driver starts a goroutine for each cancellable statement.
			c.ctx = context.WithoutCancel(ctx)
		}
		queries(c)
	}
	c.release()
	switch {
	case c.err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return db.unavailable(c.err)
}
