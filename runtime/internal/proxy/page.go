package proxy

import (
	"crypto/sha256"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// page filters one page of a list from a session's only server. Some clients take an empty page for
// the end, so where the filter leaves nothing it reads on.
func (r *request) page(l *link, result *jsonval.Value) (*jsonval.Value, error) {
	method, params := r.message.Method(), r.message.Params()
	key, first := wire.ListKey(method), params.Get("cursor").Text() == ""
	pager := wire.Pager{Room: 8 * r.proxy().options.MaxResponseBytes}
	for filtered := false; ; {
		items, next, err := pager.Turn(method, result)
		if err != nil {
			return nil, err
		}
		if next != nil && l.loops(method, params.Get("cursor"), next) {
			return nil, wire.ErrCursorLoop
		}
		list := result.Get(key)
		kept := list
		switch method {
		case wire.ToolsList:
			seen := l.saw(items, r.revision, r.epoch, first && next == nil)
			kept = keep(list, r.offered(l.server, seen))
			// A list that is unfiltered, and the same for everyone, may be cached as its server says.
			if filtered = filtered || kept != list; filtered || len(r.config.engine.Document().Callers) > 0 {
				result = r.private(result)
			}
		case wire.TasksList:
			kept = keep(list, r.owned(l.server))
		}
		if kept == list {
			return result, nil
		}
		if kept.Len() > 0 || next == nil {
			return result.With(key, kept), nil
		}
		first, params = false, params.With("cursor", next)
		if result, err = l.conn.Ask(r.ctx, l.speak(r.revision), method, params); err != nil {
			return nil, err
		}
	}
}

// offered returns the filter for a server's tools.
func (r *request) offered(srv *server, seen *view) func(*jsonval.Value) bool {
	pins := r.config.pins(srv.name)
	return func(tool *jsonval.Value) bool {
		name := tool.Get("name").Text()
		return !wire.CaseClash(tool, "name") && r.config.offers(r.session.caller, srv.name, name, seen.drifted(pins, name))
	}
}

type cursorKey [sha256.Size]byte

// loops notes that one cursor led to another, and reports whether following on leads back. It sees
// a circle that the client walks a page at a time.
func (l *link) loops(method string, from, to *jsonval.Value) bool {
	key := func(cursor *jsonval.Value) cursorKey { return sha256.Sum256([]byte(method + " " + cursor.Text())) }
	start, at := key(from), key(to)
	l.cursors.put(start, at)
	for range recentSize {
		if at == start {
			return true
		}
		next, known := l.cursors.get(at)
		if !known {
			break
		}
		at = next
	}
	return false
}
