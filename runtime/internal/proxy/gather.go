package proxy

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// How long a merged answer waits for a server, and for one that has let it down before. The server
// is not given up on: when it answers, subscribers are told that the list has changed.
const (
	patience      = 10 * time.Second
	shortPatience = 2 * time.Second
)

var errLate = errors.New("it has not answered yet")

// A part is one server's share of a merged answer.
type part struct {
	server *server
	link   *link
	items  []*jsonval.Value
	view   *view
	err    error
}

type fetchKey struct{ server, method string }

// A miss is a share that a client did not get.
type miss struct {
	tries int
	due   time.Time // of the next try or, once late is set, of its expiry
	late  *part
}

// gather asks all servers at once for a list or, with no method, only to be ready.
func (r *request) gather(method string) []part {
	s, began := r.session, time.Now()
	parts := make([]part, len(r.config.names))
	results := make([]<-chan singleflight.Result, len(parts))
	for i, name := range r.config.names {
		srv := r.config.servers[name]
		if parts[i] = s.takeLate(srv, method); parts[i].server == nil {
			results[i] = s.fetch(srv, method)
		}
	}
	for i, name := range r.config.names {
		if results[i] == nil {
			continue
		}
		srv := r.config.servers[name]
		ctx, cancel := context.WithDeadline(r.ctx, began.Add(s.patienceFor(srv)))
		select {
		case result := <-results[i]:
			parts[i] = result.Val.(part)
		case <-ctx.Done():
			parts[i] = part{server: srv, err: errLate}
			select {
			case result := <-results[i]: // it came while another server was waited for
				parts[i] = result.Val.(part)
			default:
			}
		}
		cancel()
		s.noteMiss(fetchKey{name, method}, parts[i].err != nil && r.ctx.Err() == nil)
	}
	return parts
}

func (s *session) patienceFor(srv *server) time.Duration {
	if _, err := srv.outage(); err != nil {
		return shortPatience
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, m := range s.missed {
		if key.server == srv.name && m.late == nil {
			return shortPatience
		}
	}
	return patience
}

func (s *session) noteMiss(key fetchKey, missed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !missed {
		delete(s.missed, key)
	} else if s.missed[key] == nil {
		s.missed[key] = new(miss)
	}
}

// takeLate returns, once, a share that came after its client had given up.
func (s *session) takeLate(srv *server, method string) part {
	key := fetchKey{srv.name, method}
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.missed[key]
	if m == nil || m.late == nil {
		return part{}
	}
	if delete(s.missed, key); m.late.server != srv || time.Now().After(m.due) {
		return part{}
	}
	return *m.late
}

// fetch gets a server's share in the background, once for all who want it meanwhile.
func (s *session) fetch(srv *server, method string) <-chan singleflight.Result {
	return s.fetches.DoChan(srv.name+" "+method, func() (any, error) {
		p := s.fetchOnce(srv, method)
		if errors.Is(p.err, upstream.ErrExpired) {
			p = s.fetchOnce(srv, method)
		}
		s.mu.Lock()
		m := s.missed[fetchKey{srv.name, method}]
		arrived := m != nil && m.late == nil && p.err == nil
		if arrived {
			m.late, m.due = &p, time.Now().Add(patience)
		} else if m != nil && m.late == nil {
			m.tries++
			m.due = time.Now().Add(backoff(m.tries + 1))
		}
		s.mu.Unlock()
		if kind, _, _ := strings.Cut(method, "/"); arrived && method != "" && method != wire.TasksList {
			s.announce(wire.NewRequest(nil, "notifications/"+kind+"/list_changed", nil))
		}
		return p, nil
	})
}

func (s *session) fetchOnce(srv *server, method string) part {
	l, err := s.link(s.life, srv)
	p := part{server: srv, link: l, err: err}
	if err != nil {
		return p
	}
	defer l.release()
	switch kind, _, _ := strings.Cut(method, "/"); {
	case method == wire.ToolsList:
		p.items, p.view, p.err = l.listTools(l.life, "")
	case method != "" && l.can(kind) && l.greeting.Revision.Has(method):
		p.items, p.err = l.conn.ListAll(l.life, l.greeting.Revision, method)
		if l.note(l.life, p.err); p.err == nil {
			l.index(method, p.items)
		}
	}
	if p.err != nil && l.life.Err() == nil && srv.warnings.Allow() {
		srv.log.Warn("left out of a merged list", "method", method, "error", p.err)
	}
	return p
}

// retryMissed tries again, with back-off, for the shares that a listening client is still without.
func (s *session) retryMissed(c *config) {
	var due []fetchKey
	s.mu.Lock()
	for key, m := range s.missed {
		switch {
		case time.Now().Before(m.due):
		case m.late != nil || c.servers[key.server] == nil:
			delete(s.missed, key)
		default:
			m.due = time.Now().Add(patience)
			due = append(due, key)
		}
	}
	s.mu.Unlock()
	for _, key := range due {
		s.fetch(c.servers[key.server], key.method)
	}
}

// eachLink runs f on all open links at once, and waits for them a short while.
func (s *session) eachLink(ctx context.Context, f func(context.Context, *link)) {
	ctx, cancel := context.WithTimeout(ctx, shortPatience)
	defer cancel()
	var all sync.WaitGroup
	for _, l := range s.openLinks() {
		all.Go(func() { f(ctx, l) })
	}
	all.Wait()
}
