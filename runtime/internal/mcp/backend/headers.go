package backend

import (
	"context"
	"net/http"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// paramHeaders returns the Mcp-Param headers of a tools/call, which must mirror its arguments after redaction.
func paramHeaders(r *Request, l *session.Link, m wire.Message) http.Header {
	if m.Method() != wire.ToolsCall || !l.Server.Remote() || !l.Revision(r.Revision).Stateless() {
		return nil
	}
	c, args, redacted := r.Catalog(), m.Params().Get("arguments"), r.Call.Args != nil
	if l.Tools.Last().MatchesPin(c.Pins(l.Server.Name), m.Name()) {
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
	// A child has no headers, and an HTTP server may prefer _meta to them.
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
