package backend

import (
	"context"
	"errors"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A forwarder sends one session's requests to one server at a time. Every backend is built on it.
type forwarder struct {
	session     *session.Session
	options     Options
	resumptions resumptions
	parked      parkedCalls
}

// Call also sends the requests that are not calls, for forward.
func (f *forwarder) Call(r *Request, l *session.Link, m wire.Message) Response {
	out := upstream.Request{
		Message: m, Revision: l.Revision(r.Revision), Header: paramHeaders(r, l, m), Resumable: clientResumes(r, l),
	}
	transport := telemetry.Stdio
	if l.Server.Remote() {
		transport = telemetry.HTTP
	}
	ctx, span := telemetry.StartDispatch(r.Ctx, transport)
	addTraceContext(ctx, r, l, &out)
	if r.Call != nil && !out.Revision.Stateless() {
		remove := l.Calls.Add(r.Call)
		defer remove()
	}
	r.generation = l.Server.Generation()

	e, err := f.exchangeFor(r.Revision, out.Revision)(ctx, r, l, out)
	span.End(err)
	l.NoteResult(ctx, err)
	return Response{Server: l.Server, Event: e, Err: err}
}

// forward sends a request that is not a call. If the server answers with a result, it goes through onResult.
func (f *forwarder) forward(r *Request, srv *catalog.Server, m wire.Message, onResult resultFunc) (response Response) {
	err := f.session.WithLink(r.Ctx, srv, func(l *session.Link) error {
		sent := f.Call(r, l, m)
		response = onResult.apply(r, l, sent)
		return sent.Err
	})
	if err != nil {
		return failed(srv, err)
	}
	return response
}

// A resultFunc acts on a server's result, and returns the result that goes on to the filter.
type resultFunc func(r *Request, l *session.Link, result *jsonval.Value) (*jsonval.Value, error)

func (f resultFunc) apply(r *Request, l *session.Link, response Response) Response {
	result := response.Event.Message.Result()
	if result == nil {
		return response
	}
	changed, err := f(r, l, result)
	if err != nil {
		return failed(l.Server, err)
	}
	if changed != result {
		response.Event.Message = response.Event.Message.Set(changed, "result")
	}
	return response
}

// remember keeps what a request has set up at a server, so that a new link can be given the same.
func remember(r *Request, l *session.Link) error {
	switch params := r.Message.Params(); r.Message.Method() {
	case wire.SetLevel:
		r.Session.SetLogLevel(params.Get("level"))
	case wire.Subscribe:
		return r.Session.AddSubscription(l, params.Get("uri").Text())
	case wire.Unsubscribe:
		r.Session.RemoveSubscription(params.Get("uri").Text())
	}
	return nil
}

// exchange sends a request as it is, and returns the response.
func (f *forwarder) exchange(
	ctx context.Context, r *Request, l *session.Link, out upstream.Request,
) (upstream.Event, error) {
	x := l.Conn.Start(ctx, out)
	defer x.Close()
	return f.readResponse(r, l, x)
}

// readResponse forwards a server's events as they arrive, until the response.
func (f *forwarder) readResponse(r *Request, l *session.Link, x *upstream.Exchange) (upstream.Event, error) {
	for {
		e, err := x.Next()
		if err == nil {
			e = f.resumptions.note(r, l, e)
			if e.Message.IsResponse() {
				return e, nil
			}
			err = forwardEvent(r, l, e)
		}
		if err == nil {
			continue
		}
		// In a session only a notification cancels, so the server may finish what a client has hung up on.
		_, cancelled := errors.AsType[*upstream.Cancellation](err)
		hungUp := r.Ctx.Err() != nil || errors.Is(err, ErrClientGone)
		if hungUp && !cancelled && r.HasSessionID && !l.Handshake.Revision.Stateless() {
			x.Abandon()
		}
		return upstream.Event{}, err
	}
}

func forwardEvent(r *Request, l *session.Link, e upstream.Event) error {
	l.NoteListChanged(e.Message)
	return r.Filter.Forward(l.Wrap(e))
}

// notify sends the client's notification on one link.
func notify(r *Request, l *session.Link) error {
	out := upstream.Request{Message: r.Message, Revision: l.Revision(r.Revision)}
	if r.Message.Meta("traceparent") != nil {
		addTraceContext(r.Ctx, r, l, &out)
	}
	return l.Conn.Notify(r.Ctx, out)
}

func (f *forwarder) Answer(r *Request, l *session.Link, conn *upstream.Conn, m wire.Message) Response {
	if err := conn.Notify(r.Ctx, upstream.Request{Message: m, Revision: l.Revision(r.Revision)}); err != nil {
		return failed(l.Server, err)
	}
	return Accepted
}
