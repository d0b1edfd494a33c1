package gateway

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

// limiter bounds each caller's rate, across replicas, and its requests open on this one.
type limiter struct {
	store     *store.Store
	perMinute int
	maxOpen   int64
	callers   sync.Map // of *usage, by the few names that bundles give
}

type usage struct {
	open  atomic.Int64
	alone *rate.Limiter // while the store is down
}

func (l *limiter) usage(caller string) *usage {
	u, ok := l.callers.Load(caller)
	if !ok {
		u, _ = l.callers.LoadOrStore(caller, &usage{alone: rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)})
	}
	return u.(*usage)
}

// Allow implements auth.Limiter. Without the store a request still goes on,
// to be denied by the judge in a form that its client can read.
func (l *limiter) Allow(ctx context.Context, caller string) (retryAfter time.Duration, ok bool) {
	if l.perMinute == 0 {
		return 0, true
	}
	wait, err := l.store.RateLimit.Admit(ctx, caller, l.perMinute)
	if err != nil {
		return time.Minute / time.Duration(l.perMinute), l.usage(caller).alone.Allow()
	}
	return wait, wait == 0
}

// boundOpen keeps one caller's streams from taking every connection.
func (l *limiter) boundOpen(refuse reply.Refuser, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		open := &l.usage(auth.From(r.Context()).Caller).open
		defer open.Add(-1)
		if open.Add(1) > l.maxOpen {
			w.Header().Set("Retry-After", "1")
			refuse(w, r, http.StatusTooManyRequests, fmt.Sprintf("this caller has %d requests and streams open, which is the limit", l.maxOpen))
			return
		}
		next.ServeHTTP(w, r)
	})
}
