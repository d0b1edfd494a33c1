package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

type ServerStatus struct {
	Name      string    `json:"name"`
	Transport string    `json:"transport"` // http or stdio
	State     string    `json:"state"`     // unknown, up, down or disabled
	Revision  string    `json:"revision,omitempty"`
	Pinned    bool      `json:"pinned"`
	Tools     int       `json:"tools"` // as last listed, or else as pinned
	Error     string    `json:"error,omitempty"`
	CheckedAt time.Time `json:"checked_at,omitzero"`
	RetryAt   time.Time `json:"retry_at,omitzero"`
	Drift     []Drift   `json:"drift"`
}

// Status returns the health and drift of each server in the bundle, sorted by name.
func (c *Catalog) Status() []ServerStatus {
	all := []ServerStatus{}
	for _, name := range slices.Sorted(maps.Keys(c.Engine.Document().Servers)) {
		pins := c.Pins(name)
		s := ServerStatus{Name: name, Transport: "stdio", State: "disabled", Pinned: pins.Pinned, Tools: len(pins.Tools)}
		if pins.URL != "" {
			s.Transport = "http"
		}
		if srv := c.servers[name]; srv != nil {
			srv.describe(&s, pins)
		}
		all = append(all, s)
	}
	return all
}

func (s *Server) describe(status *ServerStatus, pins lang.Server) {
	if latest := s.latest.Load(); latest != nil {
		status.Tools, status.Drift = len(latest.tools), latest.drift(pins)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	status.State, status.Revision, status.CheckedAt = "unknown", string(s.revision), s.checked.UTC()
	if s.up.Load() {
		status.State = "up"
	} else if s.err != nil {
		status.State, status.Error, status.RetryAt = "down", s.err.Error(), status.CheckedAt.Add(wait.Backoff(s.failures))
	}
}

// Watch keeps [Catalog.Status] up to date until ctx ends, and calls onDrift when all of a server's sessions must be
// told. It probes each server once. After that it probes HTTP servers each minute, servers that are down, and after a
// reload those that have drifted. It does not start a healthy command again.
func Watch(ctx context.Context, current func() *Catalog, onDrift func(*Server)) {
	type probe struct {
		at      time.Time
		catalog *Catalog
	}
	probed := map[*Server]probe{}
	var probes sync.WaitGroup
	defer probes.Wait()
	wait.EverySecond(ctx, func() {
		c := current()
		maps.DeleteFunc(probed, func(srv *Server, _ probe) bool { return !c.Has(srv) })
		for _, srv := range c.servers {
			backoff, down := srv.Outage()
			last, seen := probed[srv]
			due := !seen || down != nil && backoff <= 0 || srv.Remote() && time.Since(last.at) >= MaxAge ||
				last.catalog != c && len(srv.latest.Load().drift(c.Pins(srv.Name))) > 0
			if due && !srv.probing.Load() {
				srv.probing.Store(true)
				probed[srv] = probe{time.Now(), c}
				probes.Go(func() { srv.probe(ctx, current, onDrift) })
			}
		}
	})
}

// probe lists the server's tools on a connection of the gateway's own, which is shown all of them.
func (s *Server) probe(ctx context.Context, current func() *Catalog, onDrift func(*Server)) {
	defer s.probing.Store(false)
	generation := s.Generation()
	listed, err := s.Upstream.Catalog(ctx)
	if ctx.Err() != nil || errors.Is(err, upstream.ErrTooManyChildren) {
		return
	}
	if err != nil {
		s.NoteFailure("", err)
		return
	}
	pins, revision := current().Pins(s.Name), wire.Revision(listed.Revision)
	s.NoteHandshake(revision)
	after := newListing(pins, Fetched{Tools: listed.Tools, Revision: revision, Generation: generation})
	before := s.latest.Swap(after)
	affected := s.noteDrift(pins, before, before, after)
	if affected == AllSessions {
		onDrift(s)
	}
}
