package filter

import (
	"cmp"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A request is a client's message while the filter serves it. It is the [backend.Filter] for that message.
type request struct {
	*backend.Request
	session  *Session
	backend  backend.Backend
	enforcer *enforce.Enforcer
	client   Client
	span     telemetry.Request

	signIn        signInStep
	continuesCall bool  // The call is now a follow-up request, of the client or of the gateway.
	refused       bool  // The server got the call, and refused its token.
	hidTools      bool  // FilterList has removed a tool, or a part of one.
	parts         Frame // the combined outcome and signals of the InspectPart calls so far
}

func (s *Session) newRequest(in *backend.Request, client Client) *request {
	r := &request{Request: in, session: s, backend: s.backend, enforcer: s.filter.options.Enforcer, client: client}
	in.Session, in.Filter = s.Session, r
	return r
}

// Serve handles one message from a client, and returns when it has finished the client's response.
func (s *Session) Serve(in *backend.Request, client Client) {
	r, m := s.newRequest(in, client), in.Message
	if telemetry.Enabled(r.Ctx) {
		inMeta := telemetry.TraceContext{Traceparent: m.Meta("traceparent").Text(), Tracestate: m.Meta("tracestate").Text()}
		r.Ctx, r.span = telemetry.StartRequest(r.Ctx, r.Route, m.Method(), inMeta, telemetry.FromHeader(r.Header))
		defer r.span.End()
	}
	// A subscription can last for days, so it follows reloads. Any other request keeps the bundle that it began with.
	listening := m.Method() == lang.Listen
	if !listening {
		r.SnapshotCatalog()
	}
	s.Enter(listening)
	defer s.Leave(listening)

	if !r.identify() {
		return
	}
	s.NoteCapabilities(m)
	if m.IsResponse() {
		r.respond(r.serveAnswer())
		return
	}
	admitted := r.admitMethod()
	switch {
	case !admitted:
	case m.IsRequest():
		r.serveRequest()
	default:
		r.respond(r.serveNotification())
	}
}

// ServeStream handles a GET.
func (s *Session) ServeStream(in *backend.Request, client Client) {
	if r := s.newRequest(in, client); r.identify() {
		r.respond(s.backend.Stream(in))
	}
}

// identify gives the session the request's identity. If that fails, it responds to the client and reports false.
func (r *request) identify() bool {
	err := r.session.Identify(r.Ctx, r.Identity)
	if err != nil {
		r.client.Reject(wire.ErrorFor(err))
	}
	return err == nil
}

// ServeOutbox sends a stdio client the messages that belong to no request, until the session ends.
func (s *Session) ServeOutbox(in *backend.Request, client Client) {
	s.Outbox.Deliver(s.Ctx, s.newRequest(in, client).ForwardToClient)
}

func (r *request) serveRequest() {
	r.takeSignInAnswer()
	r.RouteIsGuess = false
	srv, m, err := r.backend.Route(r.Request)
	if err != nil {
		r.client.Reject(err)
		return
	}
	if r.RouteIsGuess && m.Method() != lang.ResourcesRead {
		r.fail(srv, errNotSignedIn)
		return
	}
	if srv != nil {
		m = r.checkRelatedTask(srv, m)
	}
	switch m.Method() {
	case lang.ToolsCall, lang.ResourcesRead, lang.PromptsGet:
		serveCall(r, srv, m)
	case lang.TasksGet, lang.TasksUpdate, lang.TasksResult, lang.TasksCancel:
		r.serveTask(srv, m)
	default:
		r.respond(r.backend.Serve(r.Request, srv, m))
	}
}

func (r *request) serveNotification() backend.Response {
	if r.Message.Method() == lang.Cancelled {
		wasInFlight := r.client.Cancel(r.Message)
		if wasInFlight {
			return backend.Accepted
		}
	}
	return r.backend.Notify(r.Request)
}

// MaxInitialize limits the bytes of an initialize request, since the session keeps its parameters.
const MaxInitialize = 64 << 10

// admitMethod reports whether the message's method exists and the policy allows it. If not, it responds to the client.
func (r *request) admitMethod() bool {
	m, e := r.Message, r.Catalog().Engine
	method := m.Method()
	decision, known := e.Method(lang.Call{Method: method, At: time.Now()}.MadeBy(r.Identity))
	known = known && r.backend.Serves(method)
	switch {
	case !m.IsRequest() && !wire.IsNotification(method):
		r.client.Reject(wire.Errorf(wire.CodeInvalidRequest, `a request must have an "id"`))
	case !m.IsRequest() && !known:
		r.respond(backend.Accepted) // JSON-RPC ignores an unknown notification.
	case r.session.Unversioned && (method == lang.Discover || method == lang.Listen):
		r.client.Reject(cmp.Or(wire.CheckMeta(m), backend.ErrUnknownMethod))
	case !known || m.IsRequest() && (wire.IsNotification(method) || !r.Revision.HasMethod(method)):
		r.client.Reject(backend.ErrUnknownMethod)
	case method == lang.Initialize && m.Size() > MaxInitialize:
		r.client.Reject(wire.Errorf(wire.CodeInvalidRequest, "initialize may have at most %d bytes", MaxInitialize))
	case lang.IsCall(method), lang.IsProtocolMethod(method) && decision.Verdict != lang.Deny && decision.Would == "":
		return true
	default: // A server's own method may do anything, so it goes into the audit log even if it is allowed.
		result := r.enforcer.RecordDecision(r.Ctx, e, r.describe(r.session.Server, method), decision)
		if !result.Passed() {
			r.refuse(result)
		}
		return result.Passed()
	}
	return false
}

// describe returns the [enforce.Request] for this client's use of a server's tool, without arguments.
func (r *request) describe(server, tool string) enforce.Request {
	if server != "" {
		tool = server + "." + tool
	}
	call := lang.Call{Tool: tool, Surface: lang.SurfaceMCP, Run: r.Header.Get(HeaderRun), Folders: r.Folders}
	return enforce.Request{Call: call.MadeBy(r.Identity), Conversation: r.Header.Get(HeaderConversation)}
}

func enforced(r *request) bool { return r.Catalog().Engine.Enforces(r.session.Caller) }
