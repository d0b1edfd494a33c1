package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Conn is one child process, one HTTP session of either transport, or stateless HTTP. It is safe for concurrent use.
type Conn struct {
	transport
	server     *Server
	options    ConnOptions
	child      *child      // the transport, if it is a child process
	remote     *remoteConn // the transport, if it is Streamable HTTP
	lastID     atomic.Int64
	unanswered staleIDs
	declining  atomic.Int32 // the responses that [Conn.Decline] is still sending
}

// A transport carries messages to a server and back.
type transport interface {
	// Err returns why the connection can no longer be used, or nil.
	Err() error
	// Close ends the session, or the child and all that it started, and waits for that.
	Close()
	call(context.Context, Request) (source, error)
	notify(context.Context, Request) error
}

type ConnOptions struct {
	// Owner says whose memory and quota of child processes are charged. It is empty for the gateway itself.
	Owner string
	// Headers go with every request. The gateway's own connections belong to nobody, and leave them out.
	Headers PersonalHeaders
	// Person returns whom a request is for, if each person has their own token. It is given the request's context, or
	// another for what the connection sends by itself. If it is nil, such a server is asked without a token.
	Person func(context.Context) signin.Person
	// Shared says that requests come from several clients, whose IDs may collide.
	Shared bool
	// Capabilities returns what the gateway's own stateless requests declare. The default is for [lang.DefaultForm].
	Capabilities func() *jsonval.Value
	// Revision is the one that the server spoke a moment ago, if that is known.
	Revision wire.Revision
	// OnUnsolicited receives the messages that belong to no client's request. It must not block.
	OnUnsolicited func(*Conn, wire.Message)
}

// Connect starts the server's process, or prepares its URL. It sends nothing.
func (s *Server) Connect(options ConnOptions) (c *Conn, err error) {
	c = &Conn{server: s, options: options}
	newRouter := func() *router {
		return s.newRouter(options.Owner, func(m wire.Message) { options.OnUnsolicited(c, m) })
	}
	if s.config.URL == "" {
		c.child, err = s.startChild(options.Owner, newRouter())
		c.transport = c.child
	} else {
		c.remote, err = s.newRemote(options)
		c.transport = c.remote
	}
	if err != nil {
		return nil, err
	}
	if c.child != nil {
		go c.child.run() // only now, because handling the child's first message may read c.child
	} else if s.OneStream() {
		c.transport, c.remote = newSSEConn(c.remote, newRouter()), nil
	}
	return c, nil
}

// OneStream is [Server.OneStream] as it was when the connection was made.
func (c *Conn) OneStream() bool { return c.remote == nil }

// HasSession reports whether a Streamable HTTP server has given the connection a session.
func (c *Conn) HasSession() bool { return c.remote != nil && c.remote.session.Load() != nil }

// A Request is a message on its way to a server.
type Request struct {
	Message  wire.Message
	Revision wire.Revision
	Header   http.Header // extra headers; the connection takes ownership of the map
	// Resumable says that the client will resume a broken stream itself. Otherwise the [Exchange] resumes it.
	Resumable bool

	internal bool     // the gateway made the request, so any message but the response goes to OnUnsolicited
	endpoint *url.URL // in place of the server's URL
}

// Notify sends a notification or a response.
func (c *Conn) Notify(ctx context.Context, r Request) error {
	const timeout = 10 * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timeoutError{c.server, timeout})
	defer cancel()
	return c.notify(ctx, r)
}

// NewRequest builds a request that the gateway makes itself, with a new ID.
func (c *Conn) NewRequest(revision wire.Revision, method string, params *jsonval.Value) wire.Message {
	if revision.Stateless() {
		capabilities := statelessCapabilities
		if c.options.Capabilities != nil {
			capabilities = c.options.Capabilities()
		}
		params = params.With("_meta", jsonval.NewObject(
			jsonval.TextField(wire.MetaRevision, string(revision)),
			jsonval.Field(wire.MetaClient, c.server.clientInfo()),
			jsonval.Field(wire.MetaCapabilities, capabilities)))
	}
	return wire.NewRequest(c.newInternalID(), method, params)
}

// Call sends a request that the gateway makes itself, and returns its result. An error response gives an [RPCError].
func (c *Conn) Call(ctx context.Context, rev wire.Revision, method string, params *jsonval.Value) (*jsonval.Value, error) {
	x := c.Start(ctx, Request{Message: c.NewRequest(rev, method, params), Revision: rev, internal: true})
	defer x.Close()
	for {
		e, err := x.Next()
		switch m := e.Message; {
		case err != nil:
			if method == lang.Discover {
				x.Abandon() // do not send a cancellation to a server that ignores server/discover
			}
			return nil, err
		case m.Result() != nil:
			return m.Result(), nil
		case m.IsResponse():
			text := c.server.mask(m.Get("error").Get("message").Text())
			return nil, &RPCError{m, fmt.Sprintf("it answered %s with error %d: %s", method, m.Code(), text)}
		case m.Value != nil:
			c.options.OnUnsolicited(c, m)
		}
	}
}

// Decline answers a server's request when no client is there to answer it. It ignores any other message.
func (c *Conn) Decline(request wire.Message) {
	if !request.IsRequest() {
		return
	}
	answer := wire.Errorf(wire.CodeUnknownMethod, "no client can answer this request now").Response(request.ID())
	switch request.Method() {
	case lang.Ping:
		answer = wire.NewResult(request.ID(), jsonval.NewObject())
	case lang.RootsList:
		answer = wire.NewResult(request.ID(), jsonval.MustParse(`{"roots":[]}`))
	}
	const maxDeclining = 16 // so that a flood of requests does not start a goroutine each
	running := c.declining.Add(1)
	if running > maxDeclining {
		c.declining.Add(-1)
		return
	}
	go func() {
		defer c.declining.Add(-1)
		_ = c.Notify(context.Background(), Request{Message: answer})
	}()
}

// A Catalog is what a server offers.
type Catalog struct {
	Revision     string
	Instructions string
	Tools        []*jsonval.Value
}

// NewForListing is [New] for a command that only lists tools. Call [Init] first if the server has a `command`.
func NewForListing(name string, config lang.Server, o Options) *Server {
	config.Timeout = cmp.Or(config.Timeout, lang.Duration(time.Minute)) // enough for npx to download the server
	return New(name, config, o)
}

// List is [Server.Catalog] with errors for a person to read.
func (s *Server) List(ctx context.Context, form lang.Form, revision string) (*Catalog, error) {
	catalog, err := s.Catalog(ctx, form, revision)
	if s.config.UsesFlow(lang.TokenExchange) && s.lister() == nil && s.RefusesPerson(err) {
		return s.listAsGateway(ctx, form, revision)
	}
	if address := s.address(); err != nil && address != nil && !strings.Contains(err.Error(), s.mask(address.Host)) {
		err = fmt.Errorf("%w (at %s)", err, s.shown(address))
	}
	if line := s.failureHint.Load(); err != nil && line != nil {
		err = fmt.Errorf("%w; it printed: %s", err, *line)
	}
	if len(s.personal) > 0 && s.RefusesPerson(err) {
		err = fmt.Errorf("%w; it was asked without %s, as this request belongs to nobody", err, strings.Join(s.personal, ", "))
	}
	return catalog, err
}

// Catalog fetches a form of the server's tools over a connection of its own: even a stateless server may go by what
// a connection's first request declares. The revision is that of the form fetched before, or "". It saves the search for
// one, and keeps a change of revision from looking like another form.
func (s *Server) Catalog(ctx context.Context, form lang.Form, revision string) (*Catalog, error) {
	use := ConnOptions{OnUnsolicited: (*Conn).Decline, Person: s.lister(), Revision: wire.Revision(revision)}
	stateless := revision == "" || use.Revision.Stateless()
	use.Capabilities = func() *jsonval.Value { return CapabilitiesFor(form, wire.Latest) }
	params := s.InitializeParams(CapabilitiesFor(form, wire.LatestSession))
	c, handshake, err := s.Open(ctx, use, params, stateless)
	if errors.Is(err, ErrOtherTransport) {
		c, handshake, err = s.Open(ctx, use, params, stateless)
	}
	if err != nil {
		return nil, err
	}
	tools, err := c.ListAll(ctx, handshake.Revision, lang.ToolsList)
	hint := s.failureHint.Load()
	c.Close()
	s.failureHint.Store(hint) // What a child prints as it shuts down does not explain the failure.
	if err != nil {
		return nil, err
	}
	return &Catalog{string(handshake.Revision), handshake.Result.Get("instructions").Text(), tools}, nil
}

// ListAll returns the items on all pages of a list. It returns no items and no error if the server lacks the method.
func (c *Conn) ListAll(ctx context.Context, revision wire.Revision, method string) ([]*jsonval.Value, error) {
	var items []*jsonval.Value
	var params *jsonval.Value
	pager := wire.Pager{Revision: revision, BytesLeft: maxOutputFactor * c.server.options.MaxBytes}
	for {
		result, err := c.Call(ctx, revision, method, params)
		if e, ok := errors.AsType[*RPCError](err); ok && params == nil && e.Response.Code() == wire.CodeUnknownMethod {
			return nil, nil
		}
		if RefusesEmptyCursor(params, err) {
			return items, nil
		}
		if err != nil {
			return nil, err
		}
		page, cursor, err := pager.ReadPage(method, result)
		items = append(items, page...)
		if err != nil || cursor == nil {
			return items, err
		}
		params = params.With("cursor", cursor)
	}
}

// RefusesEmptyCursor reports whether the server has rejected the empty cursor that it gave, and so meant it as the end.
func RefusesEmptyCursor(params *jsonval.Value, err error) bool {
	e, refused := errors.AsType[*RPCError](err)
	return refused && e.Response.Code() == wire.CodeInvalidParams && params.Get("cursor").Equal(jsonval.NewString(""))
}
