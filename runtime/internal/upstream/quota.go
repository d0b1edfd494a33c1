package upstream

import "sync"

const maxChildren = 256

// A census counts the child processes. An owner may start one only while it has fewer than are left
// to start, so whoever takes all it can get leaves as many to the others.
type census struct {
	mu      sync.Mutex
	total   int
	byOwner map[string]int
}

var children = census{byOwner: map[string]int{}}

func (c *census) admit(owner string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byOwner[owner] >= maxChildren-c.total {
		return false
	}
	c.total++
	c.byOwner[owner]++
	return true
}

func (c *census) release(owner string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total--
	if c.byOwner[owner]--; c.byOwner[owner] == 0 {
		delete(c.byOwner, owner)
	}
}
