package store

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/runtime/engine"
)

// A history is the latest state of one key. Its zero value has no marks.
type history struct {
	at, marks int64
	total     big.Rat // of all its marks, expired ones too
}

func (tx *Tx) history(key engine.Key) *history {
	h := tx.histories[Lock(key)]
	if h == nil {
		h = new(history)
		var total string
		if tx.query(`SELECT at, marks, total FROM histories WHERE key = $1`, key[:]).one(&h.at, &h.marks, &total) {
			h.total.Set(tx.number(total))
		}
		if tx.histories == nil {
			tx.histories = map[Lock]*history{}
		}
		tx.histories[Lock(key)] = h
	}
	return h
}

func (tx *Tx) number(text string) *big.Rat {
	n, ok := new(big.Rat).SetString(text)
	if !ok {
		tx.fail(errors.New("a history holds a total that is no number"))
		return new(big.Rat)
	}
	return n
}

// Total implements engine.History. The update must hold the key's lock.
func (tx *Tx) Total(key engine.Key, since time.Time) *big.Rat {
	h := tx.history(key)
	var before string
	if h.at <= nanos(since) || !tx.query(`SELECT total_before FROM marks WHERE key = $1 AND at > $2 ORDER BY at, ordinal LIMIT 1`, key[:], nanos(since)).one(&before) {
		return new(big.Rat)
	}
	n := tx.number(before)
	return n.Sub(&h.total, n)
}

// Latest implements engine.History. The update must hold the key's lock.
func (tx *Tx) Latest(key engine.Key, since time.Time, before engine.Position, n int) (pos engine.Position, found bool) {
	if h := tx.history(key); h.at <= nanos(since) || h.marks < int64(n) {
		return 0, false
	}
	found = tx.query(`SELECT pos FROM marks WHERE key = $1 AND at > $2 AND pos < $3 ORDER BY at DESC, ordinal DESC LIMIT 1 OFFSET $4`,
		key[:], nanos(since), int64(before), n-1).one(&pos)
	return pos, found
}

// Peek lets look read history, with no lock and no way to change it.
func (s *Store) Peek(ctx context.Context, look func(engine.History)) error {
	return s.read(ctx, func(c *session) { look(&Tx{session: c, store: s}) })
}

// RoomFor returns an ErrFull if the marks would pass a bound. Mark does not ask, since flags and spend are facts that cannot be refused.
func (tx *Tx) RoomFor(marks []engine.Increment, now time.Time) error {
	b := tx.store.bounds
	for _, m := range marks {
		switch h := tx.history(m.Key); {
		case h.marks == 0:
			owner := clean(m.Owner, maxName)
			live := tx.query(`SELECT count(*), 0 FROM histories WHERE owner = $1 AND expires > $2`, owner, nanos(now))
			if !tx.store.counts.grow([2]string{owner}, count{rows: 1}, live, func(c count) bool { return c.rows <= b.histories }) {
				return fmt.Errorf("%w: %d runs and values are being counted already; use an existing run, or wait until some leave their window", ErrFull, b.histories)
			}
		case h.marks >= b.marks:
			var oldest int64
			if tx.query(`SELECT ordinal FROM marks WHERE key = $1 AND expires > $2 ORDER BY at, ordinal LIMIT 1`, m.Key[:], nanos(now)).one(&oldest) && h.marks-oldest >= b.marks {
				return fmt.Errorf("%w: a rule's window holds %d calls already; wait until some leave it", ErrFull, b.marks)
			}
		}
	}
	return nil
}

// Increment stores the marks of one call and returns their position. The update must hold their locks.
func (tx *Tx) Increment(marks []engine.Increment, at time.Time) (pos engine.Position) {
	if len(marks) == 0 {
		return 0
	}
	tx.query(tx.store.dialect.position).one(&pos)
	for _, m := range marks {
		// Calls do not always commit in the order of their times, and running totals
		// need an order. Moving a mark later only keeps it in a window longer.
		h := tx.history(m.Key)
		h.at = max(h.at, nanos(at))
		expires := nanos(m.Expires.Add(time.Duration(h.at - nanos(at))))
		tx.exec(`INSERT INTO marks (key, at, ordinal, pos, total_before, expires) VALUES ($1, $2, $3, $4, $5, $6)`,
			m.Key[:], h.at, h.marks, int64(pos), h.total.RatString(), expires)
		h.marks++
		h.total.Add(&h.total, m.Amount.Rat())
		tx.exec(`INSERT INTO histories (key, owner, at, marks, total, expires) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (key) DO UPDATE SET at = $3, marks = $4, total = $5, expires = `+greater("histories.expires", "$6"),
			m.Key[:], clean(m.Owner, maxName), h.at, h.marks, h.total.RatString(), expires)
	}
	return pos
}

// greater and lesser are SQL for what the two databases name differently.
func greater(a, b string) string {
	return strings.Join([]string{"CASE WHEN", a, ">", b, "THEN", a, "ELSE", b, "END"}, " ")
}

func lesser(a, b string) string {
	return strings.Join([]string{"CASE WHEN", a, "<", b, "THEN", a, "ELSE", b, "END"}, " ")
}

// Reset clears what sequences, rates and caps remember of a caller, and returns how many histories that was.
// What is counted for a whole policy stays, and so does the record, which notes the reset.
func (s *Store) Reset(ctx context.Context, caller, by string) (int, error) {
	if caller == "" {
		return 0, errors.New("name the caller whose history to clear")
	}
	caller = clean(caller, maxName)
	var known bool
	if err := s.catchUp(ctx); err != nil {
		return 0, err
	}
	if err := s.read(ctx, func(c *session) {
		known = c.query(`SELECT 1 FROM histories WHERE owner = $1 UNION ALL SELECT 1 FROM tools WHERE caller = $1 LIMIT 1`, caller).one(new(int))
	}); err != nil {
		return 0, err
	}
	if !known {
		return 0, fmt.Errorf("caller %q: %w in this state; `mcpfw runs` lists the callers", caller, ErrNotFound)
	}
	err := s.Update(ctx, Scope{}, func(tx *Tx) error {
		tx.exec(`DELETE FROM notes WHERE owner = $1 AND kind = $2`, caller, PassNotes)
		tx.Append(Event{Kind: KindReset, Time: time.Now(), Caller: caller, By: by}.Entry())
		return nil
	})
	if err != nil {
		return 0, err
	}
	return s.dropHistories(ctx, `owner = $1`, caller)
}

// dropHistories deletes those that meet a condition on one argument, each under its lock.
func (s *Store) dropHistories(ctx context.Context, condition string, arg any) (dropped int, err error) {
	const atOnce = 100
	for more := true; more && err == nil; {
		scope := Scope{Lane: upkeepLane}
		err = s.read(ctx, func(c *session) {
			for _, key := range column[[]byte](c.query(`SELECT key FROM histories WHERE `+condition+` LIMIT $2`, arg, atOnce)) {
				scope.Locks = append(scope.Locks, Lock(key))
			}
		})
		if more = len(scope.Locks) == atOnce; err != nil || len(scope.Locks) == 0 {
			break
		}
		err = s.Update(ctx, scope, func(tx *Tx) error {
			for _, key := range scope.Locks {
				if tx.exec(`DELETE FROM histories WHERE `+condition+` AND key = $2`, arg, key[:]) > 0 {
					tx.exec(`DELETE FROM marks WHERE key = $1`, key[:])
					delete(tx.histories, key)
					dropped++
				}
			}
			return nil
		})
	}
	return dropped, err
}
