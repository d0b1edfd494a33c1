package upstream

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A Conn is one child process, or one HTTP session, or HTTP with no session.
// Its methods may be called from any goroutine.
type Conn struct {
	server *Server
	use    Use
	child  *child      // one of
	remote *remoteConn // these two
	serial atomic.Int64

	unanswered staleIDs
	// declining counts the answers of [Conn.Decline] under way, so that a flood of requests starts few.
	declining atomic.Int32
}

// Use says how a connection will be used.
type Use struct {
	// Owner is whose share of the child processes it counts against; empty for the gateway's own.
	Owner string
	// Shared says that requests come from several clients, whose ids may be the same.
	Shared bool
	// Stray gets the messages that belong to no client's request. It must not block.
	Stray func(*Conn, wire.Message)
}

// Connect starts the server's process, or prepares its URL. It sends nothing.
func (s *Server) Connect(use Use) (*Conn, error) {
	c := &Conn{server: s, use: use}
	var err error
	if s.config.URL != "" {
		c.remote, err = s.newRemote()
	} else {
		// The child may speak before it has been noted here.
		noted := make(chan struct{})
		c.child, err = s.startChild(use.Owner, func(m wire.Message) { <-noted; use.Stray(c, m) })
		close(noted)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Err returns why the connection can no longer be used, or nil.
func (c *Conn) Err() error {
	if c.child != nil {
		return c.child.failure()
	}
	return c.remote.failure()
}

// HasSession reports whether an HTTP server has given the connection a session.
func (c *Conn) HasSession() bool { return c.remote != nil && c.remote.session.Load() != nil }

// Close ends the session, or the child and all that it started, and waits for that.
func (c *Conn) Close() {
	if c.child != nil {
		c.child.stop()
	} else {
		c.remote.end()
	}
}

// A Request is a message on its way to a server.
type Request struct {
	Message  wire.Message
	Revision wire.Revision
	Header   http.Header // beyond those that mirror the message; the connection keeps it
	// Resumable says that the client resumes a broken stream. Otherwise the exchange does.
	Resumable bool

	own bool // the gateway's own, so whatever comes beside the answer is stray
}

// notifyTimeout bounds the delivery of a message that gets no answer.
const notifyTimeout = 10 * time.Second

// Notify sends a notification or a response.
func (c *Conn) Notify(ctx context.Context, r Request) error {
	ctx, cancel := context.WithTimeoutCause(ctx, notifyTimeout, timeoutError{notifyTimeout})
	defer cancel()
	if c.child != nil {
		return c.child.write(ctx, r.Message)
	}
	return c.remote.notify(ctx, r)
}
