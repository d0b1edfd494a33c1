package store

import (
	"context"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/internal/store/retention"
)

// Maintain does the background work until ctx ends. It indexes new events, erases expired data, prunes the audit log
// to the state's retention, and logs the heads of the hash chains. Several processes may run it on one database.
// `flags` are the gateway's, and only serve to say when they are not in force.
func (s *Store) Maintain(ctx context.Context, flags retention.Change) {
	const sweepEvery, logHeadsEvery = 10 * time.Second, time.Minute
	s.db.RunsMaintenance.Store(true)
	report := func(errs ...error) {
		if err := errors.Join(errs...); err != nil && ctx.Err() == nil && !s.db.WritesFail() {
			s.db.Log.Warn("upkeep of the state failed, and will be tried again", "error", err)
		}
	}
	var loggedAt time.Time
	p := pruner{store: s, flags: flags}
	sweep := func() {
		err := s.sweep(ctx)
		if now := s.db.Clock.Now(); now.Sub(loggedAt) >= logHeadsEvery {
			loggedAt = now
			s.Audit.LogHeads(ctx)
		}
		report(err, p.prune(ctx))
	}
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	sweep()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.Audit.BatchReady():
			report(s.Audit.IndexBlocks(ctx), p.pruneIfGrown(ctx), s.db.CheckpointWAL(ctx))
		case <-ticker.C:
			sweep()
		}
	}
}

// sweep indexes new events, and erases expired data.
func (s *Store) sweep(ctx context.Context) error {
	err := errors.Join(s.db.SyncClock(ctx), s.Audit.CatchUp(ctx))
	now, wall := s.db.Clock.Now(), s.db.Clock.NotAhead() // a replica that is ahead must not expire the others' data
	err = errors.Join(err, s.Approvals.Expire(ctx, wall), s.Notes.Expire(ctx, wall), s.Counters.Expire(ctx, now))
	err = errors.Join(err, s.RateLimit.Expire(ctx, now), s.Tokens.Expire(ctx, wall), s.Trust.Expire(ctx, now))
	s.db.TruncateWAL()
	return err
}

// MaintainIfDue is one round of [Store.Maintain], for a process that is too short-lived to run that. It does nothing if
// any process has done a round within a minute.
func (s *Store) MaintainIfDue(ctx context.Context) error {
	const every = time.Minute
	if s.db.Clock.SavedWithin(every) {
		return nil
	}
	var taken bool // by one of the processes that started together
	turn := notes.Note{Kind: "upkeep", Expires: time.Now().Add(every)}
	err := s.Update(ctx, turn.Scope(), func(tx *Tx) error {
		if _, taken = tx.Notes.Get(turn.Owner, turn.Kind, turn.Key); taken {
			return nil
		}
		return tx.Notes.Put(turn)
	})
	if err != nil || taken {
		return err
	}
	p := pruner{store: s}
	return errors.Join(s.sweep(ctx), p.prune(ctx))
}
