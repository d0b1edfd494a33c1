package upstream

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Conn is one child process, one HTTP session, or stateless HTTP. It is safe for concurrent use.
type Conn struct {
	transport
	server     *Server
	options    ConnOptions
	child      *child      // the transport, if it is a child process
	remote     *remoteConn // the transport, if the server has a URL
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
	// Owner is the caller whose quota of child processes it uses. It is empty for the gateway's own connections.
	Owner string
	// Shared says that requests come from several clients, whose IDs may collide.
	Shared bool
	// OnUnsolicited receives the messages that belong to no client's request. It must not block.
	OnUnsolicited func(*Conn, wire.Message)
}

// Connect starts the server's process, or prepares its URL. It sends nothing.
func (s *Server) Connect(options ConnOptions) (c *Conn, err error) {
	c = &Conn{server: s, options: options}
	if s.config.URL != "" {
		c.remote, err = s.newRemote()
		c.transport = c.remote
	} else {
		c.child, err = s.startChild(options.Owner, func(m wire.Message) { options.OnUnsolicited(c, m) })
		c.transport = c.child
	}
	if err != nil {
		return nil, err
	}
	if c.child != nil {
		go c.child.run() // only now, because the child's first message may need c.child
	}
	return c, nil
}

// HasSession reports whether an HTTP server has given the connection a session.
func (c *Conn) HasSession() bool { return c.remote != nil && c.remote.session.Load() != nil }

// A Request is a message on its way to a server.
type Request struct {
	Message  wire.Message
	Revision wire.Revision
	Header   http.Header // extra headers; the connection takes ownership of the map
	// Resumable says that the client will resume a broken stream itself. Otherwise the [Exchange] resumes it.
	Resumable bool

	internal bool // made by the gateway itself, so every message but the response is unsolicited
}

// Notify sends a notification or a response.
func (c *Conn) Notify(ctx context.Context, r Request) error {
	const timeout = 10 * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timeoutError{timeout})
	defer cancel()
	return c.notify(ctx, r)
}
