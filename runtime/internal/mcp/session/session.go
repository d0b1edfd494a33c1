package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// How long an idle session, and an idle session's links, are kept.
const (
	sessionIdle = 8 * time.Hour
	LinkIdle    = 30 * time.Minute
	// Most clients leave without ending their session, but their listening stream closes. If it stays closed this long,
	// the session's child processes are stopped. A client that comes back gets new ones.
	afterLastStream = 15 * time.Second
)

// A Key says whose session it is, which server it reaches, and how.
type Key struct {
	Caller string
	Owner  string // as [lang.Identity.Owner] names it
	Server string // empty if the session aggregates all servers
	Stdio  bool
	// SignsIn says that each person signs in to Server.
	SignsIn bool

	// Shared marks the session that serves all of an owner's requests that belong to no session of their own.
	Shared bool
	// Requests share a session only if the gateway can give servers the same handshake for them.
	Unversioned  bool // The requests name no protocol revision, as from curl.
	Capabilities Capabilities
	Headers      [sha256.Size]byte // from [catalog.Catalog.HashHeaders]
}

// Aggregates reports whether the gateway answers the client's handshake, and makes its own with each server. It does so
// for a single server too if that needs a sign-in: a client must connect before it, and stay connected across it.
func (k Key) Aggregates() bool { return k.Server == "" || k.SignsIn }

// A Session is the state of one HTTP client that has sent initialize, of the stdio client, or of clients that share it.
type Session struct {
	Key
	Ctx context.Context // ends with the session
	End context.CancelCauseFunc
	// Outbox has the messages that belong to no request. It is nil in a shared session, which has no single recipient.
	Outbox *Mailbox

	pool      *Pool
	onTick    func(idle time.Duration, listening bool)
	listeners Set[*Listener]
	// The client's initialize parameters and log level, which are sent again to a restarted server.
	initialize atomic.Pointer[initialization]
	logLevel   atomic.Pointer[jsonval.Value]

	latestCapabilities atomic.Uint32 // of a stateless client on stdio

	memory  *budget.Share
	keeping sync.Mutex
	kept    budget.Lease

	mu            sync.Mutex
	identity      keptIdentity
	subscriptions map[string]subscription // by URI
	links         map[string]*Link        // by server
	signIns       map[string]*signInWatch // by server
	active        int                     // open requests and streams
	streams       int
	idleSince     time.Time
	linkIdle      time.Duration // After this much idle time, the links close.
}

// New returns a session. Call [Session.Start] next.
func (p *Pool) New(key Key) *Session {
	s := &Session{
		Key: key, pool: p, idleSince: time.Now(), linkIdle: LinkIdle, memory: p.options.Budget.Account(key.Owner).Sessions(),
		identity: keptIdentity{caller: key.Caller}, links: map[string]*Link{}, subscriptions: map[string]subscription{},
		signIns: map[string]*signInWatch{},
	}
	s.Ctx, s.End = context.WithCancelCause(p.ctx)
	if !key.Shared {
		s.Outbox = s.newMailbox()
	} else if !key.Unversioned {
		// Each stateless request has its own log level, so servers send everything and the backend filters it.
		s.logLevel.Store(jsonval.NewString("debug"))
	}
	return s
}

// Start puts the session into its pool until it ends. The pool calls onTick each second, with how long the session
// has been idle and whether its client is listening for notifications.
func (s *Session) Start(onTick func(idle time.Duration, listening bool)) {
	s.onTick = onTick
	context.AfterFunc(s.Ctx, s.pool.sessions.Add(s))
	context.AfterFunc(s.Ctx, s.freeAll)
}

func (s *Session) Catalog() *catalog.Catalog { return s.pool.Catalog() }

// Servers returns the names of the catalog's servers that the session reaches.
func (s *Session) Servers(c *catalog.Catalog) []string {
	switch {
	case s.Server == "":
		return c.Names
	case c.Server(s.Server) == nil:
		return nil
	}
	return []string{s.Server}
}

// WhileServing returns a context that also ends with the session, and when the gateway begins to shut down.
func (s *Session) WhileServing(ctx context.Context, others ...context.Context) (context.Context, func()) {
	return wait.Merge(ctx, append([]context.Context{s.Ctx, s.pool.serving}, others...)...)
}

// Enter keeps the session from counting as idle until Leave. Set `stream` for a stream on which the client listens.
func (s *Session) Enter(stream bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active++
	if stream {
		s.streams++
	}
}

// Leave undoes Enter.
func (s *Session) Leave(stream bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active--
	s.idleSince, s.linkIdle = time.Now(), LinkIdle
	if stream {
		s.streams--
	}
	if stream && !s.Shared {
		s.linkIdle = afterLastStream
	}
}

// An initialization has the client's parameters as text, since a session may last for hours.
type initialization struct {
	params       string
	revision     wire.Revision
	capabilities Capabilities
}

// Initialized reports whether the client's initialize has succeeded.
func (s *Session) Initialized() bool { return s.initialize.Load() != nil }

// Revision returns the agreed revision, or "" before the session is initialized.
func (s *Session) Revision() wire.Revision {
	return cmp.Or(s.initialize.Load(), new(initialization)).revision
}

// ClientCapabilities returns what the client has declared in its initialize.
func (s *Session) ClientCapabilities() Capabilities {
	return cmp.Or(s.initialize.Load(), new(initialization)).capabilities
}

// InitializeParams returns the parameters of the client's initialize, or nil before the session is initialized.
func (s *Session) InitializeParams() *jsonval.Value {
	text := cmp.Or(s.initialize.Load(), new(initialization)).params
	params, _ := jsonval.ParseString(text, s.pool.options.Limits) // They have been parsed before.
	return params
}

// SetInitialized notes that the client's initialize has succeeded.
func (s *Session) SetInitialized(params *jsonval.Value, revision wire.Revision) {
	agreed := params.With("protocolVersion", jsonval.NewString(string(revision)))
	s.initialize.Store(&initialization{agreed.String(), revision, CapabilitiesOf(params.Get("capabilities"))})
}

// idleTime returns 0 for a session that is in use, and for a stdio client's, which cannot begin another.
func (s *Session) idleTime() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.active > 0 || s.Stdio {
		return 0
	}
	return time.Since(s.idleSince)
}

var errIdle = errors.New("the session was idle for too long")

// tick runs each second. It ends an idle session, retires idle and dead links, and refreshes stale tool listings.
func (s *Session) tick() {
	idle := s.idleTime()
	s.mu.Lock()
	linkIdle, listening := s.linkIdle, s.streams > 0 || s.Stdio
	s.mu.Unlock()
	if idle > sessionIdle {
		s.End(errIdle)
		return
	}
	for _, l := range s.OpenLinks() {
		switch err := l.Conn.Err(); {
		case err != nil:
			l.NoteResult(l.ctx, err)
		case l.closesWhenIdle && idle > linkIdle, !s.Catalog().Has(l.Server):
			l.Retire()
		case l.pollsTools || l.listChanged.Load():
			l.refreshTools()
		}
	}
	s.onTick(idle, listening)
}
