package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A server is an upstream with what all its links have learnt of it.
type server struct {
	name     string
	address  lang.Server // without pins
	upstream *upstream.Server
	log      *slog.Logger
	warnings *rate.Limiter // of drift, which a server can make as much of as it likes

	epoch   atomic.Int64 // grows when its tools may have changed
	latest  atomic.Pointer[view]
	up      atomic.Bool
	probing atomic.Bool

	mu       sync.Mutex
	revision wire.Revision
	err      error
	failures int             // in a row
	failedBy map[string]bool // the callers that met them; "" is the gateway itself
	checked  time.Time
}

func (s *server) remote() bool { return s.address.URL != "" }

// answered notes a sign of health. It is on every call's path.
func (s *server) answered() {
	if s.up.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		s.log.Info("server is back")
	}
	s.err, s.failures, s.failedBy, s.checked = nil, 0, nil, time.Now()
	s.up.Store(true)
}

func (s *server) speaks(revision wire.Revision) {
	s.answered()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revision, s.checked = revision, time.Now()
}

func (s *server) failed(caller string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.log.Warn("server is down", "error", err)
		s.failedBy = map[string]bool{}
	}
	s.failedBy[caller] = true
	s.err, s.failures, s.checked = err, s.failures+1, time.Now()
	s.up.Store(false)
}

// outage returns why the server is down, or nil, and how long it is still to be left alone.
func (s *server) outage() (time.Duration, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Until(s.checked.Add(backoff(s.failures))), s.err
}

// mayStart keeps a child that crashes at once from being started in a tight loop. What one caller
// sends may be the cause, so its failures hold up no other.
func (s *server) mayStart(caller string) error {
	s.mu.Lock()
	tried := s.failedBy[caller] || s.failedBy[""]
	s.mu.Unlock()
	if wait, err := s.outage(); tried && err != nil && wait > 0 && !s.remote() {
		return fmt.Errorf("%w; it will be tried again in %v", err, wait.Truncate(time.Second)+time.Second)
	}
	return nil
}

// unhealthy tells an error that is about the server from one about a single request.
func unhealthy(err error) bool {
	if status, ok := errors.AsType[*upstream.StatusError](err); ok {
		return !clientsFault(status.Status)
	}
	_, unreadable := errors.AsType[*upstream.Unreadable](err)
	_, refused := errors.AsType[*upstream.Refusal](err)
	_, invalid := errors.AsType[*wire.Error](err)
	return !unreadable && !refused && !invalid &&
		!errors.Is(err, upstream.ErrExpired) && !errors.Is(err, upstream.ErrResumable) && !errors.Is(err, upstream.ErrBusy)
}

// clientsFault reports whether a server's HTTP status is about the request. Such a status passes
// on, since clients tell a server's era by it.
func clientsFault(status int) bool {
	return status/100 == 4 && !slices.Contains([]int{
		http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusTooManyRequests,
	}, status)
}

// note learns from how a request, made under ctx, has ended.
func (l *link) note(ctx context.Context, err error) {
	if err == nil {
		l.server.answered()
		l.heard.Store(time.Now().UnixNano())
		return
	}
	gone := l.conn.Err()
	// One dead child is one failure, however many requests it had.
	if ctx.Err() == nil && l.life.Err() == nil && unhealthy(err) && (gone == nil || !l.broken.Swap(true)) {
		l.server.failed(l.session.caller, err)
	}
	if errors.Is(gone, upstream.ErrExpired) && l.session.tunnelled(l.server) {
		l.session.end(gone) // the client is told, and begins a new one
	}
	if gone != nil {
		l.retire()
	} else if errors.Is(err, context.DeadlineExceeded) && !l.server.remote() && l.doubted.CompareAndSwap(false, true) {
		l.session.proxy.spawn(l.replaceIfHung)
	}
}

// replaceIfHung tells a slow tool from a child that answers nothing any more. Any answer will do,
// so a modern child, which has no ping, passes with its error.
func (l *link) replaceIfHung() {
	defer l.doubted.Store(false)
	ctx, cancel := context.WithTimeout(l.life, patience)
	defer cancel()
	if _, err := l.conn.Ask(ctx, "", wire.Ping, nil); errors.Is(err, context.DeadlineExceeded) {
		l.retire()
	} else if l.conn.Err() == nil && ctx.Err() == nil {
		l.server.answered()
	}
}
