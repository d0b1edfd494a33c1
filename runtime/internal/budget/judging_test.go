package budget

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// keepJudging has a caller's messages judged, so many at a time, until ctx ends. It adds up their time.
func keepJudging(
	ctx context.Context, all *sync.WaitGroup, a *Account, atOnce, bytes int, each time.Duration,
) *atomic.Int64 {
	var total atomic.Int64
	for range atOnce {
		all.Go(func() {
			for ctx.Err() == nil {
				turn := a.Judge(bytes)
				time.Sleep(each)
				total.Add(int64(each))
				turn.End()
			}
		})
	}
	return &total
}

func TestCallersGetEqualTimeWhateverTheirMessagesCost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(1<<30, 4)
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		var all sync.WaitGroup
		costly := keepJudging(ctx, &all, b.Account("costly"), 32, 1000, 100*time.Millisecond)
		cheap := keepJudging(ctx, &all, b.Account("cheap"), 8, 1000, 5*time.Millisecond)
		all.Wait()
		if ratio := float64(costly.Load()) / float64(cheap.Load()); ratio < 0.7 || ratio > 1.3 {
			t.Errorf("the costly caller got %.2f times the time of the cheap one", ratio)
		}
	})
}

func TestALightCallerDoesNotWaitBehindHeavyOnes(t *testing.T) {
	for name, bytes := range map[string]int{"large messages": 1 << 20, "small messages that take long": 100} {
		synctest.Test(t, func(t *testing.T) {
			b := New(4<<30, 2)
			ctx, cancel := context.WithCancel(t.Context())
			var all sync.WaitGroup
			for _, heavy := range []string{"one", "two"} {
				keepJudging(ctx, &all, b.Account(heavy), 32, bytes, 30*time.Millisecond)
			}
			for i := range 100 {
				start := time.Now()
				b.Account("light").Judge(1000).End()
				if waited := time.Since(start); i > 20 && waited > 0 {
					t.Errorf("beside %s, turn %d waited %v", name, i, waited)
				}
				time.Sleep(7 * time.Millisecond)
			}
			cancel()
			all.Wait()
		})
	}
}

func TestACallerAloneUsesEveryProcessor(t *testing.T) {
	a := New(4<<30, 2).Account("alone")
	a.Judge(1 << 20)
	if _, waiting := a.enqueue(1 << 20); waiting != nil {
		t.Error("the second turn waits")
	}
}

func TestTheLargestMessagesAreJudgedOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(300<<20, 64)
		first := b.Account("a").Judge(16 << 20)
		start := time.Now()
		_, err := b.Account("b").JudgeNew(t.Context(), 4<<20)
		if !errors.Is(err, errBusy) || time.Since(start) != maxQueueTime {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
		if _, err := b.Account("b").JudgeNew(t.Context(), 1000); err != nil {
			t.Errorf("a small message beside it: %v", err)
		}
		time.AfterFunc(time.Second, first.End)
		if _, err := b.Account("b").JudgeNew(t.Context(), 4<<20); err != nil {
			t.Errorf("once the first has ended: %v", err)
		}
	})
}

func TestMiddlingMessagesDoNotStarveALargeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(350<<20, 4)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		var all sync.WaitGroup
		for _, each := range []time.Duration{3 * time.Millisecond, 7 * time.Millisecond} {
			keepJudging(ctx, &all, b.Account("busy"), 8, 200_000, each)
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Second)
		start := time.Now()
		b.Account("other").Judge(3 << 20).End()
		if waited := time.Since(start); waited > 7*time.Millisecond {
			t.Errorf("it waited %v", waited)
		}
		cancel()
		all.Wait()
	})
}
