package store

import (
	"fmt"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store/analytics"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

const day, year = 24 * time.Hour, 365 * 24 * time.Hour

// A machine is a gateway's store, with clocks that the test can move.
type machine struct {
	*Store
	t            *testing.T
	passed, step time.Duration // `passed` moves both clocks, and `step` only the wall clock
}

func boot(t *testing.T, state string, step time.Duration) *machine {
	m := &machine{Store: open(t, state), t: t, step: step}
	m.db.Clock.Now = m.now
	must.Succeed(t, m.db.SyncClock(t.Context()))
	return m
}

// now returns what time.Now would. Package time cannot move the wall reading alone, so this does it by hand.
func (m *machine) now() time.Time {
	now := time.Now().Add(m.passed)
	stepped := now
	*(*uint64)(unsafe.Pointer(&stepped)) += uint64(m.step/time.Second) << 30
	if stepped.Sub(now) != 0 || stepped.Round(0).Sub(now) != m.step {
		panic("the layout of time.Time has changed")
	}
	return stepped
}

// stop closes the store. The next to open it finds that the database's wall clock has moved by `downtime`.
func (m *machine) stop(state string, downtime time.Duration) {
	must.Succeed(m.t, m.db.SyncClock(m.t.Context()))
	must.Succeed(m.t, m.Close())
	stopped := time.Now().Add(-downtime).UnixNano()
	must.Get(teststate.SQL(m.t, state).ExecContext(m.t.Context(), `UPDATE clock SET wall = $1`, stopped))
}

// count adds one to a counter with a window of an hour, after the gateway's upkeep, and checks the window's total.
func (m *machine) count(want int) {
	m.t.Helper()
	now, key := m.now(), engine.Key{1}
	must.Succeed(m.t, m.Counters.Expire(m.t.Context(), now))
	var got string
	must.Succeed(m.t, m.Update(m.t.Context(), Scope{Locks: []Lock{Lock(key)}}, func(tx *Tx) error {
		one := engine.Increment{Key: key, Amount: must.Get(lang.ParseAmount("1")), Expires: now.Add(time.Hour)}
		tx.Counters.Increment([]engine.Increment{one}, now)
		got = tx.Counters.Total(key, now.Add(-time.Hour)).RatString()
		if stripped := tx.Counters.Total(key, now.UTC().Add(-time.Hour)).RatString(); stripped != got {
			got += ", but without a monotonic reading " + stripped
		}
		return nil
	}))
	if got != fmt.Sprint(want) {
		m.t.Errorf("after a step of %v, the window has %s, want %d", m.step, got, want)
	}
}

// admit checks how many requests in a row a limit of 3 a minute admits.
func (m *machine) admit(want int) {
	m.t.Helper()
	got := 0
	for got < 10 && must.Get(m.RateLimit.Admit(m.t.Context(), "a", 3)) == 0 {
		got++
	}
	must.Get(m.RateLimit.Admit(m.t.Context(), "a", 1)) // another limit ends the refusal, which lasts in real time
	if got != want {
		m.t.Errorf("after a step of %v, %d requests are admitted, want %d", m.step, got, want)
	}
}

func (m *machine) record(tool string) {
	e := call(m.now(), "a", tool, lang.Allow)
	e.Run = tool
	must.Succeed(m.t, m.Audit.Append(m.t.Context(), e))
}

// prune prunes at 30 days, and checks which events are left, and that their runs are.
func (m *machine) prune(want ...string) {
	m.t.Helper()
	ctx := m.t.Context()
	must.Succeed(m.t, m.Audit.CatchUp(ctx))
	must.Succeed(m.t, (&pruner{store: m.Store}).prune(ctx))
	var got []string
	for _, e := range must.Get(m.Audit.Search(ctx, audit.Filter{})).Events {
		got = append(got, e.Tool)
	}
	slices.Sort(got)
	if v := must.Get(m.Audit.Verify(ctx, nil)); !slices.Equal(got, want) || !v.OK {
		m.t.Errorf("after a step of %v, %v are left, want %v; verification = %+v", m.step, got, want, v)
	}
	if slices.Contains(want, "1") && len(must.Get(m.Analytics.Runs(ctx, analytics.ByRun, audit.Filter{Run: "1"})).Runs) != 1 {
		m.t.Errorf("after a step of %v, the run of the first event is gone", m.step)
	}
}

var steps = []time.Duration{-year, -time.Hour, time.Hour, year}

func TestAStepOfTheClockMovesNoLimit(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		m := boot(t, state, 0)
		for _, step := range steps {
			m.count(1)
			m.admit(3)
			m.step = step
			m.count(2)
			m.admit(0)
			m.passed += 21 * time.Second
			m.admit(1)
			m.step = 0
			m.count(3)
			m.passed += time.Hour + time.Second
		}
	})
}

func TestAReplicaWithAWrongClockSharesLimits(t *testing.T) {
	state := teststate.Postgres(t)
	right := boot(t, state, 0)
	right.count(1)
	right.admit(3)
	right.record("1")
	for i, step := range steps {
		wrong := boot(t, state, step)
		wrong.count(2 + 2*i)
		right.count(3 + 2*i)
		wrong.admit(0)
		right.admit(0)
		wrong.prune("1")
		if ahead := time.Until(wrong.db.Clock.NotAhead().Round(0)); ahead > time.Second {
			t.Errorf("after a step of %v, notes and approvals would expire %v early", step, ahead)
		}
	}
}

func TestDowntimeEndsWindowsAndAStepBackDoesNot(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		m := boot(t, state, 0)
		m.count(1)
		m.admit(3)
		m.stop(state, -year)
		m = boot(t, state, 0)
		m.count(2)
		m.admit(0)
		m.passed = time.Hour + time.Second
		m.count(1)
		m.admit(3)
		m.stop(state, 2*time.Hour)
		m = boot(t, state, 0)
		m.count(1)
		m.admit(3)
	})
}

// Schema 1 stored wall times.
func TestStoredTimesFromTheFutureLockNobodyOut(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		m := boot(t, state, 0)
		m.count(1)
		m.admit(3)
		must.Get(teststate.SQL(t, state).ExecContext(t.Context(), fmt.Sprintf(`UPDATE rates SET full_at = full_at + %d;
			UPDATE marks SET at = at + %[1]d, expires = expires + %[1]d;
			UPDATE histories SET at = at + %[1]d, expires = expires + %[1]d`, year)))
		m.admit(3)
		m.count(2)
		m.passed = time.Hour + time.Second
		m.count(1)
	})
}

func TestEventsArePrunedByTheTimeThatHasPassed(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		m := boot(t, state, 0)
		m.record("1")
		for i, step := range steps {
			m.step = step
			m.record(fmt.Sprint(2 + i))
			m.prune([]string{"1", "2", "3", "4", "5"}[:2+i]...)
		}
		m.step, m.passed = 0, 20*day
		must.Succeed(t, m.Audit.Append(t.Context(), call(m.now().Add(year), "a", "6", lang.Allow)))
		m.record("7")

		m.stop(state, year) // the next gateway starts with a wrong clock
		m = boot(t, state, year)
		m.prune("1", "2", "3", "4", "5", "6", "7")
		m.step, m.passed = 0, 9*day
		m.prune("1", "2", "3", "4", "5", "6", "7")

		m.stop(state, 29*day) // this counts as three days
		m = boot(t, state, 0)
		m.prune("6", "7")
		m.passed = 19 * day
		m.prune()
	})
}
