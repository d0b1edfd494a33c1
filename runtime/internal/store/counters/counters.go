// Package counters stores the history that sequences, rates and caps read: for each [engine.Key], a counter and its
// increments. Start at [Tx], which implements [engine.History].
//
// Times are stored on the scale of [database.Clock.Steady], so a step of the wall clock moves no window.
package counters

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// Store reads and writes counters. It is safe for concurrent use.
type Store struct {
	db            *database.DB
	quota         database.Quota
	maxCounters   int64 // per owner; a rule may need a counter for each run, or each value of its `by`
	maxIncrements int64 // in one counter
}

func New(db *database.DB) *Store {
	return &Store{db: db, maxCounters: 100_000, maxIncrements: 10_000_000}
}

// Tx accesses counters within one transaction, which must hold the lock of each key that it reads or increments.
type Tx struct {
	store *Store
	conn  *database.Conn
	cache map[engine.Key]*counter
}

// A counter is a row of the table `histories`. Its increments are rows of the table `marks`.
type counter struct {
	lastAt, increments int64
	total              big.Rat // of all its increments, expired ones too
}

func (s *Store) In(tx *database.Tx) *Tx {
	return database.Attach(tx, func() *Tx { return s.newTx(tx.Conn) })
}

func (s *Store) newTx(c *database.Conn) *Tx { return &Tx{s, c, map[engine.Key]*counter{}} }

// Read calls fn with a read-only view of the counters. It takes no locks.
func (s *Store) Read(ctx context.Context, fn func(engine.History)) error {
	return s.db.Read(ctx, func(c *database.Conn) { fn(s.newTx(c)) })
}

func (tx *Tx) counter(key engine.Key) *counter {
	c := tx.cache[key]
	if c == nil {
		c = new(counter)
		var total string
		row := tx.conn.Query(`SELECT at, marks, total FROM histories WHERE key = $1`, key[:])
		if row.One(&c.lastAt, &c.increments, &total) {
			c.total.Set(tx.parseTotal(total))
		}
		tx.cache[key] = c
	}
	return c
}

func (tx *Tx) parseTotal(text string) *big.Rat {
	n, ok := new(big.Rat).SetString(text)
	if !ok {
		tx.conn.Fail(errors.New("a history holds a total that is no number"))
		return new(big.Rat)
	}
	return n
}

// Total implements [engine.History].
func (tx *Tx) Total(key engine.Key, since time.Time) *big.Rat {
	const oldest = `SELECT total_before FROM marks WHERE key = $1 AND at > $2 ORDER BY at, ordinal LIMIT 1`
	c, start := tx.counter(key), tx.store.db.Clock.Steady(since)
	var before string
	if c.lastAt <= start || !tx.conn.Query(oldest, key[:], start).One(&before) {
		return new(big.Rat)
	}
	n := tx.parseTotal(before)
	return n.Sub(&c.total, n)
}

// Latest implements [engine.History].
func (tx *Tx) Latest(key engine.Key, since time.Time, before engine.Position, n int) (pos engine.Position, found bool) {
	c, start := tx.counter(key), tx.store.db.Clock.Steady(since)
	if c.lastAt <= start || c.increments < int64(n) {
		return 0, false
	}
	found = tx.conn.Query(`SELECT pos FROM marks WHERE key = $1 AND at > $2 AND pos < $3
		ORDER BY at DESC, ordinal DESC LIMIT 1 OFFSET $4`, key[:], start, int64(before), n-1).One(&pos)
	return pos, found
}

// CheckQuota returns ErrQuota if the increments would exceed their owner's quota. It is separate from Increment,
// because some increments must never be refused: a flagged result or a model's spend has already happened.
func (tx *Tx) CheckQuota(increments []engine.Increment, now time.Time) error {
	s, at := tx.store, tx.store.db.Clock.Steady(now)
	for _, inc := range increments {
		switch c := tx.counter(inc.Key); {
		case c.increments == 0:
			key := database.QuotaKey{Owner: database.CleanOwner(inc.Owner)}
			count := tx.conn.Query(`SELECT count(*), 0 FROM histories WHERE owner = $1 AND expires > $2`, key.Owner, at)
			reserved := s.quota.Reserve(key, database.Size{Rows: 1}, database.Size{Rows: s.maxCounters}, count)
			if !reserved {
				return fmt.Errorf("%w: %d runs and values are being counted already; "+
					"use an existing run, or wait until some leave their window", database.ErrQuota, s.maxCounters)
			}
		case c.increments >= s.maxIncrements:
			const query = `SELECT ordinal FROM marks WHERE key = $1 AND expires > $2 ORDER BY at, ordinal LIMIT 1`
			var oldest int64
			if tx.conn.Query(query, inc.Key[:], at).One(&oldest) && c.increments-oldest >= s.maxIncrements {
				return fmt.Errorf("%w: a rule's window holds %d calls already; wait until some leave it",
					database.ErrQuota, s.maxIncrements)
			}
		}
	}
	return nil
}

var upsertCounter = `INSERT INTO histories (key, owner, at, marks, total, expires) VALUES ($1, $2, $3, $4, $5, $6)
	ON CONFLICT (key) DO UPDATE SET at = $3, marks = $4, total = $5, expires = ` +
	database.Greatest("histories.expires", "$6")

// Increment stores the increments of one call, and returns the sequence number ([engine.Position]) that they all get.
func (tx *Tx) Increment(increments []engine.Increment, at time.Time) (pos engine.Position) {
	if len(increments) == 0 {
		return 0
	}
	tx.conn.Query(tx.store.db.Dialect.NextPosition).One(&pos)
	steady := tx.store.db.Clock.Steady(at)
	for _, inc := range increments {
		// Running totals need times that never decrease, but calls can commit out of order.
		// A late increment takes the time of the one before it, which only keeps it in the window a little longer.
		c := tx.counter(inc.Key)
		c.lastAt = max(c.lastAt, steady)
		expires := database.Nanos(time.Unix(0, c.lastAt).Add(inc.Expires.Sub(at)))
		tx.conn.Exec(`INSERT INTO marks (key, at, ordinal, pos, total_before, expires) VALUES ($1, $2, $3, $4, $5, $6)`,
			inc.Key[:], c.lastAt, c.increments, int64(pos), c.total.RatString(), expires)
		c.increments++
		c.total.Add(&c.total, inc.Amount.Rat())
		owner := database.CleanOwner(inc.Owner)
		tx.conn.Exec(upsertCounter, inc.Key[:], owner, c.lastAt, c.increments, c.total.RatString(), expires)
	}
	return pos
}

// Owners lists those who have counters.
func (s *Store) Owners(ctx context.Context) ([]string, error) {
	return database.Get(ctx, s.db, func(c *database.Conn) []string {
		var owner string
		return database.Collect(c.Query(`SELECT DISTINCT owner FROM histories`), &owner, &owner)
	})
}

// DeleteOwner deletes an owner's counters, and returns how many there were.
func (s *Store) DeleteOwner(ctx context.Context, owner string) (int, error) {
	return s.deleteCounters(ctx, `owner = $1`, owner)
}

// Expire deletes the increments and counters that have left their windows.
func (s *Store) Expire(ctx context.Context, now time.Time) error {
	const skew = int64(time.Minute) // by which the clocks of two gateways may differ
	steady := s.db.Clock.Steady(now)
	err := s.db.DeleteAll(ctx, "marks", "key, at, ordinal", "expires < $1", steady-skew, false)
	if err == nil {
		_, err = s.deleteCounters(ctx, `expires < $1`, steady-skew)
	}
	if err != nil {
		return err
	}
	// Schema 1 stored the wall time, which may have been far ahead. Such increments count for one window from now.
	return s.updateCounters(ctx, `at > $1`, steady+skew, func(c *database.Conn, key []byte) {
		for _, table := range []string{"marks", "histories"} {
			c.Exec(`UPDATE `+table+` SET expires = expires - (at - $2), at = $2 WHERE key = $1 AND at > $2`, key, steady)
		}
	})
}

// deleteCounters deletes the counters that meet an SQL condition, with arg as $1.
func (s *Store) deleteCounters(ctx context.Context, condition string, arg any) (deleted int, err error) {
	err = s.updateCounters(ctx, condition, arg, func(c *database.Conn, key []byte) {
		n := c.Exec(`DELETE FROM histories WHERE `+condition+` AND key = $2`, arg, key)
		if n > 0 {
			c.Exec(`DELETE FROM marks WHERE key = $1`, key)
			deleted++
		}
	})
	return deleted, err
}

// updateCounters calls update, under the counter's lock, for each counter that meets an SQL condition, with arg as $1.
// After the update, the counter must no longer meet it.
func (s *Store) updateCounters(ctx context.Context, condition string, arg any, update func(*database.Conn, []byte)) error {
	const batchSize = 100
	for {
		scope := database.Scope{Queue: database.MaintenanceQueue}
		err := s.db.Read(ctx, func(c *database.Conn) {
			var key []byte
			for range c.Query(`SELECT key FROM histories WHERE `+condition+` LIMIT $2`, arg, batchSize).Each(&key) {
				scope.Locks = append(scope.Locks, database.Lock(key))
			}
		})
		if err != nil || len(scope.Locks) == 0 {
			return err
		}
		err = s.db.Write(ctx, scope, func(tx *database.Tx) {
			for _, key := range scope.Locks {
				update(tx.Conn, key[:])
				delete(s.In(tx).cache, engine.Key(key))
			}
		})
		if err != nil || len(scope.Locks) < batchSize {
			return err
		}
	}
}
