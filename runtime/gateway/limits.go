package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

// limiter limits each caller's request rate across all replicas, and its open requests on this replica.
type limiter struct {
	store     *store.Store
	perMinute int
	maxOpen   int64
	callers   sync.Map // a *usage for each caller; only the policy names callers, so there are few
}

type usage struct {
	open  atomic.Int64
	local *rate.Limiter // used while the store is down
}

func (l *limiter) usage(caller string) *usage {
	u, ok := l.callers.Load(caller)
	if !ok {
		u, _ = l.callers.LoadOrStore(caller, &usage{local: rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)})
	}
	return u.(*usage)
}

// retryAfter counts a request, and returns 0 if it is within the rate limit, or else the seconds to wait. While the
// store is down, a local limit applies, so that calls still reach the enforcer and get a denial that clients can read.
func (l *limiter) retryAfter(ctx context.Context, caller string) int {
	wait, err := l.store.RateLimit.Admit(ctx, caller, l.perMinute)
	allowed := wait == 0
	if err != nil {
		wait, allowed = time.Minute/time.Duration(l.perMinute), l.usage(caller).local.Allow()
	}
	if allowed {
		return 0
	}
	return max(1, int(math.Ceil(wait.Seconds())))
}

const overRateLimit = "this caller is over the gateway's rate limit; try again in %d s"

// limit is middleware that limits a caller's rate and its open requests, so that it cannot take every connection.
func (l *limiter) limit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller := auth.From(r.Context()).Caller
		if seconds := l.retryAfter(r.Context(), caller); seconds > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(seconds))
			refuse(w, r, http.StatusTooManyRequests, fmt.Sprintf(overRateLimit, seconds))
			return
		}
		u := l.usage(caller)
		open := u.open.Add(1)
		defer u.open.Add(-1)
		if open > l.maxOpen {
			w.Header().Set("Retry-After", "1")
			message := fmt.Sprintf("this caller has %d requests and streams open, which is the limit", l.maxOpen)
			refuse(w, r, http.StatusTooManyRequests, message)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// limitedListener closes new connections while too many are open, and drops a client that stops reading.
// It does not limit how long a stream stays open and idle.
type limitedListener struct {
	net.Listener
	limits Limits
	log    *slog.Logger
	open   atomic.Int64
	warn   rate.Sometimes
}

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.open.Load() < int64(l.limits.Connections) {
			l.open.Add(1)
			return &limitedConn{conn, l.limits.ClientTimeout, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
		}
		conn.Close()
		l.warn.Do(func() {
			l.log.Warn("new connections are refused; raise --max-connections", "open", l.limits.Connections)
		})
	}
}

type limitedConn struct {
	net.Conn
	timeout time.Duration
	release func()
}

// writeChunk is how many bytes a client must read within limitedConn.timeout.
const writeChunk = 256 << 10

func (c *limitedConn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if err = c.SetWriteDeadline(time.Now().Add(c.timeout)); err == nil {
			var n int
			n, err = c.Conn.Write(p[written:min(len(p), written+writeChunk)])
			written += n
		}
	}
	return written, err
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *limitedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *limitedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
