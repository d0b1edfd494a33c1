package store

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const sqliteFile = "state.db"

var sqliteDialect = &dialect{
	types:     strings.NewReplacer("BYTES", "BLOB", "ROWID", "INTEGER", "CLUSTERED", "WITHOUT ROWID", "ORDERED", ""),
	setup:     `CREATE TABLE positions (n BIGINT NOT NULL); INSERT INTO positions VALUES (0)`,
	oneWriter: true,
	begin:     beginSQLite,
	commit:    commitSQLite,
	freeChain: `SELECT chain, seq, head FROM chains WHERE chain = 1`,
	waitChain: `SELECT chain, seq, head FROM chains WHERE chain = $1`,
	position:  `UPDATE positions SET n = n + 1 RETURNING n`,
	hasSchema: `SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'schema_version'`,
	drain:     `PRAGMA wal_checkpoint(PASSIVE)`,
	tidy:      `PRAGMA wal_checkpoint(TRUNCATE)`,
	noSpace:   func(err error) bool { return sqliteCode(err) == sqlite3.SQLITE_FULL },
}

func (s *Store) openSQLite(dir string, mustExist bool) (err error) {
	if dir == "" {
		if dir, err = defaultDir(); err != nil {
			return fmt.Errorf("%w: name a directory with --state", err)
		}
	}
	path, err := filepath.Abs(filepath.Join(dir, sqliteFile))
	if err != nil {
		return err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file: --state takes a directory", dir)
	}
	switch _, err = os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist) && mustExist:
		return fmt.Errorf("%s holds none: give the --state of `mcpfw serve`, which makes it", dir)
	case errors.Is(err, fs.ErrNotExist):
		err = createPrivate(path)
	case err == nil:
		err = os.Chmod(path, 0o600) // a restored backup may be open to others
	}
	if err != nil {
		return err
	}
	s.dialect = sqliteDialect
	// The writer waits in beginSQLite: SQLite's own pauses grow so long that a busy process starves the others.
	if s.writers, err = openFile(path, "busy_timeout(0)", "secure_delete(on)", "wal_autocheckpoint(16000)", "journal_size_limit(83886080)"); err != nil {
		return err
	}
	wait := fmt.Sprintf("busy_timeout(%d)", patience.Milliseconds())
	if s.readers, err = openFile(path, wait); err != nil {
		return err
	}
	s.prober, err = openFile(path, wait)
	return err
}

// createPrivate makes the file for its owner alone. SQLite gives its side files the same mode.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return f.Close()
}

func openFile(path string, pragmas ...string) (*sql.DB, error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	uri.RawQuery = url.Values{"_pragma": pragmas}.Encode()
	db, err := sql.Open("sqlite", uri.String())
	if err == nil {
		limitPool(db, readerConns)
	}
	return db, err
}

// beginSQLite takes the write lock at once: a transaction that asks for it later fails if another process wrote meanwhile.
func beginSQLite(c *session) {
	for start := time.Now(); ; c.err = nil {
		if !c.ready {
			c.once(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL`)
			c.ready = c.err == nil
		}
		if c.exec(`BEGIN IMMEDIATE`); sqliteCode(c.err) != sqlite3.SQLITE_BUSY || time.Since(start) > cmp.Or(c.patience, patience) {
			return
		}
		time.Sleep(100*time.Microsecond + rand.N(time.Millisecond))
	}
}

// commitSQLite leaves a commit to the operating system, where it survives the end of the process, unless it must be durable.
// SQLite's own setting for that cannot change within a transaction; syncing its log is what the setting does.
func commitSQLite(c *session, durable bool) {
	if c.exec(`COMMIT`); !durable {
		return
	}
	var path string
	if c.query(`SELECT file FROM pragma_database_list WHERE name = 'main'`).one(&path) {
		log, err := os.OpenFile(path+"-wal", os.O_WRONLY, 0) // SQLite holds no lock on this file, so closing it drops none
		if c.fail(err); err == nil {
			c.fail(errors.Join(log.Sync(), log.Close()))
		}
	}
}

func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}
