// Package session keeps what the gateway knows of each client between its requests: its connections to servers, and
// the messages that wait for it. A [Pool] has all sessions. A [Session] has a [Link] to each server that it uses.
//
// Every type here is safe for concurrent use.
package session

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
)

// A Pool has the live sessions, and the catalog that is in force.
type Pool struct {
	options upstream.Options
	catalog atomic.Pointer[catalog.Catalog]

	ctx     context.Context // ends at Close
	cancel  context.CancelCauseFunc
	serving context.Context // ends at Drain
	drain   context.CancelCauseFunc

	sessions  Set[*Session]
	children  Set[*Link]
	reloading sync.Mutex
	closing   sync.RWMutex // keeps new work from starting while Close waits
	work      sync.WaitGroup
}

var (
	errShutdown = errors.New("the gateway is shutting down")
	errRevoked  = errors.New("the caller is no longer an agent of this gateway")
)

// NewPool returns a pool that must be closed. It contacts no server. Pass options from [upstream.Options.WithDefaults].
func NewPool(e *engine.Engine, o upstream.Options) *Pool {
	p := &Pool{options: o}
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	p.serving, p.drain = context.WithCancelCause(p.ctx)
	p.catalog.Store(catalog.New(e, new(catalog.Catalog), o))
	p.work.Go(func() {
		wait.EverySecond(p.ctx, func() {
			for _, s := range p.sessions.all() {
				s.tick()
			}
		})
	})
	p.work.Go(func() { p.watchSignIns(time.Second, true) })
	p.work.Go(func() { p.watchSignIns(pollSignIn, false) })
	return p
}

func (p *Pool) Catalog() *catalog.Catalog { return p.catalog.Load() }

// Reload puts a new bundle in force. Calls in flight finish under the old one.
func (p *Pool) Reload(e *engine.Engine) {
	p.reloading.Lock()
	defer p.reloading.Unlock()
	old := p.Catalog()
	next := catalog.New(e, old, p.options)
	p.catalog.Store(next)
	defer old.CloseExcept(next)

	isAgent := func(c *catalog.Catalog, caller string) bool {
		return c.Engine.Document().Callers[caller].Role == lang.Agent
	}
	type view struct {
		keptIdentity
		server string
	}
	sameTools := map[view]bool{}
	for _, s := range p.sessions.all() {
		// A stdio session is not ended, since its client cannot begin another. Each of its requests is refused instead.
		if isAgent(old, s.Caller) && !isAgent(next, s.Caller) && !s.Stdio {
			s.End(errRevoked)
			continue
		}
		v := view{s.latestIdentity(), s.Server}
		if _, known := sameTools[v]; !known {
			sameTools[v] = next.SameTools(old, v.parse(), s.Server)
		}
		if !sameTools[v] {
			s.Announce(lang.ToolsChanged)
		}
		for _, l := range s.OpenLinks() {
			if !next.Has(l.Server) {
				l.Retire()
			}
		}
	}
}

// Watch probes the servers for health and drift until ctx ends.
func (p *Pool) Watch(ctx context.Context) { catalog.Watch(ctx, p.Catalog, p.announceDrift) }

// announceDrift tells each session that can use a server to list its tools again.
func (p *Pool) announceDrift(srv *catalog.Server) {
	for _, s := range p.sessions.all() {
		if s.Server == "" || s.Server == srv.Name {
			s.announceDrift()
		}
	}
}

// Drain ends the streams that only listen. Calls in flight go on.
func (p *Pool) Drain() { p.drain(errShutdown) }

// Close ends every session and child process, and waits until they are gone.
func (p *Pool) Close() {
	p.closing.Lock()
	p.cancel(errShutdown)
	p.closing.Unlock()
	p.work.Wait()
	p.Catalog().CloseExcept(new(catalog.Catalog))
}

// spawn runs f in a goroutine that Close waits for. Once the pool is closed, it reports false and does nothing.
func (p *Pool) spawn(f func()) bool {
	p.closing.RLock()
	defer p.closing.RUnlock()
	if p.ctx.Err() != nil {
		return false
	}
	p.work.Go(f)
	return true
}
