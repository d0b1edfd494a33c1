package backend

import (
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A passthrough serves a session with one server, and changes as little as it can.
type passthrough struct{ *sender }

func (*passthrough) Serves(string) bool { return true }

func (*passthrough) TaskID(_ *catalog.Server, id string) (string, bool) { return id, id != "" }

func (*passthrough) RewriteIDs(r *Request, srv *catalog.Server, m wire.Message) wire.Message {
	if srv == nil {
		return withSubscriptionID(r, m)
	}
	return m
}

func (*passthrough) Route(r *Request) (*catalog.Server, wire.Message, *wire.Error) {
	return routeToOnlyServer(r)
}

func routeToOnlyServer(r *Request) (*catalog.Server, wire.Message, *wire.Error) {
	srv := r.Catalog().Server(r.Session.Server)
	if srv == nil {
		const removed = "server %s is no longer in the gateway's policy"
		return nil, r.Message, wire.Errorf(wire.CodeInternal, removed, r.Session.Server)
	}
	return srv, r.Message, nil
}

func (p *passthrough) Serve(r *Request, srv *catalog.Server, m wire.Message) Response {
	if m.Method() == lang.Listen {
		return p.listen(r, srv, m)
	}
	return p.sender.Serve(r, srv, m)
}

func (p *passthrough) Notify(r *Request) Response {
	srv, m, rejection := p.Route(r)
	if rejection != nil {
		return Response{Rejection: rejection}
	}
	l, err := p.session.Link(r.Ctx, srv)
	if err != nil {
		return failed(srv, err)
	}
	defer l.Release()
	initialized := m.Method() == lang.Initialized
	// If the gateway made the handshake, it has sent initialized too.
	if !initialized || l.Handshake.Revision == "" {
		if err := notify(r, l); err != nil {
			l.NoteResult(r.Ctx, err)
			return failed(srv, err)
		}
	}
	if initialized {
		l.OpenStream(r.Revision)
	}
	return Accepted
}

func (p *passthrough) Tick(idle time.Duration, _ bool) {
	if idle > session.LinkIdle {
		p.resumptions.clear()
	}
}
