package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

// How often Maintain does each thing.
const (
	sweepEvery = 10 * time.Second
	headsEvery = time.Minute
	pruneEvery = 10 * time.Minute
)

// Maintain does the store's upkeep until ctx ends: it indexes new events, erases
// what has expired, logs the heads of the hash chains, and prunes events older
// than retain, unless that is 0. Several processes may run it on one state.
func (s *Store) Maintain(ctx context.Context, retain time.Duration) {
	s.maintained.Store(true)
	sweeps := time.NewTicker(sweepEvery)
	defer sweeps.Stop()
	var headsAt, prunedAt time.Time
	for sweep := true; ; {
		err := s.digestWhile(ctx, blockSize)
		if s.dialect.oneWriter && !sweep {
			err = errors.Join(err, s.read(ctx, func(c *session) { c.once(s.dialect.drain) }))
		}
		if now := time.Now(); sweep {
			err = errors.Join(err, s.catchUp(ctx), s.sweep(ctx, now))
			if now.Sub(headsAt) >= headsEvery {
				headsAt = now
				s.logHeads(ctx)
			}
			if retain > 0 && now.Sub(prunedAt) >= min(pruneEvery, retain) {
				prunedAt = now
				_, pruneErr := s.prune(ctx, now.Add(-retain))
				err = errors.Join(err, pruneErr)
			}
		}
		if err != nil && ctx.Err() == nil && !s.health.writesFail.Load() {
			s.log.Warn("upkeep of the state failed, and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.digestDue:
			sweep = false
		case <-sweeps.C:
			sweep = true
		}
	}
}

// logHeads puts the heads that moved where whoever can edit the database cannot reach them.
func (s *Store) logHeads(ctx context.Context) {
	heads, err := s.heads(ctx)
	if err != nil {
		return
	}
	if old := s.loggedHeads.Swap(&heads); old != nil {
		heads = slices.DeleteFunc(slices.Clone(heads), func(h Head) bool { return slices.Contains(*old, h) })
	}
	for _, h := range heads {
		s.log.Info("event chain", "head", h.String())
	}
}

// sweep erases what has expired.
func (s *Store) sweep(ctx context.Context, now time.Time) error {
	// A replica whose clock is behind may still need a mark.
	marksBefore := nanos(now.Add(-time.Minute))
	err := errors.Join(
		s.expireApprovals(ctx, now),
		s.deleteAll(ctx, "notes", "owner, kind, key", "expires <= $1", nanos(now)),
		s.deleteAll(ctx, "marks", "key, at, ordinal", "expires < $1", marksBefore),
	)
	if err == nil {
		_, err = s.dropHistories(ctx, `expires < $1`, marksBefore)
	}
	s.tidy()
	return err
}

// tidy empties SQLite's log if it still holds what was erased. It gives way at once to any other work, and is then tried again.
func (s *Store) tidy() {
	if !s.dialect.oneWriter || !s.erased.Swap(false) {
		return
	}
	var busy bool
	c := &session{ctx: context.Background()}
	if c.conn, c.err = s.writers.Conn(c.ctx); c.err == nil {
		c.query(s.dialect.tidy).one(&busy, new(int), new(int))
		c.release()
	}
	if busy || c.err != nil {
		s.erased.Store(true)
	}
}

// deleteAll deletes rows in small transactions, so that calls get their turn.
func (s *Store) deleteAll(ctx context.Context, table, key, condition string, arg int64) (err error) {
	const atOnce = 1000
	for found := true; found && err == nil; {
		if err = s.read(ctx, func(c *session) {
			found = c.query(`SELECT 1 FROM `+table+` WHERE `+condition+` LIMIT 1`, arg).one(new(int))
		}); err != nil || !found {
			break
		}
		err = s.Update(ctx, Scope{Lane: upkeepLane, Locks: []Lock{digestLock}}, func(tx *Tx) error {
			found = tx.exec(`DELETE FROM `+table+` WHERE `+condition+` AND (`+key+`) IN (SELECT `+key+` FROM `+table+` WHERE `+condition+` LIMIT $2`+s.dialect.skipLocked+`)`, arg, atOnce) == atOnce
			tx.erased = tx.erased || table == "notes"
			return nil
		})
	}
	return err
}

func (s *Store) expireApprovals(ctx context.Context, now time.Time) (err error) {
	const atOnce, due = 100, `WHERE state IN ('pending', 'approved') AND expires <= $1`
	for more := true; more && err == nil; {
		var list []Approval
		if err = s.read(ctx, func(c *session) { list = readApprovals(c, false, due+` LIMIT $2`, nanos(now), atOnce) }); err != nil || len(list) == 0 {
			break
		}
		more = len(list) == atOnce
		scope := Scope{Lane: upkeepLane}
		for _, a := range list {
			scope.Locks = append(scope.Locks, a.Call)
		}
		err = s.Update(ctx, scope, func(tx *Tx) error {
			for _, a := range list {
				if a, still := first(readApprovals(tx.session, false, due+` AND id = $2`, nanos(now), a.ID)); still {
					a.State = Expired
					tx.SetApproval(a)
					tx.Append(a.Event(now).Entry())
				}
			}
			return nil
		})
	}
	return err
}
