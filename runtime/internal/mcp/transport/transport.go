// Package transport reads clients' messages from HTTP or stdio, finds the session of each, and writes back what the
// filter sends. Start at [Transport.ServeHTTP] or [Transport.ServeStdio].
package transport

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/filter"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Transport serves MCP clients. It keeps the sessions that outlast a connection: those with an ID, and shared ones.
// It is safe for concurrent use.
type Transport struct {
	filter       *filter.Filter
	maxBodyBytes int
	limits       jsonval.Limits
	budget       *budget.Budget

	mu       sync.Mutex
	byID     map[string]*httpSession
	perOwner map[string]int // counts the sessions in byID
	shared   map[session.Key]*filter.Session
}

func New(f *filter.Filter, maxBodyBytes int, limits jsonval.Limits, b *budget.Budget) *Transport {
	return &Transport{
		filter: f, maxBodyBytes: maxBodyBytes, limits: limits, budget: b,
		byID: map[string]*httpSession{}, perOwner: map[string]int{}, shared: map[session.Key]*filter.Session{},
	}
}

func (t *Transport) input(owner string) wire.Input {
	return wire.Input{MaxBytes: t.maxBodyBytes, JSON: t.limits, Account: t.budget.Account(owner)}
}

// unreadable returns the error for a message that could not be read or parsed.
func (t *Transport) unreadable(cause error) *wire.Error {
	if !errors.Is(cause, wire.ErrTooLarge) {
		return wire.ErrorFor(cause)
	}
	const format = "the message is larger than the gateway's limit of %d bytes (--max-body-bytes)"
	return backend.HTTPError(http.StatusRequestEntityTooLarge, fmt.Sprintf(format, t.maxBodyBytes))
}

const maxSessions = 10_000 // for each owner

var errTooManySessions = &wire.Error{
	Status: http.StatusServiceUnavailable, Code: wire.CodeInternal,
	Message: fmt.Sprintf("this caller has %d sessions open, which is the limit; end one with DELETE", maxSessions),
}

// An httpSession is a session that a client names with Mcp-Session-Id.
type httpSession struct {
	*filter.Session
	id       string
	endpoint string // as the URL names it
	inFlight inFlight
}

func (t *Transport) beginSession(key session.Key, endpoint string, initialize wire.Message) (*httpSession, *wire.Error) {
	s := &httpSession{Session: t.filter.NewSession(key), id: rand.Text(), endpoint: endpoint}
	if err := s.Admit(min(initialize.Size(), filter.MaxInitialize)); err != nil {
		s.End(err)
		return nil, wire.ErrorFor(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.perOwner[key.Owner] >= maxSessions {
		s.End(errTooManySessions)
		return nil, errTooManySessions
	}
	t.byID[s.id] = s
	t.perOwner[key.Owner]++
	context.AfterFunc(s.Ctx, func() { t.endSession(s, nil) })
	return s, nil
}

// endSession ends a session, and at once stops counting it against its owner's maxSessions.
func (t *Transport) endSession(s *httpSession, cause error) {
	s.End(cause)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[s.id] == s {
		delete(t.byID, s.id)
		t.perOwner[s.Owner]--
		if t.perOwner[s.Owner] == 0 {
			delete(t.perOwner, s.Owner)
		}
	}
}

// sessionByID returns the session with an ID, but only to the owner that began it, and on the same endpoint.
func (t *Transport) sessionByID(id, owner, endpoint string) (*httpSession, *wire.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byID[id]
	if s == nil || s.Owner != owner || s.endpoint != endpoint || s.Ctx.Err() != nil {
		return nil, backend.ErrNoSession
	}
	return s, nil
}

// sharedSession returns the session for a message that has none of its own, and starts it if need be.
func (t *Transport) sharedSession(key session.Key, m wire.Message) *filter.Session {
	key.Shared = true
	// The gateway gives each server its own handshake, with the client's capabilities. Clients that pass through to one
	// are kept apart only if they may get different forms of its tools.
	if !key.Unversioned {
		key.Capabilities = session.CapabilitiesOf(m.Meta(wire.MetaCapabilities))
	}
	if !key.Aggregates() && !t.filter.Pool.Catalog().HasMinimalForm(key.Server) {
		key.Capabilities &= session.Apps
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.shared[key]; s != nil && s.Ctx.Err() == nil {
		return s
	}
	s := t.filter.NewSession(key)
	t.shared[key] = s
	context.AfterFunc(s.Ctx, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.shared[key] == s {
			delete(t.shared, key)
		}
	})
	return s
}
