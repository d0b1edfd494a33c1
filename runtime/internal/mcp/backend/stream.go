package backend

import (
	"net/http"
	"slices"
	"sync"

	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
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

// A client can resume its session's last maxResumable streams, as long as their requests fit in maxResumableBytes in
// all. It can resume each from any of the last maxResumeEvents events.
const (
	maxResumable      = 64
	maxResumableBytes = 1 << 20
	maxResumeEvents   = 256

	maxEventID = 512 // in bytes
	maxRetry   = 10  // in digits
)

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

// resumptions maps event IDs to requests. A response on a resumed stream is matched to its request by event ID, never
// by JSON-RPC ID, which the client could have reused for a call whose output is inspected less strictly.
type resumptions struct {
	mu      sync.Mutex
	streams []*resumption
	bytes   int
}

type resumption struct {
	message    wire.Message
	call       *enforce.Result
	generation int64
	events     []string
}

// note records which request an event belongs to. It strips the ID and retry time if the client cannot resume there.
func (rs *resumptions) note(r *Request, l *session.Link, e upstream.Event) upstream.Event {
	switch {
	case e.ID == "" && e.Retry == "":
	case !clientResumes(r, l), len(e.ID) > maxEventID, len(e.Retry) > maxRetry, detect.Scan(e.ID, detect.Secret) != 0:
		e.ID, e.Retry = "", ""
	case e.ID != "" && r.Message.IsRequest():
		r.sentEventID = true
		rs.add(r, e.ID)
	}
	return e
}

func (rs *resumptions) add(r *Request, event string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	i := slices.IndexFunc(rs.streams, func(s *resumption) bool { return s.message == r.Message })
	if i < 0 {
		rs.bytes += len(r.Message.String())
		for len(rs.streams) >= maxResumable || rs.bytes > maxResumableBytes && len(rs.streams) > 0 {
			rs.bytes -= len(rs.streams[0].message.String())
			rs.streams = slices.Delete(rs.streams, 0, 1)
		}
		i = len(rs.streams)
		rs.streams = append(rs.streams, &resumption{message: r.Message, call: r.DecidedCall, generation: r.generation})
	}
	s := rs.streams[i]
	s.events = append(s.events[max(0, len(s.events)-maxResumeEvents+1):], event)
}

func (rs *resumptions) find(event string) *resumption {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, s := range slices.Backward(rs.streams) {
		if slices.Contains(s.events, event) {
			return s
		}
	}
	return nil
}

func (rs *resumptions) clear() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.streams, rs.bytes = nil, 0
}
