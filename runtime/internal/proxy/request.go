package proxy

import (
	"context"
	"net/http"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A request is one message from a client, or a stream that it has opened, while it is served.
type request struct {
	ctx      context.Context
	session  *session
	config   *config
	message  wire.Message
	revision wire.Revision // the client's; empty if it has named none
	header   http.Header   // nil on stdio
	flights  *flights      // nil where a notification cannot cancel
	out      sink

	span    telemetry.Request
	subject enforce.Result // the call that the server's output belongs to, if there is one
	epoch   int64          // the server's, when the request left
	placed  bool           // the client has the id of an event to resume from
}

// A sink is the way back to the client. Its methods may be called from any goroutine.
type sink interface {
	// send passes on what comes before the response. An error means that the client has gone.
	send(frame) error
	// finish passes on the response; with no message it only says that none follows.
	finish(frame)
	// streams reports whether the client can take more than the response.
	streams() bool
}

// A frame is a message for the client, with what HTTP says around it.
type frame struct {
	upstream.Event
	outcome lang.OutputOutcome // empty for the gateway's own words
	signals []string
}

// The headers that a client may add.
const (
	headerRun          = "Mcp-Firewall-Run"
	headerConversation = "Mcp-Firewall-Conversation"
	headerApproval     = "Mcp-Firewall-Approval"
)

func (r *request) proxy() *Proxy  { return r.session.proxy }
func (r *request) enforced() bool { return r.config.engine.Enforces(r.session.caller) }

// serve handles the message, and finishes the sink.
func (r *request) serve() {
	m, route := r.message, telemetry.RouteMCP
	if r.header == nil {
		route = telemetry.RouteStdio
	}
	if telemetry.On(r.ctx) {
		inMeta := telemetry.W3C{Traceparent: m.Meta("traceparent").Text(), Tracestate: m.Meta("tracestate").Text()}
		r.ctx, r.span = telemetry.StartRequest(r.ctx, route, m.Method(), inMeta, telemetry.FromHeader(r.header))
		defer r.span.End()
	}
	listening := m.Method() == wire.Listen
	r.session.enter(listening)
	defer r.session.leave(listening)
	switch {
	case m.IsResponse():
		r.answerQuestion()
	case !r.admit():
	case !m.IsRequest():
		r.notify()
	case r.session.merged():
		r.serveMerged()
	default:
		if srv := r.onlyServer(); srv != nil {
			r.serveOne(srv)
		}
	}
}

// admit refuses a method that the protocol or the policy does not have.
func (r *request) admit() bool {
	m, e := r.message, r.config.engine
	method := m.Method()
	decision, known := e.Method(lang.Call{Caller: r.session.caller, Method: method})
	own := !lang.IsProtocolMethod(method)
	if own && r.session.merged() {
		known = false // there is no telling which server it is for
	}
	switch {
	case !m.IsRequest() && !wire.IsNotification(method):
		r.reject(wire.Errorf(wire.CodeInvalidRequest, `a request must have an "id"`))
	case !m.IsRequest() && !known:
		r.accept() // as JSON-RPC has it, an unknown notification is ignored
	case r.session.bare && (method == wire.Discover || method == wire.Listen):
		r.reject(wire.CheckMeta(m))
	case !known || m.IsRequest() && (wire.IsNotification(method) || !r.revision.Has(method)):
		r.reject(errUnknownMethod)
	case method == wire.Initialize && len(m.String()) > maxHello:
		r.reject(wire.Errorf(wire.CodeInvalidRequest, "initialize may have at most %d bytes", maxHello))
	case lang.IsCall(method), !own && decision.Verdict != lang.Deny && decision.Would == "":
		return true
	default: // a server's own method may do anything, so it is recorded too
		result := r.proxy().options.Enforcer.RecordDecision(r.ctx, e, r.about(r.session.only, method), decision)
		if !result.Passed() {
			r.refuse(result)
		}
		return result.Passed()
	}
	return false
}

// maxHello bounds what each session keeps.
const maxHello = 64 << 10

var errUnknownMethod = wire.Errorf(wire.CodeUnknownMethod, "Method not found")

// about returns what the record says of this client's dealings with a server's tool.
func (r *request) about(server, tool string) enforce.Request {
	if server != "" {
		tool = server + "." + tool
	}
	return enforce.Request{
		Call:         lang.Call{Tool: tool, Surface: lang.SurfaceMCP, Caller: r.session.caller, Run: r.header.Get(headerRun)},
		Conversation: r.header.Get(headerConversation),
	}
}

func (r *request) onlyServer() *server {
	srv := r.config.servers[r.session.only]
	if srv == nil {
		r.reject(wire.Errorf(wire.CodeInternal, "server %s is no longer in the gateway's policy", r.session.only))
	}
	return srv
}

// serveOne handles a request in a session with one server.
func (r *request) serveOne(srv *server) {
	switch m := r.message; m.Method() {
	case wire.ToolsCall, wire.ResourcesRead, wire.PromptsGet:
		r.call(srv, m)
	case wire.TasksGet, wire.TasksUpdate, wire.TasksResult, wire.TasksCancel:
		r.serveTask(srv, m)
	case wire.Listen:
		r.listenToOne(srv)
	default:
		r.relay(srv, m)
	}
}

// answer finishes with a result of the gateway's own, in the client's revision.
func (r *request) answer(result *jsonval.Value) { r.finish(r.own(result)) }

func (r *request) own(result *jsonval.Value) frame {
	m := wire.NewResult(r.message.ID(), result)
	if r.revision.Stateless() {
		m = modernResult(r.message.Method(), m)
	}
	return frame{Event: upstream.Event{Message: m}}
}

// accept finishes a notification or a response.
func (r *request) accept() { r.out.finish(frame{Event: upstream.Event{Status: http.StatusAccepted}}) }

// reject finishes with an error of the gateway's own.
func (r *request) reject(e *wire.Error) {
	f := frame{Event: upstream.Event{Message: e.Response(nil), Status: e.Status}}
	switch {
	case r.message.IsRequest():
		f.Message = e.Response(r.message.ID())
		// In a session, a client would take 404 for the session's end, and 400 for a broken transport.
		if r.session.id != "" && (e.Code == wire.CodeUnknownMethod || e.Code == wire.CodeInvalidParams && e.Data == nil) {
			f.Status = http.StatusOK
		}
	case f.Status == http.StatusOK:
		f.Status = http.StatusBadRequest
	}
	r.out.finish(f)
}

func (r *request) finish(f frame) {
	if f.Status == 0 {
		if f.Status = http.StatusOK; r.revision.Stateless() {
			f.Status = wire.StatusOf(f.Message.Code())
		}
	}
	r.out.finish(f)
}
