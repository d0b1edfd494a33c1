package upstream

import "sync"

const maxChildren = 256

// A childQuota shares out the child processes. A caller can start one only while it owns fewer than the free slots.
// Alone, it gets 128 of 256.
type childQuota struct {
	mu      sync.Mutex
	total   int
	byOwner map[string]int
}

var quota = childQuota{byOwner: map[string]int{}}

func (c *childQuota) acquire(owner string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byOwner[owner] >= maxChildren-c.total {
		return false
	}
	c.total++
	c.byOwner[owner]++
	return true
}

func (c *childQuota) release(owner string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total--
	c.byOwner[owner]--
	if c.byOwner[owner] == 0 {
		delete(c.byOwner, owner)
	}
}
