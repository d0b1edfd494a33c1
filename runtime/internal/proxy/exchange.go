package proxy

import (
	"context"
	"errors"
	"net/http"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// relay passes on a request that needs no verdict, and finishes with its answer.
func (r *request) relay(srv *server, m wire.Message) {
	for again := true; ; again = false {
		l, err := r.session.link(r.ctx, srv)
		if err != nil {
			r.fail(srv, err)
			return
		}
		e, err := r.exchange(l, m, nil)
		if err == nil {
			r.conclude(l, e)
		}
		if l.release(); err == nil {
			return
		}
		if !again || !r.renewable(srv, err) {
			r.fail(srv, err)
			return
		}
	}
}

// exchange sends m, passes on what comes before its response, and returns that, not yet inspected.
func (r *request) exchange(l *link, m wire.Message, header http.Header) (e upstream.Event, err error) {
	transport := telemetry.Stdio
	if l.server.remote() {
		transport = telemetry.HTTP
	}
	ctx, span := telemetry.StartDispatch(r.ctx, transport)
	defer func() {
		span.End(err)
		l.note(ctx, err)
	}()
	revision := l.speak(r.revision)
	if !revision.Stateless() && r.isCall() {
		l.begin(r)
		defer l.end(r)
	}
	out := upstream.Request{Message: r.relateOwnTask(l.server, m), Revision: revision, Header: header, Resumable: r.resumable(l)}
	r.trace(ctx, l, &out)
	r.epoch = l.server.epoch.Load()

	switch {
	case r.revision.Stateless() && !revision.Stateless():
		return r.exchangeWithSession(ctx, l, out)
	case !r.revision.Stateless() && revision.Stateless():
		out.Message = r.modernRequest(out.Message)
	}
	x := l.conn.Start(ctx, out)
	defer x.Close()
	if e, err = r.pump(l, x); !r.revision.Stateless() && r.session.merged() {
		e.Status = 0 // in a session it would speak for all servers
	}
	return e, err
}

// trace gives the server a trace context: the gateway's own, or with telemetry off the client's.
func (r *request) trace(ctx context.Context, l *link, out *upstream.Request) {
	own := telemetry.Outgoing(ctx)
	// A child has no other place for it, and an HTTP server may prefer _meta to the header.
	if m := out.Message; own.Traceparent != "" && (!l.server.remote() || m.Meta("traceparent") != nil) {
		var state *jsonval.Value
		if own.Tracestate != "" {
			state = jsonval.NewString(own.Tracestate)
		}
		out.Message = m.Set(m.Params().Get("_meta").With("traceparent", jsonval.NewString(own.Traceparent)).With("tracestate", state), "params", "_meta")
	}
	if !l.server.remote() {
		return
	}
	if own.Traceparent == "" {
		own = telemetry.FromHeader(r.header)
	}
	if out.Header == nil {
		out.Header = make(http.Header, 8)
	}
	own.SetHeader(out.Header)
}

// pump passes events on as they arrive, and returns the response.
func (r *request) pump(l *link, x *upstream.Exchange) (upstream.Event, error) {
	for {
		e, err := x.Next()
		if err == nil {
			if r.placeEvent(l, &e); e.Message.IsResponse() {
				return e, nil
			}
			l.overhear(e.Message)
			err = r.pass(letter{l, l.conn, e.Message}, e)
		}
		if err != nil {
			// In a session, hanging up is not cancelling: that takes a notification.
			if _, cancelled := errors.AsType[*upstream.Cancellation](err); !cancelled && r.session.id != "" &&
				(r.ctx.Err() != nil || errors.Is(err, errClientGone)) && !l.greeting.Revision.Stateless() {
				x.Abandon()
			}
			return upstream.Event{}, err
		}
	}
}
