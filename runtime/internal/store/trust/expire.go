package trust

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// Expire deletes the records that have expired.
func (s *Store) Expire(ctx context.Context, now time.Time) error {
	const skew = int64(time.Minute) // by which the clocks of two gateways may differ
	before := s.db.Clock.Steady(now) - skew
	return s.deleteRecords(ctx, `first_expiry <= $1`, before, before)
}

// Owners lists those who have records.
func (s *Store) Owners(ctx context.Context) ([]string, error) {
	return database.Get(ctx, s.db, func(c *database.Conn) []string {
		var owner string
		return database.Collect(c.Query(`SELECT DISTINCT owner FROM trust_pools`), &owner, &owner)
	})
}

// DeleteOwner deletes the records of one kind that an owner's subjects have, under any caller.
func (s *Store) DeleteOwner(ctx context.Context, owner string, kind Kind) error {
	subjects, err := database.Get(ctx, s.db, func(c *database.Conn) []int64 {
		var subject int64
		return database.Collect(c.Query(`SELECT DISTINCT subject FROM trust_pools WHERE owner = $1`, owner), &subject, &subject)
	})
	for i := 0; i < len(subjects) && err == nil; i++ {
		err = s.deleteRecords(ctx, fmt.Sprintf(`subject = $1 AND kind = %d`, kind), subjects[i], math.MaxInt64)
	}
	return err
}

// deleteRecords deletes what expires by a time from the pools that meet an SQL condition, with arg as $1. It takes small
// transactions, so that calls can go on. A pool with no such record left must no longer meet the condition.
func (s *Store) deleteRecords(ctx context.Context, condition string, arg, expiredBy int64) error {
	const maxPools, maxRecords = 100, 5000
	for {
		var pools []int64
		scope := database.Scope{Queue: database.MaintenanceQueue}
		err := s.db.Read(ctx, func(c *database.Conn) {
			var id, subject int64
			rows := c.Query(`SELECT id, subject FROM trust_pools WHERE `+condition+` LIMIT $2`, arg, maxPools)
			for range rows.Each(&id, &subject) {
				pools, scope.Locks = append(pools, id), append(scope.Locks, lockOf(subject))
			}
		})
		if err != nil || len(pools) == 0 {
			return err
		}
		room := int64(maxRecords)
		err = s.db.Write(ctx, scope, func(tx *database.Tx) {
			for i := 0; i < len(pools) && room > 0; i++ {
				room -= s.shrinkPool(tx.Conn, pools[i], expiredBy, room)
			}
		})
		if err != nil || room > 0 && len(pools) < maxPools { // Another round would only chase new records.
			return err
		}
	}
}

// shrinkPool deletes up to `limit` records, and the pool itself if that leaves it empty.
func (s *Store) shrinkPool(c *database.Conn, pool, expiredBy, limit int64) (deleted int64) {
	deleted = c.Exec(`DELETE FROM trust_records WHERE hash IN
		(SELECT hash FROM trust_records WHERE pool = $1 AND expires <= $2 LIMIT $3)`,
		s.db.Dialect.Replan(pool, expiredBy, limit)...)
	var first int64
	if c.Query(`SELECT expires FROM trust_records WHERE pool = $1 ORDER BY expires LIMIT 1`, pool).One(&first) {
		c.Exec(`UPDATE trust_pools SET size = size - $2, first_expiry = $3 WHERE id = $1`, pool, deleted, first)
	} else {
		c.Exec(`DELETE FROM trust_pools WHERE id = $1`, pool)
	}
	return deleted
}
