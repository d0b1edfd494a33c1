package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const sqliteFile = "state.db"

var sqliteDialect = &Dialect{
	LockIdleChain: `SELECT chain, seq, head, tail FROM chains WHERE chain = 1`,
	LockChain:     `SELECT chain, seq, head, tail FROM chains WHERE chain = $1`,
	NextPosition:  `UPDATE positions SET n = n + 1 RETURNING n`,
	FindText:      `instr`,
	Numbers:       `json_each($1)`,
	singleWriter:  true,

	types: strings.NewReplacer("BYTES", "BLOB", "ROWID", "INTEGER", "CLUSTERED", "WITHOUT ROWID", "ORDERED", "",
		"POSTGRES", "--", "SQLITE", ""),
	setup:      `CREATE TABLE positions (n BIGINT NOT NULL); INSERT INTO positions VALUES (0)`,
	begin:      beginSQLite,
	hasSchema:  `SELECT 1 FROM sqlite_schema WHERE name = 'schema_version'`,
	isDiskFull: func(err error) bool { return hasCode(err, sqlite3.SQLITE_FULL) },
	isLoss: func(err error) bool {
		return hasCode(err, sqlite3.SQLITE_CORRUPT) || hasCode(err, sqlite3.SQLITE_NOTADB)
	},
}

// ResolveDir returns dir or, if that is empty, the user's state directory for mcpfw.
func ResolveDir(dir string) (string, error) {
	switch xdg := os.Getenv("XDG_STATE_HOME"); {
	case dir != "":
		return dir, nil
	case filepath.IsAbs(xdg):
		return filepath.Join(xdg, "mcpfw"), nil
	case runtime.GOOS == "windows":
		local, err := os.UserCacheDir() // %LocalAppData%
		return filepath.Join(local, "mcpfw"), err
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "mcpfw"), err
}

func (db *DB) openSQLite(dir string, mustExist bool) error {
	db.Dialect = sqliteDialect
	dir, err := ResolveDir(dir)
	if err != nil {
		return fmt.Errorf("%w: name a directory with --state", err)
	}
	path, err := filepath.Abs(filepath.Join(dir, sqliteFile))
	if err != nil {
		return err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file: --state takes a directory", dir)
	}
	db.files, err = openFiles(path, mustExist)
	if err != nil {
		return err
	}
	_, _ = sqlite.Fdatasync(true) // where there is no fdatasync, fsync is as safe
	open := func(conns int, pragmas ...string) *sql.DB {
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
		// On macOS, only fullfsync makes a sync reach the disk.
		uri.RawQuery = url.Values{"_pragma": append(pragmas, "fullfsync(on)")}.Encode()
		pool, _ := sql.Open("sqlite", uri.String()) // this does not connect yet, and fails only for an unknown driver
		pool.SetMaxOpenConns(conns)
		pool.SetMaxIdleConns(conns)
		pool.SetConnMaxIdleTime(maxIdleTime)
		return pool
	}
	wait := fmt.Sprintf("busy_timeout(%d)", db.timeout.Milliseconds())
	db.pool = sqlitePool{
		// The writer retries in beginSQLite, because SQLite's own back-off lets a busy process starve the others.
		// A short log is soon written over, and a sync costs less if its file has not grown.
		writing: open(2, "busy_timeout(0)", "secure_delete(on)", "wal_autocheckpoint(1000)", "journal_size_limit(83886080)"),
		reading: open(readerConns, wait),
		probing: open(readerConns, wait),
	}
	return nil
}

// sqlitePool has separate connections for each purpose.
type sqlitePool [probing + 1]*sql.DB

func (p sqlitePool) connect(ctx context.Context, use purpose) *Conn {
	conn, err := p[use].Conn(ctx)
	return &Conn{ctx: ctx, conn: conn, err: err}
}

func (sqlitePool) closeIdle() {} // they have no server to die with

func (p sqlitePool) Close() error {
	return errors.Join(p[probing].Close(), p[reading].Close(), p[writing].Close())
}

// beginSQLite takes the write lock at once. A transaction that took it later would fail if another process wrote first.
func beginSQLite(db *DB, c *Conn) {
	for start := time.Now(); c.err == nil; c.err = nil {
		if !c.pragmasSet {
			// With FULL, a commit is synced before any other connection can see it, and is undone if the sync fails.
			c.execScript(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL`)
			c.pragmasSet = c.err == nil
		}
		c.Exec(`BEGIN IMMEDIATE`)
		if !hasCode(c.err, sqlite3.SQLITE_BUSY) || time.Since(start) > c.lockTimeout {
			break
		}
		// The pauses grow, or dozens of waiting processes would take the processors from the one that has the lock.
		time.Sleep(100*time.Microsecond + rand.N(time.Millisecond+min(time.Since(start)/8, 50*time.Millisecond)))
	}
	db.files.beforeWrite(c)
}

// CheckpointWAL copies SQLite's write-ahead log into the database, without blocking writers. That shortens the
// automatic checkpoint, which delays a commit when the log is full.
func (db *DB) CheckpointWAL(ctx context.Context) error {
	if !db.Dialect.singleWriter {
		return nil
	}
	return db.Read(ctx, func(c *Conn) { c.execScript(`PRAGMA wal_checkpoint(PASSIVE)`) })
}

// TruncateWAL empties SQLite's write-ahead log if the log may contain erased data.
// It does not wait for other work: if the database is busy, the next call tries again.
func (db *DB) TruncateWAL() {
	erased := db.erased.Swap(false)
	if !erased || !db.Dialect.singleWriter || db.health.lost.Load() != nil {
		return
	}
	var busy bool
	c := db.pool.connect(context.Background(), writing)
	c.Query(`PRAGMA wal_checkpoint(TRUNCATE)`).One(&busy, new(int), new(int))
	c.release()
	if busy || c.err != nil {
		db.erased.Store(true)
	}
}

func hasCode(err error, code int) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code()&0xff == code
}
