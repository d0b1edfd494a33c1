package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
)

const sqliteFile = "state.db"

func open(t testing.TB, state string) *Store {
	t.Helper()
	s, err := Open(t.Context(), state, Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func onEachDatabase(t *testing.T, test func(t *testing.T, s *Store)) {
	teststate.Each(t, func(t *testing.T, state string) { test(t, open(t, state)) })
}

// must panics on an error that the test does not expect.

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

var epoch = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

func call(at time.Time, caller, tool string, verdict lang.Verdict) audit.Event {
	return audit.Event{
		Kind: audit.KindCall, Time: at, Request: audit.NewRequestID(at), Caller: caller, Run: caller,
		Surface: lang.SurfaceMCP, Tool: tool, Verdict: verdict,
	}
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
				secrets[i] = must.Get(s.Secrets.Get(t.Context(), "x"))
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
	must.Succeed(t, os.WriteFile(filepath.Join(dir, sqliteFile), bytes.Repeat([]byte("text "), 1000), 0o600))
	for state, want := range map[string]string{
		dir:                                 "not a database",
		filepath.Join(dir, sqliteFile):      "is a file",
		"mysql://localhost/db":              "mysql:// is not supported",
		"postgres://u:hunter2%zz@127.0.0.1": "the URL cannot be read",
	} {
		_, err := Open(t.Context(), state, Options{})
		wantError(t, err, want)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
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
	must.Succeed(t, open(t, "").Audit.Append(t.Context(), call(time.Now(), "a", "t", lang.Allow)))
	dir := filepath.Join(home, "mcpfw")
	for _, name := range []string{"", sqliteFile, sqliteFile + "-wal", sqliteFile + "-shm"} {
		if mode := must.Get(os.Stat(filepath.Join(dir, name))).Mode().Perm(); mode&0o077 != 0 {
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
					if err := stores[i%3].Audit.Append(t.Context(), call(time.Now(), "a", "t", lang.Allow)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		for _, s := range stores {
			wg.Go(func() {
				if tools := must.Get(s.Analytics.Tools(t.Context(), audit.Filter{})); len(tools) != 1 || tools[0].Calls != 600 {
					t.Errorf("tools = %+v", tools)
				}
			})
		}
		wg.Wait()
		if v := must.Get(stores[0].Audit.Verify(t.Context(), nil)); !v.OK || v.Events != 600 {
			t.Errorf("verification = %+v", v)
		}
	})
}

func TestCloseCommitsWhatIsQueued(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s := open(t, state)
		s.Audit.AppendAsync(call(time.Now(), "a", "t", lang.Allow))
		must.Succeed(t, s.Close())
		if err := s.Audit.Append(t.Context(), audit.Event{}); !errors.Is(err, ErrUnavailable) {
			t.Errorf("a closed store gave %v", err)
		}
		if page := must.Get(open(t, state).Audit.Search(t.Context(), audit.Filter{})); len(page.Events) != 1 {
			t.Errorf("events = %+v", page)
		}
	})
}

func TestAPanicUndoesItsTransactionAndNoOther(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		err := s.Update(t.Context(), Scope{}, func(tx *Tx) error {
			tx.Audit.Append(call(time.Now(), "a", "lost", lang.Allow).Encode())
			must.Succeed(t, tx.Notes.Put(notes.Note{Kind: "k", Expires: time.Now().Add(time.Hour)}))
			panic("boom")
		})
		wantError(t, err, "boom")
		must.Succeed(t, s.Audit.Append(t.Context(), call(time.Now(), "a", "kept", lang.Allow)))
		page := must.Get(s.Audit.Search(t.Context(), audit.Filter{}))
		if len(page.Events) != 1 || page.Events[0].Tool != "kept" {
			t.Errorf("events = %+v", page)
		}
		if _, err := s.Notes.Get(t.Context(), "", "k", ""); !errors.Is(err, ErrNotFound) {
			t.Errorf("the note is there: %v", err)
		}
	})
}

func TestUnrelatedCallersDoNotWait(t *testing.T) {
	s := open(t, teststate.Postgres(t))
	inside, release, done := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		done <- s.Update(t.Context(), Scope{Queue: "slow", Locks: []Lock{{1}}}, func(tx *Tx) error {
			tx.Audit.Append(call(time.Now(), "slow", "t", lang.Allow).Encode())
			for _, write := range tx.shared.BeforeCommit {
				write() // early, so that the transaction holds a chain too
			}
			tx.shared.BeforeCommit = nil
			close(inside)
			<-release
			return nil
		})
	}()
	<-inside
	err := s.Update(t.Context(), Scope{Queue: "other", Locks: []Lock{{2}}}, func(tx *Tx) error {
		tx.Audit.Append(call(time.Now(), "other", "t", lang.Allow).Encode())
		return nil
	})
	close(release)
	must.Succeed(t, errors.Join(err, <-done))
	if v := must.Get(s.Audit.Verify(t.Context(), nil)); !v.OK || len(v.Heads) != 2 {
		t.Errorf("verification = %+v", v)
	}
}

func TestResetClearsOneCaller(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		later := time.Now().Add(time.Hour)
		var increments []engine.Increment
		var scope Scope
		for i, owner := range append([]string{"bob", ""}, slices.Repeat([]string{"ann"}, 150)...) {
			key, one := engine.Key{byte(i)}, must.Get(lang.ParseAmount("1"))
			increments = append(increments, engine.Increment{Key: key, Owner: owner, Amount: one, Expires: later})
			scope.Locks = append(scope.Locks, Lock(key))
		}
		must.Succeed(t, s.Update(t.Context(), scope, func(tx *Tx) error {
			tx.Counters.Increment(increments, time.Now())
			return nil
		}))
		if n := must.Get(s.ResetCaller(t.Context(), "ann", Reset{By: "operator"})); n != 150 {
			t.Errorf("cleared %d", n)
		}
		var got string
		must.Succeed(t, s.Counters.Read(t.Context(), func(h engine.History) {
			for _, key := range []byte{0, 1, 2, 151} {
				got += h.Total(engine.Key{key}, time.Time{}).RatString()
			}
		}))
		if got != "1100" {
			t.Errorf("totals = %s", got)
		}
		resets := audit.Filter{Kind: audit.KindReset, Caller: "ann"}
		if page := must.Get(s.Audit.Search(t.Context(), resets)); len(page.Events) != 1 {
			t.Errorf("the reset is not recorded: %+v", page)
		}
		_, err := s.ResetCaller(t.Context(), "nobody", Reset{By: "operator"})
		wantError(t, err, "not found")
	})
}

// inParallel runs work n times at once, and returns how often it returned true.
func inParallel(n int, work func(i int) bool) int {
	var wg sync.WaitGroup
	var succeeded atomic.Int64
	for i := range n {
		wg.Go(func() {
			if work(i) {
				succeeded.Add(1)
			}
		})
	}
	wg.Wait()
	return int(succeeded.Load())
}

func TestNamesThatADatabaseWouldRefuseAreRecordedAndFound(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		for _, name := range []string{"nul\x00", "bad\xff", "'; DROP TABLE events; --", "%s $1", fmt.Sprint(rand.Perm(5000))} {
			e := call(epoch, name, name, lang.Deny)
			e.Conversation, e.Would, e.WouldRule = name, lang.Deny, name
			must.Succeed(t, s.Audit.Append(t.Context(), e))
			f := audit.Filter{Caller: name, Tool: name, Run: name}
			events := must.Get(s.Audit.Search(t.Context(), f)).Events
			runs := must.Get(s.Analytics.Runs(t.Context(), analytics.ByRun, f)).Runs
			if len(events) != 1 || len(runs) != 1 || len(must.Get(s.Analytics.Tools(t.Context(), f))) != 1 {
				t.Errorf("%.20q is not found", name)
			}
		}
	})
}
