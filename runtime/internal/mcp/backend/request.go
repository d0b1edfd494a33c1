package backend

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Request is one message from a client, or a stream that it has opened, while the gateway serves it.
type Request struct {
	// The transport sets these.
	Ctx      context.Context
	Message  wire.Message  // It is zero for a stream.
	Revision wire.Revision // It is empty if the client has named none.
	Header   http.Header   // It is nil on stdio.
	// CanStream says that the client can take other messages before the response.
	CanStream bool
	// HasSessionID says that the client is in an HTTP session. It can resume a stream, so hanging up does not cancel.
	HasSessionID bool
	// InputOpen ends when the client can send no more, although it may still read.
	InputOpen context.Context

	// The filter sets these.
	Session *session.Session
	Filter  Filter
	Call    *enforce.Result // the call that the server's output belongs to, or nil

	catalog     *catalog.Catalog
	generation  int64 // the server's, when the request left
	sentEventID bool  // The client can resume the request's stream.
}

// Catalog returns the catalog that the request is served under. Until HoldCatalog, that is the one in force.
func (r *Request) Catalog() *catalog.Catalog { return cmp.Or(r.catalog, r.Session.Catalog()) }

// HoldCatalog serves the rest of the request under the catalog that is in force now, even if the bundle is reloaded.
func (r *Request) HoldCatalog() { r.catalog = r.Session.Catalog() }

// WhileWaiting returns the context for work that only waits. It also ends at a shutdown, and with the client's input.
func (r *Request) WhileWaiting() (context.Context, func()) {
	return r.Session.WhileServing(r.Ctx, r.InputOpen)
}

// NewResult returns a result of the gateway's own as the response to r, in the client's revision.
func (r *Request) NewResult(result *jsonval.Value) wire.Message {
	m := wire.NewResult(r.Message.ID(), result)
	if r.Revision.Stateless() {
		return statelessResponse(r.Message.Method(), m)
	}
	return m
}

// NeedsNoResponse reports whether a failure is only the client leaving, or a broken stream that it will resume.
func (r *Request) NeedsNoResponse(err error) bool {
	return r.Ctx.Err() != nil || errors.Is(err, ErrClientGone) || errors.Is(err, upstream.ErrResumable) && r.sentEventID
}
