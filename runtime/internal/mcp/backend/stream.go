package backend

import (
	"net/http"
	"sync"

	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// Stream sends the client the session's outbox.
func (f *forwarder) Stream(r *Request) Response {
	f.session.Enter(true)
	defer f.session.Leave(true)
	ctx, stop := r.WhileWaiting()
	defer stop()
	if err := r.Filter.OpenStream(); err == nil {
		f.session.Outbox.Deliver(ctx, r.Filter.Forward)
	}
	return Response{}
}

// Stream tunnels an HTTP server's own stream, if it has one.
func (p *passthrough) Stream(r *Request) Response {
	srv := p.tunnelledServer(r)
	if srv == nil {
		return p.forwarder.Stream(r)
	}
	lastEvent := r.Header.Get(wire.HeaderLastEvent)
	if earlier := p.resumptions.find(lastEvent); earlier != nil {
		return p.resume(r, srv, earlier, lastEvent)
	}
	response := p.tunnel(r, srv, lastEvent)
	if catalog.RequestFault(response.Err) == http.StatusMethodNotAllowed {
		return p.forwarder.Stream(r) // The gateway still has notifications of its own.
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
	err = r.Filter.OpenStream()
	delivering.Go(func() { p.session.Outbox.Deliver(waiting, r.Filter.Forward) })
	for err == nil {
		var e upstream.Event
		e, err = x.Next()
		if err == nil {
			err = forwardEvent(r, l, p.resumptions.note(r, l, e))
		}
	}
	return Response{} // The client opens another stream.
}
