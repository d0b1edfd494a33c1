package database

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"
)

// Clock measures the time that has passed for a state, whatever is done to the wall clocks of its machines. It is safe
// for concurrent use.
//
// While a process runs, its Clock follows the monotonic clock. Only the time for which no gateway ran is read from a
// wall clock, and that is the database's, so replicas agree even if their own clocks do not.
type Clock struct {
	Now func() time.Time // tests replace it

	start         time.Time
	steady, aging atomic.Int64  // the readings at start
	ahead         atomic.Int64  // by how much this machine's wall clock was last ahead of the database's
	slept         time.Duration // the last result of timeAsleep; belongs to SyncClock
	doubted       time.Duration // downtime that Aging leaves out, until SyncClock has logged it
	unsaved       time.Duration // how old the saved readings were at start
}

// SavedWithin reports whether some process had called [DB.SyncClock] within that time before this one started.
func (c *Clock) SavedWithin(d time.Duration) bool { return c.unsaved.Abs() < d }

// Steady converts a time of this process to the scale on which rates and windows are measured.
func (c *Clock) Steady(t time.Time) int64 { return c.reading(c.steady.Load(), t) }

// Aging converts a time of this process to the scale on which events age. It is like [Clock.Steady], but leaves out most
// of a long downtime, which cannot be told from a clock that is wrong at the start.
func (c *Clock) Aging(t time.Time) int64 { return c.reading(c.aging.Load(), t) }

// NotAhead returns the wall time of this machine, or that of the database's if it is earlier.
func (c *Clock) NotAhead() time.Time { return c.Now().Add(-time.Duration(c.ahead.Load())) }

func (c *Clock) reading(atStart int64, t time.Time) int64 {
	reading := time.Unix(0, atStart).Add(t.Sub(c.start))
	if t == t.Round(0) { //nolint:staticcheck // Only == shows that t has no monotonic reading.
		now := c.Now() // Sub has compared wall times, so take out the steps since the start
		stepped := now.Round(0).Sub(c.start) - now.Sub(c.start)
		reading = reading.Add(-stepped.Round(time.Second))
	}
	return Nanos(reading)
}

// readings are a row of the table `clock`. They were taken together.
type readings struct{ wall, steady, aging int64 }

func readClock(c *Conn) (r readings) {
	c.Query(`SELECT wall, steady, aging FROM clock`).One(&r.wall, &r.steady, &r.aging)
	return r
}

// WallTime returns the time on the database's machine. With SQLite that is this machine, whose time is `local`.
func (db *DB) WallTime(c *Conn, local time.Time) int64 {
	wall := Nanos(local)
	if !db.Dialect.singleWriter {
		c.Query(`SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint * 1000`).One(&wall)
	}
	return wall
}

// startClock sets db.Clock to the saved readings, plus the time since they were saved.
func (db *DB) startClock(c *Conn) {
	var age time.Duration
	c.Query(`SELECT age FROM retention`).One(&age)
	clock, saved := &db.Clock, readClock(c)
	clock.Now, clock.start, clock.slept = time.Now, time.Now(), timeAsleep()
	wall := db.WallTime(c, clock.start)
	clock.unsaved = time.Duration(wall - saved.wall)
	if saved.wall == 0 {
		last := min(wall, cmp.Or(saved.aging, wall))
		saved = readings{last, last, last}
	}
	downtime := max(0, wall-saved.wall)
	clock.doubted = time.Duration(downtime) - believedDowntime(time.Duration(downtime), age)
	clock.steady.Store(saved.steady + downtime)
	clock.aging.Store(saved.aging + downtime - int64(clock.doubted))
}

// believedDowntime returns by how much a downtime ages events that are kept for `age`. That is at most a tenth of
// their life, so a wrong clock costs no more, and nothing if it would have ended the life of them all.
func believedDowntime(downtime, age time.Duration) time.Duration {
	const restart, withoutAge = 2 * time.Minute, 30 * 24 * time.Hour
	age = cmp.Or(age, withoutAge)
	switch {
	case downtime <= restart:
		return downtime
	case downtime < age:
		return min(downtime, age/10)
	}
	return 0
}

// SyncClock saves the clock's readings, after moving it up to those of any gateway that is ahead. A gateway calls it
// every few seconds, from one goroutine.
func (db *DB) SyncClock(ctx context.Context) error {
	clock := &db.Clock
	if clock.doubted > 0 {
		db.Log.Warn("no gateway ran on this state for a long time, or the clock is wrong: events do not age by all that time",
			"left_out", clock.doubted.Round(time.Second))
		clock.doubted = 0
	}
	if slept := timeAsleep() - clock.slept; slept > time.Second {
		clock.slept += slept
		clock.steady.Add(int64(slept))
		clock.aging.Add(int64(slept))
	}
	if db.WritesFail() {
		return nil // so small a write may succeed on a full disk, and would look like the end of the outage
	}
	return db.Write(ctx, Scope{Queue: MaintenanceQueue, Locks: []Lock{LockOf("clock")}}, func(tx *Tx) {
		saved := readClock(tx.Conn)
		now := clock.Now()
		if saved.wall != 0 {
			clock.steady.Add(max(0, saved.steady-clock.Steady(now)))
			clock.aging.Add(max(0, saved.aging-clock.Aging(now)))
		}
		wall := db.WallTime(tx.Conn, now)
		clock.ahead.Store(max(0, Nanos(now)-wall))
		tx.Exec(`UPDATE clock SET wall = $1, steady = $2, aging = $3`, wall, clock.Steady(now), clock.Aging(now))
	})
}
