package proxy

import (
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
	"github.com/mcpfw/mcpfw/runtime/upstream"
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
				if !l.greeting.Revision.Modern() {
					_ = l.conn.Notify(r.ctx, upstream.Request{Message: r.message, Revision: l.greeting.Revision})
				}
			}
		}
		r.accept()
	}
}

// tellOnly passes a notification or a response on to the session's one server.
func (r *request) tellOnly() {
	srv := r.onlyServer()
	if srv == nil {
		return
	}
	// A shared child has other ids, and asks no client anything.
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
		if err := l.conn.Notify(r.ctx, upstream.Request{Message: r.message, Revision: l.speak(r.revision)}); err != nil {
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

// Servers choose the ids of their requests without knowing of each other, so in a merged session
// each id gets its server's name in front.
const idSeparator = ":"

func qualifyID(srv *server, id *jsonval.Value) *jsonval.Value {
	return jsonval.NewString(srv.name + idSeparator + id.String())
}

// answerQuestion handles a client's response to a server's request.
func (r *request) answerQuestion() {
	if !r.session.merged() {
		r.tellOnly()
		return
	}
	defer r.accept()
	if r.session.shared || r.session.question.answer(r.message) {
		return
	}
	name, rest, _ := strings.Cut(r.message.ID().Text(), idSeparator)
	id, err := jsonval.Parse([]byte(rest), jsonval.Limits{})
	for _, l := range r.session.openLinks() {
		if err == nil && l.server.name == name && !l.greeting.Revision.Modern() {
			_ = l.conn.Notify(r.ctx, upstream.Request{Message: r.message.Set(id, "id"), Revision: l.greeting.Revision})
		}
	}
}
