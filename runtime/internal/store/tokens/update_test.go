package tokens

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

func increment(_ context.Context, r *Record) (*Record, error) {
	if r == nil {
		r = &Record{Secret: []byte("0")}
	}
	n, err := strconv.Atoi(string(r.Secret))
	r.Secret = []byte(strconv.Itoa(n + 1))
	return r, err
}

func testUpdatesTakeTurns(t *testing.T, state string) {
	stores := []*Store{open(t, state), open(t, state), open(t, state)}
	var wg sync.WaitGroup
	for i := range 12 {
		wg.Go(func() { wantError(t, errorOf(stores[i%3].Update(t.Context(), ann, increment)), nil) })
	}
	wg.Wait()
	wantSecret(t, stores[0], ann, "12")
}

func TestUpdatesTakeTurns(t *testing.T) { teststate.Each(t, testUpdatesTakeTurns) }

func TestUpdatesTakeTurnsThroughPgBouncer(t *testing.T) {
	testUpdatesTakeTurns(t, teststate.PgBouncer(t, teststate.Postgres(t)))
}

// updateAround increments the record, and calls `meanwhile` in place of a slow request.
func updateAround(ctx context.Context, s *Store, meanwhile func()) error {
	return errorOf(s.Update(ctx, ann, func(ctx context.Context, r *Record) (*Record, error) {
		meanwhile()
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return increment(ctx, r)
	}))
}

func TestWhatHappensDuringAnUpdate(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s, other, db, ctx := open(t, state), openWith(t, state, "new", "shared"), teststate.SQL(t, state), t.Context()
		s.UseKeys(Keys{keyring{s.keys[0], other.keys[0]}})
		s.leaseTime = time.Hour // so that it is not renewed during this test
		lapse := func() { must.Get(db.ExecContext(ctx, `UPDATE token_leases SET expires = 0`)) }
		leaving, leave := context.WithCancel(ctx)
		for _, c := range []struct {
			name      string
			meanwhile func()
			err       error
			secret    string
		}{
			{"a new sign-in", func() { put(t, other, ann, "new") }, ErrChanged, "new"},
			{"a sign-out", func() { must.Get(other.Delete(ctx, ann)) }, ErrChanged, ""},
			{"the lease lapses", lapse, nil, "1"},
			{"another holder writes", func() {
				lapse()
				must.Get(other.Update(ctx, ann, increment))
				must.Get(other.Update(ctx, ann, increment))
			}, ErrChanged, "2"},
			{"a new key", func() { must.Get(other.Rotate(ctx)) }, nil, "1"},
			{"the caller leaves", leave, nil, "1"},
		} {
			put(t, s, ann, "0")
			err := updateAround(leaving, s, c.meanwhile)
			if r, _ := other.Get(ctx, ann); !errors.Is(err, c.err) || string(r.Secret) != c.secret {
				t.Errorf("%s: got %q and %v, want %q and %v", c.name, r.Secret, err, c.secret, c.err)
			}
		}
	})
}

func TestLeaseOfAKilledHolderLapses(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		// The second lease was taken before the clock was set back.
		for _, leaseTime := range []time.Duration{50 * time.Millisecond, 24 * time.Hour} {
			killed := open(t, state)
			killed.leaseTime = leaseTime
			must.Get(lease{killed, ann, "killed"}.acquire(t.Context()))
			must.Get(open(t, state).Update(t.Context(), ann, increment))
		}
		wantSecret(t, open(t, state), ann, "2")
	})
}

func TestLeaseIsRenewedAndReleased(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s := open(t, state)
		s.leaseTime = 50 * time.Millisecond
		end := func() int64 {
			return must.Get(database.Get(t.Context(), s.db, func(c *database.Conn) (expires int64) {
				c.Query(`SELECT expires FROM token_leases`).One(&expires)
				return expires
			}))
		}
		must.Succeed(t, updateAround(t.Context(), s, func() {
			for first := end(); end() == first; {
				time.Sleep(s.leaseTime / 10)
			}
		}))
		if end() != 0 {
			t.Error("the lease is still held")
		}
	})
}

func TestUpdateDeletesOrFails(t *testing.T) {
	s, ctx, refused := open(t, t.TempDir()), t.Context(), errors.New("refused")
	put(t, s, ann, "kept")
	_, err := s.Update(ctx, ann, func(context.Context, *Record) (*Record, error) { return nil, refused })
	wantError(t, err, refused)
	wantSecret(t, s, ann, "kept")
	must.Get(s.Update(ctx, ann, func(context.Context, *Record) (*Record, error) { return nil, nil }))
	wantError(t, errorOf(s.Get(ctx, ann)), ErrNotFound)
}

func TestUpdateOutlastsAnOutage(t *testing.T) {
	link := teststate.NewLink(t, teststate.Postgres(t))
	s := open(t, link.URL)
	must.Succeed(t, updateAround(t.Context(), s, func() {
		link.Cut()
		time.AfterFunc(300*time.Millisecond, link.Restore)
	}))
	wantSecret(t, s, ann, "1")
}
