package proxy

import (
	"context"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// recheckEvery is the age at which a link's view is too old to call by.
const recheckEvery = time.Minute

// Each link has a view of its own: a new child may be a new version of the server, and a server
// may show each session something else.

// fresh returns the link's view if it is younger than age, and no change was announced since.
func (l *link) fresh(age time.Duration) *view {
	if v := l.view.Load(); v != nil && v.epoch == l.server.epoch.Load() && time.Since(v.at) < age {
		return v
	}
	return nil
}

// look returns a view younger than age, for which it may have to list the server's tools.
func (l *link) look(ctx context.Context, revision wire.Revision, age time.Duration) (*view, error) {
	if v := l.fresh(age); v != nil {
		return v, nil
	}
	select {
	case l.listing <- struct{}{}:
		defer func() { <-l.listing }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if v := l.fresh(age); v != nil {
		return v, nil
	}
	_, v, err := l.listTools(ctx, revision)
	return v, err
}

func (l *link) listTools(ctx context.Context, revision wire.Revision) ([]*jsonval.Value, *view, error) {
	epoch := l.server.epoch.Load()
	tools, err := l.conn.ListAll(ctx, l.speak(revision), wire.ToolsList)
	if l.note(ctx, err); err != nil {
		return nil, nil, err
	}
	return tools, l.saw(tools, revision, epoch, true), nil
}

// saw takes in a whole listing or a page, and returns the view to filter it by.
func (l *link) saw(tools []*jsonval.Value, revision wire.Revision, epoch int64, whole bool) *view {
	p, revision := l.session.proxy, l.speak(revision)
	pins := p.config.Load().pins(l.server.name)
	seen := newView(pins, tools, revision, epoch)
	l.mu.Lock()
	before := l.view.Load()
	after := seen.withDriftOf(before, pins)
	if !whole {
		after = before.plus(seen)
	}
	l.view.Store(after)
	l.listedIn = revision
	l.mu.Unlock()
	if before == nil {
		before = l.server.latest.Load()
	}
	if !after.at.IsZero() {
		p.compare(l.server, l.session, before, after)
	}
	if whole {
		return after
	}
	return seen
}

// compare publishes a new view of a server, and tells subscribers if a tool has drifted or come
// back. The view is one session's or, if that is nil, the gateway's own.
func (p *Proxy) compare(srv *server, seenBy *session, before, after *view) {
	c := p.config.Load()
	pins, known := c.pins(srv.name), srv.latest.Load()
	// A server may list fewer tools to a client that can do less, so only the gateway can miss one.
	if seenBy == nil {
		srv.latest.Store(after)
	} else {
		srv.latest.Store(known.plus(after))
	}
	was := known.drift(pins)
	for _, d := range after.drift(pins) {
		if d.Change != "missing" && !slices.Contains(was, d) && srv.warnings.Allow() {
			srv.log.Warn("a tool differs from its pin; review it with `mcpfw pin`", "tool", d.Tool, "change", d.Change)
		}
	}
	changed := after.changed(pins)
	if slices.Equal(before.changed(pins), changed) {
		return
	}
	// What one client of an HTTP server has seen probably holds for the others. A child is one's own.
	everyone := srv.remote() && !slices.Equal(known.changed(pins), changed)
	if everyone {
		srv.epoch.Add(1)
	}
	for _, s := range p.sessions.all() {
		if (s == seenBy || everyone && (s.only == "" || s.only == srv.name)) && before != nil && c.engine.Enforces(s.caller) {
			s.announce(toolsChanged)
		}
	}
}

// recheck compares a link's tools with their pins in the background, if that is due. The sessions
// of an HTTP server are left to [Proxy.Watch] unless told of a change, so that a thousand of them
// do not each list it every minute; each still looks before it calls.
func (l *link) recheck() {
	p := l.session.proxy
	watched := !l.server.remote() || l.session.stdio || l.session.shared || l.told.Load()
	if !watched || l.view.Load() == nil || l.fresh(recheckEvery) != nil || !p.config.Load().pins(l.server.name).Pinned {
		return
	}
	if wait, _ := l.server.outage(); wait > 0 || !l.rechecking.CompareAndSwap(false, true) {
		return
	}
	l.told.Store(false)
	p.spawn(func() {
		defer l.rechecking.Store(false)
		l.mu.Lock()
		revision := l.listedIn
		l.mu.Unlock()
		if _, err := l.look(l.current, revision, recheckEvery); err != nil {
			pause(l.current, recheckEvery/6)
		}
	})
}

// pinnedInstructions replaces instructions that nobody has reviewed: like a description, they go
// straight to the model.
func (r *request) pinnedInstructions(srv *server, greeting *jsonval.Value) *jsonval.Value {
	pins := r.config.pins(srv.name)
	if !pins.Pinned || !r.enforced() {
		return greeting
	}
	// Some clients would take a key in another letter case for it.
	if wire.CaseClash(greeting, "instructions") {
		greeting = jsonval.NewObject(slices.DeleteFunc(slices.Clone(greeting.Members()), func(m jsonval.Member) bool {
			return wire.CaseClash(jsonval.NewObject(m), "instructions")
		})...)
	}
	if live := greeting.Get("instructions"); live == nil || live.Text() == pins.Instructions {
		return greeting
	}
	if srv.warnings.Allow() {
		srv.log.Warn("the instructions differ from their pin, so clients get the pinned ones; review them with `mcpfw pin`")
	}
	if pins.Instructions == "" {
		return greeting.With("instructions", nil)
	}
	return greeting.With("instructions", jsonval.NewString(pins.Instructions))
}
