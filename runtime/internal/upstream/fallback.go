package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file finds out that a server speaks HTTP+SSE, as the specification says: it refuses a POST, and answers a GET with
// an endpoint event. No request is sent again here. The connection fails with [ErrOtherTransport], and the next one is
// of the right kind.

// The values of Server.httpTransport.
const (
	unknownTransport int32 = iota
	streamableTransport
	sseTransport
)

// handshakeGrace is how long a handshake's stream may stay silent after an endpoint event. Some servers of Streamable
// HTTP send that event too, and then their response.
const handshakeGrace = 2 * time.Second

// endpointTimeout is how long an open event stream may take to name its endpoint.
const endpointTimeout = 10 * time.Second

// reopenDelay lets a server notice that a stream has closed. Many take one at a time, and fail or crash at a second.
// The transport has no message that ends a session, so there is no reply to wait for instead.
const reopenDelay = 100 * time.Millisecond

var (
	errNoEndpoint  = errors.New("its event stream names no endpoint; if it speaks HTTP+SSE, a proxy may be buffering it")
	errBadEndpoint = errors.New("its event stream names an endpoint that cannot be used")

	fallbackStatuses = []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}
)

// OneStream reports whether all of a connection's messages share one stream, as those of a child and of HTTP+SSE do. It
// changes when a connection fails with [ErrOtherTransport].
func (s *Server) OneStream() bool {
	return s.config.URL == "" || s.httpTransport.Load() == sseTransport
}

// fallBack looks for HTTP+SSE after a POST has failed. It returns nil if that failure stands.
func (c *remoteConn) fallBack(ctx context.Context, f failure, r Request) error {
	if !c.maySpeakSSE(f, r) {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, endpointTimeout, errNoEndpoint)
	defer cancel()
	s, err := c.openSSE(ctx)
	if err == nil {
		s.close()
		c.server.httpTransport.Store(sseTransport)
		return ErrOtherTransport
	}
	status, isStatus := errors.AsType[*StatusError](err)
	switch {
	case errors.Is(err, errBadEndpoint):
		return err
	case f.message.Value != nil || f.StatusCode == http.StatusBadRequest: // Something there has read the POST.
		return nil
	case isStatus && status.Status != http.StatusUnauthorized && status.Status != http.StatusForbidden:
		return nil
	}
	return fmt.Errorf("a POST to %s got HTTP %d, so HTTP+SSE was tried: %w", c.server.shown(c.url), f.StatusCode, err)
}

// maySpeakSSE reports whether a failure could come from an HTTP+SSE server. A request of a stateless revision tells
// nothing, since session-based servers refuse those too; the initialize that follows it does.
func (c *remoteConn) maySpeakSSE(f failure, r Request) bool {
	statelessCodes := []int{wire.CodeHeaderMismatch, wire.CodeMissingCapability, wire.CodeUnknownRevision}
	hasReadRequest := f.message.ID().Equal(r.Message.ID()) || slices.Contains(statelessCodes, f.message.Code())
	if hasReadRequest || r.Revision.Stateless() || c.session.Load() != nil ||
		!slices.Contains(fallbackStatuses, f.StatusCode) {
		return false
	}
	mayHaveChanged := r.Message.Method() == lang.Initialize && f.message.Value == nil
	return mayHaveChanged || c.server.httpTransport.Load() != streamableTransport
}

// noteEndpoint handles an endpoint event in answer to a POST. Some HTTP+SSE servers open their stream whatever the
// method, and never answer on it. Only a handshake can show that, since a call may just be slow.
func (s *stream) noteEndpoint() {
	method := s.request.Message.Method()
	if s.onlyEndpoint == nil && s.conn.session.Load() == nil && (method == lang.Initialize || method == lang.Discover) {
		body := s.body
		s.onlyEndpoint = time.AfterFunc(handshakeGrace, func() { _ = body.Close() })
	}
}

// hasLeftSSE reports whether an error of openSSE is what a Streamable HTTP server would cause.
func hasLeftSSE(err error) bool {
	status, isStatus := errors.AsType[*StatusError](err)
	return errors.Is(err, errNoEndpoint) || isStatus && (slices.Contains(fallbackStatuses, status.Status) ||
		status.Status == http.StatusNotAcceptable || status.Status == http.StatusOK)
}

// An sseStream is an HTTP+SSE server's event stream, after its endpoint event.
type sseStream struct {
	endpoint *url.URL
	events   *wire.EventReader
	close    func()
}

// openSSE opens a stream, which outlasts ctx once it is returned.
func (c *remoteConn) openSSE(ctx context.Context) (*sseStream, error) {
	if closed := c.server.sseClosedAt.Load(); closed != nil {
		wait.Sleep(ctx, time.Until(closed.Add(reopenDelay)))
	}
	open, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	defer stop()
	res, err := c.get(open, Request{}, "") //nolint:bodyclose // s.close closes it
	if err != nil {
		defer cancel(nil)
		return nil, cmp.Or(context.Cause(open), err)
	}
	s := &sseStream{events: c.input.Events(open, res.Body), close: func() {
		cancel(errClosed)
		c.server.closeSSE(res.Body)
	}}
	timer := time.AfterFunc(endpointTimeout, func() { cancel(errNoEndpoint) })
	defer timer.Stop()
	s.endpoint, err = c.readEndpoint(s.events, res.Request.URL)
	if err := cmp.Or(context.Cause(open), err); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// closeSSE closes a stream, and only then begins the [reopenDelay].
func (s *Server) closeSSE(stream io.Closer) {
	_ = stream.Close()
	s.sseClosedAt.Store(new(time.Now()))
}

func (c *remoteConn) readEndpoint(events *wire.EventReader, base *url.URL) (*url.URL, error) {
	var e wire.Event
	for e.Name != "endpoint" {
		var err error
		e, err = events.Next()
		// Servers may first send a comment or a ping. A message, though, shows that this is Streamable HTTP.
		isMessage := e.IsMessage() && bytes.Contains(e.Data, []byte(`"jsonrpc"`))
		if errors.Is(err, io.EOF) || isMessage {
			return nil, errNoEndpoint
		} else if err != nil {
			return nil, c.server.connectionError(base, err)
		}
	}
	const maxEndpoint = 8 << 10
	target, err := base.Parse(string(bytes.TrimSpace(e.Data)))
	if err != nil || len(e.Data) > maxEndpoint {
		return nil, fmt.Errorf("%w: it is not an address of at most %d bytes", errBadEndpoint, maxEndpoint)
	}
	within := c.withinOrigin(target)
	if within == nil {
		return nil, fmt.Errorf("%w: %s is of another origin than %s, and must not get its credentials; "+
			"use one origin in its `url` and in the server's settings",
			errBadEndpoint, c.server.shown(target), c.server.shown(base))
	}
	return within, nil
}
