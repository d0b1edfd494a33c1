package catalog

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/recent"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Server is an upstream server, with the health and tools that its connections saw. It is safe for concurrent use.
type Server struct {
	Name     string
	Upstream *upstream.Server
	Log      *slog.Logger

	address  lang.Server // the server's configuration, without its pins
	warnings *rate.Limiter

	generation atomic.Int64
	// These are what all sessions together have seen. Those with MCP Apps may see other tools, so they are kept apart.
	latest, latestForApps atomic.Pointer[Listing]
	up                    atomic.Bool
	probing               atomic.Bool

	mu       sync.Mutex
	revision wire.Revision
	err      error
	failures int                       // in a row
	failedBy *recent.Map[string, bool] // the owners whose requests failed; "" is the gateway itself
	checked  time.Time
}

func newServer(name string, address lang.Server, o upstream.Options) *Server {
	return &Server{
		Name: name, Upstream: upstream.New(name, address, o), Log: o.Log.With("server", name),
		address: address, warnings: rate.NewLimiter(0.1, 50),
	}
}

func (s *Server) latestFor(apps bool) *atomic.Pointer[Listing] {
	if apps {
		return &s.latestForApps
	}
	return &s.latest
}

// seen returns what all kinds of client together have seen of the server's tools, or nil.
func (s *Server) seen(pins lang.Server) *Listing {
	return s.latest.Load().withOtherForm(s.latestForApps.Load(), pins)
}

// SeenDrifted reports whether a tool had drifted when it was last listed, to any kind of client.
func (s *Server) SeenDrifted(pins lang.Server, tool string) bool {
	return s.latest.Load().Drifted(pins, tool) || s.latestForApps.Load().Drifted(pins, tool)
}

// Remote reports whether the server is reached over HTTP, and is not a child process.
func (s *Server) Remote() bool { return s.address.URL != "" }

// SignsIn reports whether each person signs in to the server.
func (s *Server) SignsIn() bool { return s.address.UsesFlow(lang.UserSignIn) }

// Warn logs at a limited rate. Use it for warnings with which a server could flood the log.
func (s *Server) Warn(message string, args ...any) {
	if s.warnings.Allow() {
		s.Log.Warn(message, args...)
	}
}

// Generation grows each time that the server's tools may have changed. A listing of an older generation is stale.
func (s *Server) Generation() int64 { return s.generation.Load() }

// InvalidateTools makes every cached listing of the server stale.
func (s *Server) InvalidateTools() { s.generation.Add(1) }

// Up reports whether the server has answered since it last failed.
func (s *Server) Up() bool { return s.up.Load() }

// NoteAnswer marks the server as up. Every call does this, so the usual case takes no lock.
func (s *Server) NoteAnswer() {
	if s.up.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		s.Log.Info("server is back")
	}
	s.err, s.failures, s.failedBy, s.checked = nil, 0, nil, time.Now()
	s.up.Store(true)
}

// NoteHandshake marks the server as up, and keeps the revision that it agreed to.
func (s *Server) NoteHandshake(revision wire.Revision) {
	s.NoteAnswer()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revision, s.checked = revision, time.Now()
}

// NoteFailure marks the server as down, unless it may only have refused one person.
func (s *Server) NoteFailure(owner string, err error) {
	if s.Upstream.RefusesPerson(err) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.Log.Warn("server is down", "error", err)
		s.failedBy = new(recent.Map[string, bool])
	}
	s.failedBy.Put(owner, true)
	s.err, s.failures, s.checked = err, s.failures+1, time.Now()
	s.up.Store(false)
}

// Outage returns how much of the server's back-off is left, and why it is down. The error is nil if it is not down.
func (s *Server) Outage() (backoff time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Until(s.checked.Add(wait.Backoff(s.failures))), s.err
}

// CheckBackoff returns an error while a failed child must not be restarted yet. A crash may be due to one owner's
// input, so only owners that have seen a failure wait, unless the gateway's own probe has failed too.
func (s *Server) CheckBackoff(owner string) error {
	if backoff, err := s.Outage(); (s.hasFailed(owner) || s.hasFailed("")) && err != nil && backoff > 0 && !s.Remote() {
		return fmt.Errorf("%w; it will be tried again in %v", err, backoff.Truncate(time.Second)+time.Second)
	}
	return nil
}

func (s *Server) hasFailed(owner string) (failed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failedBy != nil {
		failed, _ = s.failedBy.Get(owner)
	}
	return failed
}

// IsOutage reports whether an error says that the server is down, and not only that one request failed.
func IsOutage(err error) bool {
	if _, ok := errors.AsType[*upstream.StatusError](err); ok {
		return RequestFault(err) == 0
	}
	_, unreadable := errors.AsType[*upstream.UnreadableError](err)
	_, refused := errors.AsType[*upstream.RPCError](err)
	_, invalid := errors.AsType[*wire.Error](err)
	return !unreadable && !refused && !invalid && !errors.Is(err, upstream.ErrSessionExpired) &&
		!errors.Is(err, upstream.ErrResumable) && !errors.Is(err, upstream.ErrTooManyChildren)
}

// RequestFault returns the HTTP status in err if it is a 4xx that blames the request, and otherwise 0. A status about
// credentials or rate limits blames the gateway instead.
func RequestFault(err error) int {
	e, ok := errors.AsType[*upstream.StatusError](err)
	if !ok || e.Status/100 != 4 {
		return 0
	}
	switch e.Status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusTooManyRequests:
		return 0
	}
	return e.Status
}

type ServerStatus struct {
	Name      string    `json:"name"`
	Transport string    `json:"transport"` // http or stdio
	State     string    `json:"state"`     // unknown, up, down or disabled
	Revision  string    `json:"revision,omitempty"`
	Pinned    bool      `json:"pinned"`
	Tools     int       `json:"tools"` // as last listed, or else as pinned
	Error     string    `json:"error,omitempty"`
	CheckedAt time.Time `json:"checked_at,omitzero"`
	RetryAt   time.Time `json:"retry_at,omitzero"`
	Drift     []Drift   `json:"drift"`
	// KeptText lists the tools that the server has reworded, and whose pinned text clients get instead.
	KeptText []string `json:"kept_text,omitempty"`
	SSE      bool     `json:"sse,omitzero"` // it was last seen to speak HTTP+SSE
}

// Status returns the health and drift of each server in the bundle, sorted by name.
func (c *Catalog) Status() []ServerStatus {
	all := []ServerStatus{}
	for _, name := range slices.Sorted(maps.Keys(c.Engine.Document().Servers)) {
		pins := c.Pins(name)
		s := ServerStatus{Name: name, Transport: "stdio", State: "disabled", Pinned: pins.Pinned, Tools: len(pins.Tools)}
		if pins.URL != "" {
			s.Transport = "http"
		}
		if srv := c.servers[name]; srv != nil {
			srv.describe(&s, pins)
		}
		all = append(all, s)
	}
	return all
}

func (s *Server) describe(status *ServerStatus, pins lang.Server) {
	if latest := s.seen(pins); latest != nil {
		status.Tools, status.Drift, status.KeptText = len(latest.tools), latest.drift(pins), latest.keptText(pins)
	}
	status.SSE = s.Remote() && s.Upstream.OneStream()
	s.mu.Lock()
	defer s.mu.Unlock()
	status.State, status.Revision, status.CheckedAt = "unknown", string(s.revision), s.checked.UTC()
	if s.up.Load() {
		status.State = "up"
	} else if s.err != nil {
		status.State, status.Error, status.RetryAt = "down", s.err.Error(), status.CheckedAt.Add(wait.Backoff(s.failures))
	}
}
