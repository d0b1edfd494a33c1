package store

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

// checkOutage checks that the store refuses events between begin and end, and loses none before or after.
func checkOutage(t *testing.T, s *Store, begin, end func()) {
	record := func(int) bool {
		err := s.Audit.Append(t.Context(), call(time.Now(), "a", "t", lang.Allow))
		if err != nil && !errors.Is(err, ErrUnavailable) {
			t.Errorf("the error is not ErrUnavailable: %v", err)
		}
		if _, limitErr := s.RateLimit.Admit(t.Context(), "a", 60); limitErr != nil && err == nil {
			t.Errorf("the rate limit: %v", limitErr)
		}
		return err == nil
	}
	recorded := inParallel(20, record)
	must.Succeed(t, s.Ping(t.Context()))
	begin()
	if n := inParallel(300, record); n != 0 {
		t.Errorf("%d events were taken during the outage", n)
	}
	if err := s.Ping(t.Context()); !errors.Is(err, ErrUnavailable) {
		t.Errorf("ping during the outage: %v", err)
	}
	end()
	for s.Ping(t.Context()) != nil {
		time.Sleep(10 * time.Millisecond)
	}
	recorded += inParallel(20, record)
	if v := must.Get(s.Audit.Verify(t.Context(), nil)); recorded != 40 || !v.OK || v.Events != 40 {
		t.Errorf("%d recorded; verification = %+v", recorded, v)
	}
}

func TestADatabaseThatGoesDownAndComesBack(t *testing.T) {
	link := teststate.NewLink(t, teststate.Postgres(t))
	checkOutage(t, open(t, link.URL), link.Cut, link.Restore)
}

func TestADatabaseThatStopsAnswering(t *testing.T) {
	testenv.Slow(t)
	link := teststate.NewLink(t, teststate.Postgres(t))
	checkOutage(t, open(t, link.URL), link.Silence, link.Restore)
}

func TestAFileThatAnotherProcessKeepsLocked(t *testing.T) {
	testenv.Slow(t)
	state := t.TempDir()
	s, other := open(t, state), must.Get(teststate.SQL(t, state).Conn(t.Context()))
	defer other.Close()
	run := func(sql string) func() { return func() { must.Get(other.ExecContext(t.Context(), sql)) } }
	checkOutage(t, s, run(`BEGIN IMMEDIATE`), run(`ROLLBACK`))
}

func TestARestartOfTheDatabaseBetweenCallsIsNotNoticed(t *testing.T) {
	link := teststate.NewLink(t, teststate.Postgres(t))
	s := open(t, link.URL)
	for range 3 {
		must.Succeed(t, s.Audit.Append(t.Context(), call(time.Now(), "a", "t", lang.Allow)))
		must.Succeed(t, s.Ping(t.Context()))
		link.Restore()
		must.Succeed(t, s.Ping(t.Context()))
		link.Restore()
	}
}

func TestAFullDiskIsNamed(t *testing.T) {
	s := open(t, t.TempDir())
	err := s.Update(t.Context(), Scope{}, func(tx *Tx) error {
		tx.shared.Exec(`PRAGMA max_page_count = 1`) // of this connection; SQLite then fails as it does on a full disk
		for i := range 100 {
			tx.Audit.Append(audit.Event{Reason: strings.Repeat("x", 1000+i)}.Encode())
		}
		return nil
	})
	if !errors.Is(err, ErrNoSpace) || !errors.Is(err, ErrUnavailable) {
		t.Errorf("got %v", err)
	}
	must.Succeed(t, s.Audit.Append(t.Context(), audit.Event{}))
	if v := must.Get(s.Audit.Verify(t.Context(), nil)); !v.OK || v.Events != 1 {
		t.Errorf("verification = %+v", v)
	}
}
