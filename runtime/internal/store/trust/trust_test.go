package trust

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
	"github.com/mcpfw/mcpfw/runtime/internal/store/secrets"
)

var (
	bot, other     = lang.Identity{Caller: "bot"}, lang.Identity{Caller: "other"}
	addsTrust, all = engine.Key{}, engine.Key{15: 1} // two values of Overflow
)

func open(t testing.TB, state string) *Store {
	db := must.Get(database.Open(t.Context(), state, database.Options{}))
	t.Cleanup(func() { db.Close() })
	return New(db, must.Get(secrets.Open(t.Context(), db)))
}

// keys returns the keys with the numbers from `first` up to `end`.
func keys(first, end int) (list []engine.Key) {
	for i := first; i < end; i++ {
		var key engine.Key
		binary.BigEndian.PutUint64(key[:], uint64(i)+1)
		list = append(list, key)
	}
	return list
}

func recordsOf(overflow engine.Key, expires time.Time, keys []engine.Key) (records []engine.TrustRecord) {
	for _, key := range keys {
		records = append(records, engine.TrustRecord{Key: key, Overflow: overflow, Expires: expires})
	}
	return records
}

func add(t testing.TB, s *Store, id lang.Identity, overflow engine.Key, expires time.Time, keys []engine.Key) {
	addRecords(t, s, id, recordsOf(overflow, expires, keys))
}

func addPast(t testing.TB, s *Store, id lang.Identity, expires time.Time, keys []engine.Key) {
	records := recordsOf(addsTrust, expires, keys)
	for i := range records {
		records[i].IsPast = true
	}
	addRecords(t, s, id, records)
}

func addRecords(t testing.TB, s *Store, id lang.Identity, records []engine.TrustRecord) {
	batch := s.Prepare(id, records)
	scope := database.Scope{Queue: id.Owner(), Locks: batch.AppendLock(nil)}
	if err := s.db.Write(t.Context(), scope, func(tx *database.Tx) { s.In(tx).Add(batch) }); err != nil {
		t.Error(err)
	}
}

func countOf(t testing.TB, s *Store, at time.Time, keys ...engine.Key) int {
	return len(slices.DeleteFunc(must.Get(s.Has(t.Context(), keys, at)), func(has bool) bool { return !has }))
}

// wantRows checks the number of records, and that the pools' sizes add up to it.
func wantRows(t *testing.T, s *Store, want int) {
	t.Helper()
	var rows, sizes int
	must.Succeed(t, s.db.Read(t.Context(), func(c *database.Conn) {
		c.Query(`SELECT (SELECT count(*) FROM trust_records), coalesce(sum(size), 0) FROM trust_pools`).One(&rows, &sizes)
	}))
	if rows != want || sizes != want {
		t.Errorf("%d records, and pools of %d; want %d", rows, sizes, want)
	}
}

func TestTheStoreAgreesWithAMap(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s, r := open(t, state), rand.New(rand.NewPCG(5, testenv.Seed()))
		now, expiries := time.Now(), map[engine.Key]time.Time{}
		for step := range 60 {
			now = now.Add(time.Duration(r.IntN(10)) * time.Minute)
			first, expires := r.IntN(40), now.Add(time.Duration(1+r.IntN(60))*time.Minute)
			some := keys(first, first+1+r.IntN(10))
			add(t, s, bot, addsTrust, expires, some)
			for _, key := range some {
				if expires.After(expiries[key]) {
					expiries[key] = expires
				}
			}
			if step%7 == 0 {
				must.Succeed(t, s.Expire(t.Context(), now))
			}
			for i, has := range must.Get(s.Has(t.Context(), keys(0, 60), now)) {
				if has != expiries[keys(i, i+1)[0]].After(now) {
					t.Fatalf("step %d: key %d: %v", step, i, has)
				}
			}
		}
		must.Succeed(t, s.Expire(t.Context(), now.Add(2*time.Hour)))
		wantRows(t, s, 0)
		if owners := must.Get(s.Owners(t.Context())); owners != nil {
			t.Errorf("owners = %q", owners)
		}
	})
}

func TestAtItsBoundASubjectLosesTheTrustThatEndsFirst(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s, now := open(t, state), time.Now()
		s.maxTrusted = 10
		add(t, s, other, addsTrust, now.Add(time.Minute), keys(100, 110))
		addPast(t, s, bot, now.Add(30*24*time.Hour), keys(200, 210))
		add(t, s, bot, addsTrust, now.Add(time.Hour), keys(0, 6))
		add(t, s, bot, addsTrust, now.Add(2*time.Hour), keys(4, 14))
		count := func(first, end int) int { return countOf(t, s, now, keys(first, end)...) }
		if got := fmt.Sprint(count(0, 4), count(4, 14), count(100, 110)); got != "0 10 10" {
			t.Errorf("old, new and another's: %s", got)
		}
		wantRows(t, s, 30)
	})
}

func TestAtItsBoundTheOverflowStandsForWhatWasSent(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		const day = 24 * time.Hour
		s, now := open(t, state), time.Now()
		s.maxSent = 10
		add(t, s, bot, all, now.Add(-day), keys(100, 110))
		add(t, s, bot, all, now.Add(day), keys(0, 5))
		add(t, s, bot, all, now.Add(2*day), keys(5, 10))
		if countOf(t, s, now, all) != 0 {
			t.Error("records that have expired count against the bound")
		}
		add(t, s, bot, all, now.Add(3*day), keys(10, 13))
		if countOf(t, s, now.Add(day-time.Second), all) != 1 || countOf(t, s, now.Add(day+2*time.Hour), all) != 0 {
			t.Error("the overflow does not last as long as the records that it stands for")
		}
		add(t, s, bot, all, now.Add(4*day), keys(20, 50))
		if countOf(t, s, now.Add(4*day-time.Second), all) != 1 {
			t.Error("a batch that is larger than the bound is forgotten")
		}
		wantRows(t, s, 10)
	})
}

func TestReplicasShareRecordsAndBounds(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		replicas, later := []*Store{open(t, state), open(t, state)}, time.Now().Add(time.Hour)
		var wg sync.WaitGroup
		for _, s := range replicas {
			s.maxTrusted = 6000
			wg.Go(func() {
				for first := range 4 {
					add(t, s, bot, addsTrust, later, keys(first*1000, first*1000+4000))
				}
			})
		}
		wg.Wait()
		if n := countOf(t, open(t, state), time.Now(), keys(0, 8000)...); n != 6000 {
			t.Errorf("%d records after a restart", n)
		}
		add(t, replicas[0], other, all, later, keys(9000, 9003))
		must.Succeed(t, replicas[1].DeleteOwner(t.Context(), "bot", Trusted))
		wantRows(t, replicas[0], 3)
	})
}

func TestASubjectsRecordsAreDeletedByKindUnderAnyOfItsCallers(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s, later := open(t, state), time.Now().Add(time.Hour)
		first, second := lang.Identity{Caller: "first", Subject: "ana"}, lang.Identity{Caller: "second", Subject: "ana"}
		add(t, s, first, addsTrust, later, keys(0, 10))
		add(t, s, second, addsTrust, later, keys(10, 20))
		add(t, s, second, all, later, keys(20, 23))
		addPast(t, s, second, later, keys(30, 32))
		must.Succeed(t, s.DeleteOwner(t.Context(), "first", Trusted))
		wantRows(t, s, 5)
		must.Succeed(t, s.DeleteOwner(t.Context(), "second", Sent))
		wantRows(t, s, 0)
	})
}

func TestPostgresDoesNotScanATableThatHasGrown(t *testing.T) {
	const size = 20_000
	s, later := open(t, teststate.Postgres(t)), time.Now().Add(time.Hour)
	s.maxSent = size
	var before, after int
	must.Succeed(t, s.db.Write(t.Context(), database.Scope{}, func(tx *database.Tx) {
		put := func(first, end int) { s.In(tx).Add(s.Prepare(bot, recordsOf(all, later, keys(first, end)))) }
		scanned := tx.Query(`SELECT seq_tup_read FROM pg_stat_xact_user_tables WHERE relid = 'trust_records'::regclass`)
		for i := range 10 { // PostgreSQL keeps a plan after five uses.
			put(i*20, i*20+20)
		}
		put(0, size)
		scanned.One(&before)
		for i := range 10 {
			put(size+i, size+i+1)
		}
		scanned.One(&after)
	}))
	if after != before {
		t.Errorf("ten small calls have scanned %d rows", after-before)
	}
	wantRows(t, s, size)
}

func TestEachStateHashesWithItsOwnSecret(t *testing.T) {
	first, second := open(t, t.TempDir()), open(t, t.TempDir())
	if key := []byte("a key"); first.hash(key) == second.hash(key) {
		t.Error("a reader of the table could test guesses")
	}
}

// BenchmarkLargeResult looks up and stores as many values as one result can vouch for.
func BenchmarkLargeResult(b *testing.B) {
	states := map[string]func(testing.TB) string{"sqlite": testing.TB.TempDir, "postgres": teststate.Postgres}
	for name, state := range states {
		b.Run(name, func(b *testing.B) {
			s, n := open(b, state(b)), 0
			for b.Loop() {
				n += 4096
				countOf(b, s, time.Now(), keys(n, n+4096)...)
				add(b, s, bot, addsTrust, time.Now().Add(time.Hour), keys(n, n+4096))
			}
		})
	}
}
