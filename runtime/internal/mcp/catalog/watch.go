package catalog

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// Watch keeps [Catalog.Status] up to date until ctx ends, and calls onDrift when all of a server's sessions must learn
// of drift. It probes each server once. After that it probes Streamable HTTP servers each minute, servers that are down
// after their back-off, and drifted servers after a reload. Otherwise it starts no child process again to probe it, and
// opens no HTTP+SSE stream, which many such servers would give the place of their one client's.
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
			due := !seen || down != nil && backoff <= 0 || !srv.Upstream.OneStream() && time.Since(last.at) >= MaxAge ||
				last.catalog != c && len(srv.seen(c.Pins(srv.Name)).drift(c.Pins(srv.Name))) > 0
			if due && !srv.probing.Load() {
				srv.probing.Store(true)
				probed[srv] = probe{time.Now(), c}
				probes.Go(func() { srv.probe(ctx, current, onDrift) })
			}
		}
	})
}

// probe lists the server's tools on the gateway's own connections, in each form that it is known to have.
func (s *Server) probe(ctx context.Context, current func() *Catalog, onDrift func(*Server)) {
	defer s.probing.Store(false)
	generation := s.Generation()
	listed, err := s.Upstream.Catalog(ctx, lang.DefaultForm, "")
	if ctx.Err() != nil || errors.Is(err, upstream.ErrTooManyChildren) {
		return
	}
	if s.Upstream.RefusesPerson(err) {
		s.NoteAnswer()
		return
	}
	if err != nil {
		s.NoteFailure("", err)
		return
	}
	pins, revision := current().Pins(s.Name), wire.Revision(listed.Revision)
	s.NoteHandshake(revision)
	listings := map[bool]*Listing{ // by whether they are for MCP Apps
		false: newListing(s.Name, pins, Fetched{Tools: listed.Tools, Revision: revision, Generation: generation}),
	}
	listings[false].hasAllForms = true
	for _, form := range lang.OtherForms() {
		if !pins.HasForm(form) && (form != lang.AppsForm || s.latestForApps.Load() == nil) {
			continue
		}
		listed, err := s.Upstream.Catalog(ctx, form, string(revision))
		if err != nil {
			listings[false].hasAllForms = false
			continue
		}
		l := newListing(s.Name, pins, Fetched{Tools: listed.Tools, Revision: revision, Generation: generation})
		listings[form.HasApps()] = listings[form.HasApps()].withOtherForm(l, pins)
	}
	for apps, after := range listings {
		before := s.latestFor(apps).Swap(after)
		affected := s.noteDrift(pins, before, before, after)
		if affected == AllSessions {
			onDrift(s)
		}
	}
}
