// Package retention stores how much of the audit log a state keeps. That belongs to the state and not to a gateway, so
// that no gateway prunes what another is keeping. Start at [Store.Request] and [Store.Set].
package retention

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// DefaultAge is for how long a new state keeps events.
const DefaultAge = 30 * 24 * time.Hour

// MinSize is the least bound on the size. Events are pruned by the block, and a smaller bound would hold too few.
const MinSize = 1_000_000

// Retention has the bounds past which the oldest events are pruned. A bound of 0 is none.
type Retention struct {
	Age  time.Duration
	Size int64 // in bytes
	// Unchosen means that the state was migrated from schema 1, and keeps everything until someone says otherwise.
	Unchosen bool
}

func (r Retention) String() string {
	text := "any age"
	if r.Age > 0 {
		text = lang.Duration(r.Age).String()
	}
	if r.Size > 0 {
		return text + ", up to " + humanize.Bytes(uint64(r.Size))
	}
	return text + ", any size"
}

// A Change has new values for some of the bounds.
type Change struct {
	Age  *time.Duration
	Size *int64
}

// Check returns an error for a bound that cannot be kept.
func (c Change) Check() error {
	if c.Size != nil && *c.Size != 0 && *c.Size < MinSize {
		return fmt.Errorf("a bound of %d bytes is too small for the audit log: give 1MB or more, or 0 for none", *c.Size)
	}
	return nil
}

// With returns the retention after a change.
func (r Retention) With(c Change) Retention {
	if c.Age != nil {
		r.Age = *c.Age
	}
	if c.Size != nil {
		r.Size = *c.Size
	}
	return r
}

// Store reads and changes a state's retention. It is safe for concurrent use.
type Store struct {
	db  *database.DB
	log *audit.Log
}

func New(db *database.DB, log *audit.Log) *Store { return &Store{db, log} }

// Get returns the retention in force.
func (s *Store) Get(ctx context.Context) (r Retention, err error) {
	err = s.db.Read(ctx, func(c *database.Conn) { r, _ = read(c) })
	return r, err
}

func read(c *database.Conn) (_ Retention, stored bool) {
	r := Retention{Age: DefaultAge}
	stored = c.Query(`SELECT age, size, NOT chosen FROM retention`).One(&r.Age, &r.Size, &r.Unchosen)
	return r, stored
}

// Request applies the flags of a gateway that starts. They set the retention of a new state. On any other state, they
// only take effect where they keep more.
func (s *Store) Request(ctx context.Context, flags Change) (Retention, error) {
	return s.update(ctx, "serve", func(old Retention, stored bool) Retention {
		r := old.With(flags)
		if stored {
			r.Age, r.Size = looser(old.Age, r.Age), looser(old.Size, r.Size)
		}
		r.Unchosen = old.Unchosen && (flags.Age == nil || *flags.Age != 0)
		return r
	})
}

func looser[T ~int64](a, b T) T {
	if a == 0 || b == 0 {
		return 0
	}
	return max(a, b)
}

// Set changes the retention on a person's word, even to keep less.
func (s *Store) Set(ctx context.Context, c Change, by string) (Retention, error) {
	return s.update(ctx, by, func(old Retention, _ bool) Retention {
		old.Unchosen = false
		return old.With(c)
	})
}

// update stores the retention that `change` returns, and records it in the audit log if it replaces another.
func (s *Store) update(ctx context.Context, by string, change func(Retention, bool) Retention) (r Retention, err error) {
	scope := database.Scope{Queue: database.MaintenanceQueue, Locks: []database.Lock{database.LockOf("retention")}}
	err = s.db.Write(ctx, scope, func(tx *database.Tx) {
		old, stored := read(tx.Conn)
		r = change(old, stored)
		if stored && r == old {
			return
		}
		tx.Exec(`INSERT INTO retention (id, age, size, chosen) VALUES (1, $1, $2, $3)
			ON CONFLICT (id) DO UPDATE SET age = $1, size = $2, chosen = $3`, int64(r.Age), r.Size, !r.Unchosen)
		if stored {
			reason := fmt.Sprintf("%s (was %s)", r, old)
			s.log.In(tx).Append(audit.Event{Kind: audit.KindRetention, Time: time.Now(), By: by, Reason: reason}.Encode())
		}
	})
	return r, err
}
