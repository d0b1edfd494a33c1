package proxy

import (
	"errors"
	"net/http"
	"sync"

	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// serveStream serves a GET: a session's stream of what belongs to no request, or the rest of a
// request's stream.
func (r *request) serveStream(out *httpSink) {
	s, last := r.session, r.header.Get(wire.HeaderLastEvent)
	srv := r.config.servers[s.only]
	tunnelled := srv != nil && s.tunnelled(srv)
	if s.shared && (!tunnelled || r.revision.Stateless()) {
		r.reject(errHTTPMethod)
		return
	}
	if s.shared {
		last = "" // it was given no event's id, and the server cannot tell whose stream that is
	}
	if began, ok := s.resumes.find(last); ok && tunnelled {
		r.resume(srv, began, last)
		return
	}
	s.enter(true)
	defer s.leave(true)
	ctx, stop := r.lingering()
	var mail sync.WaitGroup
	defer mail.Wait()
	defer stop()
	r.ctx = ctx
	open := func() {
		if out.write(wire.Event{Comment: true}) == nil {
			own := *r
			mail.Go(func() { own.deliver(ctx, &s.outbox) })
		}
	}
	// If the server has no such stream, the gateway still has its own news for a session.
	if !tunnelled || !r.tunnelStream(srv, last, open) {
		open()
		mail.Wait()
	}
}

// tunnelStream passes an HTTP server's own stream through. It reports false if it has none.
func (r *request) tunnelStream(srv *server, last string, opened func()) bool {
	l, err := r.session.link(r.ctx, srv)
	if err != nil {
		r.fail(srv, err)
		return true
	}
	defer l.release()
	ctx, stop := until(r.ctx, l.current)
	defer stop()
	x := l.conn.Get(ctx, upstream.Request{Revision: l.speak(r.revision)}, last)
	defer x.Close()
	if _, err := x.Next(); err != nil {
		if status, ok := errors.AsType[*upstream.StatusError](err); ok && status.Status == http.StatusMethodNotAllowed && !r.session.shared {
			return false
		}
		r.fail(srv, err)
		return true
	}
	for opened(); ; {
		e, err := x.Next()
		if err != nil {
			return true // the client opens another
		}
		r.config = r.proxy().config.Load()
		r.placeEvent(l, &e)
		if l.overhear(e.Message); r.pass(letter{l, l.conn, e.Message}, e) != nil {
			return true
		}
	}
}
