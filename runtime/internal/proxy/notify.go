package proxy

import (
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// notify handles a client's notification.
func (r *request) notify() {
	switch method := r.message.Method(); {
	case method == wire.Cancelled && r.flights.cancel(r.message):
		r.accept()
	case !r.session.merged():
		r.tellOnly()
	default:
		// The gateway has sent initialized itself. A cancellation may be for a request that the
		// client has already hung up on, and a server ignores one that it does not know.
		if !r.session.shared && (method == wire.RootsChanged || method == wire.Cancelled) {
			for _, l := range r.session.openLinks() {
				if !l.greeting.Revision.Stateless() {
					_ = r.tell(l)
				}
			}
		}
		r.accept()
	}
}

// tellOnly passes a notification on to the session's one server.
func (r *request) tellOnly() {
	srv := r.onlyServer()
	if srv == nil {
		return
	}
	// A shared child has other ids.
	if r.session.shared && !srv.remote() {
		r.accept()
		return
	}
	l, err := r.session.link(r.ctx, srv)
	if err != nil {
		r.fail(srv, err)
		return
	}
	defer l.release()
	initialized := r.message.Method() == wire.Initialized
	if !initialized || l.greeting.Revision == "" {
		if err := r.tell(l); err != nil {
			l.note(r.ctx, err)
			r.fail(srv, err)
			return
		}
	}
	if initialized {
		l.hear(r.revision)
	}
	r.accept()
}

func (r *request) tell(l *link) error {
	out := upstream.Request{Message: r.message, Revision: l.speak(r.revision)}
	if r.message.Meta("traceparent") != nil {
		r.trace(r.ctx, l, &out)
	}
	return l.conn.Notify(r.ctx, out)
}
