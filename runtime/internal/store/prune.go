package store

import (
	"context"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/retention"
)

// A pruner keeps the audit log within the state's retention. It belongs to one goroutine.
type pruner struct {
	store *Store
	flags retention.Change

	inForce  *retention.Retention // as it was last read
	agedAt   time.Time            // when events were last pruned by their age
	growthAt int64                // the log's growth when its size was last checked
}

const (
	pruneByAgeEvery = 10 * time.Minute
	// anomalyBaseline is how far anomaly detection looks back. Its roll-ups stay that long under any retention.
	anomalyBaseline = 23 * 24 * time.Hour
)

// pruneIfGrown prunes if the log has grown by so much of its bound that waiting for the next sweep could overshoot it.
func (p *pruner) pruneIfGrown(ctx context.Context) error {
	if p.inForce == nil || p.inForce.Size == 0 || p.store.Audit.Growth()-p.growthAt < p.inForce.Size/50 {
		return nil
	}
	return p.prune(ctx)
}

func (p *pruner) prune(ctx context.Context) error {
	r, err := p.store.Retention.Get(ctx)
	if err != nil {
		return err
	}
	if p.inForce == nil || *p.inForce != r {
		p.announce(r)
		p.inForce, p.agedAt = &r, time.Time{}
	}
	if now := p.store.db.Clock.Now(); r.Age > 0 && now.Sub(p.agedAt) >= min(pruneByAgeEvery, r.Age) {
		p.agedAt = now
		err = p.pruneByAge(ctx, now, r.Age)
	}
	if r.Size > 0 {
		err = errors.Join(err, p.pruneBySize(ctx, r.Size))
	}
	return err
}

// announce logs the retention if it is not what the gateway's flags, or their defaults, would lead one to expect.
func (p *pruner) announce(r retention.Retention) {
	log, expected := p.store.db.Log, retention.Retention{Age: retention.DefaultAge}.With(p.flags)
	switch {
	case r.Unchosen:
		log.Warn("this state was upgraded, and keeps every event until `mcpfw events retain --age DURATION` sets its "+
			"retention; --retain and --retain-size are not in force", "flags", expected.String())
	case r.With(p.flags) != r:
		log.Warn("--retain or --retain-size is not in force, since retention belongs to the state; "+
			"`mcpfw events retain` changes it", "retention", r.String(), "flags", r.With(p.flags).String())
	case r != expected:
		log.Info("the state's retention is in force, and not the default", "retention", r.String())
	}
}

func (p *pruner) pruneByAge(ctx context.Context, now time.Time, age time.Duration) error {
	if err := p.store.Audit.PruneBefore(ctx, now.Add(-age)); err != nil {
		return err
	}
	return p.pruneDerived(ctx, now, age)
}

// pruneBySize prunes before the bound is reached, to leave room for the events that come until the next check, and
// for the space that a database cannot use again at once.
func (p *pruner) pruneBySize(ctx context.Context, bound int64) error {
	log := p.store.Audit
	p.growthAt = log.Growth()
	size, err := log.Size(ctx)
	if err != nil || size <= bound/100*80 {
		return err
	}
	if err := log.PruneToSize(ctx, bound/100*75); err != nil {
		return err
	}
	return p.pruneDerived(ctx, p.store.db.Clock.Now(), 0)
}

// pruneDerived deletes the roll-ups and ended approvals that are older than `age`, and than every event that is left.
// They have only wall times, so the events are what keeps a wrong clock from deleting them.
func (p *pruner) pruneDerived(ctx context.Context, now time.Time, age time.Duration) error {
	s := p.store
	before, err := s.Audit.Oldest(ctx, now.Add(-age))
	if err != nil {
		return err
	}
	// If the log is empty, or the clock is wrong, `before` alone could be far ahead.
	baseline := time.Unix(0, min(s.db.Clock.Aging(now), now.UnixNano())).Add(-anomalyBaseline)
	return errors.Join(s.Analytics.Prune(ctx, before, baseline), s.Approvals.Prune(ctx, before))
}
