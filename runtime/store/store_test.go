package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
)

func open(t testing.TB, state string) *Store {
	t.Helper()
	s, err := Open(t.Context(), state, Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func onBoth(t *testing.T, test func(t *testing.T, s *Store)) {
	teststate.Each(t, func(t *testing.T, state string) { test(t, open(t, state)) })
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is for calls whose error a test does not expect.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func call(at time.Time, caller, tool string, verdict lang.Verdict) Event {
	return Event{Kind: KindCall, Time: at, Request: NewRequestID(at), Caller: caller, Run: caller, Surface: lang.SurfaceMCP, Tool: tool, Verdict: verdict}
}

func TestProcessesThatStartTogetherShareOneSchemaAndSecret(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		secrets := make([][]byte, 6)
		var wg sync.WaitGroup
		for i := range secrets {
			wg.Go(func() {
				s, err := Open(t.Context(), state, Options{})
				if err != nil {
					t.Error(err)
					return
				}
				defer s.Close()
				secrets[i] = must(s.Secret(t.Context(), "x"))
			})
		}
		wg.Wait()
		for _, secret := range secrets {
			if len(secret) != 32 || !bytes.Equal(secret, secrets[0]) {
				t.Fatalf("the secrets differ: %x", secrets)
			}
		}
	})
}

func TestMigration(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s := open(t, state)
		broken := append(migrations[:len(migrations):len(migrations)], `CREATE TABLE later (n BIGINT); CREATE TABLE events (n BIGINT)`)
		wantError(t, s.migrate(t.Context(), broken, false), "write its schema")
		open(t, state) // the failure left the old version whole

		broken[len(migrations)] = `CREATE TABLE later (n BIGINT)`
		check(t, s.migrate(t.Context(), broken, false))
		_, err := Open(t.Context(), state, Options{})
		wantError(t, err, fmt.Sprintf("schema version %d, and this mcpfw knows versions up to %d", len(broken), len(migrations)))
	})
}

func TestReadingCommandsCreateNothing(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		for range 2 {
			_, err := Open(t.Context(), state, Options{MustExist: true})
			wantError(t, err, "holds none")
		}
	})
}

func TestBadStates(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, sqliteFile), bytes.Repeat([]byte("text "), 1000), 0o600))
	for state, want := range map[string]string{
		dir:                                 "not a database",
		filepath.Join(dir, sqliteFile):      "is a file",
		"mysql://localhost/db":              "mysql:// is not supported",
		"postgres://u:hunter2%zz@127.0.0.1": "the URL cannot be read",
	} {
		_, err := Open(t.Context(), state, Options{})
		if wantError(t, err, want); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error shows the password: %v", err)
		}
	}
}

func TestOnlyItsOwnerCanReadTheState(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such modes")
	}
	home := filepath.Join(t.TempDir(), "odd ?#% name")
	t.Setenv("XDG_STATE_HOME", home)
	check(t, open(t, "").Append(t.Context(), call(time.Now(), "a", "t", lang.Allow)))
	dir := filepath.Join(home, "mcpfw")
	for _, name := range []string{"", sqliteFile, sqliteFile + "-wal", sqliteFile + "-shm"} {
		if mode := must(os.Stat(filepath.Join(dir, name))).Mode().Perm(); mode&0o077 != 0 {
			t.Errorf("%q has mode %v", name, mode)
		}
	}
}

func TestWritersInSeveralProcessesLoseNothing(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		stores := []*Store{open(t, state), open(t, state), open(t, state)}
		var wg sync.WaitGroup
		for i := range 24 {
			wg.Go(func() {
				for range 25 {
					if err := stores[i%3].Append(t.Context(), call(time.Now(), "a", "t", lang.Allow)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		for _, s := range stores {
			wg.Go(func() {
				if tools := must(s.Tools(t.Context(), Filter{})); len(tools) != 1 || tools[0].Calls != 600 {
					t.Errorf("tools = %+v", tools)
				}
			})
		}
		wg.Wait()
		if v := must(stores[0].Verify(t.Context(), nil)); !v.OK || v.Events != 600 {
			t.Errorf("verification = %+v", v)
		}
	})
}

func TestCloseCommitsWhatIsQueued(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s := open(t, state)
		s.AppendSoon(call(time.Now(), "a", "t", lang.Allow))
		check(t, s.Close())
		if err := s.Append(t.Context(), Event{}); !errors.Is(err, ErrUnavailable) {
			t.Errorf("a closed store gave %v", err)
		}
		if page := must(open(t, state).Events(t.Context(), Filter{})); len(page.Events) != 1 {
			t.Errorf("events = %+v", page)
		}
	})
}

func TestAPanicUndoesItsTransactionAndNoOther(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		err := s.Update(t.Context(), Scope{}, func(tx *Tx) error {
			tx.Append(call(time.Now(), "a", "lost", lang.Allow).Entry())
			check(t, tx.Keep(Note{Kind: "k", Expires: time.Now().Add(time.Hour)}))
			panic("boom")
		})
		wantError(t, err, "boom")
		check(t, s.Append(t.Context(), call(time.Now(), "a", "kept", lang.Allow)))
		if page := must(s.Events(t.Context(), Filter{})); len(page.Events) != 1 || page.Events[0].Tool != "kept" {
			t.Errorf("events = %+v", page)
		}
		if _, err := s.Note(t.Context(), "", "k", ""); !errors.Is(err, ErrNotFound) {
			t.Errorf("the note is there: %v", err)
		}
	})
}

func TestUnrelatedCallersDoNotWait(t *testing.T) {
	s := open(t, teststate.Postgres(t))
	inside, release, done := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		done <- s.Update(t.Context(), Scope{Lane: "slow", Locks: []Lock{{1}}}, func(tx *Tx) error {
			tx.Append(call(time.Now(), "slow", "t", lang.Allow).Entry())
			tx.appendEntries() // so that it holds a chain too
			tx.entries = nil
			close(inside)
			<-release
			return nil
		})
	}()
	<-inside
	err := s.Update(t.Context(), Scope{Lane: "other", Locks: []Lock{{2}}}, func(tx *Tx) error {
		tx.Append(call(time.Now(), "other", "t", lang.Allow).Entry())
		return nil
	})
	close(release)
	check(t, errors.Join(err, <-done))
	if v := must(s.Verify(t.Context(), nil)); !v.OK || len(v.Heads) != 2 {
		t.Errorf("verification = %+v", v)
	}
}
