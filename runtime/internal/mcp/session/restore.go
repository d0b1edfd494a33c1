package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// This file remembers a client's log level and subscriptions, so that they can be restored on a new link.

const (
	MaxSubscriptions = 1024 // for each session, or in one subscriptions/listen
	MaxURI           = 2048 // in bytes, for a URI that a session keeps
)

// LogLevels are the protocol's log levels, from least to most severe.
var LogLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// Severity returns a level's index in LogLevels, or -1.
func Severity(level *jsonval.Value) int { return slices.Index(LogLevels, level.Text()) }

// LogLevel returns the level that the client has set, or nil.
func (s *Session) LogLevel() *jsonval.Value { return s.logLevel.Load() }

// SetLogLevel keeps the client's level, if it is a valid one.
func (s *Session) SetLogLevel(level *jsonval.Value) {
	if i := Severity(level); i >= 0 {
		s.logLevel.Store(jsonval.NewString(LogLevels[i]))
	}
}

// SendLogLevel gives a session-based server the session's log level.
func (l *Link) SendLogLevel(ctx context.Context) {
	if level := l.session.LogLevel(); level != nil && !l.Handshake.Revision.Stateless() && l.Supports("logging") {
		_, _ = l.Conn.Call(ctx, l.Handshake.Revision, lang.SetLevel, jsonval.NewObject(jsonval.Field("level", level)))
	}
}

// A subscription is a session's interest in one resource.
type subscription struct {
	server string
	stop   func() // frees its memory, and ends the subscriptions/listen that stands in for it on a stateless server
}

// AddSubscription remembers a resources/subscribe, unless that would exceed the session's limits. A stateless server
// has no such method, so there the gateway opens a subscriptions/listen for the resource.
func (s *Session) AddSubscription(l *Link, uri string) error {
	cost := queuedCost + len(uri)
	if l.Handshake.Revision.Stateless() {
		cost += StreamCost
	}
	if err := s.Keep(cost); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	old, renewed := s.subscriptions[uri]
	if renewed {
		old.stop()
	} else if len(s.subscriptions) >= MaxSubscriptions || len(uri) > MaxURI {
		s.Free(cost)
		return fmt.Errorf("a session may subscribe to %d URIs of at most %d bytes", MaxSubscriptions, MaxURI)
	}
	uri = strings.Clone(uri)
	ctx, cancel := context.WithCancel(l.Active)
	s.subscriptions[uri] = subscription{l.Server.Name, func() { cancel(); s.Free(cost) }}
	if l.Handshake.Revision.Stateless() {
		filter := jsonval.NewObject(jsonval.Field(FilterResources, jsonval.NewArray(jsonval.NewString(uri))))
		s.pool.spawn(func() { l.Listen(ctx, filter, s.publish, func() {}) })
	}
	return nil
}

func (s *Session) RemoveSubscription(uri string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, ok := s.subscriptions[uri]; ok {
		old.stop()
		delete(s.subscriptions, uri)
	}
}

// Subscribe subscribes to a resource on the client's behalf, as far as the server and the session's limits allow.
func (s *Session) Subscribe(ctx context.Context, l *Link, uri string) {
	if revision := l.Handshake.Revision; !revision.Stateless() {
		if _, err := l.Conn.Call(ctx, revision, lang.Subscribe, jsonval.NewObject(jsonval.TextField("uri", uri))); err != nil {
			return
		}
	}
	_ = s.AddSubscription(l, uri)
}

// restore opens a new link's notification stream, and sends the client's log level and subscriptions to its server.
func (s *Session) restore(l *Link) {
	if !l.Handshake.Revision.Stateless() {
		l.OpenStream(l.Handshake.Revision)
		l.SendLogLevel(l.ctx)
	} else if s.Outbox != nil {
		s.pool.spawn(func() { l.Listen(l.Active, AllListChanges, s.publish, func() {}) })
	}
	s.mu.Lock()
	subscriptions := maps.Clone(s.subscriptions)
	s.mu.Unlock()
	for uri, sub := range subscriptions {
		if sub.server == l.Server.Name {
			s.Subscribe(l.ctx, l, uri)
		}
	}
}
