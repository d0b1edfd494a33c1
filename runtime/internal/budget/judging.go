package budget

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

const (
	// workingFactor is about the most memory that parsing, deciding or scanning a message takes, for each of its bytes.
	workingFactor = 32
	// A caller's cost is the time for which its messages were judged. It is forgotten at this rate.
	costHalfLife = time.Second
	// A turn counts as long if its message is this large, or its caller's latest turns took this long on average.
	longBytes, longTime = 256 << 10, 2 * time.Millisecond
	// A caller counts as active for this long after a turn.
	activeTime = 5 * time.Second
	// maxQueueTime is how long a new request waits for its first turn.
	maxQueueTime = 5 * time.Second
)

// A scheduler gives out turns to judge a message. The caller with the least recent cost goes first.
type scheduler struct {
	memory, slots int

	mu         sync.Mutex
	freeSlots  int
	freeMemory int
	active     []*queue
	decayedAt  time.Time
}

func newScheduler(memory, processors int) *scheduler {
	slots := max(processors, 2)
	return &scheduler{memory: memory, slots: slots, freeMemory: memory, freeSlots: slots}
}

// A queue has one caller's turns. The scheduler's lock guards it.
type queue struct {
	scheduler *scheduler
	waiting   []*job
	running   int
	cost      float64 // in seconds
	lastTurn  time.Time
	average   time.Duration
	isActive  bool
}

type job struct {
	Turn
	started chan struct{}
}

// A Turn is the right to judge one message. The work in a turn must not wait for anything, not even for another turn.
type Turn struct {
	queue  *queue
	bytes  int
	memory int
	start  time.Time
}

// Judge waits for a turn to judge a message of so many bytes, for a request that has been admitted.
func (a *Account) Judge(bytes int) Turn {
	turn, waiting := a.enqueue(bytes)
	if waiting == nil {
		return turn
	}
	<-waiting.started
	return waiting.begin()
}

// JudgeNew is [Account.Judge] for a new request, which gets a [Refusal] if the wait is long.
func (a *Account) JudgeNew(ctx context.Context, bytes int) (Turn, error) {
	turn, waiting := a.enqueue(bytes)
	if waiting == nil {
		return turn, nil
	}
	select {
	case <-waiting.started:
	case <-ctx.Done():
	case <-time.After(maxQueueTime):
	}
	q := &a.judging
	q.scheduler.mu.Lock()
	defer q.scheduler.mu.Unlock()
	i := slices.Index(q.waiting, waiting)
	if i < 0 {
		return waiting.begin(), nil
	}
	q.waiting = slices.Delete(q.waiting, i, i+1)
	q.scheduler.dispatch()
	return Turn{}, errBusy
}

func (j *job) begin() Turn {
	j.start = time.Now()
	return j.Turn
}

// enqueue returns a turn that has started, or else a job to wait for.
func (a *Account) enqueue(bytes int) (Turn, *job) {
	if a == nil {
		return Turn{}, nil
	}
	q, s, now := &a.judging, a.judging.scheduler, time.Now()
	// The largest messages leave some memory, so that small ones can be judged beside them.
	turn := Turn{queue: q, bytes: bytes, memory: min(workingFactor*bytes, s.memory/8*7), start: now}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !q.isActive {
		q.isActive, s.active = true, append(s.active, q)
	}
	q.lastTurn = now
	s.decay(now)
	nobodyWaits := !slices.ContainsFunc(s.active, func(other *queue) bool { return len(other.waiting) > 0 })
	if nobodyWaits && s.canStart(turn) {
		s.occupy(turn)
		return turn, nil
	}
	j := &job{turn, make(chan struct{})}
	q.waiting = append(q.waiting, j)
	s.dispatch()
	return Turn{}, j
}

// End charges the turn's time to its caller, and lets the next turn start.
func (t Turn) End() {
	if t.queue == nil {
		return
	}
	q, s, now := t.queue, t.queue.scheduler, time.Now()
	took := now.Sub(t.start)
	s.mu.Lock()
	defer s.mu.Unlock()
	q.cost, q.lastTurn = q.cost+took.Seconds(), now
	q.average += (took - q.average) / 8
	q.running--
	s.freeSlots++
	s.freeMemory += t.memory
	s.dispatch()
}

// decay lets the callers' costs fade, and forgets those that are no longer active. It does nothing most of the time.
func (s *scheduler) decay(now time.Time) {
	elapsed := now.Sub(s.decayedAt)
	if elapsed < costHalfLife/16 {
		return
	}
	s.decayedAt = now
	factor := math.Exp2(-elapsed.Seconds() / costHalfLife.Seconds())
	s.active = slices.DeleteFunc(s.active, func(q *queue) bool {
		q.cost *= factor
		q.isActive = q.running > 0 || len(q.waiting) > 0 || now.Sub(q.lastTurn) < activeTime
		return !q.isActive
	})
}

// canStart keeps the last processor from a long turn while a cheaper caller is active. A turn cannot be interrupted, so
// that caller would otherwise wait for the end of one at each of its steps.
func (s *scheduler) canStart(t Turn) bool {
	if s.freeSlots == 0 || t.memory > s.freeMemory {
		return false
	}
	if s.freeSlots > 1 || t.bytes < longBytes && t.queue.average < longTime {
		return true
	}
	return !slices.ContainsFunc(s.active, func(other *queue) bool { return other.cost < t.queue.cost/2 })
}

func (s *scheduler) occupy(t Turn) {
	t.queue.running++
	s.freeSlots--
	s.freeMemory -= t.memory
}

// dispatch starts as many waiting turns as it can.
func (s *scheduler) dispatch() {
	for q := s.next(); q != nil; q = s.next() {
		j := q.waiting[0]
		q.waiting = slices.Delete(q.waiting, 0, 1)
		s.occupy(j.Turn)
		close(j.started)
	}
}

// next returns the cheapest caller whose turn can start, or nil. If a cheaper caller waits for memory, a turn passes it
// only if it is so small that turns like it on every processor would leave room for the largest.
func (s *scheduler) next() *queue {
	var ready *queue
	readyCost, blockedCost := math.Inf(1), math.Inf(1)
	for _, q := range s.active {
		if len(q.waiting) == 0 {
			continue
		}
		switch cost, first := q.cost, q.waiting[0].Turn; {
		case first.memory > s.freeMemory:
			blockedCost = min(blockedCost, cost)
		case cost < readyCost && s.canStart(first):
			ready, readyCost = q, cost
		}
	}
	if ready != nil && blockedCost < readyCost && ready.waiting[0].memory > s.memory/8/s.slots {
		return nil
	}
	return ready
}
