package proxy

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A link is a session's connection to one server. One that fails is retired, and the session's
// next request makes another.
type link struct {
	session *session
	server  *server

	ready    chan struct{} // closed once the next three are set
	err      error
	conn     *upstream.Conn
	greeting upstream.Greeting // zero unless the gateway did the greeting itself

	life    context.Context // ends when the link is retired and its last user has gone
	close   context.CancelFunc
	current context.Context // ends when it is retired
	demote  context.CancelCauseFunc

	view       atomic.Pointer[view]
	listing    chan struct{} // held while the view is renewed
	told       atomic.Bool   // the server has announced a change on this link
	rechecking atomic.Bool
	broken     atomic.Bool
	doubted    atomic.Bool
	heard      atomic.Int64 // when it last answered, in Unix nanoseconds
	hearing    sync.Once
	cursors    recent[cursorKey, cursorKey]

	users int // under the session's lock

	mu        sync.Mutex
	listedIn  wire.Revision
	resources resourceIndex
	running   []*request // the calls at a server that can ask about them
}

var errRetired = errors.New("its connection was replaced")

// link returns the session's link to a server, which the caller must release.
func (s *session) link(ctx context.Context, srv *server) (*link, error) {
	for {
		l := s.useLink(srv)
		select {
		case <-l.ready:
		default:
			select {
			case <-l.ready:
			case <-ctx.Done():
				l.release()
				return nil, context.Cause(ctx)
			}
		}
		if l.err != nil {
			l.release()
			return nil, l.err
		}
		err := l.conn.Err()
		if err == nil {
			return l, nil
		}
		// A child that keeps dying ends this loop by its back-off.
		l.note(l.life, err)
		l.release()
		if s.life.Err() != nil {
			return nil, context.Cause(s.life)
		}
	}
}

func (s *session) useLink(srv *server) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.links[srv.name]
	if l != nil && l.server != srv {
		l.retireLocked()
		l = nil
	}
	if l == nil {
		l = &link{session: s, server: srv, ready: make(chan struct{}), listing: make(chan struct{}, 1)}
		l.life, l.close = context.WithCancel(s.life)
		l.current, l.demote = context.WithCancelCause(l.life)
		s.links[srv.name] = l
		if !s.proxy.spawn(l.run) {
			l.err = errShutdown
			close(l.ready)
		}
	}
	l.users++
	return l
}

// run connects in the background, so that a slow server outlasts the patience of its first client.
func (l *link) run() {
	if l.err = l.server.mayStart(l.session.caller); l.err == nil {
		if l.err = l.connect(); l.err != nil && l.life.Err() == nil && !errors.Is(l.err, upstream.ErrBusy) {
			l.server.failed(l.session.caller, l.err)
		}
	}
	if l.err != nil {
		l.retire()
		close(l.ready)
		return
	}
	if l.greeting.Revision != "" {
		l.server.speaks(l.greeting.Revision)
		l.heard.Store(time.Now().UnixNano())
		l.restore()
	}
	close(l.ready)
	<-l.life.Done()
	l.conn.Close()
}

func (l *link) connect() (err error) {
	s, up := l.session, l.server.upstream
	use := upstream.Use{Owner: s.caller, Shared: s.shared, Stray: l.stray}
	hello, _ := s.greeted()
	switch {
	case hello != nil:
		l.conn, l.greeting, err = up.Open(l.life, use, hello, false)
	case s.merged() || s.bare && !l.server.remote():
		l.conn, l.greeting, err = up.Open(l.life, use, up.Hello(s.abilities.capabilities()), !s.bare)
	default:
		l.conn, err = up.Connect(use)
	}
	return err
}

// restore gives a server that the gateway has greeted what the client has asked for so far.
func (l *link) restore() {
	s := l.session
	if l.greeting.Revision.Stateless() {
		if !s.shared {
			s.proxy.spawn(func() { l.follow(l.current, everyChange, s.post, func() {}) })
		}
	} else {
		l.hear(l.greeting.Revision)
		s.mu.Lock()
		level := s.logLevel
		s.mu.Unlock()
		if s.shared && !s.bare {
			level = jsonval.NewString("debug") // each modern request has its own level, which the bridge applies
		}
		l.setLevel(l.life, level)
	}
	s.resubscribe(l)
}

func (l *link) setLevel(ctx context.Context, level *jsonval.Value) {
	if level != nil && !l.greeting.Revision.Stateless() && l.can("logging") {
		_, _ = l.conn.Ask(ctx, l.greeting.Revision, wire.SetLevel, jsonval.NewObject(jsonval.Field("level", level)))
	}
}

// can reports whether a server that the gateway has greeted declares a capability.
func (l *link) can(capability string) bool {
	return l.greeting.Result.Get("capabilities").Get(capability) != nil
}

// speak returns the revision in which to pass on a client's request.
func (l *link) speak(clients wire.Revision) wire.Revision {
	if l.greeting.Revision != "" {
		return l.greeting.Revision
	}
	return clients
}

func (l *link) opened() bool {
	select {
	case <-l.ready:
		return l.err == nil
	default:
		return false
	}
}

func (l *link) retain() {
	l.session.mu.Lock()
	defer l.session.mu.Unlock()
	l.users++
}

func (l *link) release() {
	l.session.mu.Lock()
	defer l.session.mu.Unlock()
	if l.users--; l.users == 0 && l.session.links[l.server.name] != l {
		l.close()
	}
}

// retire takes the link out of use. Its calls in flight go on.
func (l *link) retire() {
	l.session.mu.Lock()
	defer l.session.mu.Unlock()
	l.retireLocked()
}

func (l *link) retireLocked() {
	if links := l.session.links; links[l.server.name] == l {
		delete(links, l.server.name)
	}
	if l.demote(errRetired); l.users == 0 {
		l.close()
	}
}
