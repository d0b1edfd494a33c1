package store

import (
	"context"
	"time"
)

// ClaimAnnouncements returns up to most pending approvals that are due to be announced.
// Each falls due again after the pause for its attempt, counted from 1, unless Announced is
// called first; so one that a killed process had claimed is not lost.
func (s *Store) ClaimAnnouncements(ctx context.Context, most int, pause func(attempt int) time.Duration) (claimed []Approval, err error) {
	now := time.Now()
	var due []Approval
	err = s.read(ctx, func(c *session) {
		due = readApprovals(c, true, `WHERE announce_at <= $1 AND expires > $1 ORDER BY announce_at LIMIT $2`, nanos(now), most)
	})
	if err != nil || len(due) == 0 {
		return nil, err
	}
	scope := Scope{Lane: upkeepLane}
	for _, a := range due {
		scope.Locks = append(scope.Locks, a.Call)
	}
	err = s.Update(ctx, scope, func(tx *Tx) error {
		for _, a := range due {
			var attempts int
			if tx.query(`SELECT announced FROM approvals WHERE id = $1 AND announce_at <= $2`, a.ID, nanos(now)).one(&attempts) {
				tx.exec(`UPDATE approvals SET announced = $2, announce_at = $3 WHERE id = $1`, a.ID, attempts+1, nanos(now.Add(pause(attempts+1))))
				claimed = append(claimed, a)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return claimed, nil
}

// Announced takes an approval out of the webhook's queue.
func (s *Store) Announced(ctx context.Context, a Approval) error {
	return s.Update(ctx, Scope{Lane: upkeepLane, Locks: []Lock{a.Call}}, func(tx *Tx) error {
		tx.exec(`UPDATE approvals SET announce_at = NULL WHERE id = $1`, a.ID)
		return nil
	})
}
