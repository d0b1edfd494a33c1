package proxy

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// The members of a subscriptions/listen filter that hold lists.
const (
	filterResources = "resourceSubscriptions"
	filterTasks     = "taskIds"
)

var everyChange = jsonval.MustParse(`{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}`)

// changeFilter returns the member of a filter that asks for a list_changed notification, or "".
func changeFilter(method string) string {
	switch method {
	case wire.ToolsChanged:
		return "toolsListChanged"
	case wire.PromptsChanged:
		return "promptsListChanged"
	case wire.ResourcesChanged:
		return "resourcesListChanged"
	}
	return ""
}

// checkFilter refuses a subscription whose tasks a server could read differently from the gateway.
func checkFilter(filter *jsonval.Value) *wire.Error {
	tasks := present(filter.Get(filterTasks))
	if filter.Kind() != jsonval.Object || wire.CaseClash(filter, filterTasks) || tasks != nil && tasks.Kind() != jsonval.Array ||
		filter.Get(filterResources).Len()+tasks.Len() > maxSubscriptions {
		return wire.Errorf(wire.CodeInvalidParams, "params.notifications must be an object that names at most %d resources and tasks, in the arrays %s and %s",
			maxSubscriptions, filterResources, filterTasks)
	}
	return nil
}

// A listener is an acknowledged subscriptions/listen.
type listener struct {
	filter *jsonval.Value
	inbox  mailbox
}

func (l *listener) wants(m wire.Message) bool {
	if m.Method() == wire.ResourceUpdated {
		// An update may be of a part of what was subscribed to.
		uri := m.Params().Get("uri").Text()
		return slices.ContainsFunc(l.filter.Get(filterResources).Elems(), func(v *jsonval.Value) bool { return strings.HasPrefix(uri, v.Text()) })
	}
	key := changeFilter(m.Method())
	return key != "" && l.filter.Get(key).True()
}

// addListener has the session's news posted to a new listener until ctx ends.
func (s *session) addListener(ctx context.Context, filter *jsonval.Value) *listener {
	l := &listener{filter: filter}
	l.inbox.init(s.proxy.options.MaxResponseBytes)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners[l] = true
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.listeners, l)
	})
	return l
}

// lingering returns the context for what only waits, and so ends at a shutdown or with its client.
func (r *request) lingering() (context.Context, func()) {
	return until(r.ctx, r.proxy().serving, r.session.life, clientOf(r.ctx))
}

// closeSubscription says that the gateway has ended a subscription, and nothing broke.
func (r *request) closeSubscription() {
	if r.ctx.Err() != nil {
		r.out.finish(frame{})
		return
	}
	r.answer(jsonval.NewObject().WithPath(r.message.ID(), "_meta", wire.MetaSubscription))
}

// listenToOne passes a subscription through, and adds the gateway's own news to it.
func (r *request) listenToOne(srv *server) {
	filter := r.message.Params().Get("notifications")
	if err := checkFilter(filter); err != nil && present(filter) != nil {
		r.reject(err)
		return
	}
	for _, id := range filter.Get(filterTasks).Elems() {
		if _, err := r.taskCall(srv, id.Text()); err != nil {
			r.reject(err)
			return
		}
	}
	ctx, stop := r.lingering()
	var mail sync.WaitGroup
	defer mail.Wait()
	defer stop()
	acknowledged := false
	onAck := func(e upstream.Event, l *link) error {
		if acknowledged {
			return nil // the server was replaced by a reload
		}
		acknowledged = true
		own, news := *r, r.session.addListener(ctx, e.Message.Params().Get("notifications"))
		defer mail.Go(func() { own.deliver(ctx, &news.inbox) })
		return r.pass(letter{l, l.conn, e.Message}, e)
	}
	for srv != nil && ctx.Err() == nil {
		switch err := r.listenOnce(ctx, srv, onAck); {
		case err == nil:
			return
		case ctx.Err() != nil:
		case !errors.Is(err, errRetired) || r.proxy().config.Load().servers[srv.name] == srv:
			r.fail(srv, err)
			return
		}
		srv = r.proxy().config.Load().servers[srv.name]
	}
	r.closeSubscription()
}

func (r *request) listenOnce(ctx context.Context, srv *server, onAck func(upstream.Event, *link) error) error {
	l, err := r.session.link(ctx, srv)
	if err != nil {
		return err
	}
	defer l.release()
	ctx, stop := until(ctx, l.current)
	defer stop()
	out := upstream.Request{Message: r.message, Revision: r.revision}
	r.trace(ctx, l, &out)
	x := l.conn.Start(ctx, out)
	defer x.Close()
	for {
		e, err := x.Next()
		e.ID, e.Retry, r.config = "", "", r.proxy().config.Load()
		switch l.overhear(e.Message); {
		case err != nil:
		case e.Message.IsResponse():
			r.conclude(l, e)
			return nil
		case e.Message.Method() == wire.Acknowledged:
			err = onAck(e, l)
		default:
			err = r.pass(letter{l, l.conn, e.Message}, e)
		}
		if err != nil {
			return err
		}
	}
}
