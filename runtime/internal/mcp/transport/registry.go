package transport

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"

	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/filter"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

const maxSessions = 10_000 // for each caller

var errTooManySessions = &wire.Error{
	Status: http.StatusServiceUnavailable, Code: wire.CodeInternal,
	Message: fmt.Sprintf("this caller has %d sessions open, which is the limit; end one with DELETE", maxSessions),
}

// A registry finds the live sessions that more than one connection can use.
type registry struct {
	filter *filter.Filter

	mu        sync.Mutex
	byID      map[string]*httpSession
	perCaller map[string]int // counts the sessions in byID
	shared    map[session.Key]*filter.Session
}

// An httpSession is a session that a client names with Mcp-Session-Id.
type httpSession struct {
	*filter.Session
	id       string
	endpoint string // as the URL names it
	inFlight inFlight
}

func newRegistry(f *filter.Filter) *registry {
	return &registry{
		filter: f, byID: map[string]*httpSession{}, perCaller: map[string]int{}, shared: map[session.Key]*filter.Session{},
	}
}

// begin starts a session for an initialize.
func (r *registry) begin(key session.Key, endpoint string) (*httpSession, *wire.Error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.perCaller[key.Caller] >= maxSessions {
		return nil, errTooManySessions
	}
	s := &httpSession{Session: r.filter.NewSession(key), id: rand.Text(), endpoint: endpoint}
	r.byID[s.id] = s
	r.perCaller[key.Caller]++
	context.AfterFunc(s.Ctx, func() { r.end(s, nil) })
	return s, nil
}

// end ends a session, and frees its place at once.
func (r *registry) end(s *httpSession, cause error) {
	s.End(cause)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID[s.id] == s {
		delete(r.byID, s.id)
		r.perCaller[s.Caller]--
	}
}

// find returns a session only to its own caller, on its own endpoint.
func (r *registry) find(id, caller, endpoint string) (*httpSession, *wire.Error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.byID[id]
	if s == nil || s.Caller != caller || s.endpoint != endpoint || s.Ctx.Err() != nil {
		return nil, backend.ErrNoSession
	}
	return s, nil
}

// share returns the session for a message that has none of its own, and starts it if need be.
func (r *registry) share(key session.Key, m wire.Message) *filter.Session {
	key.Shared = true
	// The gateway gives each of several servers its own handshake, with the client's capabilities.
	if key.Server == "" && !key.Unversioned {
		key.Capabilities = session.CapabilitiesOf(m.Meta(wire.MetaCapabilities))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.shared[key]; s != nil && s.Ctx.Err() == nil {
		return s
	}
	s := r.filter.NewSession(key)
	r.shared[key] = s
	context.AfterFunc(s.Ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.shared[key] == s {
			delete(r.shared, key)
		}
	})
	return s
}
