// Package proxy is the MCP data path: it stands between clients and servers, has each call judged
// and each answer inspected, and otherwise changes as little as it can.
//
// A message comes in through [Proxy.ServeHTTP] or [Proxy.ServeStdio] and becomes a request, whose
// serve method is the place to start reading. A request belongs to a session, which holds a link
// to each server that it has used. A session with one server passes the protocol through; one
// with several merges them, and translates where client and server are of different eras.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

// Options are a proxy's settings. Judge and Store are required.
type Options struct {
	Enforcer *enforce.Enforcer
	Store    *store.Store
	Log      *slog.Logger
	Lookup   func(name string) (string, bool) // for ${NAME}; the environment unless set
	Version  string

	Separator string // between a server's name and its tool's; "__" unless set
	RPCErrors bool   // refusals are JSON-RPC errors, each with its own HTTP status

	MaxBodyBytes     int
	MaxResponseBytes int
	Limits           jsonval.Limits
}

// Proxy serves MCP. Its methods may be called from any goroutine.
type Proxy struct {
	options  Options
	config   atomic.Pointer[config]
	sessions registry

	life     context.Context
	end      context.CancelCauseFunc
	serving  context.Context // ends when draining begins
	drain    context.CancelCauseFunc
	changing sync.Mutex   // held by a reload
	closing  sync.RWMutex // keeps work from starting while Close waits for it
	work     sync.WaitGroup
}

var errShutdown = errors.New("the gateway is shutting down")

// New returns a proxy that has contacted no server yet. It must be closed.
func New(e *engine.Engine, o Options) *Proxy {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.Version = cmp.Or(o.Version, "devel")
	o.Separator = cmp.Or(o.Separator, "__")
	o.MaxBodyBytes = cmp.Or(o.MaxBodyBytes, 4<<20)
	o.MaxResponseBytes = cmp.Or(o.MaxResponseBytes, 16<<20)
	p := &Proxy{options: o}
	p.life, p.end = context.WithCancelCause(context.Background())
	p.serving, p.drain = context.WithCancelCause(p.life)
	p.config.Store(p.configure(e, new(config)))
	p.spawn(func() { p.every(p.life, p.tidy) })
	return p
}

// Reload puts a new bundle in force. Calls in flight finish under the old one.
func (p *Proxy) Reload(e *engine.Engine) {
	p.changing.Lock()
	defer p.changing.Unlock()
	old := p.config.Load()
	next := p.configure(e, old)
	p.config.Store(next)

	type audience struct{ caller, only string }
	changed := map[audience]bool{}
	for _, s := range p.sessions.all() {
		if revoked(old.engine.Document(), e.Document(), s.caller) && !s.stdio {
			s.end(errors.New("the caller is no longer an agent of this gateway"))
			continue
		}
		a := audience{s.caller, s.only}
		if _, known := changed[a]; !known {
			changed[a] = !next.listsLike(old, a.caller, a.only)
		}
		if changed[a] {
			s.announce(toolsChanged)
		}
		for _, l := range s.openLinks() {
			if next.servers[l.server.name] != l.server {
				l.retire()
			}
		}
	}
	for name, srv := range old.servers {
		if next.servers[name] != srv {
			srv.upstream.Close()
		}
	}
}

func revoked(old, next *lang.Document, caller string) bool {
	return old.Callers[caller].Role == lang.Agent && next.Callers[caller].Role != lang.Agent
}

// Drain ends the streams that only listen. Calls in flight go on.
func (p *Proxy) Drain() { p.drain(errShutdown) }

// Close ends every session and child process, and waits until they are gone.
func (p *Proxy) Close() {
	p.closing.Lock()
	p.end(errShutdown)
	p.closing.Unlock()
	p.work.Wait()
	for _, srv := range p.config.Load().servers {
		srv.upstream.Close()
	}
}

// spawn runs f in a goroutine that Close waits for, unless it is too late for that.
func (p *Proxy) spawn(f func()) bool {
	p.closing.RLock()
	defer p.closing.RUnlock()
	if p.life.Err() != nil {
		return false
	}
	p.work.Go(f)
	return true
}

// every calls f now and each second, until ctx or the proxy ends.
func (p *Proxy) every(ctx context.Context, f func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		f()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		case <-p.life.Done():
			return
		}
	}
}

// until returns a context that also ends with any of the others, for the same cause.
func until(ctx context.Context, others ...context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stops := make([]func() bool, len(others))
	for i, other := range others {
		stops[i] = context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel(nil)
	}
}

// backoff returns how long to wait after so many failures in a row.
func backoff(failures int) time.Duration {
	if failures < 2 {
		return 0
	}
	return min(250*time.Millisecond<<min(failures-2, 8), 30*time.Second)
}

// pause waits, and reports whether ctx still lasts.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
