package tokens

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

var ann = ID{"grant", "ann", "https://mcp.example/mcp"}

// keyText makes up a key.
func keyText(name string) string { return name + string(make([]byte, minKeyLength)) + "." }

// openWith opens a store with the named keys.
func openWith(t *testing.T, state string, names ...string) *Store {
	db := must.Get(database.Open(t.Context(), state, database.Options{Timeout: time.Minute}))
	t.Cleanup(func() { db.Close() })
	var texts []string
	for _, name := range names {
		texts = append(texts, keyText(name))
	}
	s := New(db)
	s.UseKeys(must.Get(ParseKeys(texts)))
	return s
}

func open(t *testing.T, state string) *Store { return openWith(t, state, "shared") }

func put(t *testing.T, s *Store, id ID, secret string) {
	t.Helper()
	must.Succeed(t, s.Put(t.Context(), Record{ID: id, Secret: []byte(secret)}))
}

func wantSecret(t *testing.T, s *Store, id ID, want string) {
	t.Helper()
	if r, err := s.Get(t.Context(), id); err != nil || string(r.Secret) != want {
		t.Errorf("got %q, %v; want %q", r.Secret, err, want)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestRecords(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s, other, ctx := open(t, state), open(t, state), t.Context()
		odd, unowned := ID{"grant", "a\x00\xff", "b"}, ID{Kind: "grant", Server: "c"}
		put(t, s, ann, "old")
		put(t, s, odd, "odd")
		put(t, s, unowned, "")
		expires := time.Now().Add(time.Hour)
		must.Succeed(t, s.Put(ctx, Record{ID: ann, Secret: []byte("new"), Label: "docs", Expires: expires}))
		wantSecret(t, other, ann, "new")
		wantSecret(t, other, odd, "odd")
		wantSecret(t, other, unowned, "")
		wantError(t, errorOf(s.Get(ctx, ID{"grant", "a\x00", "\xffb"})), ErrNotFound)

		list := must.Get(openWith(t, state).List(ctx, "grant", "ann"))
		if len(list) != 1 || list[0].ID != ann || list[0].Label != "docs" || list[0].Secret != nil ||
			!list[0].Expires.Equal(expires) {
			t.Errorf("list = %+v", list)
		}
		after := ID{Kind: "grant"}
		for _, want := range []ID{unowned, odd, ann} {
			page := must.Get(s.ListAll(ctx, after, 1))
			if len(page) != 1 || page[0].ID != want {
				t.Fatalf("after %v: %+v", after, page)
			}
			after = want
		}
		if !must.Get(other.Delete(ctx, ann)) || must.Get(s.Delete(ctx, ann)) {
			t.Error("exactly the first deletion must find the record")
		}
		wantError(t, errorOf(s.Get(ctx, ann)), ErrNotFound)
	})
}

func TestOneTakes(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		stores := []*Store{open(t, state), open(t, state)}
		put(t, stores[0], ann, "once")
		var taken atomic.Int32
		var wg sync.WaitGroup
		for i := range 8 {
			wg.Go(func() {
				if r, err := stores[i%2].Take(t.Context(), ann); string(r.Secret) == "once" {
					taken.Add(1)
				} else {
					wantError(t, err, ErrNotFound)
				}
			})
		}
		wg.Wait()
		if taken.Load() != 1 {
			t.Errorf("taken %d times", taken.Load())
		}
	})
}

func TestExpiryAndBounds(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s, ctx := open(t, state), t.Context()
		s.perOwner, s.perKind = 1, 3
		expired := ID{"grant", "ann", "expired"}
		must.Succeed(t, s.Put(ctx, Record{ID: expired, Expires: time.Now().Add(-time.Second)}))
		wantError(t, errorOf(s.Take(ctx, expired)), ErrNotFound)
		put(t, s, ann, "first")
		put(t, s, ann, "a replacement takes no room")
		wantError(t, s.Put(ctx, Record{ID: ID{"grant", "ann", "second"}}), ErrQuota)
		wantError(t, s.Put(ctx, Record{ID: ann, Secret: make([]byte, maxSecret+1)}), ErrQuota)
		for _, server := range []string{"a", "b", "c"} {
			put(t, s, ID{Kind: "link", Server: server}, "")
		}
		wantError(t, s.Put(ctx, Record{ID: ID{Kind: "link", Server: "d"}}), ErrQuota)

		must.Succeed(t, s.Expire(ctx, time.Now()))
		var rows int
		must.Succeed(t, teststate.SQL(t, state).QueryRowContext(ctx, `SELECT count(*) FROM tokens`).Scan(&rows))
		if rows != 4 {
			t.Errorf("%d rows are left, want 4", rows)
		}
	})
}
