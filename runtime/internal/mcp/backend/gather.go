package backend

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
)

const (
	// A merged result waits this long for a server. If the server answers later, clients get list_changed.
	gatherTimeout = 10 * time.Second
	// A merged result waits only this long for a server that is down, or was late before.
	shortGatherTimeout = 2 * time.Second

	onlyConnect = "" // As the method for [gatherer.gather], it connects to the servers and lists nothing.
)

var errLate = errors.New("it has not answered yet")

// A gatherer asks all of a session's servers at once, and keeps track of those that were left out of a result.
type gatherer struct {
	session *session.Session
	fetches singleflight.Group

	mu     sync.Mutex
	missed map[partKey]*missedPart
}

// A part is one server's share of a merged result.
type part struct {
	server *catalog.Server
	link   *session.Link
	items  []*jsonval.Value
	tools  *catalog.Listing // for tools/list
	err    error
	// signedOut says that the caller has no token for the server. There is then no link, and the items are from the pins.
	signedOut bool
}

func (p part) answered() bool { return p.err == nil && !p.signedOut }

type partKey struct{ server, method string }

// A missedPart is a part that was left out of a result, because its server failed or was too slow.
type missedPart struct {
	tries int
	due   time.Time // when to fetch the part again or, once it has arrived (in `late`), when to drop it
	late  *part
}

// gather returns each server's part of a list, sorted by server.
func (g *gatherer) gather(r *Request, method string) []part {
	c, began := r.Catalog(), time.Now()
	names := g.session.Servers(c)
	parts := make([]part, len(names))
	pending := make([]<-chan singleflight.Result, len(parts))
	for i, name := range names {
		parts[i] = g.takeLate(c.Server(name), method)
		if parts[i].server == nil {
			pending[i] = g.fetch(c.Server(name), method)
		}
	}
	for i, name := range names {
		if pending[i] == nil {
			continue
		}
		ctx, cancel := context.WithDeadline(r.Ctx, began.Add(g.timeout(c.Server(name))))
		if g.session.Server != "" && method != onlyConnect {
			ctx = r.Ctx // No other server's part is kept waiting.
		}
		parts[i] = awaitPart(ctx, c.Server(name), pending[i])
		cancel()
		g.setMissed(partKey{name, method}, parts[i].err != nil && r.Ctx.Err() == nil)
	}
	return parts
}

// awaitPart waits for a part until ctx ends. A part that is ready wins, as ctx may have ended while awaiting another.
func awaitPart(ctx context.Context, srv *catalog.Server, pending <-chan singleflight.Result) part {
	select {
	case result := <-pending:
		return result.Val.(part)
	case <-ctx.Done():
	}
	select {
	case result := <-pending:
		return result.Val.(part)
	default:
		return part{server: srv, err: errLate}
	}
}

func (g *gatherer) timeout(srv *catalog.Server) time.Duration {
	if _, err := srv.Outage(); err != nil {
		return shortGatherTimeout
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for key, m := range g.missed {
		if key.server == srv.Name && m.late == nil {
			return shortGatherTimeout
		}
	}
	return gatherTimeout
}

func (g *gatherer) setMissed(key partKey, missed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !missed {
		delete(g.missed, key)
	} else if g.missed[key] == nil {
		g.missed[key] = new(missedPart)
	}
}

// takeLate returns, once, a part that arrived after its result had been sent. Otherwise it returns the zero part.
func (g *gatherer) takeLate(srv *catalog.Server, method string) part {
	key := partKey{srv.Name, method}
	g.mu.Lock()
	defer g.mu.Unlock()
	m := g.missed[key]
	if m == nil || m.late == nil {
		return part{}
	}
	delete(g.missed, key)
	if m.late.server != srv || m.late.signedOut || m.late.link.Active.Err() != nil || time.Now().After(m.due) {
		return part{}
	}
	return *m.late
}

// fetch gets a part in the background. Concurrent requests for the same part share one fetch.
func (g *gatherer) fetch(srv *catalog.Server, method string) <-chan singleflight.Result {
	kind, _, _ := strings.Cut(method, "/")
	return g.fetches.DoChan(srv.Name+" "+method, func() (any, error) {
		p := part{server: srv}
		p.err = g.session.WithLink(g.session.Ctx, srv, func(l *session.Link) (err error) {
			p.link = l
			if method == lang.ToolsList {
				p.items, p.tools, err = l.FetchTools(g.session.Ctx, "")
			} else if method != onlyConnect && l.Supports(kind) && l.Handshake.Revision.HasMethod(method) {
				p.items, err = l.FetchList(g.session.Ctx, method)
			}
			if err != nil && g.session.Ctx.Err() == nil && !session.LacksToken(err) {
				srv.Warn("left out of a merged list", "method", method, "error", err)
			}
			return err
		})
		if session.LacksToken(p.err) {
			p = part{server: srv, signedOut: true}
			if method == lang.ToolsList {
				p.items = g.session.Catalog().PinnedTools(srv.Name, g.session.Declared().HasApps())
			}
		}
		wasLate := g.noteFetched(partKey{srv.Name, method}, p)
		if wasLate && method != onlyConnect && method != lang.TasksList {
			g.session.Announce("notifications/" + kind + "/list_changed")
		}
		return p, nil
	})
}

// noteFetched reports whether a fetched part was left out of an earlier result. If so, it keeps the part for takeLate.
func (g *gatherer) noteFetched(key partKey, p part) (wasLate bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	m := g.missed[key]
	if m == nil || m.late != nil {
		return false
	}
	if p.err != nil {
		m.tries++
		m.due = time.Now().Add(wait.Backoff(m.tries + 1))
		return false
	}
	m.late, m.due = &p, time.Now().Add(gatherTimeout)
	return true
}

// retryMissed fetches the missed parts again, with back-off.
func (g *gatherer) retryMissed() {
	c := g.session.Catalog()
	g.mu.Lock()
	defer g.mu.Unlock()
	for key, m := range g.missed {
		switch srv := c.Server(key.server); {
		case time.Now().Before(m.due):
		case m.late != nil || srv == nil:
			delete(g.missed, key)
		default:
			m.due = time.Now().Add(gatherTimeout)
			g.fetch(srv, key.method)
		}
	}
}
