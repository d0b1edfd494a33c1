package budget

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Priority says how much of a pool a caller may fill for one purpose. Work that is further along may fill more, so that
// it can finish, and free its memory, while new work waits.
type Priority int

const (
	Queued   Priority = iota // a message that nobody is waiting for
	Starting                 // a new request or session
	Running                  // more memory for one that has been admitted
	// A result needs memory in up to three steps. At each of them, one lease at a time may overdraw the pool. Otherwise
	// results and calls that fill the pool could all wait for each other.
	ResultStart // its text, or the first part if its length is unknown
	ResultRest  // the rest of a text of unknown length
	ResultIndex
)

// A lease is granted if the caller then uses at most factor × what is left free. Alone, a caller can so fill a third, two
// thirds, three quarters or four fifths. Callers that all want more end up with equal shares, and leave some for the next.
var factors = [...]float64{Queued: 0.5, Starting: 2, Running: 3, ResultStart: 4, ResultRest: 4, ResultIndex: 4}

// How long work waits for memory. A result waits longer, since its call has run and cannot be repeated.
const (
	RequestWait = 2 * time.Second
	ResultWait  = time.Minute
)

// A pool is one part of the memory.
type pool struct {
	size int

	mu         sync.Mutex
	used       int
	tied       int // the bytes that only the garbage collector can release
	charged    int // the part of `used` that came from [Share.Charge]
	waiting    []*waiter
	collecting bool
	overdrawn  [len(factors)]bool
}

// The last sixteenth of a pool is kept for callers that use no more than a sixteenth of that.
func (p *pool) keptBack() int { return p.size / 16 }

// A Share is one caller's part of a pool. A nil Share has no limit.
type Share struct {
	pool *pool
	used int // guarded by pool.mu
}

type waiter struct {
	share    *Share
	bytes    int
	priority Priority
	granted  chan struct{}
	lease    Lease
}

// A Lease is reserved memory. It is for one goroutine at a time. The zero value has none.
type Lease struct {
	share *Share
	bytes int
	// If the lease overdraws the pool, this is the pool's flag that says so. It then counts against no caller.
	overdrawn *bool
	charged   bool
}

// Used returns the bytes that the caller has reserved.
func (s *Share) Used() int {
	if s == nil {
		return 0
	}
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.used
}

func fits(p *pool, poolUsed, shareUsed, bytes int, priority Priority) bool {
	left, wanted := p.size-poolUsed-bytes, shareUsed+bytes
	if wanted <= p.keptBack()/16 && priority > Queued {
		return left+p.charged >= 0
	}
	return float64(wanted) <= factors[priority]*float64(left-p.keptBack())
}

// take reserves the bytes if they fit. The pool must be locked.
func (s *Share) take(bytes int, priority Priority) (_ Lease, granted bool) {
	switch p := s.pool; {
	case fits(p, p.used, s.used, bytes, priority):
		s.add(bytes)
		return Lease{share: s, bytes: bytes}, true
	case priority >= ResultStart && !p.overdrawn[priority] && bytes <= p.size/3:
		p.overdrawn[priority] = true
		return Lease{share: s, bytes: bytes, overdrawn: &p.overdrawn[priority]}, true
	}
	return Lease{}, false
}

func (s *Share) add(bytes int) {
	s.used += bytes
	s.pool.used += bytes
}

// refusal blames the caller if it uses much beside what is free. The pool must be locked.
func (s *Share) refusal(bytes int, priority Priority) *Refusal {
	switch p := s.pool; {
	case !fits(p, 0, 0, bytes, priority):
		return ErrNeverFits
	case s.used > p.keptBack()/16 && 2*(s.used+bytes) >= p.size-p.keptBack()-p.used:
		return errOverShare
	}
	return errFull
}

// TryReserve reserves memory at once, or returns a [Refusal].
func (s *Share) TryReserve(bytes int, priority Priority) (Lease, error) {
	if s == nil {
		return Lease{}, nil
	}
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	lease, granted := s.take(bytes, priority)
	if !granted {
		return Lease{}, s.refusal(bytes, priority)
	}
	return lease, nil
}

// Reserve waits for memory. It fails with a [Refusal], or with the cause of ctx.
func (s *Share) Reserve(ctx context.Context, bytes int, priority Priority, maxWait time.Duration) (Lease, error) {
	lease, err := s.TryReserve(bytes, priority)
	if err == nil || errors.Is(err, ErrNeverFits) {
		return lease, err
	}
	p, w := s.pool, &waiter{share: s, bytes: bytes, priority: priority, granted: make(chan struct{})}
	p.mu.Lock()
	p.waiting = append(p.waiting, w)
	p.grant()
	if !p.collecting {
		p.collecting = true
		go p.collect()
	}
	p.mu.Unlock()

	select {
	case <-w.granted:
	case <-ctx.Done():
	case <-time.After(maxWait):
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.waiting, w)
	if i < 0 {
		return w.lease, nil
	}
	p.waiting = slices.Delete(p.waiting, i, i+1)
	if ctx.Err() != nil {
		return Lease{}, context.Cause(ctx)
	}
	return Lease{}, s.refusal(bytes, priority)
}

// Charge counts memory that is in use already, even if that takes the caller over its share. New work then waits,
// except that of callers that use little.
func (s *Share) Charge(bytes int) Lease {
	if s == nil {
		return Lease{}
	}
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.add(bytes)
	s.pool.charged += bytes
	return Lease{share: s, bytes: bytes, charged: true}
}

// grant serves the waiters that now fit: the callers that use least, and of each the oldest. The pool must be locked.
func (p *pool) grant() {
	slices.SortStableFunc(p.waiting, func(a, b *waiter) int { return a.share.used - b.share.used })
	p.waiting = slices.DeleteFunc(p.waiting, func(w *waiter) bool {
		lease, granted := w.share.take(w.bytes, w.priority)
		if granted {
			w.lease = lease
			close(w.granted)
		}
		return granted
	})
}

// collect runs the garbage collector while work waits for memory that it may release. It runs a fifth of the time at most.
func (p *pool) collect() {
	for {
		p.mu.Lock()
		waiting, tied := len(p.waiting) > 0, p.tied
		p.collecting = waiting
		p.mu.Unlock()
		if !waiting {
			return
		}
		start := time.Now()
		if tied > 0 {
			runtime.GC()
		}
		time.Sleep(max(4*time.Since(start), 50*time.Millisecond))
	}
}

func (l *Lease) Bytes() int { return l.bytes }

// Add takes over another lease of the same share. Both must come from a reservation for a request or session.
func (l *Lease) Add(other Lease) {
	if other.bytes > 0 {
		l.share, l.bytes = other.share, l.bytes+other.bytes
	}
}

// Release returns the memory. A second call does nothing.
func (l *Lease) Release() { l.ShrinkTo(0) }

// ShrinkTo returns all but so many bytes.
func (l *Lease) ShrinkTo(bytes int) {
	if l.bytes <= bytes {
		return
	}
	p := l.share.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.overdrawn != nil {
		*l.overdrawn = bytes > 0
	} else {
		l.share.add(bytes - l.bytes)
	}
	if l.charged {
		p.charged += bytes - l.bytes
	}
	l.bytes = bytes
	p.grant()
}

// Tie takes over a lease, and releases it when the object has been garbage collected. It is for messages, which pass
// through too many hands for one of them to know when the last is done.
func Tie[T any](object *T, l Lease) {
	if l.bytes == 0 {
		return
	}
	l.share.pool.addTied(l.bytes)
	runtime.AddCleanup(object, func(l Lease) {
		l.share.pool.addTied(-l.bytes)
		l.Release()
	}, l)
}

func (p *pool) addTied(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tied += bytes
}
