package proxy

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// listenToAll serves a subscription on the merged endpoint, where it outlasts each server's failures.
func (r *request) listenToAll() {
	asked := r.message.Params().Get("notifications")
	if err := checkFilter(asked); err != nil {
		r.reject(err)
		return
	}
	changes := jsonval.NewObject()
	for _, m := range everyChange.Members() {
		if asked.Get(m.Key).True() {
			changes = changes.With(m.Key, m.Value)
		}
	}
	agreed, shares := changes, map[string]*jsonval.Value{}
	add := func(srv *server, key string, theirs, own *jsonval.Value) {
		share := cmp.Or(shares[srv.name], changes)
		shares[srv.name] = share.With(key, jsonval.NewArray(append(share.Get(key).Elems(), own)...))
		agreed = agreed.With(key, jsonval.NewArray(append(agreed.Get(key).Elems(), theirs)...))
	}
	list := sync.OnceValue(r.listResources)
	for _, uri := range asked.Get(filterResources).Elems() {
		if srv := r.home(uri.Text(), list); srv != nil {
			add(srv, filterResources, uri, uri)
		}
	}
	for _, id := range asked.Get(filterTasks).Elems() {
		if srv, own := r.split(id.Text()); srv != nil {
			if _, err := r.taskCall(srv, own); err == nil {
				add(srv, filterTasks, id, jsonval.NewString(own))
			}
		}
	}

	ctx, stop := r.lingering()
	defer stop()
	news := r.session.addListener(ctx, agreed)
	var ready sync.WaitGroup
	following := map[string]bool{}
	followAll := func(ready *sync.WaitGroup) {
		for _, name := range r.proxy().config.Load().names {
			if share := cmp.Or(shares[name], changes); !following[name] && share.Len() > 0 {
				following[name] = true
				ready.Add(1)
				go r.session.follow(ctx, name, share, news, sync.OnceFunc(ready.Done))
			}
		}
	}
	// The acknowledgement promises that no change is missed from now on, as far as servers answer.
	followAll(&ready)
	waited, enough := context.WithTimeout(ctx, shortPatience)
	go func() { ready.Wait(); enough() }()
	<-waited.Done()
	ack := wire.NewRequest(nil, wire.Acknowledged, jsonval.NewObject(jsonval.Field("notifications", agreed)))
	if r.pass(letter{}, upstream.Event{Message: ack}) == nil {
		go func() {
			for pause(ctx, time.Second) {
				followAll(new(sync.WaitGroup)) // a reload may have added a server
			}
		}()
		r.deliver(ctx, &news.inbox)
	}
	r.closeSubscription()
}

// follow keeps a listener subscribed to one server, through its restarts, until ctx ends.
func (s *session) follow(ctx context.Context, name string, filter *jsonval.Value, to *listener, ready func()) {
	defer ready()
	for failures := 0; pause(ctx, backoff(failures)); failures = max(failures+1, 2) {
		srv := s.proxy.config.Load().servers[name]
		if srv == nil {
			continue
		}
		l, err := s.link(ctx, srv)
		if err != nil {
			ready()
			continue
		}
		linked, stop := until(ctx, l.current)
		began := time.Now()
		if l.greeting.Revision.Stateless() {
			l.follow(linked, filter, func(news letter) { to.inbox.put(news) }, ready)
		} else {
			for _, uri := range filter.Get(filterResources).Elems() {
				l.subscribe(linked, uri.Text())
			}
			ready()
		}
		<-linked.Done() // a session's stray messages are posted to all its listeners
		stop()
		if l.release(); time.Since(began) > patience {
			failures = 0
		}
	}
}

// follow listens to a modern server until ctx ends, and hands on what it notifies.
func (l *link) follow(ctx context.Context, filter *jsonval.Value, post func(letter), acknowledged func()) {
	defer acknowledged()
	revision := l.greeting.Revision
	for failures := 0; pause(ctx, backoff(failures)); failures = max(failures+1, 2) {
		m := l.conn.Compose(revision, wire.Listen, jsonval.NewObject(jsonval.Field("notifications", filter)))
		x, began := l.conn.Start(ctx, upstream.Request{Message: m, Revision: revision}), time.Now()
		e, err := x.Next()
		for ; err == nil && !e.Message.IsResponse(); e, err = x.Next() {
			switch m := e.Message; m.Method() {
			case wire.Acknowledged:
				acknowledged()
			case wire.ToolsChanged, wire.PromptsChanged, wire.ResourcesChanged, wire.ResourceUpdated, wire.TaskUpdated:
				l.overhear(m)
				post(letter{l, l.conn, m.Set(nil, "params", "_meta", wire.MetaSubscription)})
			}
		}
		x.Close()
		if acknowledged(); time.Since(began) > patience {
			failures = 0
		}
	}
}
