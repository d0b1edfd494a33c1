package backend

import (
	"crypto/sha256"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/recent"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// filterPage filters one page of a list. Some clients take an empty page for the last, so if nothing is left of the
// page, it reads on.
func (p *passthrough) filterPage(r *Request, l *session.Link, result *jsonval.Value) (*jsonval.Value, error) {
	method, params := r.Message.Method(), r.Message.Params()
	key, pager := wire.ListKey(method), wire.Pager{BytesLeft: 8 * p.options.MaxResponseBytes}
	for first := params.Get("cursor").Text() == ""; ; first = false {
		items, next, err := pager.ReadPage(method, result)
		if err != nil {
			return nil, err
		}
		if next != nil {
			if err := noteCursor(l, method, params.Get("cursor"), next); err != nil {
				return nil, err
			}
		}
		var tools *catalog.Listing
		if method == wire.ToolsList {
			tools = l.StoreTools(catalog.Fetched{
				Tools: items, Revision: l.Revision(r.Revision), Generation: r.generation, Partial: !first || next != nil,
			})
		}
		kept := r.Filter.FilterList(l.Server, result.Get(key), tools)
		if kept == result.Get(key) {
			return result, nil
		}
		if kept.Len() > 0 || next == nil {
			return result.With(key, kept), nil
		}
		params = params.With("cursor", next)
		result, err = l.Conn.Call(r.Ctx, l.Revision(r.Revision), method, params)
		if err != nil {
			return nil, err
		}
	}
}

// noteCursor notes that one cursor led to another, and fails if the cursors now form a loop. The link keeps them,
// because a client walks a loop with one request for each page.
func noteCursor(l *session.Link, method string, from, to *jsonval.Value) error {
	hash := func(cursor *jsonval.Value) [sha256.Size]byte {
		return sha256.Sum256([]byte(method + " " + cursor.Text()))
	}
	start, at := hash(from), hash(to)
	l.Cursors.Put(start, at)
	for range recent.Size {
		if at == start {
			return wire.ErrCursorLoop
		}
		next, known := l.Cursors.Get(at)
		if !known {
			break
		}
		at = next
	}
	return nil
}
