package backend

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

var (
	ErrClientGone    = errors.New("the client has gone")
	ErrUnknownMethod = wire.Errorf(wire.CodeUnknownMethod, "Method not found")
	ErrNoSession     = HTTPError(http.StatusNotFound, "the session has ended; send initialize to begin a new one")
	ErrHTTPMethod    = HTTPError(http.StatusMethodNotAllowed, "send each message in a POST; GET and DELETE need a session")
)

// HTTPError returns an "invalid request" error that has its own HTTP status.
func HTTPError(status int, message string) *wire.Error {
	return &wire.Error{Status: status, Code: wire.CodeInvalidRequest, Message: message}
}

// UnknownName returns the error for a tool, prompt or task that does not exist.
func UnknownName(kind, name string) *wire.Error {
	return wire.Errorf(wire.CodeInvalidParams, "Unknown %s: %s", kind, plain.Cut(name, 200))
}

func (s *sender) Explain(r *Request, srv *catalog.Server, err error) Response {
	if own, ok := errors.AsType[*wire.Error](err); ok {
		return Response{Rejection: own}
	}
	e := wire.Errorf(wire.CodeInternal, "server %s: %v", srv.Name, err)
	if refusal, ok := errors.AsType[*upstream.RPCError](err); ok {
		// The server's message has not been inspected, so it goes only to the log.
		srv.Log.Warn("a request of the gateway's own was refused", "error", err)
		e.Message = fmt.Sprintf("server %s: it refused the gateway's own request with error %d; the gateway's log has more",
			srv.Name, refusal.Response.Code())
	}
	if errors.Is(err, upstream.ErrSessionExpired) {
		e.Message += "; the request was not run, and may be made again"
	} else if s.options.RPCErrors || !r.Message.IsRequest() {
		e.Status = http.StatusBadGateway // This is not the default, because real clients drop the message of a 502.
	}
	return Response{Rejection: e}
}

// Explain keeps the errors that a client acts on: an unsupported revision, an expired session, or a 4xx status.
func (p *passthrough) Explain(r *Request, srv *catalog.Server, err error) Response {
	// A server that refuses the revision of the gateway's own request would refuse the client's too.
	if refusal, ok := errors.AsType[*upstream.RPCError](err); ok && refusal.Response.Code() == wire.CodeUnknownRevision {
		return Response{Server: srv, Event: upstream.Event{Message: refusal.Response.Set(r.Message.ID(), "id")}}
	}
	response, tunnel := p.sender.Explain(r, srv, err), p.session.Role(srv).Tunnel
	if tunnel && errors.Is(err, upstream.ErrSessionExpired) {
		return Response{Rejection: ErrNoSession}
	}
	if status := catalog.RequestFault(err); tunnel && status != 0 {
		response.Rejection.Status = status
	}
	return response
}
