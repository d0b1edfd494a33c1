package store

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
)

func mark(key byte, owner, amount string, expires time.Time) engine.Increment {
	return engine.Increment{Key: engine.Key{key}, Owner: owner, Amount: must(lang.ParseAmount(amount)), Expires: expires}
}

func put(t *testing.T, s *Store, at time.Time, marks ...engine.Increment) (pos engine.Position, err error) {
	var scope Scope
	for _, m := range marks {
		scope.Locks = append(scope.Locks, Lock(m.Key))
	}
	err = s.Update(t.Context(), scope, func(tx *Tx) error {
		if err := tx.RoomFor(marks, at); err != nil {
			return err
		}
		pos = tx.Increment(marks, at)
		return nil
	})
	return pos, err
}

func totalOf(t *testing.T, s *Store, key byte) (total string) {
	check(t, s.Peek(t.Context(), func(h engine.History) { total = h.Total(engine.Key{key}, time.Time{}).RatString() }))
	return total
}

func TestHistoryAgreesWithAList(t *testing.T) {
	type kept struct {
		engine.Increment
		at  time.Time
		pos engine.Position
	}
	onBoth(t, func(t *testing.T, s *Store) {
		const window = 10 * time.Minute
		r := rand.New(rand.NewPCG(3, 4))
		var list []kept
		now := epoch
		for i := range 150 {
			now = now.Add(time.Duration(r.IntN(3)) * 20 * time.Second)
			m := mark(byte(r.IntN(3)), "a", pick(r, "1", "0.1", "9007199254740993", "1e-30"), now.Add(window))
			list = append(list, kept{m, now, must(put(t, s, now, m))})
			if i%20 == 0 {
				check(t, s.sweep(t.Context(), now))
			}
			key, since, n := engine.Key{byte(r.IntN(4))}, now.Add(-time.Duration(r.IntN(31))*window/30), 1+r.IntN(3)
			before := pick(r, math.MaxInt64, list[len(list)-1-r.IntN(min(len(list), 20))].pos)
			wantTotal, earlier := new(big.Rat), []engine.Position{}
			for _, k := range slices.Backward(list) {
				if k.Key == key && k.at.After(since) {
					if wantTotal.Add(wantTotal, k.Amount.Rat()); k.pos < before {
						earlier = append(earlier, k.pos)
					}
				}
			}
			check(t, s.Peek(t.Context(), func(h engine.History) {
				if got := h.Total(key, since); got.Cmp(wantTotal) != 0 {
					t.Errorf("step %d: total %v, want %v", i, got, wantTotal)
				}
				if got, found := h.Latest(key, since, before, n); found != (len(earlier) >= n) || found && got != earlier[n-1] {
					t.Errorf("step %d: latest %d is %v, %v among %v", i, n, got, found, earlier)
				}
			}))
		}
		check(t, s.sweep(t.Context(), now.Add(time.Hour)))
		check(t, s.read(t.Context(), func(c *session) {
			if c.query(`SELECT 1 FROM marks UNION ALL SELECT 1 FROM histories`).one(new(int)) {
				t.Error("expired history was left")
			}
		}))
	})
}

func TestAMarkThatCommitsLateIsStillCounted(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		for _, at := range []time.Time{epoch.Add(time.Second), epoch} {
			must(put(t, s, at, mark(1, "a", "1", at.Add(time.Hour))))
		}
		if got := totalOf(t, s, 1); got != "2" {
			t.Errorf("total = %s", got)
		}
	})
}

func TestAtABoundNewHistoryIsRefusedAndOldKept(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		s.bounds.histories, s.bounds.marks = 2, 3
		later := epoch.Add(time.Hour)
		for i, step := range []struct {
			key   byte
			owner string
			full  bool
		}{{1, "a", false}, {2, "a", false}, {3, "a", true}, {4, "b", false}, {1, "a", false}, {1, "a", false}, {1, "a", true}} {
			if _, err := put(t, s, epoch, mark(step.key, step.owner, "1", later)); errors.Is(err, ErrFull) != step.full {
				t.Errorf("step %d: %v", i, err)
			}
		}
		if got := totalOf(t, s, 1) + totalOf(t, s, 2) + totalOf(t, s, 3); got != "310" {
			t.Errorf("totals = %s", got)
		}
		s.counts.known = nil // as after a second
		must(put(t, s, later, mark(1, "a", "1", later.Add(time.Hour)), mark(3, "a", "1", later.Add(time.Hour))))
	})
}

func TestResetClearsOneCaller(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		later := time.Now().Add(time.Hour)
		marks := []engine.Increment{mark(0, "bob", "1", later), mark(1, "", "1", later)}
		for key := range byte(150) {
			marks = append(marks, mark(2+key, "ann", "1", later))
		}
		must(put(t, s, time.Now(), marks...))
		if n := must(s.Reset(t.Context(), "ann", "operator")); n != 150 {
			t.Errorf("cleared %d", n)
		}
		if got := totalOf(t, s, 0) + totalOf(t, s, 1) + totalOf(t, s, 2) + totalOf(t, s, 151); got != "1100" {
			t.Errorf("totals = %s", got)
		}
		if page := must(s.Events(t.Context(), Filter{Kind: KindReset, Caller: "ann"})); len(page.Events) != 1 {
			t.Errorf("the reset is not recorded: %+v", page)
		}
		_, err := s.Reset(t.Context(), "nobody", "operator")
		wantError(t, err, "not found")
	})
}

func inParallel(n int, work func(i int) bool) int {
	var wg sync.WaitGroup
	var yes atomic.Int64
	for i := range n {
		wg.Go(func() {
			if work(i) {
				yes.Add(1)
			}
		})
	}
	wg.Wait()
	return int(yes.Load())
}

func TestReplicasShareARateLimit(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		stores := []*Store{open(t, state), open(t, state), open(t, state)}
		for _, limit := range []int{10, 500} {
			start, caller := time.Now(), fmt.Sprint("caller", limit)
			got := inParallel(3*limit, func(i int) bool { return must(stores[i%3].Admit(t.Context(), caller, limit)) == 0 })
			if regained := int(time.Since(start).Minutes() * float64(limit)); got < limit || got > limit+regained {
				t.Errorf("a limit of %d admitted %d", limit, got)
			}
		}
		if first, second := must(stores[0].Admit(t.Context(), "c", 1)), must(stores[1].Admit(t.Context(), "c", 1)); first != 0 || second <= 0 || second > time.Minute {
			t.Errorf("waits = %v, %v", first, second)
		}
	})
}

func TestNotes(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		s, other, ctx := open(t, state), open(t, state), t.Context()
		s.bounds.notes = 3
		keep := func(owner, key, value string) error {
			return s.Keep(ctx, Note{owner, "task", key, []byte(value), time.Now().Add(time.Hour)})
		}
		check(t, errors.Join(keep("a", "k\x00", "old"), keep("a", "k\xff", "two"), keep("a", "k", ""), keep("a", "k\x00", "one"), keep("b", "k", "")))
		if err := keep("a", "fourth", ""); !errors.Is(err, ErrFull) {
			t.Errorf("past the bound: %v", err)
		}
		if got := string(must(other.Note(ctx, "a", "task", "k\x00")).Value) + string(must(other.Note(ctx, "a", "task", "k\xff")).Value); got != "onetwo" {
			t.Errorf("values = %q", got)
		}
		s.bounds.noteBytes = 10
		if err := keep("a", "k\x00", "much too long"); !errors.Is(err, ErrFull) || string(must(s.Note(ctx, "a", "task", "k\x00")).Value) != "one" {
			t.Errorf("a replacement past the bound: %v", err)
		}
		check(t, s.Keep(ctx, Note{Owner: "c", Kind: "task", Expires: time.Now()}))
		if _, err := s.Note(ctx, "c", "task", ""); !errors.Is(err, ErrNotFound) {
			t.Errorf("an expired note: %v", err)
		}
	})
}
