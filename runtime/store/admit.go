package store

import (
	"context"
	"sync"
	"time"
)

// leases are the requests that this process may still admit without asking the database.
type leases struct{ byCaller sync.Map }

type lease struct {
	mu        sync.Mutex
	perMinute int
	left      int64
	until     time.Time // when what is left lapses or, with nothing left, when to ask again
	refused   bool
	err       error
	failedAt  time.Time
}

// Admit counts one request against a caller's limit, which all who share the state
// share. It returns 0, or how long the caller should wait. A caller may use a
// minute's allowance at once, and gets it back evenly. A limit of 0 is none.
func (s *Store) Admit(ctx context.Context, caller string, perMinute int) (retryAfter time.Duration, err error) {
	if perMinute <= 0 {
		return 0, nil
	}
	entry, ok := s.leases.byCaller.Load(caller)
	if !ok {
		entry, _ = s.leases.byCaller.LoadOrStore(caller, new(lease))
	}
	l := entry.(*lease)
	arrived := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if arrived.Before(l.failedAt) {
		return 0, l.err // those who queued behind a failure do not each wait for their own
	}
	now := time.Now()
	if l.perMinute == perMinute && now.Before(l.until) {
		if l.refused {
			return l.until.Sub(now), nil
		}
		if l.left > 0 {
			l.left--
			return 0, nil
		}
	}
	granted, wait, err := s.lease(context.WithoutCancel(ctx), caller, perMinute, now)
	if err != nil {
		l.err, l.failedAt = err, time.Now()
		return 0, err
	}
	l.perMinute, l.left, l.refused, l.until = perMinute, granted-1, granted == 0, now.Add(time.Minute)
	if l.refused {
		l.until = now.Add(wait)
	}
	return wait, nil
}

// lease takes up to a hundredth of the limit, so small limits are exact and large ones cost few writes.
func (s *Store) lease(ctx context.Context, caller string, perMinute int, now time.Time) (granted int64, wait time.Duration, err error) {
	caller = noteKey(caller)
	each := max(1, int64(time.Minute)/int64(perMinute))
	err = s.Update(ctx, Scope{Lane: caller, Locks: []Lock{lockOf("rate", caller)}}, func(tx *Tx) error {
		var fullAt int64 // when the caller has its whole allowance again
		tx.query(`SELECT full_at FROM rates WHERE caller = $1`, caller).one(&fullAt)
		fullAt = max(fullAt, nanos(now))
		room := nanos(now.Add(time.Minute)) - fullAt
		if granted = max(0, min(room/each, max(1, int64(perMinute)/100))); granted == 0 {
			wait = min(time.Duration(each-room), time.Minute)
			return nil
		}
		tx.exec(`INSERT INTO rates (caller, full_at) VALUES ($1, $2) ON CONFLICT (caller) DO UPDATE SET full_at = $2`, caller, fullAt+granted*each)
		return nil
	})
	return granted, wait, err
}
