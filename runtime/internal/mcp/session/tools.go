package session

import (
	"context"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// FreshTools returns a listing of the server's tools that is younger than maxAge, and fetches one if it must.
func (l *Link) FreshTools(ctx context.Context, revision wire.Revision, maxAge time.Duration) (*catalog.Listing, error) {
	return l.Tools.Get(ctx, maxAge, func() (*catalog.Listing, error) {
		_, listing, err := l.FetchTools(ctx, revision)
		return listing, err
	})
}

// FetchTools lists all of the server's tools, and caches them.
func (l *Link) FetchTools(ctx context.Context, revision wire.Revision) ([]*jsonval.Value, *catalog.Listing, error) {
	generation := l.Server.Generation()
	tools, err := l.Conn.ListAll(ctx, l.Revision(revision), lang.ToolsList)
	l.NoteResult(ctx, err)
	if err != nil {
		return nil, nil, err
	}
	declared := l.session.Declared()
	if l.Revision(revision).Stateless() || !l.session.Initialized() { // Otherwise the server has the client's own initialize.
		declared = l.Declare(declared)
	}
	f := catalog.Fetched{Tools: tools, Revision: l.Revision(revision), Generation: generation, ForApps: declared.HasApps()}
	return tools, l.StoreTools(f), nil
}

// FetchList fetches every page of a list other than tools/list. The gateway must have made the link's handshake itself.
func (l *Link) FetchList(ctx context.Context, method string) ([]*jsonval.Value, error) {
	items, err := l.Conn.ListAll(ctx, l.Handshake.Revision, method)
	l.NoteResult(ctx, err)
	if err == nil {
		l.keepResult(method, l.Resources.Store(method, items))
	}
	return items, err
}

// StoreTools caches tools that the server has listed. If their drift has changed, it notifies the affected sessions.
func (l *Link) StoreTools(f catalog.Fetched) *catalog.Listing {
	listing, affected := l.Tools.Store(l.session.Catalog().Pins(l.Server.Name), f)
	l.keepResult(lang.ToolsList, l.Tools.Last().Size())
	switch affected {
	case catalog.OneSession:
		l.session.announceDrift()
	case catalog.AllSessions:
		l.session.pool.announceDrift(l.Server)
	}
	return listing
}

// announceDrift tells the client to list its tools again. In shadow mode drift hides no tool, so nothing has changed.
func (s *Session) announceDrift() {
	if s.Catalog().Engine.Enforces(s.Caller) {
		s.Announce(lang.ToolsChanged)
	}
}

// refreshTools renews a pinned server's stale listing in the background, so that an idle client learns of drift.
func (l *Link) refreshTools() {
	last := l.Tools.Last()
	stale := last != nil && l.Tools.Fresh(catalog.MaxAge) == nil
	// Otherwise each person's announcement would have everyone's tools listed at once. A call still lists them again.
	if stale && l.Server.Upstream.Personal() {
		stale = l.listChanged.Load() || last.Age() >= catalog.MaxAge
	}
	if !stale || l.refreshing.Load() || !l.session.Catalog().Pins(l.Server.Name).Pinned {
		return
	}
	if backoff, _ := l.Server.Outage(); backoff > 0 {
		return
	}
	l.refreshing.Store(true)
	l.listChanged.Store(false)
	l.session.pool.spawn(func() {
		defer l.refreshing.Store(false)
		if _, err := l.FreshTools(l.Active, last.Revision, catalog.MaxAge); err != nil {
			wait.Sleep(l.Active, 10*time.Second) // Otherwise the next tick would try again at once.
		}
	})
}

// NoteListChanged makes cached listings stale if m announces new tools. Call it before the client gets m.
func (l *Link) NoteListChanged(m wire.Message) {
	if m.Method() == lang.ToolsChanged {
		l.Server.InvalidateTools()
		l.listChanged.Store(true)
	}
}
