package backend

import (
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// The shared backends serve a session of many clients. They keep one client from changing what the others get.

type sharedPassthrough struct{ *passthrough }

func (p sharedPassthrough) Serve(r *Request, srv *catalog.Server, m wire.Message) Response {
	response := p.passthrough.Serve(r, srv, m)
	if answer := response.Event.Message; m.Method() == lang.Discover && answer.Value != nil && answer.Result() == nil {
		// The server is not stateless, so the client will begin a session with its own link. Stop an unused shared one.
		for _, l := range p.session.OpenLinks() {
			if l.Conn.OneStream() && l.Tools.Last() == nil {
				l.Retire()
			}
		}
	}
	return response
}

func (p sharedPassthrough) Notify(r *Request) Response {
	if srv := r.Catalog().Server(p.session.Server); srv != nil && srv.Upstream.OneStream() {
		return Accepted // The gateway replaces request IDs on a shared stream, so the client's IDs mean nothing to it.
	}
	return p.passthrough.Notify(r)
}

// Stream ignores Last-Event-ID. Clients of a shared session get no event IDs, so an ID could be another client's.
func (p sharedPassthrough) Stream(r *Request) Response {
	srv := p.tunnelledServer(r)
	if srv == nil || r.Revision.Stateless() {
		return Response{Rejection: ErrHTTPMethod}
	}
	return p.tunnel(r, srv, "")
}

type sharedAggregate struct{ *aggregate }

func (a sharedAggregate) Serve(r *Request, srv *catalog.Server, m wire.Message) Response {
	if m.Method() == lang.SetLevel {
		return checkLevel(r)
	}
	return a.aggregate.Serve(r, srv, m)
}

func (sharedAggregate) Notify(*Request) Response { return Accepted }

func (sharedAggregate) Stream(*Request) Response { return Response{Rejection: ErrHTTPMethod} }
