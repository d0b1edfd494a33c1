package proxy

import (
	"slices"
	"sync"

	"github.com/mcpfw/mcpfw/lang/detect"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
)

// resume serves the rest of an earlier request's stream as that request, so that its response is
// filtered and inspected just as it would have been.
func (r *request) resume(srv *server, began *request, last string) {
	r.session.enter(false)
	defer r.session.leave(false)
	r.message, r.subject, r.epoch, r.placed = began.message, began.subject, began.epoch, true
	l, err := r.session.link(r.ctx, srv)
	if err != nil {
		r.fail(srv, err)
		return
	}
	defer l.release()
	if r.isCall() {
		l.begin(r)
		defer l.end(r)
	}
	x := l.conn.Get(r.ctx, upstream.Request{Message: r.message, Revision: l.speak(r.revision), Resumable: true}, last)
	defer x.Close()
	if e, err := r.pump(l, x); err != nil {
		r.fail(srv, err)
	} else {
		r.conclude(l, e)
	}
}

// resumable reports whether the client, and not the gateway, resumes the request's stream.
func (r *request) resumable(l *link) bool {
	return r.session.tunnelled(l.server) && !r.revision.Stateless() && r.out.streams() && !r.session.shared
}

// placeEvent leaves an event's id and retry on it only for a client that can resume from there.
func (r *request) placeEvent(l *link, e *upstream.Event) {
	const maxEventID = 512
	switch {
	case e.ID == "" && e.Retry == "":
	case !r.resumable(l) || len(e.ID) > maxEventID || len(e.Retry) > 10 || detect.Scan(e.ID, detect.Secret) != 0:
		e.ID, e.Retry = "", ""
	case e.ID != "" && r.message.IsRequest():
		r.placed = true
		r.session.resumes.note(r, e.ID)
	}
}

// A session can resume its latest streams, as long as their requests fit in this many bytes, from
// any of each one's latest events.
const (
	maxResumable      = 64
	maxResumableBytes = 1 << 20
	maxResumePoints   = 256
)

// resumptions say which request an event belonged to. A response on a resumed stream is matched by
// this, never by its id, which a client could have used again for a call with laxer rules.
type resumptions struct {
	mu      sync.Mutex
	streams []*resumption
	bytes   int
}

type resumption struct {
	began  request
	events []string
}

func (rs *resumptions) note(r *request, event string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	i := slices.IndexFunc(rs.streams, func(s *resumption) bool { return s.began.message == r.message })
	if i < 0 {
		rs.bytes += len(r.message.String())
		for len(rs.streams) >= maxResumable || rs.bytes > maxResumableBytes && len(rs.streams) > 0 {
			rs.bytes -= len(rs.streams[0].began.message.String())
			rs.streams = slices.Delete(rs.streams, 0, 1)
		}
		i = len(rs.streams)
		rs.streams = append(rs.streams, &resumption{began: request{message: r.message, subject: r.subject, epoch: r.epoch}})
	}
	s := rs.streams[i]
	s.events = append(s.events[max(0, len(s.events)-maxResumePoints+1):], event)
}

func (rs *resumptions) find(event string) (*request, bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, s := range slices.Backward(rs.streams) {
		if slices.Contains(s.events, event) {
			return &s.began, true
		}
	}
	return nil, false
}

func (rs *resumptions) forget() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.streams, rs.bytes = nil, 0
}
