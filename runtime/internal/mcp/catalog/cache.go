package catalog

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang"
)

// MaxAge is how old a [Listing] of tools may be when a call is checked against it for drift.
const MaxAge = time.Minute

// A Cache has the [Listing] that one connection last saw. Each connection has its own, because a new child may be a
// new version of the server, and a server may show each session different tools. It is safe for concurrent use.
type Cache struct {
	server   *Server
	listing  atomic.Pointer[Listing]
	fetching chan struct{} // a lock; it is a channel so that a waiter can give up
	storing  sync.Mutex
}

// NewCache returns an empty cache for one connection to the server.
func (s *Server) NewCache() *Cache { return &Cache{server: s, fetching: make(chan struct{}, 1)} }

// Last returns the cached listing, however old it is, or nil.
func (c *Cache) Last() *Listing { return c.listing.Load() }

// Fresh returns the listing if it is younger than maxAge and no change was announced since. Otherwise it returns nil.
func (c *Cache) Fresh(maxAge time.Duration) *Listing {
	if l := c.Last(); l != nil && l.generation == c.server.Generation() && l.Age() < maxAge {
		return l
	}
	return nil
}

// Get returns a fresh listing. If there is none, one goroutine at a time calls `fetch`, which must call [Cache.Store].
func (c *Cache) Get(ctx context.Context, maxAge time.Duration, fetch func() (*Listing, error)) (*Listing, error) {
	if l := c.Fresh(maxAge); l != nil {
		return l, nil
	}
	select {
	case c.fetching <- struct{}{}:
		defer func() { <-c.fetching }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if l := c.Fresh(maxAge); l != nil {
		return l, nil
	}
	return fetch()
}

// Affected says who must be told that a tool has drifted, or matches its pin again.
type Affected int

const (
	Nobody Affected = iota
	OneSession
	AllSessions
)

// Store caches fetched tools. It returns the listing by which to filter them, and who must be told that drift changed.
func (c *Cache) Store(pins lang.Server, f Fetched) (*Listing, Affected) {
	fetched := newListing(c.server.Name, pins, f)
	c.storing.Lock()
	before := c.Last()
	var after *Listing
	if f.Partial {
		after = before.withPage(fetched)
	} else {
		fetched = fetched.withDriftOf(before, pins)
		after = fetched
	}
	c.listing.Store(after)
	c.storing.Unlock()
	if after.at.IsZero() {
		return fetched, Nobody
	}
	// A server may list fewer tools to a client with fewer capabilities, so a session's listing only adds to `latest`.
	latest := c.server.latestFor(f.ForApps)
	known := latest.Load()
	latest.Store(known.withPage(after))
	return fetched, c.server.noteDrift(pins, known, cmp.Or(before, known), after)
}

// noteDrift logs drift that is new in `after`. `known` is what all sessions had seen, and `before` what this one had.
func (s *Server) noteDrift(pins lang.Server, known, before, after *Listing) Affected {
	logged := known.drift(pins)
	for _, d := range after.drift(pins) {
		switch {
		case d.Change == "missing" || slices.Contains(logged, d):
		case d.TextOnly:
			s.Warn("a tool differs from its pin in descriptions or titles alone; review it with `mcpfw pin`, "+
				"or add it to the server's `keep_pinned_text`", "tool", d.Tool, "change", d.Change)
		default:
			s.Warn("a tool differs from its pin; review it with `mcpfw pin`", "tool", d.Tool, "change", d.Change)
		}
	}
	drifted := after.driftedTools(pins)
	if slices.Equal(before.driftedTools(pins), drifted) {
		return Nobody
	}
	affected := OneSession
	// All sessions reach the same HTTP server, whereas each has its own child, and each person may have their own tools.
	if s.Remote() && !s.Upstream.Personal() && !slices.Equal(known.driftedTools(pins), drifted) {
		s.InvalidateTools()
		affected = AllSessions
	}
	if before == nil {
		return Nobody // No client has an earlier list to correct.
	}
	return affected
}
