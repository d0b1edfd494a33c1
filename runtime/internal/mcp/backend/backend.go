// Package backend carries a client's requests to its servers. It decides nothing, and cannot write to the client:
// everything that a server sends back goes through package filter.
//
// Start at [Backend]. A session with one server passes the protocol through (passthrough.go), and a session with
// several, or with one that needs a sign-in, aggregates them (aggregate.go). Both send requests with a sender (send.go),
// which translates if only one of client and server is stateless (translate.go).
package backend

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Backend serves one session. Its methods may run concurrently, each for its own request.
type Backend interface {
	// Serves reports whether the backend can route a method. With several servers, it routes only standard MCP methods.
	Serves(method string) bool
	// Route returns the server that a request is for, and the request without the server prefix in its names. The
	// server is nil if the request is for all servers.
	Route(r *Request) (*catalog.Server, wire.Message, *wire.Error)
	// SendCall sends a call that the policy has allowed. It never sends a call twice.
	SendCall(r *Request, l *session.Link, m wire.Message) Response
	// Serve handles a request that is not a call. srv and m are what Route returned for the request.
	Serve(r *Request, srv *catalog.Server, m wire.Message) Response
	// Notify passes on the client's notification.
	Notify(r *Request) Response
	// Answer passes on the client's response to a request that a server made on conn.
	Answer(r *Request, l *session.Link, conn *upstream.Conn, m wire.Message) Response
	// Stream serves a GET: the messages that belong to no request, or the rest of an earlier request's stream.
	Stream(r *Request) Response

	// RewriteIDs rewrites the IDs in an inspected message for the client. srv is nil if the gateway wrote the message.
	RewriteIDs(r *Request, srv *catalog.Server, m wire.Message) wire.Message
	// TaskID converts the client's ID for a task to srv's own ID. It reports false if the task cannot belong to srv.
	TaskID(srv *catalog.Server, id string) (own string, ok bool)
	// Explain turns a failure into a Rejection, or into the server's own error if the client should get that.
	Explain(r *Request, srv *catalog.Server, err error) Response

	// Tick is called each second, as [session.Session.Start] describes.
	Tick(idle time.Duration, listening bool)
}

type Options struct {
	Version          string // of the gateway
	Separator        string // between a server's name and its tool's
	RPCErrors        bool   // errors get their own HTTP status instead of 200 (--errors rpc)
	MaxResponseBytes int
}

// New chooses a session's backend.
func New(s *session.Session, o Options) Backend {
	send := &sender{session: s, options: o, parked: parkedCalls{byState: map[string]*detachedCall{}}}
	send.resumptions.session = s
	switch {
	case !s.Aggregates() && s.Shared:
		return sharedPassthrough{&passthrough{send}}
	case !s.Aggregates():
		return &passthrough{send}
	case s.Shared:
		return sharedAggregate{newAggregate(send)}
	}
	return newAggregate(send)
}

// A Filter applies the policy to the messages, lists and tasks that a backend handles while it serves one request.
type Filter interface {
	// ForwardToClient inspects a server's notification or request, and sends it to the client. It is safe for
	// concurrent use, and its only error is [ErrClientGone].
	ForwardToClient(session.ServerMessage) error
	// OpenStream tells the client that its GET has succeeded.
	OpenStream() error
	// FilterList returns the items of a server's list that the caller may see, or the same value if it changes none.
	FilterList(srv *catalog.Server, list *jsonval.Value, tools *catalog.Listing) *jsonval.Value
	// AddNotice ends the last page of a filtered tools/list with the tool that says why drift has hidden others, if it has.
	AddNotice(srv *catalog.Server, list *jsonval.Value, tools *catalog.Listing) *jsonval.Value
	// InspectPart inspects one server's part of a merged result. It returns nil if the part is blocked.
	InspectPart(srv *catalog.Server, part *jsonval.Value) *jsonval.Value
	// CheckTask returns an error unless the task belongs to the caller.
	CheckTask(srv *catalog.Server, id string) *wire.Error
	// DecideAnswer decides the client's answer as input to each of the calls, and returns what to send to the server.
	DecideAnswer(srv *catalog.Server, calls []*enforce.Result, answer wire.Message) wire.Message
}

// A Response is how a request has ended. At most one of Event, Result, Rejection and Err is set. With none, the
// client gets no response, because it has left or has cancelled the request.
type Response struct {
	Server *catalog.Server // the server that Event or Err came from

	Event     upstream.Event // the server's response, not yet inspected
	Result    *jsonval.Value // the gateway's own result
	Merged    bool           // Result is made of parts that went through [Filter.InspectPart].
	Rejection *wire.Error    // the gateway's own error
	Err       error          // why the server did not answer
}

// Accepted is the response to a notification, or to a client's answer to a server's request.
var Accepted = Response{Event: upstream.Event{Status: http.StatusAccepted}}

func failed(srv *catalog.Server, err error) Response { return Response{Server: srv, Err: err} }

// A Request is one message from a client, or a stream that it has opened, while the gateway serves it.
type Request struct {
	// The transport sets these.
	Ctx      context.Context
	Identity lang.Identity // from this request's own key or token, whichever began its session
	Route    telemetry.Route
	Message  wire.Message  // zero for a stream
	Revision wire.Revision // empty if the client has named none
	Header   http.Header   // nil on stdio
	Folders  lang.Folders  // known only on stdio
	// CanStream says that the client can take other messages before the response.
	CanStream bool
	// HasSessionID says that the client is in an HTTP session. It can resume a stream, so hanging up does not cancel.
	HasSessionID bool
	// InputOpen ends when the client can send no more, although it may still read.
	InputOpen context.Context

	// The filter sets these.
	Session     *session.Session
	Filter      Filter
	DecidedCall *enforce.Result // the allowed call that the server's output belongs to, or nil

	// RouteIsGuess is set by [Backend.Route] if it has chosen a server only because the caller has not signed in to it.
	// The request must not be sent there.
	RouteIsGuess bool

	catalog     *catalog.Catalog
	generation  int64 // [catalog.Server.Generation] when the request was sent
	sentEventID bool  // the client has got an event ID, so it can resume the request's stream
}

// Catalog returns the catalog that SnapshotCatalog saved or, before that is called, the current catalog.
func (r *Request) Catalog() *catalog.Catalog { return cmp.Or(r.catalog, r.Session.Catalog()) }

// SnapshotCatalog makes Catalog keep returning the current bundle's servers and engine, even after a reload.
func (r *Request) SnapshotCatalog() { r.catalog = r.Session.Catalog() }

// WhileWaiting returns a context for waits. It ends with the request or its session, at shutdown, or with InputOpen.
func (r *Request) WhileWaiting() (context.Context, func()) {
	return r.Session.WhileServing(r.Ctx, r.InputOpen)
}

// NewResult wraps a result that the gateway made as the response to r, in the form that the client's revision needs.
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
