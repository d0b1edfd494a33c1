package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/recent"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Link is a session's connection to one server. A failed link is retired (taken out of use), and later replaced.
type Link struct {
	Role
	Server    *catalog.Server
	Conn      *upstream.Conn
	Handshake upstream.Handshake // zero if the client's own handshake passed through
	Active    context.Context    // ends when the link is retired

	Tools     *catalog.Cache
	Resources catalog.Resources
	Cursors   recent.Map[[sha256.Size]byte, [sha256.Size]byte] // the cursor that each cursor led to, hashed
	Calls     Set[*enforce.Result]                             // the calls that the server is working on

	session    *Session
	headers    upstream.PersonalHeaders
	signIn     signInID
	ready      chan struct{} // closed once err, Conn and Handshake are set
	err        error
	closed     chan struct{}   // closed once the link has ended, and its child with it
	ctx        context.Context // ends when the link is retired and its last user has released it
	cancel     context.CancelFunc
	deactivate context.CancelCauseFunc

	// These are guarded by session.mu.
	users, listeners int // The listeners are among the users.
	lastUse          time.Time

	lastAnswer  atomic.Pointer[time.Time]
	listChanged atomic.Bool // The server has announced new tools on this link.
	refreshing  atomic.Bool
	pinging     atomic.Bool
	noteExit    sync.Once
	openStream  sync.Once

	keeping     sync.Mutex
	keptResults map[string]int // the bytes that are kept of each method's latest result
}

// A Role says which parts of the protocol the gateway handles itself on a link, and which it leaves to the client.
type Role struct {
	// Tunnel says that the server's session, streams and resumption pass through to an HTTP client as they are.
	Tunnel bool
	// ClientAnswers says that a request from the server can be passed to a client, and its answer passed back.
	ClientAnswers bool

	oneStream      bool // as [upstream.Server.OneStream] said when the link was made
	initializes    bool // The gateway does the handshake even if the client has sent none.
	answersPings   bool
	closesWhenIdle bool // False for one client's HTTP session, which is cheap to keep and may have state.
	// pollsTools makes the link refresh its own tool listing. Otherwise [Pool.Watch] does so once for all sessions.
	pollsTools bool
}

// Role returns the role of a session's link to srv. It depends on the kinds of client, endpoint and server.
func (k Key) Role(srv *catalog.Server) Role {
	aggregates, oneStream := k.Aggregates(), srv.Upstream.OneStream()
	tunnel := !k.Stdio && !aggregates && !oneStream
	return Role{
		Tunnel:         tunnel,
		ClientAnswers:  tunnel || !k.Shared,
		oneStream:      oneStream,
		initializes:    aggregates || k.Unversioned && oneStream,
		answersPings:   aggregates,
		closesWhenIdle: oneStream || k.Shared,
		pollsTools:     oneStream || k.Shared || k.Stdio,
	}
}

// ErrRetired is the cause with which [Link.Active] ends.
var ErrRetired = errors.New("its connection was replaced")

// WithLink calls `use` with the session's link to a server. If a server session that the gateway owns has expired, it
// calls `use` again with a new link. The server has not run the request in that case, so nothing runs twice.
func (s *Session) WithLink(ctx context.Context, srv *catalog.Server, use func(*Link) error) error {
	try := func() error {
		l, err := s.Link(ctx, srv)
		if err != nil {
			return err
		}
		defer l.Release()
		return l.withSignIn(use(l))
	}
	err := try()
	if errors.Is(err, upstream.ErrSessionExpired) && !s.Role(srv).Tunnel {
		return try()
	}
	return err
}

// Link returns the session's link to a server once it is connected. The caller must release it.
func (s *Session) Link(ctx context.Context, srv *catalog.Server) (*Link, error) {
	for {
		l, err := s.connectedLink(ctx, srv)
		if !errors.Is(err, upstream.ErrTooManyChildren) || !s.stopIdleChild(ctx) {
			return l, err
		}
	}
}

func (s *Session) connectedLink(ctx context.Context, srv *catalog.Server) (*Link, error) {
	headers, err := s.headersFor(ctx, srv)
	if err != nil {
		return nil, err
	}
	signIn, err := s.currentSignIn(ctx, srv)
	if err != nil {
		return nil, err
	}
	const maxTries = 3 // for an HTTP server, which has no back-off
	for tries := 1; ; tries++ {
		l := s.retainLink(srv, headers, signIn)
		if err := l.awaitReady(ctx); err != nil {
			l.Release()
			if errors.Is(err, upstream.ErrOtherTransport) && tries < maxTries {
				continue
			}
			return nil, l.withSignIn(err)
		}
		err := l.Conn.Err()
		if err == nil {
			return l, nil
		}
		// If a child keeps dying, its back-off ends this loop.
		l.NoteResult(l.ctx, err)
		l.Release()
		if s.Ctx.Err() != nil {
			return nil, context.Cause(s.Ctx)
		}
		if srv.Remote() && tries >= maxTries {
			return nil, err
		}
	}
}

// retainLink replaces a link that has other headers or another sign-in, since a server may go by those with which its
// session began.
func (s *Session) retainLink(srv *catalog.Server, headers upstream.PersonalHeaders, signIn signInID) *Link {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.links[srv.Name]
	if l != nil && (l.Server != srv || !maps.Equal(l.headers, headers) || l.signIn != signIn) {
		l.retireLocked()
		l = nil
	}
	if l == nil {
		l = &Link{Role: s.Role(srv), Server: srv, Tools: srv.NewCache(), session: s, ready: make(chan struct{})}
		l.headers, l.keptResults, l.closed, l.lastUse = headers, map[string]int{}, make(chan struct{}), time.Now()
		l.signIn = signIn
		l.ctx, l.cancel = context.WithCancel(s.Ctx)
		l.Active, l.deactivate = context.WithCancelCause(l.ctx)
		s.links[srv.Name] = l
		started := s.pool.spawn(l.run)
		if !started {
			l.err = errShutdown
			close(l.ready)
		}
	}
	l.users++
	return l
}

// OpenLinks returns the links that are connected now.
func (s *Session) OpenLinks() []*Link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(s.links)), func(l *Link) bool { return !l.connected() })
}

// run connects the link, and later closes it. It has its own goroutine, so a slow server can start after a client left.
func (l *Link) run() {
	defer close(l.closed)
	l.err = l.session.Keep(l.cost())
	if l.err == nil {
		defer l.session.Free(l.cost())
		defer l.freeResults()
		l.err = l.connect()
	}
	if l.err != nil {
		l.Retire()
		close(l.ready)
		return
	}
	if !l.Server.Remote() {
		defer l.session.pool.children.Add(l)()
	}
	if l.Handshake.Revision != "" {
		l.Handshake.Result = l.Handshake.Result.Compact()
		l.keepResult(lang.Initialize, l.Handshake.Result.Size()+l.Handshake.Result.Footprint())
		l.Server.NoteHandshake(l.Handshake.Revision)
		l.lastAnswer.Store(new(time.Now()))
		l.session.restore(l)
	}
	close(l.ready)
	<-l.ctx.Done()
	l.Conn.Close()
}

func (l *Link) connect() (err error) {
	s, up := l.session, l.Server.Upstream
	if err := l.Server.CheckBackoff(s.Owner); err != nil {
		return err
	}
	use := upstream.ConnOptions{
		Owner: s.Owner, Headers: l.headers, Person: l.person, Shared: s.Shared, OnUnsolicited: l.OnUnsolicited,
		Capabilities: l.ownCapabilities,
	}
	switch params := s.InitializeParams(); {
	case params != nil:
		l.Conn, l.Handshake, err = up.Open(l.ctx, use, params, false)
	case l.initializes:
		l.Conn, l.Handshake, err = up.Open(l.ctx, use, up.InitializeParams(l.Declare(s.Capabilities).JSON()), !s.Unversioned)
	default:
		l.Conn, err = up.Connect(use)
	}
	if err == nil && l.Conn.OneStream() != l.oneStream {
		l.Conn.Close()
		err = upstream.ErrOtherTransport
	}
	if errors.Is(err, upstream.ErrOtherTransport) {
		return err // The next link gets the role for that transport.
	}
	if err != nil && l.ctx.Err() == nil && !errors.Is(err, upstream.ErrTooManyChildren) {
		l.Server.NoteFailure(s.Owner, err)
	}
	return err
}

func (l *Link) awaitReady(ctx context.Context) error {
	if l.connected() {
		return nil
	}
	select {
	case <-l.ready:
		return l.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *Link) connected() bool {
	select {
	case <-l.ready:
		return l.err == nil
	default:
		return false
	}
}

// Revision returns the revision in which to forward a client's message: the one from the gateway's own handshake, or
// else the client's. It is safe to call during the handshake, when a server may already send requests.
func (l *Link) Revision(client wire.Revision) wire.Revision {
	if l.connected() && l.Handshake.Revision != "" {
		return l.Handshake.Revision
	}
	return client
}

// Supports reports whether the server declared a capability in the gateway's own handshake.
func (l *Link) Supports(capability string) bool {
	return l.Handshake.Result.Get("capabilities").Get(capability) != nil
}

// Retain keeps the link open until a matching Release.
func (l *Link) Retain() {
	l.session.mu.Lock()
	defer l.session.mu.Unlock()
	l.users++
}

// Release undoes Retain or [Session.Link]. A retired link closes at its last Release.
func (l *Link) Release() {
	l.session.mu.Lock()
	defer l.session.mu.Unlock()
	l.users, l.lastUse = l.users-1, time.Now()
	if l.users == 0 && l.session.links[l.Server.Name] != l {
		l.cancel()
	}
}

// Retire takes the link out of use. Its calls in flight go on.
func (l *Link) Retire() {
	l.session.mu.Lock()
	defer l.session.mu.Unlock()
	l.retireLocked()
}

func (l *Link) retireLocked() {
	if links := l.session.links; links[l.Server.Name] == l {
		delete(links, l.Server.Name)
	}
	l.deactivate(ErrRetired)
	if l.users == 0 {
		l.cancel()
	}
}

// OtherCalls returns the other running calls that a server's request may be about, if it arrived on the stream of the
// call `own` (which may be nil). Only a Streamable HTTP server asks on the stream of the call that it means.
func (l *Link) OtherCalls(own *enforce.Result) []*enforce.Result {
	if own != nil && !l.oneStream {
		return nil
	}
	return slices.DeleteFunc(l.Calls.all(), func(call *enforce.Result) bool { return call == own })
}
