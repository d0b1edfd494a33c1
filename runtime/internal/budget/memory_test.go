package budget

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfw/mcpfw/internal/testenv"
)

const (
	poolSize = 16 << 20
	usable   = 15 << 20
	piece    = 64 << 10
)

func shares(n int) (all []*Share) {
	p := &pool{size: poolSize}
	for range n {
		all = append(all, &Share{pool: p})
	}
	return all
}

// fill reserves pieces until one is refused.
func fill(s *Share, priority Priority) (leases []Lease, refusal error) {
	for {
		lease, err := s.TryReserve(piece, priority)
		if err != nil {
			return leases, err
		}
		leases = append(leases, lease)
	}
}

func TestACallerAloneGetsAPartForEachPriority(t *testing.T) {
	for priority, want := range map[Priority]int{
		Queued: usable / 3, Starting: usable / 3 * 2, Running: usable / 4 * 3, ResultStart: usable / 5 * 4,
	} {
		s := shares(1)[0]
		if _, err := fill(s, priority); s.Used() != want || !errors.Is(err, errOverShare) {
			t.Errorf("at priority %d it got %d bytes, want %d: %v", priority, s.Used(), want, err)
		}
	}
}

func TestGreedyCallersEndUpWithEqualSharesAndLeaveRoom(t *testing.T) {
	all, random := shares(6), rand.New(rand.NewPCG(1, testenv.Seed()))
	greedy, modest := all[:5], all[5]
	leases := make([][]Lease, len(greedy))
	for range 2000 {
		for i, s := range greedy { // The first always gets to ask first.
			more, _ := fill(s, Starting)
			leases[i] = append(leases[i], more...)
		}
		lease, err := modest.TryReserve(piece, Starting)
		if err != nil || modest.pool.used > poolSize {
			t.Fatalf("with %d bytes used, a modest caller got %v", modest.pool.used, err)
		}
		lease.Release()
		if i := random.IntN(len(greedy)); len(leases[i]) > 0 {
			leases[i][0].Release()
			leases[i] = leases[i][1:]
		}
	}
	for _, s := range greedy {
		if difference := s.Used() - greedy[0].Used(); max(difference, -difference) > 3*piece {
			t.Errorf("one caller has %d bytes, and another %d", s.Used(), greedy[0].Used())
		}
	}
}

func TestRefusalsSayWhoseFaultItIs(t *testing.T) {
	all := shares(2)
	if _, err := all[0].Reserve(t.Context(), poolSize, Starting, time.Hour); !errors.Is(err, ErrNeverFits) {
		t.Errorf("more than the pool: %v", err)
	}
	all[0].Charge(poolSize)
	if _, err := all[1].TryReserve(2*piece, Starting); !errors.Is(err, errFull) {
		t.Errorf("a caller that uses nothing: %v", err)
	}
	if _, err := all[1].TryReserve(piece, Starting); err != nil {
		t.Errorf("a little, beside another caller's charge: %v", err)
	}
}

func TestWorkWaitsForMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := shares(1)[0]
		leases, _ := fill(s, Starting)
		start := time.Now()
		_, err := s.Reserve(t.Context(), piece, Starting, RequestWait)
		if !errors.Is(err, errOverShare) || time.Since(start) != RequestWait {
			t.Errorf("after %v: %v", time.Since(start), err)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := s.Reserve(cancelled, piece, Starting, time.Hour); !errors.Is(err, context.Canceled) {
			t.Errorf("for a client that left: %v", err)
		}
		time.AfterFunc(time.Second, leases[0].Release)
		lease, err := s.Reserve(t.Context(), piece, Starting, RequestWait)
		if err != nil {
			t.Errorf("after a release: %v", err)
		}
		for _, l := range append(leases[1:], lease) {
			l.Release()
			l.Release()
		}
		if s.Used() != 0 {
			t.Errorf("%d bytes are still used", s.Used())
		}
		time.Sleep(time.Second) // The pool's goroutine then ends.
	})
}

func TestOneResultAtATimeMayOverdraw(t *testing.T) {
	s := shares(1)[0]
	s.Charge(poolSize)
	first, firstErr := s.TryReserve(piece, ResultIndex)
	_, secondErr := s.TryReserve(piece, ResultIndex)
	first.Release()
	_, thirdErr := s.TryReserve(piece, ResultIndex)
	if firstErr != nil || secondErr == nil || thirdErr != nil || s.Used() != poolSize {
		t.Errorf("got %v, %v and %v, with %d bytes used", firstErr, secondErr, thirdErr, s.Used())
	}
}

func TestTiedMemoryComesBackWhenItsObjectIsGarbage(t *testing.T) {
	s := shares(1)[0]
	lease, _ := s.TryReserve(usable/2, Starting)
	object := new([64]byte)
	Tie(object, lease)
	if _, err := s.Reserve(t.Context(), usable/2, Starting, 100*time.Millisecond); err == nil {
		t.Error("the memory came back while its object was in use")
	}
	runtime.KeepAlive(object)
	if _, err := s.Reserve(t.Context(), usable/2, Starting, time.Minute); err != nil {
		t.Error(err)
	}
}
