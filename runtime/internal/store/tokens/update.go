package tokens

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// ErrChanged means that an update was not stored, because the record was replaced or deleted meanwhile. Read it again.
var ErrChanged = errors.New("the sign-in has changed meanwhile")

const (
	changeTimeout = time.Minute
	saveTimeout   = 30 * time.Second
	closeTimeout  = 5 * time.Second
)

// A Change is given a record, or nil if there is none, and may edit it. It returns the record to store, or nil to
// delete it. If it returns an error, nothing is written.
type Change func(ctx context.Context, current *Record) (*Record, error)

// Update calls `change` while no other update of the record runs, in any process, and returns what it has stored.
// No transaction is open meanwhile, so `change` may make a slow request. It should first check whether that is still
// needed, since the update before it may have done the work. A damaged record is given to it as nil.
//
// ctx ends only the wait for other updates. Once `change` runs it has a minute, and its result is stored even if the
// caller has left, because a refresh token that was rotated cannot be asked for again.
func (s *Store) Update(ctx context.Context, id ID, change Change) (*Record, error) {
	l := lease{s, id, rand.Text()}
	old, err := l.acquire(ctx)
	if err != nil {
		return nil, err
	}
	s.updating.RLock()
	defer s.updating.RUnlock()
	ctx = context.WithoutCancel(ctx)
	defer l.hold(ctx)()
	if s.closing.Load() {
		return nil, database.ErrUnavailable // the result could not be stored
	}

	var current *Record
	before, err := s.open(old)
	if err == nil {
		current = new(before)
		current.Secret = bytes.Clone(before.Secret)
	} else if errors.Is(err, ErrKey) {
		return nil, err
	} else if _, err := s.keysToSeal(ctx); err != nil {
		return nil, err // before `change` gets a token that cannot be kept
	}
	limited, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	next, err := change(limited, current)
	switch {
	case err != nil:
		return nil, err
	case next == nil && old == nil:
		return nil, nil
	case next != nil && current != nil && next.sameAs(before):
		return next, nil
	}
	var r *row
	if next != nil {
		next.ID = id
		if r, _, err = s.seal(ctx, *next); err != nil {
			return nil, err
		}
	}
	if err := s.save(ctx, id, old, r); err != nil {
		return nil, err
	}
	return next, nil
}

func (r *Record) sameAs(other Record) bool {
	return bytes.Equal(r.Secret, other.Secret) && r.Label == other.Label && r.Expires.Equal(other.Expires)
}

// save replaces `old` with `next`, either of which may be nil. It outlasts a short outage of the database.
// It checks the revision and not the lease: a late holder's token is the only good one if nothing newer was stored.
func (s *Store) save(ctx context.Context, id ID, old, next *row) error {
	replace := func(tx *database.Tx) error {
		switch stored := read(tx.Conn, id); {
		case revisionOf(stored) == revisionOf(next):
			return nil // an attempt that seemed to fail was committed
		case revisionOf(stored) != revisionOf(old):
			return ErrChanged
		case next == nil:
			remove(tx, id)
			return nil
		}
		return s.write(tx, next, old == nil)
	}
	for start := time.Now(); ; time.Sleep(250 * time.Millisecond) {
		err := s.db.Update(ctx, id.scope(), replace)
		if !errors.Is(err, database.ErrUnavailable) || errors.Is(err, database.ErrLost) || time.Since(start) > saveTimeout {
			return err
		}
	}
}

func revisionOf(r *row) string {
	if r == nil {
		return ""
	}
	return r.revision
}

// Close gives the updates that are running a few seconds to store their results.
func (s *Store) Close() {
	s.closing.Store(true)
	if s.updating.TryLock() {
		s.updating.Unlock()
		return
	}
	done := make(chan struct{})
	go func() {
		s.updating.Lock()
		defer s.updating.Unlock()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(closeTimeout):
	}
}

// A lease is the right to update a record. Its holder renews it, so it lapses soon after the holder is killed.
// Its times are those of the database's machine, on which replicas agree.
type lease struct {
	*Store
	id     ID
	holder string
}

// acquire waits for the lease, and returns the record's row as it is then.
func (l lease) acquire(ctx context.Context) (r *row, err error) {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		// Waiting takes only reads, which do not hold up the calls that are being recorded.
		taken, err := database.Get(ctx, l.db, l.isTaken)
		if err == nil && !taken {
			err = l.db.Write(ctx, l.id.scope(), func(tx *database.Tx) {
				if taken = l.isTaken(tx.Conn); !taken {
					tx.Exec(`INSERT INTO token_leases (id, holder, expires) VALUES ($1, $2, $3)
						ON CONFLICT (id) DO UPDATE SET holder = $2, expires = $3`, l.id.hash(), l.holder, l.end(tx.Conn))
					r = read(tx.Conn, l.id)
				}
			})
		}
		if err != nil || !taken {
			return r, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for another refresh of the sign-in: %w", ctx.Err())
		case <-time.After(pause/2 + mathrand.N(pause)):
		}
	}
}

func (l lease) isTaken(c *database.Conn) bool {
	var expires int64
	c.Query(`SELECT expires FROM token_leases WHERE id = $1`, l.id.hash()).One(&expires)
	left := time.Duration(expires - l.db.WallTime(c, time.Now()))
	return left > 0 && left < 2*l.leaseTime // more is left only if the clock was set back
}

func (l lease) end(c *database.Conn) int64 { return l.db.WallTime(c, time.Now()) + int64(l.leaseTime) }

// hold renews the lease until `release` is called. A write that fails is left to the next one, or to the lease's end.
func (l lease) hold(ctx context.Context) (release func()) {
	const mine = ` WHERE id = $1 AND holder = $2`
	renewing, stop := context.WithCancel(ctx)
	go func() {
		ticker := time.NewTicker(l.leaseTime / 5)
		defer ticker.Stop()
		for {
			select {
			case <-renewing.Done():
				return
			case <-ticker.C:
				_ = l.db.Write(renewing, l.id.scope(), func(tx *database.Tx) {
					tx.Exec(`UPDATE token_leases SET expires = $3`+mine, l.id.hash(), l.holder, l.end(tx.Conn))
				})
			}
		}
	}()
	return func() {
		stop()
		_ = l.db.Write(ctx, l.id.scope(), func(tx *database.Tx) {
			tx.Exec(`DELETE FROM token_leases`+mine, l.id.hash(), l.holder)
		})
	}
}
