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

// Allow implements [auth.Limiter]. While the store is down it falls back to a local limit, so that the enforcer can
// deny the call in a form that its client can read.
func (l *limiter) Allow(ctx context.Context, caller string) (retryAfter time.Duration, ok bool) {
	if l.perMinute == 0 {
		return 0, true
	}
	wait, err := l.store.RateLimit.Admit(ctx, caller, l.perMinute)
	if err != nil {
		return time.Minute / time.Duration(l.perMinute), l.usage(caller).local.Allow()
	}
	return wait, wait == 0
}

// limitOpen keeps one caller's streams from taking every connection.
func (l *limiter) limitOpen(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u := l.usage(auth.From(r.Context()).Caller)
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
