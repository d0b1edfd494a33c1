package backend

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file serves subscriptions/listen, by which a stateless client asks for notifications.

// checkListenFilter refuses a filter that is too large, or in which a server could see task IDs that go unchecked.
func checkListenFilter(filter *jsonval.Value) *wire.Error {
	tasks := filter.Get(session.FilterTasks).NonNull()
	if filter.Kind() == jsonval.Object && !wire.HasCaseCollision(filter, session.FilterTasks) &&
		(tasks == nil || tasks.Kind() == jsonval.Array) &&
		filter.Get(session.FilterResources).Len()+tasks.Len() <= session.MaxSubscriptions {
		return nil
	}
	return wire.Errorf(wire.CodeInvalidParams,
		"params.notifications must be an object that names at most %d resources and tasks, in the arrays %s and %s",
		session.MaxSubscriptions, session.FilterResources, session.FilterTasks)
}

// withSubscriptionID adds r's ID to a message as its subscription ID, if r is a subscriptions/listen request.
func withSubscriptionID(r *Request, m wire.Message) wire.Message {
	if r.Message.Method() != lang.Listen || m.IsResponse() {
		return m
	}
	return m.Set(r.Message.ID(), "params", "_meta", wire.MetaSubscription)
}

// subscriptionEnded returns the response that ends a subscription, or no response if the client has left.
func subscriptionEnded(r *Request) Response {
	if r.Ctx.Err() != nil {
		return Response{}
	}
	return Response{Result: jsonval.NewObject().WithPath(r.Message.ID(), "_meta", wire.MetaSubscription)}
}

// listen passes a subscription through, and adds the gateway's own notifications to it. If a reload replaces the
// server, listen subscribes to the new server.
func (p *passthrough) listen(r *Request, srv *catalog.Server, m wire.Message) Response {
	filter := m.Params().Get("notifications")
	if err := checkListenFilter(filter); err != nil && filter.NonNull() != nil {
		return Response{Rejection: err}
	}
	for _, id := range filter.Get(session.FilterTasks).Elems() {
		if err := r.Filter.CheckTask(srv, id.Text()); err != nil {
			return Response{Rejection: err}
		}
	}
	var delivering sync.WaitGroup
	defer delivering.Wait()
	ctx, stop := r.WhileWaiting()
	defer stop()
	var listener *session.Listener
	onAcknowledged := func(ack session.ServerMessage) error {
		if listener != nil {
			return nil // The client already has an acknowledgement, from the server that a reload replaced.
		}
		listener = p.session.AddListener(ctx, ack.Message.Params().Get("notifications"))
		err := r.Filter.ForwardToClient(ack)
		delivering.Go(func() { listener.Deliver(ctx, r.Filter.ForwardToClient) })
		return err
	}
	for srv != nil && ctx.Err() == nil {
		e, err := p.listenOnce(ctx, r, srv, m, onAcknowledged)
		replaced := errors.Is(err, session.ErrRetired) && !r.Catalog().Has(srv)
		if err == nil || !replaced && ctx.Err() == nil {
			return Response{Server: srv, Event: e, Err: err}
		}
		srv = r.Catalog().Server(srv.Name)
	}
	return subscriptionEnded(r)
}

func (p *passthrough) listenOnce(
	ctx context.Context, r *Request, srv *catalog.Server, m wire.Message, onAcknowledged func(session.ServerMessage) error,
) (upstream.Event, error) {
	l, release, err := p.session.ListeningLink(ctx, srv)
	if err != nil {
		return upstream.Event{}, err
	}
	defer release()
	ctx, stop := wait.Merge(ctx, l.Active)
	defer stop()
	out := upstream.Request{Message: m, Revision: r.Revision}
	addTraceContext(ctx, r, l, &out)
	x := l.Conn.Start(ctx, out)
	defer x.Close()
	for err == nil {
		var e upstream.Event
		e, err = x.Next()
		e.ID, e.Retry = "", ""
		switch {
		case err != nil:
		case e.Message.IsResponse():
			return e, nil
		case e.Message.Method() == lang.Acknowledged:
			err = onAcknowledged(l.Wrap(e))
		default:
			err = forwardEventToClient(r, l, e)
		}
	}
	return upstream.Event{}, err
}

// listen subscribes to all servers. The client's subscription stays open when a server fails or restarts.
func (a *aggregate) listen(r *Request) Response {
	asked := r.Message.Params().Get("notifications")
	if err := checkListenFilter(asked); err != nil {
		return Response{Rejection: err}
	}
	agreed, filterFor := a.splitListenFilter(r, asked)
	ctx, stop := r.WhileWaiting()
	defer stop()
	listener, subscribed := a.session.AddListener(ctx, agreed), map[string]bool{}
	subscribeToNewServers := func(ready *sync.WaitGroup) {
		for _, name := range a.session.Servers(r.Catalog()) {
			if filter := filterFor(name); !subscribed[name] && filter.Len() > 0 {
				subscribed[name] = true
				ready.Add(1)
				go a.keepSubscribed(ctx, name, filter, listener, sync.OnceFunc(ready.Done))
			}
		}
	}

	// The acknowledgement promises that no later change is missed, so it waits a little for the servers.
	var ready sync.WaitGroup
	subscribeToNewServers(&ready)
	waiting, stopWaiting := context.WithTimeout(ctx, shortGatherTimeout)
	go func() {
		ready.Wait()
		stopWaiting()
	}()
	<-waiting.Done()
	ack := wire.NewRequest(nil, lang.Acknowledged, jsonval.NewObject(jsonval.Field("notifications", agreed)))
	if err := r.Filter.ForwardToClient(session.ServerMessage{Event: upstream.Event{Message: ack}}); err == nil {
		go wait.EverySecond(ctx, func() { subscribeToNewServers(new(sync.WaitGroup)) }) // A reload may add servers.
		listener.Deliver(ctx, r.Filter.ForwardToClient)
	}
	return subscriptionEnded(r)
}

// splitListenFilter returns the part of a filter that the gateway agrees to, and each server's share of it.
func (a *aggregate) splitListenFilter(
	r *Request, asked *jsonval.Value,
) (agreed *jsonval.Value, filterFor func(server string) *jsonval.Value) {
	lists, filters := jsonval.NewObject(), map[string]*jsonval.Value{}
	for _, m := range session.AllListChanges.Members() {
		if asked.Get(m.Key).True() {
			lists = lists.With(m.Key, m.Value)
		}
	}
	agreed, filterFor = lists, func(server string) *jsonval.Value { return cmp.Or(filters[server], lists) }
	appendTo := func(filter *jsonval.Value, key string, item *jsonval.Value) *jsonval.Value {
		return filter.With(key, jsonval.NewArray(append(filter.Get(key).Elems(), item)...))
	}
	add := func(srv *catalog.Server, key string, clientName, serverName *jsonval.Value) {
		agreed, filters[srv.Name] = appendTo(agreed, key, clientName), appendTo(filterFor(srv.Name), key, serverName)
	}
	relist := sync.OnceValue(func() []part { return a.listResources(r) })
	for _, uri := range asked.Get(session.FilterResources).Elems() {
		if srv := a.findResource(r, uri.Text(), relist); srv != nil {
			add(srv, session.FilterResources, uri, uri)
		}
	}
	for _, id := range asked.Get(session.FilterTasks).Elems() {
		if srv, own := a.split(r, id.Text()); srv != nil && r.Filter.CheckTask(srv, own) == nil {
			add(srv, session.FilterTasks, id, jsonval.NewString(own))
		}
	}
	return agreed, filterFor
}

// keepSubscribed keeps a listener subscribed to one server, through its restarts, until ctx ends.
func (a *aggregate) keepSubscribed(
	ctx context.Context, name string, filter *jsonval.Value, to *session.Listener, ready func(),
) {
	defer ready()
	wait.Reconnect(ctx, func() bool {
		srv := a.session.Catalog().Server(name)
		if srv == nil {
			return true
		}
		l, release, err := a.session.ListeningLink(ctx, srv)
		if err != nil {
			ready()
			if session.LacksToken(err) && srv.SignsIn() {
				// The wait is bounded, since a refresh that has failed may succeed later.
				waiting, stop := context.WithTimeout(ctx, time.Minute)
				defer stop()
				a.session.AwaitSignIn(waiting, srv, err)
			}
			return true
		}
		defer release()
		linked, stop := wait.Merge(ctx, l.Active)
		defer stop()
		if l.Handshake.Revision.Stateless() {
			l.Listen(linked, filter, func(m session.ServerMessage) { to.Put(m) }, ready)
			<-linked.Done()
			return true
		}
		for _, uri := range filter.Get(session.FilterResources).Elems() {
			a.session.Subscribe(linked, l, uri.Text())
		}
		ready()
		<-linked.Done() // The session gives this server's notifications to all of its listeners.
		return true
	})
}
