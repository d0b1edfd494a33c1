package proxy

import (
	"context"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// serveMerged handles a request on the endpoint that stands for several servers.
func (r *request) serveMerged() {
	switch m := r.message; m.Method() {
	case wire.Initialize, wire.Discover:
		r.introduce()
	case wire.Ping:
		r.answer(jsonval.NewObject())
	case wire.SetLevel:
		r.setLevel()
	case wire.Listen:
		r.listenToAll()
	case wire.ToolsList, wire.PromptsList, wire.ResourcesList, wire.TemplatesList, wire.TasksList:
		r.listAll()
	case wire.ToolsCall, wire.PromptsGet:
		kind := strings.TrimSuffix(m.Method()[:strings.IndexByte(m.Method(), '/')], "s")
		if srv, m := r.route(kind, "params", "name"); srv != nil {
			r.call(srv, m)
		}
	case wire.TasksGet, wire.TasksUpdate, wire.TasksResult, wire.TasksCancel:
		if srv, m := r.route("task", "params", "taskId"); srv != nil {
			r.serveTask(srv, m)
		}
	case wire.ResourcesRead:
		if srv := r.routeResource(m.Name()); srv != nil {
			r.call(srv, m)
		}
	case wire.Subscribe, wire.Unsubscribe:
		r.subscribe()
	case wire.Complete:
		if uri := m.Params().Get("ref").Get("uri"); uri != nil {
			if srv := r.routeResource(uri.Text()); srv != nil {
				r.relay(srv, m)
			}
		} else if srv, m := r.route("prompt", "params", "ref", "name"); srv != nil {
			r.relay(srv, m)
		}
	default:
		r.reject(errUnknownMethod)
	}
}

// join returns what a merged endpoint calls a server's tool, prompt or task.
func (p *Proxy) join(server, name string) string { return server + p.options.Separator + name }

// split undoes join. Of the servers "a" and "a_", "a___b" is the longer one's.
func (r *request) split(joined string) (*server, string) {
	for _, name := range slices.Backward(r.config.names) {
		if own, ok := strings.CutPrefix(joined, r.proxy().join(name, "")); ok {
			return r.config.servers[name], own
		}
	}
	return nil, ""
}

// route returns the server that the name at path belongs to, and the message with that server's
// own name in it. With no server, the request has been finished.
func (r *request) route(kind string, path ...string) (*server, wire.Message) {
	joined := wire.At(r.message.Value, path...)
	srv, own := r.split(joined.Text())
	if srv == nil {
		r.reject(unknownName(kind, joined.Text()))
	}
	return srv, r.message.Set(jsonval.NewString(own), path...)
}

// inspectPart inspects one server's share of a merged result, so that what is blocked costs only
// that share. found gathers the outcomes.
func (r *request) inspectPart(found *frame, srv *server, part *jsonval.Value) (*jsonval.Value, bool) {
	f, ok := r.inspect(srv, upstream.Event{Message: wire.NewResult(jsonval.NewInt(0), part)})
	if !ok {
		srv.log.Warn("left out of a merged answer, because its output was blocked", "signals", f.signals)
		f.outcome = lang.Redacted
	}
	if found.outcome != lang.Redacted && f.outcome != lang.Clean {
		found.outcome = f.outcome
	}
	found.signals = slices.Compact(slices.Sorted(slices.Values(append(found.signals, f.signals...))))
	return f.Message.Result(), ok
}

func (r *request) answerMerged(result *jsonval.Value, found frame) {
	f := r.own(result)
	if f.outcome, f.signals = found.outcome, found.signals; f.outcome == "" {
		f.outcome = lang.Clean
	} else {
		f = f.labelled()
	}
	r.finish(f)
}

// listAll answers with every server's list, as one page. A server that fails is left out.
func (r *request) listAll() {
	method := r.message.Method()
	if r.message.Params().Get("cursor").Text() != "" {
		r.reject(wire.Errorf(wire.CodeInvalidParams, "Invalid cursor: this list has one page"))
		return
	}
	key, parts := wire.ListKey(method), r.gather(method)
	if len(parts) > 0 && !slices.ContainsFunc(parts, func(p part) bool { return p.err == nil }) {
		r.fail(parts[0].server, parts[0].err)
		return
	}
	var all []*jsonval.Value
	var found frame
	taken := map[string]bool{}
	for _, part := range parts {
		list, name := jsonval.NewArray(part.items...), "name"
		switch method {
		case wire.ToolsList:
			list = keep(list, r.offered(part.server, part.view))
		case wire.TasksList:
			list, name = keep(list, r.owned(part.server)), "taskId"
		case wire.ResourcesList:
			name = "uri"
		case wire.TemplatesList:
			name = "uriTemplate"
		}
		if list.Len() == 0 {
			continue
		}
		inspected, _ := r.inspectPart(&found, part.server, jsonval.NewObject(jsonval.Field(key, list)))
		for _, item := range inspected.Get(key).Elems() {
			id := item.Get(name).Text()
			if !strings.HasPrefix(name, "uri") {
				id = r.proxy().join(part.server.name, id)
				// A name that would be routed to another server cannot be offered.
				if srv, _ := r.split(id); srv != part.server {
					continue
				}
				item = item.With(name, jsonval.NewString(id))
			}
			if !taken[id] {
				all, taken[id] = append(all, item), true
			}
		}
	}
	r.answerMerged(jsonval.NewObject(jsonval.Field(key, jsonval.NewArray(all...))), found)
}

func (r *request) setLevel() {
	level := r.message.Params().Get("level")
	if severity(level) < 0 {
		r.reject(wire.Errorf(wire.CodeInvalidParams, "params.level must be one of %s", strings.Join(logLevels, ", ")))
		return
	}
	if !r.session.shared {
		r.session.remember(nil, r.message)
		r.session.eachLink(r.ctx, func(ctx context.Context, l *link) { l.setLevel(ctx, level) })
	}
	r.answer(jsonval.NewObject())
}

// qualify puts a server's name on the ids that it has chosen, where several servers meet.
func (r *request) qualify(srv *server, m wire.Message) wire.Message {
	if !r.session.merged() || m.Value == nil {
		return m
	}
	switch {
	case m.IsRequest():
		m = m.Set(qualifyID(srv, m.ID()), "id")
	case m.Method() == wire.Cancelled:
		m = m.Set(qualifyID(srv, m.Params().Get("requestId")), "params", "requestId")
	}
	return renameTasks(m, func(id string) string { return r.proxy().join(srv.name, id) })
}

// qualifyID keeps apart the ids of requests, which servers choose without knowing of each other.
func qualifyID(srv *server, id *jsonval.Value) *jsonval.Value {
	return jsonval.NewString(srv.name + ":" + id.String())
}
