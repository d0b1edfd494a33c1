package backend

import (
	"net/http"
	"sync"

	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file serves a GET: the messages that belong to no request, or the rest of a request's broken stream.

// Stream sends the client the session's outbox: the queued messages that belong to no request.
func (s *sender) Stream(r *Request) Response {
	s.session.Enter(true)
	defer s.session.Leave(true)
	ctx, stop := r.WhileWaiting()
	defer stop()
	if err := r.Filter.OpenStream(); err == nil {
		s.session.Outbox.Deliver(ctx, r.Filter.ForwardToClient)
	}
	return Response{}
}

// Stream forwards an HTTP server's own GET stream if the server has one, and otherwise sends only the outbox.
func (p *passthrough) Stream(r *Request) Response {
	srv := p.tunnelledServer(r)
	if srv == nil {
		return p.sender.Stream(r)
	}
	lastEvent := r.Header.Get(wire.HeaderLastEvent)
	if earlier := p.resumptions.find(lastEvent); earlier != nil {
		return p.resume(r, srv, earlier, lastEvent)
	}
	response := p.tunnel(r, srv, lastEvent)
	if catalog.RequestFault(response.Err) == http.StatusMethodNotAllowed {
		return p.sender.Stream(r) // The gateway still has notifications of its own.
	}
	return response
}

// tunnelledServer returns the session's server if its streams pass through as they are, and otherwise nil.
func (p *passthrough) tunnelledServer(r *Request) *catalog.Server {
	if srv := r.Catalog().Server(p.session.Server); srv != nil && p.session.Role(srv).Tunnel {
		return srv
	}
	return nil
}

// tunnel forwards a server's GET stream, together with the session's outbox.
func (p *passthrough) tunnel(r *Request, srv *catalog.Server, lastEvent string) Response {
	p.session.Enter(true)
	defer p.session.Leave(true)
	var delivering sync.WaitGroup
	defer delivering.Wait()
	waiting, stop := r.WhileWaiting()
	defer stop()
	fail := func(err error) Response {
		if waiting.Err() != nil {
			return Response{}
		}
		return failed(srv, err)
	}

	l, err := p.session.Link(waiting, srv)
	if err != nil {
		return fail(err)
	}
	defer l.Release()
	linked, unlink := wait.Merge(waiting, l.Active)
	defer unlink()
	x := l.Conn.OpenStream(linked, upstream.Request{Revision: l.Revision(r.Revision)}, lastEvent)
	defer x.Close()
	if _, err := x.Next(); err != nil { // The first event only says that the stream is open.
		return fail(err)
	}
	if err := r.Filter.OpenStream(); err != nil {
		return Response{}
	}
	delivering.Go(func() { p.session.Outbox.Deliver(waiting, r.Filter.ForwardToClient) })
	for err == nil {
		var e upstream.Event
		e, err = x.Next()
		if err == nil {
			err = forwardEventToClient(r, l, p.resumptions.note(r, l, e))
		}
	}
	return Response{} // The client opens another stream.
}

// resume serves the rest of an earlier request's stream. It makes r stand for that request, so that the response is
// filtered and inspected just as it would have been without the break.
func (p *passthrough) resume(r *Request, srv *catalog.Server, earlier *resumption, lastEvent string) Response {
	p.session.Enter(false)
	defer p.session.Leave(false)
	r.Message, r.DecidedCall, r.generation, r.sentEventID = earlier.message, earlier.call, earlier.generation, true
	r.SnapshotCatalog()
	l, err := p.session.Link(r.Ctx, srv)
	if err != nil {
		return failed(srv, err)
	}
	defer l.Release()
	if r.DecidedCall != nil {
		remove := l.Calls.Add(r.DecidedCall)
		defer remove()
	}
	out := upstream.Request{Message: r.Message, Revision: l.Revision(r.Revision), Resumable: true}
	x := l.Conn.OpenStream(r.Ctx, out, lastEvent)
	defer x.Close()
	e, err := p.readResponse(r, l, x)
	return p.handleResult(r, l, Response{Server: srv, Event: e, Err: err})
}

// clientResumes reports whether the client is to resume a request's broken stream. Otherwise the gateway resumes it.
func clientResumes(r *Request, l *session.Link) bool {
	return l.Tunnel && r.HasSessionID && r.CanStream
}
