package store

import (
	"context"
	"errors"
	"time"
)

// Maintain does the background work until ctx ends. It indexes new events, erases expired data, and logs the heads of
// the hash chains. If `retain` is not 0, it prunes older events. Several processes may run it on one database.
func (s *Store) Maintain(ctx context.Context, retain time.Duration) {
	const sweepEvery, logHeadsEvery, pruneEvery = 10 * time.Second, time.Minute, 10 * time.Minute
	s.db.RunsMaintenance.Store(true)
	report := func(errs ...error) {
		if err := errors.Join(errs...); err != nil && ctx.Err() == nil && !s.db.WritesFail() {
			s.db.Log.Warn("upkeep of the state failed, and will be tried again", "error", err)
		}
	}
	var loggedAt, prunedAt time.Time
	sweep := func() {
		now := time.Now()
		err := errors.Join(s.Audit.CatchUp(ctx),
			s.Approvals.Expire(ctx, now), s.Notes.Expire(ctx, now), s.Counters.Expire(ctx, now))
		s.db.TruncateWAL()
		if now.Sub(loggedAt) >= logHeadsEvery {
			loggedAt = now
			s.Audit.LogHeads(ctx)
		}
		if retain > 0 && now.Sub(prunedAt) >= min(pruneEvery, retain) {
			prunedAt = now
			err = errors.Join(err, s.prune(ctx, now.Add(-retain)))
		}
		report(err)
	}
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	sweep()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.Audit.BatchReady():
			report(s.Audit.IndexBlocks(ctx), s.db.CheckpointWAL(ctx))
		case <-ticker.C:
			sweep()
		}
	}
}

// prune deletes the events, analytics and ended approvals from before a time. Counters expire by their own windows.
func (s *Store) prune(ctx context.Context, before time.Time) error {
	if err := s.Audit.Prune(ctx, before); err != nil {
		return err
	}
	return errors.Join(s.Analytics.Prune(ctx, before), s.Approvals.Prune(ctx, before))
}
