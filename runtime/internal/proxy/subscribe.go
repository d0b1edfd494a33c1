package proxy

import (
	"context"
	"maps"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

const (
	maxSubscriptions = 1024 // for each session, or in one subscriptions/listen
	maxURI           = 2048 // of those that a session remembers
)

// A subscription is a session's interest in one resource, kept to be renewed with a new link.
type subscription struct {
	server string
	stop   context.CancelFunc // of the stream that stands for it on a modern server
}

// remember notes a logging/setLevel, resources/subscribe or resources/unsubscribe that has succeeded.
// It reports false for a subscription that is over the limits.
func (s *session) remember(l *link, m wire.Message) bool {
	uri := strings.Clone(m.Params().Get("uri").Text())
	s.mu.Lock()
	defer s.mu.Unlock()
	old, renewed := s.subscribed[uri]
	if old.stop != nil && m.Method() != wire.SetLevel {
		old.stop()
	}
	switch m.Method() {
	case wire.SetLevel:
		if level := severity(m.Params().Get("level")); level >= 0 {
			s.logLevel = jsonval.NewString(logLevels[level])
		}
	case wire.Unsubscribe:
		delete(s.subscribed, uri)
	case wire.Subscribe:
		if len(s.subscribed) >= maxSubscriptions && !renewed || len(uri) > maxURI {
			return false
		}
		sub := subscription{server: l.server.name}
		if l.greeting.Revision.Stateless() {
			var ctx context.Context
			ctx, sub.stop = context.WithCancel(l.current)
			filter := jsonval.NewObject(jsonval.Field(filterResources, texts([]string{uri})))
			s.proxy.spawn(func() { l.follow(ctx, filter, s.post, func() {}) })
		}
		s.subscribed[uri] = sub
	}
	return true
}

// resubscribe renews the session's subscriptions on a new link.
func (s *session) resubscribe(l *link) {
	s.mu.Lock()
	subscribed := maps.Clone(s.subscribed)
	s.mu.Unlock()
	for uri, sub := range subscribed {
		if sub.server == l.server.name {
			l.subscribe(l.life, uri)
		}
	}
}

func (l *link) subscribe(ctx context.Context, uri string) {
	params := jsonval.NewObject(wire.Text("uri", uri))
	if !l.greeting.Revision.Stateless() {
		if _, err := l.conn.Ask(ctx, l.greeting.Revision, wire.Subscribe, params); err != nil {
			return
		}
	}
	l.session.remember(l, wire.NewRequest(nil, wire.Subscribe, params))
}

// subscribe handles resources/subscribe and resources/unsubscribe on the merged endpoint.
func (r *request) subscribe() {
	srv := r.routeResource(r.message.Params().Get("uri").Text())
	if srv == nil {
		return
	}
	l, err := r.session.link(r.ctx, srv)
	if err != nil {
		r.fail(srv, err)
		return
	}
	defer l.release()
	if !l.greeting.Revision.Stateless() {
		r.relay(srv, r.message)
		return
	}
	if !r.session.remember(l, r.message) {
		r.reject(wire.Errorf(wire.CodeInvalidParams, "a session may subscribe to %d URIs of at most %d bytes", maxSubscriptions, maxURI))
		return
	}
	r.answer(jsonval.NewObject())
}
