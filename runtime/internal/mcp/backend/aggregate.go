package backend

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/recent"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// An aggregate makes all servers look like one. It puts each server's name before the names of its tools, prompts
// and tasks, and answers the handshake and the lists itself. A server that is alone in it keeps its own names.
type aggregate struct {
	*sender
	gatherer *gatherer
	linkedBy recent.Map[string, string] // by resource URI: the name of the server whose result linked to it
}

func newAggregate(send *sender) *aggregate {
	return &aggregate{sender: send, gatherer: &gatherer{session: send.session, missed: map[partKey]*missedPart{}}}
}

// alone reports whether the endpoint is that of a single server.
func (a *aggregate) alone() bool { return a.session.Server != "" }

func (a *aggregate) Serves(method string) bool { return a.alone() || lang.IsProtocolMethod(method) }

// join returns the client's name for a server's tool, prompt or task.
func (a *aggregate) join(server, name string) string {
	if a.alone() {
		return name
	}
	return server + a.options.Separator + name
}

// split undoes join. If two servers fit, the longer name wins: with servers "a" and "a_", "a___b" belongs to "a_".
func (a *aggregate) split(r *Request, joined string) (srv *catalog.Server, own string) {
	c := r.Catalog()
	for _, name := range slices.Backward(a.session.Servers(c)) {
		if own, ok := strings.CutPrefix(joined, a.join(name, "")); ok {
			return c.Server(name), own
		}
	}
	return nil, ""
}

func (a *aggregate) TaskID(srv *catalog.Server, id string) (string, bool) {
	return strings.CutPrefix(id, a.join(srv.Name, ""))
}

func (a *aggregate) Route(r *Request) (*catalog.Server, wire.Message, *wire.Error) {
	if a.alone() {
		srv, m, err := routeToOnlyServer(r)
		if isForAllServers(m.Method()) {
			srv = nil
		}
		return srv, m, err
	}
	switch params := r.Message.Params(); r.Message.Method() {
	case lang.ToolsCall:
		return a.routeTool(r)
	case lang.PromptsGet:
		return a.routeName(r, "prompt", "params", "name")
	case lang.TasksGet, lang.TasksUpdate, lang.TasksResult, lang.TasksCancel:
		return a.routeName(r, "task", "params", "taskId")
	case lang.ResourcesRead, lang.Subscribe, lang.Unsubscribe:
		return a.routeResource(r, params.Get("uri").Text())
	case lang.Complete:
		if uri := params.Get("ref").Get("uri"); uri != nil {
			return a.routeResource(r, uri.Text())
		}
		return a.routeName(r, "prompt", "params", "ref", "name")
	}
	return nil, r.Message, nil
}

// isForAllServers reports whether an aggregate answers a method itself.
func isForAllServers(method string) bool {
	return wire.ListKey(method) != "" ||
		slices.Contains([]string{lang.Initialize, lang.Discover, lang.Ping, lang.SetLevel, lang.Listen}, method)
}

// routeName routes a request by the server-prefixed name at the given JSON path, and removes the prefix.
func (a *aggregate) routeName(r *Request, kind string, path ...string) (*catalog.Server, wire.Message, *wire.Error) {
	joined := r.Message.GetPath(path...).Text()
	srv, own := a.split(r, joined)
	if srv == nil {
		return nil, r.Message, UnknownName(kind, joined)
	}
	return srv, r.Message.Set(jsonval.NewString(own), path...), nil
}

func (a *aggregate) SendCall(r *Request, l *session.Link, m wire.Message) Response {
	response := a.sender.SendCall(r, l, m)
	a.noteResourceLinks(l.Server, response.Event.Message.Result())
	return withoutSessionStatus(r, response)
}

// withoutSessionStatus drops one server's HTTP status. On a 404, say, a client would end its session with all servers.
func withoutSessionStatus(r *Request, response Response) Response {
	if !r.Revision.Stateless() {
		response.Event.Status = 0
	}
	return response
}

func (a *aggregate) Serve(r *Request, srv *catalog.Server, m wire.Message) Response {
	switch method := m.Method(); {
	case method == lang.Subscribe, method == lang.Unsubscribe:
		return a.subscribe(r, srv, m)
	case srv != nil:
		return withoutSessionStatus(r, a.sender.Serve(r, srv, m))
	case method == lang.Initialize, method == lang.Discover:
		return a.handshake(r)
	case method == lang.Ping:
		return Response{Result: jsonval.NewObject()}
	case method == lang.SetLevel:
		return a.setLevel(r)
	case method == lang.Listen:
		return a.listen(r)
	case wire.ListKey(method) != "":
		return a.list(r)
	}
	return Response{Rejection: ErrUnknownMethod}
}

// subscribe serves resources/subscribe and resources/unsubscribe, which a stateless server does not have.
func (a *aggregate) subscribe(r *Request, srv *catalog.Server, m wire.Message) Response {
	l, err := a.session.Link(r.Ctx, srv)
	if err != nil {
		return failed(srv, err)
	}
	defer l.Release()
	if !l.Handshake.Revision.Stateless() {
		return withoutSessionStatus(r, a.sender.Serve(r, srv, m))
	}
	if err := remember(r, l); err != nil {
		return Response{Rejection: wire.Errorf(wire.CodeInvalidParams, "%v", err)}
	}
	return Response{Result: jsonval.NewObject()}
}

func checkLevel(r *Request) Response {
	if session.Severity(r.Message.Params().Get("level")) < 0 {
		levels := strings.Join(session.LogLevels, ", ")
		return Response{Rejection: wire.Errorf(wire.CodeInvalidParams, "params.level must be one of %s", levels)}
	}
	return Response{Result: jsonval.NewObject()}
}

func (a *aggregate) setLevel(r *Request) Response {
	response := checkLevel(r)
	if response.Rejection != nil {
		return response
	}
	a.session.SetLogLevel(r.Message.Params().Get("level"))
	ctx, cancel := context.WithTimeout(r.Ctx, shortGatherTimeout)
	defer cancel()
	var sending sync.WaitGroup
	for _, l := range a.session.OpenLinks() {
		sending.Go(func() { l.SendLogLevel(ctx) })
	}
	sending.Wait()
	return response
}

// Notify sends roots/list_changed and cancellations to all session-based servers; a server ignores an ID it does not
// know. A cancellation gets here only if its request is no longer in flight. Other notifications are dropped, unless
// there is only one server that they can be for.
func (a *aggregate) Notify(r *Request) Response {
	method := r.Message.Method()
	if method == lang.RootsChanged || method == lang.Cancelled || a.alone() && method != lang.Initialized {
		for _, l := range a.session.OpenLinks() {
			if !l.Handshake.Revision.Stateless() {
				_ = notify(r, l)
			}
		}
	}
	return Accepted
}

// Answer reports success even if sending fails. A client may end its session on an error, and so lose every server.
func (a *aggregate) Answer(r *Request, l *session.Link, conn *upstream.Conn, m wire.Message) Response {
	a.sender.Answer(r, l, conn, m)
	return Accepted
}

// taskIDPaths are the places in a result, or in parameters, where the protocol names a server's task.
var taskIDPaths = [][]string{{"_meta", wire.MetaRelatedTask, "taskId"}, {"taskId"}, {"task", "taskId"}}

// RewriteIDs prefixes the request and task IDs that a server chose with its name, since two servers may choose alike.
func (a *aggregate) RewriteIDs(r *Request, srv *catalog.Server, m wire.Message) wire.Message {
	if srv == nil {
		return withSubscriptionID(r, m)
	}
	requestID := func(id *jsonval.Value) *jsonval.Value { return jsonval.NewString(srv.Name + ":" + id.String()) }
	body, paths := "params", taskIDPaths
	switch {
	case m.IsResponse():
		body = "result"
	case m.IsRequest():
		m = m.Set(requestID(m.ID()), "id")
		paths = paths[:1] // Rewrite only _meta: a taskId in a server's request names one of the client's own tasks.
	case m.Method() == lang.Cancelled:
		m = m.Set(requestID(m.Params().Get("requestId")), "params", "requestId")
	}
	for _, path := range paths {
		if id := m.Get(body).GetPath(path...); id.Kind() == jsonval.String {
			m = m.Set(m.Get(body).WithPath(jsonval.NewString(a.join(srv.Name, id.Text())), path...), body)
		}
	}
	return withSubscriptionID(r, m)
}

func (a *aggregate) Tick(_ time.Duration, listening bool) {
	if listening {
		a.gatherer.retryMissed()
	}
}

// routeResource must search for a resource's server: URIs are not renamed, because results and models refer to them.
func (a *aggregate) routeResource(r *Request, uri string) (*catalog.Server, wire.Message, *wire.Error) {
	if srv := a.findApp(r, uri); srv != nil {
		return srv, r.Message, nil
	}
	relist := sync.OnceValue(func() []part { return a.listResources(r) })
	if srv := a.findResource(r, uri, relist); srv != nil {
		return srv, r.Message, nil
	}
	// The resource may belong to a server that cannot list it yet. The read is routed again after the sign-in.
	var unlisted []string
	for _, p := range relist() {
		if p.signedOut && p.server.SignsIn() {
			unlisted = append(unlisted, p.server.Name)
		}
	}
	if len(unlisted) == 1 {
		r.RouteIsGuess = true
		return r.Catalog().Server(unlisted[0]), r.Message, nil
	}
	code := wire.CodeUnknownResource
	if r.Revision.Stateless() {
		code = wire.CodeInvalidParams
	}
	e := wire.Errorf(code, "Resource not found")
	if unlisted != nil {
		e.Message += "; these servers list their resources only after a sign-in, which a call to one of their tools begins: " +
			strings.Join(unlisted, ", ")
	}
	e.Data = jsonval.NewObject(jsonval.TextField("uri", uri))
	return nil, r.Message, e
}

// findResource returns the server that a resource belongs to, or nil. It never tries the servers in turn, because that
// would reveal the URI to servers that it does not belong to.
func (a *aggregate) findResource(r *Request, uri string, relist func() []part) *catalog.Server {
	if a.alone() {
		return r.Catalog().Server(a.session.Server)
	}
	if srv, score := a.bestMatch(uri); score == catalog.ExactMatch {
		return srv
	}
	candidates := slices.DeleteFunc(slices.Clone(relist()), func(p part) bool { return p.signedOut })
	srv, score := a.bestMatch(uri)
	if name, linked := a.linkedBy.Get(uri); linked && score < catalog.ExactMatch {
		return r.Catalog().Server(name)
	}
	if srv == nil && len(candidates) == 1 && candidates[0].err == nil {
		return candidates[0].server
	}
	return srv
}

// listResources lists resources and templates again, and returns the servers that have any or were not heard.
func (a *aggregate) listResources(r *Request) []part {
	a.gatherer.gather(r, lang.TemplatesList)
	parts := a.gatherer.gather(r, lang.ResourcesList)
	return slices.DeleteFunc(parts, func(p part) bool { return p.answered() && !p.link.Supports("resources") })
}

// bestMatch scores a URI against each server's cached resource lists. On a tie, the first server by name wins.
func (a *aggregate) bestMatch(uri string) (best *catalog.Server, bestScore int) {
	for _, l := range a.session.OpenLinks() {
		score := l.Resources.Score(uri)
		if score > bestScore || score > 0 && score == bestScore && l.Server.Name < best.Name {
			best, bestScore = l.Server, score
		}
	}
	return best, bestScore
}

// noteResourceLinks remembers which server's result linked to a resource, since resources/list may not show it.
func (a *aggregate) noteResourceLinks(srv *catalog.Server, result *jsonval.Value) {
	for _, block := range result.Get("content").Children() {
		for _, uri := range []string{block.Value.Get("uri").Text(), block.Value.Get("resource").Get("uri").Text()} {
			if uri != "" && len(uri) <= session.MaxURI {
				a.linkedBy.Put(strings.Clone(uri), srv.Name)
			}
		}
	}
}
