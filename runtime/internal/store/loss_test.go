//go:build unix

package store

import (
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
)

func appendCall(t *testing.T, s *Store) error {
	return s.Audit.Append(t.Context(), call(time.Now(), "a", "t", lang.Allow))
}

// copyFiles runs cp, because a process that closes one of SQLite's files loses its locks on it.
func copyFiles(args ...string) error { return exec.Command("cp", args...).Run() }

// openUsed opens a state that has events both in its main file and in its write-ahead log.
func openUsed(t *testing.T) (s *Store, path string) {
	dir := filepath.Join(t.TempDir(), "state")
	s = open(t, dir)
	must.Succeed(t, errors.Join(appendCall(t, s), s.Close()))
	s = open(t, dir)
	must.Succeed(t, errors.Join(appendCall(t, s), appendCall(t, s)))
	return s, filepath.Join(dir, "state.db")
}

func cutBy(path string, bytes int64) error {
	return os.Truncate(path, must.Get(os.Stat(path)).Size()-bytes)
}

// fileLosses returns ways to lose data, given the path of state.db.
func fileLosses(t *testing.T) map[string]func(path string) error {
	other := t.TempDir()
	must.Succeed(t, open(t, other).Close())
	other = filepath.Join(other, "state.db")
	return map[string]func(string) error{
		"deleted":         os.Remove,
		"renamed":         func(p string) error { return os.Rename(p, p+".old") },
		"emptied":         func(p string) error { return os.Truncate(p, 0) },
		"cut to a byte":   func(p string) error { return os.Truncate(p, 1) },
		"cut to 4 pages":  func(p string) error { return os.Truncate(p, 4*4096) },
		"cut by a byte":   func(p string) error { return cutBy(p, 1) },
		"overwritten":     func(p string) error { return copyFiles(other, p) },
		"replaced":        func(p string) error { return errors.Join(os.Remove(p), copyFiles(other, p)) },
		"log deleted":     func(p string) error { return os.Remove(p + "-wal") },
		"log emptied":     func(p string) error { return os.Truncate(p+"-wal", 0) },
		"log cut by some": func(p string) error { return cutBy(p+"-wal", 100) },
	}
}

func wantLost(t *testing.T, errs ...error) {
	t.Helper()
	for i, err := range errs {
		if !errors.Is(err, ErrLost) {
			t.Errorf("step %d: got %v, want a loss", i, err)
		}
	}
}

func TestFilesThatAreLostInUse(t *testing.T) {
	losses := fileLosses(t)
	losses["directory renamed"] = func(p string) error { return os.Rename(filepath.Dir(p), filepath.Dir(p)+".old") }
	losses["index deleted"] = func(p string) error { return os.Remove(p + "-shm") }
	for name, lose := range losses {
		t.Run(name+", then a ping", func(t *testing.T) {
			s, path := openUsed(t)
			must.Succeed(t, lose(path))
			wantLost(t, s.Ping(t.Context()), appendCall(t, s))
		})
		t.Run(name+", then a write", func(t *testing.T) {
			s, path := openUsed(t)
			must.Succeed(t, lose(path))
			wantLost(t, appendCall(t, s), appendCall(t, s), s.Ping(t.Context()))
		})
	}
}

func TestFilesThatAreLostDuringATransaction(t *testing.T) {
	losses := fileLosses(t)
	for _, name := range []string{"deleted", "emptied", "log deleted", "log emptied"} {
		s, path := openUsed(t)
		wantLost(t, s.Update(t.Context(), Scope{}, func(tx *Tx) error {
			tx.Audit.Append(call(time.Now(), "a", "t", lang.Allow).Encode())
			return losses[name](path)
		}))
	}
}

func TestFilesThatAreLostBetweenRuns(t *testing.T) {
	s, path := openUsed(t)
	killed := t.TempDir() // as a kill would leave the directory
	must.Succeed(t, errors.Join(copyFiles("-R", filepath.Dir(path)+"/.", killed), s.Close()))
	for when, dir := range map[string]string{"a kill": killed, "a stop": filepath.Dir(path)} {
		for name, lose := range fileLosses(t) {
			if when == "a stop" && strings.HasPrefix(name, "log") {
				continue // there is no log
			}
			t.Run(name+" after "+when, func(t *testing.T) {
				state := t.TempDir()
				must.Succeed(t, errors.Join(copyFiles("-R", dir+"/.", state), lose(filepath.Join(state, "state.db"))))
				_, first := Open(t.Context(), state, Options{})
				_, second := Open(t.Context(), state, Options{})
				wantLost(t, first, second)
			})
		}
		must.Succeed(t, appendCall(t, open(t, dir)))
	}
}

func TestAnEmptyFileWithNoMarkerIsRefused(t *testing.T) {
	state := t.TempDir()
	must.Succeed(t, os.WriteFile(filepath.Join(state, "state.db"), nil, 0o600))
	_, err := Open(t.Context(), state, Options{})
	wantLost(t, err)
}

func TestABackupOpensOnceTheMarkerIsDeleted(t *testing.T) {
	s, path := openUsed(t)
	state, backup := filepath.Dir(path), filepath.Join(t.TempDir(), "backup.db")
	db := teststate.SQL(t, state)
	must.Get(db.ExecContext(t.Context(), `VACUUM INTO $1`, backup))
	must.Succeed(t, errors.Join(db.Close(), appendCall(t, s), s.Close(), os.Rename(backup, path)))
	_, err := Open(t.Context(), state, Options{})
	wantLost(t, err)
	must.Succeed(t, os.Remove(path+"-marker"))
	if v := must.Get(open(t, state).Audit.Verify(t.Context(), nil)); !v.OK || v.Events != 3 {
		t.Errorf("verification = %+v", v)
	}
}

func TestAStateThatIsTurnedBackInUse(t *testing.T) {
	s, path := openUsed(t)
	must.Get(teststate.SQL(t, filepath.Dir(path)).ExecContext(t.Context(), `UPDATE chains SET seq = 0, tail = NULL`))
	wantLost(t, appendCall(t, s))
}

func TestFilesThatSQLiteShrinksAreNotLost(t *testing.T) {
	s, path := openUsed(t)
	other := teststate.SQL(t, filepath.Dir(path))
	for _, statement := range []string{`CREATE TABLE big AS SELECT zeroblob(100000)`, `DROP TABLE big; VACUUM`} {
		must.Get(other.ExecContext(t.Context(), statement))
		must.Succeed(t, appendCall(t, s))
		must.Get(other.ExecContext(t.Context(), `PRAGMA wal_checkpoint(TRUNCATE)`))
		must.Succeed(t, errors.Join(s.Ping(t.Context()), appendCall(t, s)))
	}
}

func TestTablesThatAreLostInUse(t *testing.T) {
	for _, statement := range []string{`DROP TABLE chains`, `TRUNCATE settings, histories, marks`, `DROP DATABASE`} {
		t.Run(statement, func(t *testing.T) {
			state := teststate.Postgres(t)
			s, admin := open(t, state), teststate.SQL(t, state)
			if statement == `DROP DATABASE` {
				statement += " " + must.Get(url.Parse(state)).Path[1:] + " WITH (FORCE)"
				admin = teststate.SQL(t, testenv.Postgres(t))
			}
			must.Get(admin.ExecContext(t.Context(), statement))
			wantLost(t, appendCall(t, s), s.Ping(t.Context()))
		})
	}
}
