package proxy

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// How long what a client may have forgotten is kept.
const (
	sessionIdle = 8 * time.Hour
	childIdle   = 30 * time.Minute
	// Most clients leave without ending their session, but their listening stream closes. If it
	// stays closed this long, their children end. A client that comes back gets new ones.
	childLinger = 15 * time.Second
)

// A session is what the proxy keeps for a client: one that has sent initialize, or the client on
// stdio, or, if shared, all of one caller's requests that belong to no session.
type session struct {
	proxy *Proxy
	sessionKey
	owner    *owner
	endpoint string // as the URL names it
	shared   bool
	stdio    bool
	life     context.Context
	end      context.CancelCauseFunc

	outbox    mailbox // what belongs to no request
	flights   flights
	fetches   singleflight.Group
	resumes   resumptions
	homes     recent[string, string] // a server's name, by the URI of a resource that it has linked to
	questions questions

	mu         sync.Mutex
	hello      *jsonval.Value // the parameters of initialize, to greet a restarted server with
	revision   wire.Revision
	logLevel   *jsonval.Value
	subscribed map[string]subscription // by URI
	links      map[string]*link
	listeners  map[*listener]bool
	missed     map[fetchKey]*miss
	parked     map[string]*parked
	busy       int // requests and streams that are open
	streams    int
	idleSince  time.Time
	left       bool // its stream was the last thing that closed
}

// A sessionKey says whose a session is, and what it reaches.
type sessionKey struct {
	id     string // empty unless the session was begun over HTTP
	caller string
	only   string // its one server; empty if it merges all
	// Requests with no session share one only if their servers can be greeted in the same way.
	bare      bool // they name no revision in their _meta either
	abilities abilities
}

func (p *Proxy) newSession(key sessionKey) *session {
	s := &session{
		proxy: p, sessionKey: key, idleSince: time.Now(), links: map[string]*link{},
		subscribed: map[string]subscription{}, listeners: map[*listener]bool{}, missed: map[fetchKey]*miss{}, parked: map[string]*parked{},
	}
	s.outbox.init(p.options.MaxResponseBytes)
	life, cancel := context.WithCancelCause(p.life)
	s.life, s.end = life, func(cause error) {
		p.sessions.remove(s)
		cancel(cause)
	}
	return s
}

func (s *session) merged() bool { return s.only == "" }

// tunnelled reports whether an HTTP client reaches one HTTP server, so that sessions, streams and
// resumption can pass through as they are.
func (s *session) tunnelled(srv *server) bool { return !s.stdio && !s.merged() && srv.remote() }

// enter notes that a request, or a listening stream, is open until leave.
func (s *session) enter(stream bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy++; stream {
		s.streams++
	}
}

func (s *session) leave(stream bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy--; stream {
		s.streams--
	}
	s.idleSince, s.left = time.Now(), stream && !s.shared
}

// greeted returns the parameters of the client's initialize and the revision agreed, if it has sent one.
func (s *session) greeted() (*jsonval.Value, wire.Revision) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hello, s.revision
}

func (s *session) greet(hello *jsonval.Value, revision wire.Revision) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hello, s.revision = hello, revision
}

// openLinks returns the links that are connected now.
func (s *session) openLinks() []*link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(s.links)), func(l *link) bool { return !l.opened() })
}

var errIdle = errors.New("the session was idle for too long")

// tidy ends what nobody uses, and starts the checks and retries that are due.
func (p *Proxy) tidy() {
	c := p.config.Load()
	for _, s := range p.sessions.all() {
		s.mu.Lock()
		idle, left, listening := time.Since(s.idleSince), s.left, s.streams > 0 || s.stdio
		if s.busy > 0 || s.stdio || len(s.parked) > 0 {
			idle = 0
		}
		s.mu.Unlock()
		if idle > sessionIdle {
			s.end(errIdle)
			continue
		}
		if idle > childIdle {
			s.resumes.forget()
		}
		for _, l := range s.openLinks() {
			err := l.conn.Err()
			unused := (s.shared || !l.server.remote()) && (idle > childIdle || left && idle > childLinger)
			switch {
			case err != nil:
				l.note(l.life, err)
			case unused || c.servers[l.server.name] != l.server:
				l.retire()
			default:
				l.recheck()
			}
		}
		if listening {
			s.retryMissed(c)
		}
	}
}
