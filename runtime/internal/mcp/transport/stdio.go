package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/filter"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// Stdio is a client that has started the gateway as its server.
type Stdio struct {
	In       io.Reader
	Out      io.Writer
	Identity lang.Identity
	Folders  lang.Folders
	Server   string       // as in /mcp/NAME; empty for /mcp
	Admit    func() error // may refuse a request, for example because of the caller's rate
}

const (
	maxInFlight = 1024
	// gracePeriod is how long calls may still run after the client has closed its input. A script that pipes its
	// requests in closes the input before it has the responses.
	gracePeriod = 5 * time.Second
)

// A stdioConn is the state of [Transport.ServeStdio].
type stdioConn struct {
	Stdio
	transport *Transport
	ctx       context.Context // ends when nothing more is written to the client
	hangUp    context.CancelCauseFunc
	inputOpen context.Context
	inFlight  inFlight
	slots     chan struct{} // a semaphore, with an element for each message that is being served
	serving   sync.WaitGroup
	own       atomic.Pointer[stdioSession] // nil until the client has a session that is not shared
	writing   sync.Mutex
	out       wire.LineWriter
}

type stdioSession struct {
	*filter.Session
	startOutbox func()
}

// ServeStdio serves one client until its input or ctx ends, and then gives its calls in flight a grace period.
func (t *Transport) ServeStdio(ctx context.Context, s Stdio) error {
	if err := t.filter.Pool.Catalog().CheckEndpoint(s.Server); err != nil {
		return err
	}
	inputOpen, closeInput := context.WithCancelCause(context.Background())
	c := &stdioConn{Stdio: s, transport: t, inputOpen: inputOpen, slots: make(chan struct{}, maxInFlight)}
	c.out = wire.NewLineWriter(s.Out)
	c.ctx, c.hangUp = context.WithCancelCause(context.WithoutCancel(ctx))
	defer c.hangUp(backend.ErrClientGone)

	queue, readErr := make(chan wire.Message, 64), make(chan error, 1)
	go func() {
		readErr <- c.read(queue)
		close(queue)
		wait.Sleep(c.ctx, 3*gracePeriod) // The queue may be stuck behind an initialize that is never answered.
		c.hangUp(backend.ErrClientGone)
	}()
	ctx, stop := wait.Merge(ctx, c.ctx)
	defer stop()
	err := c.dispatch(ctx, queue, readErr)

	closeInput(backend.ErrClientGone)
	go func() {
		c.serving.Wait()
		c.hangUp(backend.ErrClientGone)
	}()
	wait.Sleep(c.ctx, gracePeriod)
	if own := c.own.Load(); own != nil {
		own.End(backend.ErrClientGone)
	}
	return err
}

// read queues requests and notifications. It serves responses at once, since a request may be blocked until one comes.
func (c *stdioConn) read(queue chan<- wire.Message) error {
	input := c.transport.input(c.Identity.Owner())
	for lines := input.Lines(c.ctx, c.In); ; {
		line, err := lines.Next()
		if skipped, ok := errors.AsType[*wire.SkippedError](err); ok {
			_ = c.write(c.transport.unreadable(skipped.Err).Response(skipped.ID))
			continue
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read from the client: %w", err)
		}
		switch m, malformed := input.Parse(c.ctx, line); {
		case malformed != nil:
			_ = c.write(c.transport.unreadable(malformed).Response(wire.ScanEnvelope(line).ID))
		case m.IsResponse():
			if own := c.own.Load(); own != nil {
				own.Serve(c.newRequest(own.Session, m))
			}
		default:
			select {
			case queue <- m:
			case <-c.ctx.Done():
				return nil
			}
		}
	}
}

// dispatch starts the queued messages in order.
func (c *stdioConn) dispatch(ctx context.Context, queue <-chan wire.Message, readErr <-chan error) error {
	for {
		select {
		case m, more := <-queue:
			if !more {
				return <-readErr
			}
			served, err := c.start(m)
			if err != nil {
				_ = c.write(err.Response(m.ID()))
			} else if !m.IsRequest() || isInitialize(m) { // Later messages may depend on this one.
				select {
				case <-served:
				case <-ctx.Done():
					return nil
				}
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// start serves a message in its own goroutine. Only a request can fail to start.
func (c *stdioConn) start(m wire.Message) (served <-chan struct{}, err *wire.Error) {
	if err := c.admit(m); err != nil {
		return nil, err
	}
	s := c.findSession(m)
	r, client := c.newRequest(s, m)
	done := func() {}
	if m.IsRequest() {
		client.beforeFinish, done, err = c.inFlight.add(r)
		if err != nil {
			return nil, err
		}
	}
	c.slots <- struct{}{}
	finished := make(chan struct{})
	c.serving.Go(func() {
		defer close(finished)
		s.Serve(r, client)
		done()
		<-c.slots
		if isInitialize(m) {
			c.own.Load().startOutbox()
		}
	})
	return finished, nil
}

func (c *stdioConn) admit(m wire.Message) *wire.Error {
	if !m.IsRequest() {
		return nil
	}
	if m.Revision() != "" || m.Method() == lang.Discover {
		if err := wire.CheckMeta(m); err != nil {
			return err
		}
	}
	if c.Admit != nil {
		if err := c.Admit(); err != nil {
			return wire.Errorf(wire.CodeInvalidRequest, "%v", err)
		}
	}
	if len(c.slots) >= maxInFlight-1 { // The last slot is kept for a cancellation.
		return wire.Errorf(wire.CodeInvalidRequest, "%d requests are in flight, which is the limit", maxInFlight-1)
	}
	return nil
}

// findSession returns a message's session. If a server is passed through, all messages share a session, as they would
// without the gateway. Otherwise the client gets its own session only by sending initialize.
func (c *stdioConn) findSession(m wire.Message) *filter.Session {
	servers, own := c.transport.filter.Pool.Catalog(), c.own.Load()
	key := session.Key{Caller: c.Identity.Caller, Owner: c.Identity.Owner(), Server: servers.Endpoint(c.Server), Stdio: true}
	key.SignsIn = servers.SignsIn(key.Server)
	if own != nil && own.serves(m, key) {
		return own.Session
	}
	if key.Aggregates() && !isInitialize(m) {
		key.Unversioned = m.Revision() == ""
		return c.transport.sharedSession(key, m)
	}
	if own != nil {
		own.End(errors.New("the client has begun another session"))
	}
	s := c.transport.filter.NewSession(key)
	own = &stdioSession{s, sync.OnceFunc(func() { go s.ServeOutbox(c.newRequest(s, wire.Message{})) })}
	c.own.Store(own)
	// An aggregate's outbox starts after the client's initialize, so that no server's message precedes it.
	if !key.Aggregates() {
		own.startOutbox()
	}
	return s
}

// serves reports whether a message belongs to this session. `key` is what a new session would have.
func (s *stdioSession) serves(m wire.Message, key session.Key) bool {
	if isInitialize(m) {
		return !s.Initialized() && s.Key == key
	}
	return s.Initialized() && m.Revision() == "" || !key.Aggregates() && s.Key == key
}

// A stdioClient is the [filter.Client] for one message on stdio. All of them write to the same stream.
type stdioClient struct {
	*inFlight
	conn         *stdioConn
	message      wire.Message
	beforeFinish func()
}

func (c *stdioConn) newRequest(s *filter.Session, m wire.Message) (*backend.Request, *stdioClient) {
	r := &backend.Request{
		Ctx: c.ctx, Route: telemetry.RouteStdio, Message: m, Revision: cmp.Or(m.Revision(), s.Revision()),
		Identity: c.Identity, Folders: c.Folders, CanStream: true, InputOpen: c.inputOpen,
	}
	return r, &stdioClient{inFlight: &c.inFlight, conn: c, message: m}
}

func (c *stdioClient) Send(f filter.Frame) error {
	if f.Message.Value == nil {
		return nil
	}
	return c.conn.write(f.Message)
}

func (c *stdioClient) Finish(f filter.Frame) {
	if c.message.IsRequest() {
		c.beforeFinish()
		_ = c.Send(f)
	}
}

func (c *stdioClient) Reject(e *wire.Error) {
	c.Finish(filter.Frame{Event: upstream.Event{Message: e.Response(c.message.ID())}})
}

func (c *stdioConn) write(m wire.Message) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	err := c.out.Write(m)
	if err != nil {
		c.hangUp(backend.ErrClientGone)
	}
	return err
}
