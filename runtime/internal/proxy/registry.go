package proxy

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"sync"
)

const maxSessions = 10_000 // for each caller

var errSessions = fmt.Errorf("this caller has %d sessions open, which is the limit; end one with DELETE", maxSessions)

// A registry holds the live sessions.
type registry struct {
	mu     sync.RWMutex
	live   map[*session]bool
	byID   map[string]*session
	shared map[sessionKey]*session
	owners map[string]*owner // by caller
}

// An owner is what all of a caller's sessions have in common. It lasts as long as any of them.
type owner struct {
	sessions, withID int                      // under the registry's lock
	tasks            recent[string, keptCall] // by taskName
}

func (r *registry) all() []*session {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Keys(r.live))
}

// find returns a session only to its own caller, on its own endpoint.
func (r *registry) find(id, caller, endpoint string) *session {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if s := r.byID[id]; s != nil && s.caller == caller && s.endpoint == endpoint {
		return s
	}
	return nil
}

// add needs the lock.
func (r *registry) add(s *session) {
	if r.live == nil {
		r.live, r.byID, r.shared, r.owners = map[*session]bool{}, map[string]*session{}, map[sessionKey]*session{}, map[string]*owner{}
	}
	if s.owner = r.owners[s.caller]; s.owner == nil {
		s.owner = new(owner)
		r.owners[s.caller] = s.owner
	}
	s.owner.sessions++
	if r.live[s] = true; s.shared {
		r.shared[s.sessionKey] = s
	} else if s.id != "" {
		r.byID[s.id] = s
		s.owner.withID++
	}
}

func (r *registry) remove(s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.live[s] {
		return
	}
	if delete(r.live, s); s.shared {
		delete(r.shared, s.sessionKey)
	} else if s.id != "" {
		delete(r.byID, s.id)
		s.owner.withID--
	}
	if s.owner.sessions--; s.owner.sessions == 0 {
		delete(r.owners, s.caller)
	}
}

// httpSession begins a session for an initialize.
func (p *Proxy) httpSession(caller, endpoint, only string) (*session, error) {
	r := &p.sessions
	r.mu.Lock()
	defer r.mu.Unlock()
	if o := r.owners[caller]; o != nil && o.withID >= maxSessions {
		return nil, errSessions
	}
	s := p.newSession(sessionKey{id: rand.Text(), caller: caller, only: only})
	s.endpoint = endpoint
	r.add(s)
	return s, nil
}

func (p *Proxy) stdioSession(caller, only string) *session {
	s := p.newSession(sessionKey{caller: caller, only: only})
	s.stdio = true
	p.sessions.mu.Lock()
	defer p.sessions.mu.Unlock()
	p.sessions.add(s)
	return s
}

// sharedSession returns the session for requests that belong to none.
func (p *Proxy) sharedSession(key sessionKey, stdio bool) *session {
	r := &p.sessions
	r.mu.RLock()
	s := r.shared[key]
	r.mu.RUnlock()
	if s != nil {
		return s
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if s = r.shared[key]; s == nil {
		s = p.newSession(key)
		s.shared, s.stdio = true, stdio
		r.add(s)
	}
	return s
}
