package store

import (
	"sync"
	"time"
)

// bounds are what one caller may have at a time. At a bound the new is refused; nothing live is dropped.
type bounds struct {
	pending      int64 // approvals
	pendingBytes int64 // of their arguments
	histories    int64 // one for each step and run, or step and value of `by`
	marks        int64 // in one history
	notes        int64 // of one kind
	noteBytes    int64 // likewise
}

var defaultBounds = bounds{
	pending: 1000, pendingBytes: 64 << 20,
	histories: 100_000, marks: 10_000_000,
	notes: 100_000, noteBytes: 256 << 20,
}

// counts remembers sizes that would be slow to take for every new row. Between
// two counts it adds what this process wrote, so replicas can overshoot a little.
type counts struct {
	mu    sync.Mutex
	known map[[2]string]count
}

type count struct {
	rows, bytes int64
	taken       time.Time
}

// grow adds more, if fits agrees to the new total. q counts rows and bytes.
func (cs *counts) grow(name [2]string, more count, q query, fits func(count) bool) bool {
	const trusted, trustedWhenFull = time.Minute, time.Second
	cs.mu.Lock()
	c := cs.known[name]
	cs.mu.Unlock()
	full := !fits(count{rows: c.rows + more.rows, bytes: c.bytes + more.bytes})
	if age := time.Since(c.taken); age > trusted || full && age > trustedWhenFull {
		if c.taken = time.Now(); !q.one(&c.rows, &c.bytes) {
			return true // the transaction fails anyway
		}
	}
	grown := count{c.rows + more.rows, c.bytes + more.bytes, c.taken}
	ok := fits(grown)
	if ok {
		c = grown
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.known == nil {
		cs.known = map[[2]string]count{}
	}
	cs.known[name] = c
	return ok
}

// shrink takes note of a row that is gone.
func (cs *counts) shrink(name [2]string, bytes int64) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c, ok := cs.known[name]; ok {
		cs.known[name] = count{c.rows - 1, c.bytes - bytes, c.taken}
	}
}
