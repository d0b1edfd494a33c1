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
	Queued    Priority = iota // a message that nobody is waiting for
	Starting                  // a new request or session
	Running                   // more memory for a request that has been admitted, such as its result
	Finishing                 // more memory for a result that has been read in part
)

// A caller may use so many halves of what is still free. Alone, it can fill a third, two thirds, three quarters or most.
// Callers that all want more end up with equal shares, and something is always left for the next.
var halvesOfFree = [...]int{Queued: 1, Starting: 4, Running: 6, Finishing: 32}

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
	tied       int // the part of `used` that only the garbage collector can release
	waiting    []*waiter
	collecting bool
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
}

// A Lease is reserved memory. It is for one goroutine at a time. The zero value has none.
type Lease struct {
	share *Share
	bytes int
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
	free, wanted := p.size-poolUsed, shareUsed+bytes
	if wanted <= p.keptBack()/16 && priority > Queued {
		return bytes <= free
	}
	free -= p.keptBack()
	return bytes <= free && 2*wanted <= halvesOfFree[priority]*free
}

// take reserves the bytes if they fit. The pool must be locked.
func (s *Share) take(bytes int, priority Priority) bool {
	if !fits(s.pool, s.pool.used, s.used, bytes, priority) {
		return false
	}
	s.add(bytes)
	return true
}

func (s *Share) add(bytes int) {
	s.used += bytes
	s.pool.used += bytes
}

// refusal blames the caller if it uses more than is free. The pool must be locked.
func (s *Share) refusal(bytes int, priority Priority) *Refusal {
	switch p := s.pool; {
	case !fits(p, 0, 0, bytes, priority):
		return errNeverFits
	case s.used > p.keptBack()/16 && 2*(s.used+bytes) > p.size-p.used:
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
	if granted := s.take(bytes, priority); !granted {
		return Lease{}, s.refusal(bytes, priority)
	}
	return Lease{s, bytes}, nil
}

// Reserve waits for memory. It fails with a [Refusal], or with the cause of ctx.
func (s *Share) Reserve(ctx context.Context, bytes int, priority Priority, maxWait time.Duration) (Lease, error) {
	lease, err := s.TryReserve(bytes, priority)
	if err == nil || errors.Is(err, errNeverFits) {
		return lease, err
	}
	p, w := s.pool, &waiter{s, bytes, priority, make(chan struct{})}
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
		return Lease{s, bytes}, nil
	}
	p.waiting = slices.Delete(p.waiting, i, i+1)
	if ctx.Err() != nil {
		return Lease{}, context.Cause(ctx)
	}
	return Lease{}, s.refusal(bytes, priority)
}

// Charge counts memory that is in use already, even if that takes the caller over its share. New work then waits.
func (s *Share) Charge(bytes int) Lease {
	if s == nil {
		return Lease{}
	}
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	s.add(bytes)
	return Lease{s, bytes}
}

// grant serves the waiters that now fit, oldest first. The pool must be locked.
func (p *pool) grant() {
	p.waiting = slices.DeleteFunc(p.waiting, func(w *waiter) bool {
		granted := w.share.take(w.bytes, w.priority)
		if granted {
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

// Add takes over another lease of the same share.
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
	l.share.add(bytes - l.bytes)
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
