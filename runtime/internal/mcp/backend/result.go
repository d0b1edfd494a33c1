package backend

import (
	"crypto/sha256"
	"errors"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/recent"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// handleResult filters lists and revisions in a server's result, and records session state such as a subscription.
func (s *sender) handleResult(r *Request, l *session.Link, response Response) Response {
	original := response.Event.Message.Result()
	result, err := original, error(nil)
	switch method := r.Message.Method(); {
	case original == nil:
	case method == lang.Initialize:
		err = s.noteInitialized(r, l, result)
	case method == lang.Discover:
		result = withKnownRevisions(result)
	case wire.ListKey(method) != "":
		result, err = s.filterPage(r, l, result)
	default:
		_ = remember(r, l) // A subscription over the limits is not remembered, but works until its server restarts.
	}
	if err != nil {
		return failed(l.Server, err)
	}
	if result != original {
		response.Event.Message = response.Event.Message.Set(result, "result")
	}
	return response
}

// remember saves the log level or the subscription that a request has changed, so that a new connection can restore it.
func remember(r *Request, l *session.Link) error {
	switch params := r.Message.Params(); r.Message.Method() {
	case lang.SetLevel:
		r.Session.SetLogLevel(params.Get("level"))
	case lang.Subscribe:
		return r.Session.AddSubscription(l, params.Get("uri").Text())
	case lang.Unsubscribe:
		r.Session.RemoveSubscription(params.Get("uri").Text())
	}
	return nil
}

func (s *sender) noteInitialized(r *Request, l *session.Link, result *jsonval.Value) error {
	revision := wire.RevisionIn(result.Get("protocolVersion"))
	if !revision.Supported() || revision.Stateless() {
		return errors.New("it chose a revision of the protocol that the gateway does not know")
	}
	l.Server.NoteHandshake(revision)
	// If an HTTP server keeps no session, its HTTP client gets none either.
	if !l.Tunnel || l.Conn.HasSession() {
		s.session.SetInitialized(r.Message.Params(), revision)
	}
	return nil
}

// withKnownRevisions removes the revisions that the gateway would refuse from the result of server/discover.
func withKnownRevisions(result *jsonval.Value) *jsonval.Value {
	all := result.Get("supportedVersions")
	known := all.Filter(func(v *jsonval.Value) bool { return wire.Revision(v.Text()).Supported() })
	if known == all {
		return result
	}
	return result.With("supportedVersions", known)
}

// filterPage filters one page of a list. If no item is left, it fetches the next page instead, because some clients
// treat an empty page as the last.
func (s *sender) filterPage(r *Request, l *session.Link, result *jsonval.Value) (*jsonval.Value, error) {
	method, params, revision := r.Message.Method(), r.Message.Params(), l.Revision(r.Revision)
	key, pager := wire.ListKey(method), wire.Pager{Revision: revision, BytesLeft: 8 * s.options.MaxResponseBytes}
	for first := !revision.IsCursor(params.Get("cursor")); ; first = false {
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
		if method == lang.ToolsList {
			tools = l.StoreTools(catalog.Fetched{
				Tools: items, Revision: revision, Generation: r.generation, Partial: !first || next != nil,
				ForApps: s.session.Declared().HasApps(),
			})
		}
		kept := r.Filter.FilterList(l.Server, result.Get(key), tools)
		if next == nil {
			kept = r.Filter.AddNotice(l.Server, kept, l.Tools.Last())
		}
		if kept == result.Get(key) {
			return result, nil
		}
		if kept.Len() > 0 || next == nil {
			return result.With(key, kept), nil
		}
		params = params.With("cursor", next)
		emptied := result.With(key, kept)
		result, err = l.Conn.Call(r.Ctx, revision, method, params)
		if upstream.RefusesEmptyCursor(params, err) {
			return emptied.With("nextCursor", nil), nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// noteCursor records that the page at cursor `from` led to cursor `to`, and fails if the cursors now form a loop. They
// are kept on the link, because the client fetches each page with a separate request.
func noteCursor(l *session.Link, method string, from, to *jsonval.Value) error {
	hash := func(cursor *jsonval.Value) [sha256.Size]byte {
		if cursor.Kind() != jsonval.String {
			return sha256.Sum256([]byte(method))
		}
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
