package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// An sseConn speaks the HTTP+SSE transport of revision 2024-11-05. All of the server's messages come on one event
// stream, whose first event names the endpoint to which the gateway posts its own. The session ends with the stream.
type sseConn struct {
	*router
	http *remoteConn

	opening  chan struct{} // a lock; it is a channel so that a waiter can give up
	stream   atomic.Pointer[sseStream]
	accepted atomic.Bool // the endpoint has taken a message

	ctx    context.Context // ends with the connection
	cancel context.CancelFunc
	ending sync.Once
}

var (
	errStreamDropped = errors.New("its event stream ended before the answer")
	errNeedsSession  = errors.New("it speaks HTTP+SSE, which revision " + string(wire.Latest) +
		" does not have; send initialize, or use an endpoint that merges servers")
)

func newSSEConn(remote *remoteConn, r *router) *sseConn {
	c := &sseConn{router: r, http: remote, opening: make(chan struct{}, 1)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// Err counts a stream that has ended as an expired session, and not as an outage, since proxies drop idle streams.
func (c *sseConn) Err() error {
	if c.ctx.Err() != nil {
		return ErrSessionExpired
	}
	return nil
}

func (c *sseConn) Close() { c.end(errClosed) }

// end closes the stream, and fails the requests in flight. They may have run, so the cause must not say otherwise.
func (c *sseConn) end(cause error) {
	c.ending.Do(func() {
		c.cancel()
		if s := c.stream.Load(); s != nil {
			s.close()
		}
		c.err = cause
		close(c.done)
	})
}

// open opens the stream, unless it is open.
func (c *sseConn) open(ctx context.Context) error {
	select {
	case c.opening <- struct{}{}:
		defer func() { <-c.opening }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := c.Err(); err != nil || c.stream.Load() != nil {
		return err
	}
	s, err := c.http.openSSE(ctx)
	if hasLeftSSE(err) {
		c.server.httpTransport.Store(unknownTransport)
		c.Close()
		return ErrOtherTransport
	}
	if err != nil {
		return err
	}
	c.stream.Store(s)
	if err := c.Err(); err != nil { // It was closed meanwhile.
		s.close()
		return err
	}
	go func() { c.end(c.read(s.events)) }()
	return nil
}

// read routes the stream's messages, and returns why it has ended.
func (c *sseConn) read(events *wire.EventReader) error {
	events.Skips = true
	for {
		e, err := events.Next()
		skipped, wasSkipped := errors.AsType[*wire.SkippedError](err)
		switch data := bytes.TrimSpace(e.Data); {
		case wasSkipped:
			c.dropUnreadable(skipped.Envelope, c.server.unreadable(skipped.Err, int(skipped.Length)))
		case errors.Is(err, wire.ErrTooLarge):
			return c.server.unreadable(err, c.input.MaxBytes)
		case err != nil:
			return errStreamDropped
		case e.IsMessage() && len(data) > 0:
			if m, err := c.server.parse(c.ctx, c.input, data); err == nil {
				c.route(m)
			} else if envelope, isMessage := wire.ScanDamaged(data); isMessage {
				c.dropUnreadable(envelope, err)
			}
		}
	}
}

func (c *sseConn) call(ctx context.Context, r Request) (source, error) {
	// Some servers end their session at a request that they do not know, so they get none of a stateless revision.
	if r.Message.Method() == lang.Discover {
		return jsonResponse{Message: wire.Errorf(wire.CodeUnknownMethod, "Method not found").Response(r.Message.ID())}, nil
	}
	if r.Revision.Stateless() {
		return nil, wire.Errorf(wire.CodeInvalidRequest, "server %s: %v", c.server.name, errNeedsSession)
	}
	if err := c.open(ctx); err != nil {
		return nil, err
	}
	p, err := c.add(ctx, r)
	if err != nil {
		return nil, err
	}
	// Some servers answer the POST only when the request is done, which may first need the client's input.
	posted := make(chan struct{})
	go func() {
		defer close(posted)
		switch refusal, err := c.post(ctx, r); {
		case err != nil:
			p.fail(err)
			c.endIfExpired(err)
		case refusal.Value != nil:
			c.route(refusal)
		}
	}()
	return sseRequest{p, posted}, nil
}

func (c *sseConn) notify(ctx context.Context, r Request) error {
	if r.Revision.Stateless() {
		return nil
	}
	if err := c.open(ctx); err != nil {
		return err
	}
	_, err := c.post(ctx, r)
	c.endIfExpired(err)
	return err
}

func (c *sseConn) endIfExpired(err error) {
	if errors.Is(err, ErrSessionExpired) {
		c.end(errStreamDropped)
	}
}

// post sends a message. It returns the error response with which the server has refused it, if there is one.
func (c *sseConn) post(ctx context.Context, r Request) (wire.Message, error) {
	r.endpoint = c.stream.Load().endpoint
	res, err := c.http.send(ctx, http.MethodPost, r)
	if err != nil {
		return wire.Message{}, err
	}
	defer res.Body.Close()
	if res.StatusCode/100 == 2 {
		c.accepted.Store(true)
		_, _ = io.CopyN(io.Discard, res.Body, 64) // Reading "Accepted" lets the connection be used again.
		return wire.Message{}, nil
	}
	f := c.http.readFailure(ctx, res)
	switch hadSession := c.accepted.Load(); {
	case hadSession && f.saysSessionExpired(r):
		return wire.Message{}, ErrSessionExpired
	case !hadSession && f.StatusCode == http.StatusNotFound:
		return wire.Message{}, fmt.Errorf("its event stream names the endpoint %s, which answered HTTP 404; "+
			"a proxy in front of it must keep the path, and send both to the same replica", c.server.shown(r.endpoint))
	}
	return c.http.refusal(f, r)
}

// An sseRequest is a pending request whose POST may still be running.
type sseRequest struct {
	*pendingRequest
	posted chan struct{}
}

func (r sseRequest) close(finished bool, cancel func()) {
	r.router.remove(r.pendingRequest)
	if !finished {
		cancel()
		return
	}
	// The response often overtakes the POST's own. Waiting for that lets the connection be used again.
	go func() {
		defer cancel()
		select {
		case <-r.posted:
		case <-time.After(time.Second):
		}
	}()
}
