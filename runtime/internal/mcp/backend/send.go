package backend

import (
	"context"
	"errors"
	"net/http"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A sender sends one session's requests to one server at a time. Every backend is built on it.
type sender struct {
	session     *session.Session
	options     Options
	resumptions resumptions
	parked      parkedCalls
}

// SendCall sends a request once, on one connection. [sender.Serve] uses it too, for requests that are not calls.
func (s *sender) SendCall(r *Request, l *session.Link, m wire.Message) Response {
	out := upstream.Request{
		Message: m, Revision: l.Revision(r.Revision), Header: paramHeaders(r, l, m), Resumable: clientResumes(r, l),
	}
	transport := telemetry.Stdio
	if l.Server.Remote() {
		transport = telemetry.HTTP
	}
	ctx, endSpan := telemetry.StartDispatch(r.Ctx, transport)
	addTraceContext(ctx, r, l, &out)
	if r.DecidedCall != nil && !out.Revision.Stateless() {
		remove := l.Calls.Add(r.DecidedCall)
		defer remove()
	}
	r.generation = l.Server.Generation()

	e, err := s.exchangeFor(r.Revision, out.Revision)(ctx, r, l, out)
	endSpan(err)
	l.NoteResult(ctx, err)
	return Response{Server: l.Server, Event: e, Err: err}
}

// Serve sends a request that is not a call. Unlike a call, it is sent again if the server's session has expired.
func (s *sender) Serve(r *Request, srv *catalog.Server, m wire.Message) (response Response) {
	err := s.session.WithLink(r.Ctx, srv, func(l *session.Link) error {
		sent := s.SendCall(r, l, m)
		response = s.handleResult(r, l, sent)
		return sent.Err
	})
	if err != nil {
		return failed(srv, err)
	}
	return response
}

// exchange sends a request as it is, and returns the response.
func (s *sender) exchange(
	ctx context.Context, r *Request, l *session.Link, out upstream.Request,
) (upstream.Event, error) {
	x := l.Conn.Start(ctx, out)
	defer x.Close()
	return s.readResponse(r, l, x)
}

// readResponse forwards a server's events as they arrive, until the response.
func (s *sender) readResponse(r *Request, l *session.Link, x *upstream.Exchange) (upstream.Event, error) {
	for {
		e, err := x.Next()
		if err == nil {
			e = s.resumptions.note(r, l, e)
			if e.Message.IsResponse() {
				return e, nil
			}
			err = forwardEventToClient(r, l, e)
		}
		if err == nil {
			continue
		}
		// In a session, hanging up does not cancel a request; only a notification does. So let the server finish.
		_, cancelled := errors.AsType[*upstream.Cancellation](err)
		hungUp := r.Ctx.Err() != nil || errors.Is(err, ErrClientGone)
		if hungUp && !cancelled && r.HasSessionID && !l.Handshake.Revision.Stateless() {
			x.Abandon()
		}
		return upstream.Event{}, err
	}
}

func forwardEventToClient(r *Request, l *session.Link, e upstream.Event) error {
	l.NoteListChanged(e.Message)
	return r.Filter.ForwardToClient(l.Wrap(e))
}

func notify(r *Request, l *session.Link) error {
	out := upstream.Request{Message: r.Message, Revision: l.Revision(r.Revision)}
	if r.Message.Meta("traceparent") != nil {
		addTraceContext(r.Ctx, r, l, &out)
	}
	return l.Conn.Notify(r.Ctx, out)
}

func (s *sender) Answer(r *Request, l *session.Link, conn *upstream.Conn, m wire.Message) Response {
	if err := conn.Notify(r.Ctx, upstream.Request{Message: m, Revision: l.Revision(r.Revision)}); err != nil {
		return failed(l.Server, err)
	}
	return Accepted
}

// paramHeaders returns the Mcp-Param headers of a tools/call, which must mirror its arguments after redaction.
func paramHeaders(r *Request, l *session.Link, m wire.Message) http.Header {
	if m.Method() != lang.ToolsCall || !l.Server.Remote() || !l.Revision(r.Revision).Stateless() {
		return nil
	}
	c, args, redacted := r.Catalog(), m.Params().Get("arguments"), r.DecidedCall.Args != nil
	if listing := l.Tools.Last(); listing.MatchesPin(c.Pins(l.Server.Name), m.Name()) {
		if listing.Has(m.Name()) {
			return listing.HeaderParams(m.Name()).Headers(r.Header, args) // These are the pinned ones of its form.
		}
		return c.HeaderParams(l.Server.Name, m.Name()).Headers(r.Header, args)
	}
	if !redacted && r.Header != nil && r.Revision.Stateless() {
		return wire.Params(nil).Headers(r.Header, args) // The client's own headers are still right.
	}
	// Without a pin, only the live schema says which headers to make.
	listing, _ := l.FreshTools(r.Ctx, r.Revision, catalog.MaxAge)
	return listing.HeaderParams(m.Name()).Headers(nil, args)
}

// addTraceContext gives the server the gateway's trace context or, if telemetry is off, the client's.
func addTraceContext(ctx context.Context, r *Request, l *session.Link, out *upstream.Request) {
	trace := telemetry.Outgoing(ctx)
	// Use _meta for a child process, which has no headers, and to replace a traceparent that the client put there.
	if m := out.Message; trace.Traceparent != "" && (!l.Server.Remote() || m.Meta("traceparent") != nil) {
		var state *jsonval.Value
		if trace.Tracestate != "" {
			state = jsonval.NewString(trace.Tracestate)
		}
		meta := m.Params().Get("_meta").With("traceparent", jsonval.NewString(trace.Traceparent)).With("tracestate", state)
		out.Message = m.Set(meta, "params", "_meta")
	}
	if !l.Server.Remote() {
		return
	}
	if trace.Traceparent == "" {
		trace = telemetry.FromHeader(r.Header)
	}
	if out.Header == nil {
		out.Header = make(http.Header, 8)
	}
	trace.SetHeader(out.Header)
}
