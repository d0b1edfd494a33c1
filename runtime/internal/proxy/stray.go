package proxy

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A letter is a message for a client that belongs to none of its requests.
type letter struct {
	from    *link // nil if it is the gateway's own
	conn    *upstream.Conn
	message wire.Message
}

var toolsChanged = wire.NewRequest(nil, wire.ToolsChanged, nil)

// stray takes what a server sends outside any client's request.
func (l *link) stray(conn *upstream.Conn, m wire.Message) {
	l.overhear(m)
	if s := l.session; m.IsRequest() && (s.shared || s.merged() && m.Method() == wire.Ping) {
		conn.Decline(m)
		return
	}
	l.session.post(letter{l, conn, m})
}

// overhear looks at each message that a server sends of its own accord, before its client does.
func (l *link) overhear(m wire.Message) {
	if m.Method() == wire.ToolsChanged {
		l.server.epoch.Add(1)
		l.told.Store(true)
	}
}

// hear keeps an HTTP server's stream of stray messages open, where the client does not.
func (l *link) hear(revision wire.Revision) {
	if !l.server.remote() || l.session.tunnelled(l.server) {
		return
	}
	l.hearing.Do(func() {
		l.session.proxy.spawn(func() {
			for last, failures := "", 0; ; failures++ {
				began := time.Now()
				err := l.hearOnce(revision, &last)
				if status, ok := errors.AsType[*upstream.StatusError](err); ok && clientsFault(status.Status) {
					if last == "" {
						return // it has no such stream, or no longer this session
					}
					last = ""
				}
				if time.Since(began) > 10*time.Second {
					failures = 0
				}
				if !pause(l.current, backoff(failures+2)) {
					return
				}
			}
		})
	})
}

func (l *link) hearOnce(revision wire.Revision, last *string) error {
	x := l.conn.Get(l.current, upstream.Request{Revision: revision}, *last)
	defer x.Close()
	for {
		e, err := x.Next()
		if err != nil {
			return err
		}
		if e.ID != "" {
			*last = e.ID
		}
		if e.Message.Value != nil {
			l.stray(l.conn, e.Message)
		}
	}
}

// post hands a letter to the session's client, or to those of its listeners that asked for it.
func (s *session) post(l letter) {
	s.mu.Lock()
	listeners, greeted := slices.Collect(maps.Keys(s.listeners)), s.hello != nil
	s.mu.Unlock()
	for _, listener := range listeners {
		if listener.wants(l.message) {
			listener.inbox.put(l)
		}
	}
	// A modern client gets only what it has subscribed to.
	if !s.shared && (greeted || l.from != nil) && !s.outbox.put(l) && l.conn != nil {
		l.conn.Decline(l.message)
	}
}

// announce posts a notification of the gateway's own.
func (s *session) announce(m wire.Message) { s.post(letter{message: m}) }
