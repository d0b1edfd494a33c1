package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// The signals of output that is blocked before any detector sees it.
const (
	signalTooLarge   = "oversized"
	signalUnreadable = "unparseable"
)

// fail finishes a request that its server did not answer.
func (r *request) fail(srv *server, err error) {
	if r.ctx.Err() != nil || errors.Is(err, errClientGone) || errors.Is(err, upstream.ErrResumable) && r.placed {
		r.out.finish(frame{})
		return
	}
	r.span.Fail()
	if bad, ok := errors.AsType[*upstream.Unreadable](err); ok {
		signal := signalUnreadable
		if bad.TooLarge {
			signal = signalTooLarge
		}
		srv.log.Warn("output blocked", "error", bad)
		r.proxy().options.Enforcer.RecordUnreadableOutput(r.ctx, r.config.engine, r.source(srv), signal, bad.Length)
		r.block(frame{outcome: lang.Blocked, signals: []string{signal}})
		return
	}
	// A server that refuses the gateway's own request for its revision would refuse the client's too.
	if refusal, ok := errors.AsType[*upstream.Refusal](err); ok && refusal.Response.Code() == wire.CodeUnknownRevision && !r.session.merged() {
		if f, ok := r.inspect(srv, upstream.Event{Message: refusal.Response.Set(r.message.ID(), "id")}); ok {
			r.finish(f)
			return
		}
	}
	// The cause may quote what the server sent in place of HTTP.
	e := r.failure(srv, err)
	if f, _ := r.inspectAs(enforce.Output{Request: r.source(srv), OnlyFindings: true}, upstream.Event{Message: e.Response(nil)}); f.outcome != lang.Clean {
		e = &wire.Error{Status: e.Status, Code: e.Code, Message: "server " + srv.name + ": it failed with words that were withheld (" + strings.Join(f.signals, ", ") + ")"}
	}
	r.reject(e)
}

func (r *request) failure(srv *server, err error) *wire.Error {
	if own, ok := errors.AsType[*wire.Error](err); ok {
		return own
	}
	e := wire.Errorf(wire.CodeInternal, "server %s: %v", srv.name, err)
	if refusal, ok := errors.AsType[*upstream.Refusal](err); ok {
		// Its words have not been inspected, so they go to the log only.
		srv.log.Warn("a request of the gateway's own was refused", "error", err)
		e.Message = fmt.Sprintf("server %s: it refused the gateway's own request with error %d; the gateway's log has more", srv.name, refusal.Response.Code())
	}
	status, hasStatus := errors.AsType[*upstream.StatusError](err)
	switch expired := errors.Is(err, upstream.ErrExpired); {
	case expired && r.session.tunnelled(srv):
		return errNoSession
	case expired:
		e.Message += "; the request was not run, and may be made again"
	case hasStatus && clientsFault(status.Status) && r.session.tunnelled(srv):
		e.Status = status.Status
	// Real clients lose the message of a 502, so a request gets that only if its client branches on status.
	case r.proxy().options.RPCErrors || !r.message.IsRequest():
		e.Status = http.StatusBadGateway
	}
	return e
}

var errNoSession = &wire.Error{Status: http.StatusNotFound, Code: wire.CodeInvalidRequest, Message: "the session has ended; send initialize to begin a new one"}
