package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// Stdio is a client that has started the gateway as its server.
type Stdio struct {
	In     io.Reader
	Out    io.Writer
	Caller string
	Server string       // as in /mcp/NAME; empty for /mcp
	Admit  func() error // may refuse a request, as for its rate
}

const (
	maxInFlight = 1024
	// farewell is how long calls may still run once the client has closed its end. A script that
	// pipes its requests in does that before it has the answers.
	farewell = 5 * time.Second
)

// A stdioClient is the state of [Proxy.ServeStdio].
type stdioClient struct {
	Stdio
	proxy   *Proxy
	ctx     context.Context
	flights flights
	slots   chan struct{}
	running sync.WaitGroup

	mu      sync.Mutex
	session *session // its own, as opposed to a shared one

	writing sync.Mutex
	hangUp  context.CancelCauseFunc
}

type clientKey struct{}

// clientOf returns a context that ends when a stdio client has stopped sending, and else never.
func clientOf(ctx context.Context) context.Context {
	if there, ok := ctx.Value(clientKey{}).(context.Context); ok {
		return there
	}
	return context.Background()
}

// ServeStdio serves one client until its input or ctx ends, and then its calls in flight.
func (p *Proxy) ServeStdio(ctx context.Context, s Stdio) error {
	if _, ok := p.config.Load().endpoint(s.Server); !ok {
		return p.config.Load().noServer(s.Server)
	}
	there, left := context.WithCancelCause(context.Background())
	c := &stdioClient{Stdio: s, proxy: p, slots: make(chan struct{}, maxInFlight)}
	c.ctx, c.hangUp = context.WithCancelCause(context.WithValue(context.WithoutCancel(ctx), clientKey{}, there))
	defer c.hangUp(errClientGone)

	// Requests and notifications begin in order. Responses skip the queue: its head may be waiting for one.
	queue, ended := make(chan wire.Message, 64), make(chan error, 1)
	go func() {
		ended <- c.read(queue)
		close(queue)
		// The queue may be stuck behind an initialize that is never answered.
		if pause(c.ctx, 3*farewell) {
			c.hangUp(errClientGone)
		}
	}()
	ctx, stop := until(ctx, c.ctx)
	defer stop()
	err := c.dispatch(ctx, queue, ended)

	left(errClientGone)
	go func() {
		c.running.Wait()
		c.hangUp(errClientGone)
	}()
	pause(c.ctx, farewell)
	if own := c.own(); own != nil {
		own.end(errClientGone)
	}
	return err
}

func (c *stdioClient) dispatch(ctx context.Context, queue <-chan wire.Message, ended <-chan error) error {
	for {
		select {
		case m, more := <-queue:
			if !more {
				return <-ended
			}
			select {
			case <-c.begin(m):
			case <-ctx.Done():
				return nil
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (c *stdioClient) read(queue chan<- wire.Message) error {
	for lines := wire.NewLineReader(c.In, c.proxy.options.MaxBodyBytes); ; {
		line, err := lines.Next()
		if long, ok := errors.AsType[*wire.LongLine](err); ok {
			c.malformed(long.Sketch, c.proxy.tooLarge())
			continue
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read from the client: %w", err)
		}
		switch m, bad := wire.Parse(line, c.proxy.options.Limits); {
		case bad != nil:
			c.malformed(wire.SketchOf(line), bad)
		case m.IsResponse():
			if own := c.own(); own != nil {
				c.request(own, m).serve()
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

func (c *stdioClient) malformed(sketch wire.Sketch, e *wire.Error) {
	_ = c.write(e.Response(sketch.ID))
}

// begin starts to serve a message. The next may begin when the returned channel is closed.
func (c *stdioClient) begin(m wire.Message) <-chan struct{} {
	next := make(chan struct{})
	r, err := c.accept(m)
	land := func() {}
	ok := err == nil
	if ok && m.IsRequest() {
		if land, ok = c.flights.board(r); !ok {
			<-c.slots
		}
	} else if !ok && m.IsRequest() {
		_ = c.write(err.Response(m.ID()))
	}
	if !ok || m.IsRequest() && m.Method() != wire.Initialize {
		close(next)
	}
	if ok {
		c.running.Go(func() {
			r.serve()
			land()
			<-c.slots
			if m.Method() == wire.Initialize && r.session.merged() && !r.session.shared {
				c.attend(r.session)
			}
			if !m.IsRequest() || m.Method() == wire.Initialize {
				close(next)
			}
		})
	}
	return next
}

// accept takes a slot for a message, and finds its session.
func (c *stdioClient) accept(m wire.Message) (*request, *wire.Error) {
	if m.IsRequest() && (m.Revision() != "" || m.Method() == wire.Discover) {
		if err := wire.CheckMeta(m); err != nil {
			return nil, err
		}
	}
	if m.IsRequest() && c.Admit != nil {
		if err := c.Admit(); err != nil {
			return nil, wire.Errorf(wire.CodeInvalidRequest, "%v", err)
		}
	}
	if m.IsRequest() && len(c.slots) >= maxInFlight-1 { // the last slot is for a cancellation
		return nil, wire.Errorf(wire.CodeInvalidRequest, "%d requests are in flight, which is the limit", maxInFlight-1)
	}
	c.slots <- struct{}{}
	return c.request(c.sessionFor(m), m), nil
}

func (c *stdioClient) request(s *session, m wire.Message) *request {
	r := &request{ctx: c.ctx, session: s, config: c.proxy.config.Load(), message: m, revision: m.Revision(), flights: &c.flights}
	if r.out = (stdioSink{c, m.IsRequest()}); r.revision == "" {
		_, r.revision = s.greeted()
	}
	return r
}

func (c *stdioClient) own() *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

// sessionFor gives a client of one server one connection for everything, as it would have had
// directly. With several servers, only what follows initialize has a session.
func (c *stdioClient) sessionFor(m wire.Message) *session {
	only, _ := c.proxy.config.Load().endpoint(c.Server)
	own, initialize, greeted := c.own(), m.Method() == wire.Initialize && m.IsRequest(), false
	if own != nil {
		hello, _ := own.greeted()
		greeted = hello != nil
	}
	switch {
	case own != nil && !initialize && (greeted && m.Revision() == "" || !own.merged() && own.only == only):
		return own
	case own != nil && initialize && !greeted && own.only == only:
		return own
	case only == "" && !initialize:
		key := sharedKey(c.Caller, only, m)
		key.bare = m.Revision() == ""
		return c.proxy.sharedSession(key, true)
	case own != nil:
		own.end(errors.New("the client has begun another session"))
	}
	own = c.proxy.stdioSession(c.Caller, only)
	c.mu.Lock()
	c.session = own
	c.mu.Unlock()
	if !own.merged() {
		c.attend(own)
	}
	return own
}

// attend passes on what belongs to no request. In a merged session that waits for the answer to
// initialize, since the servers were greeted before the client.
func (c *stdioClient) attend(own *session) {
	go c.request(own, wire.Message{}).deliver(own.life, &own.outbox)
}

func (c *stdioClient) write(m wire.Message) error {
	line := append(m.Line(nil), '\n')
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.Out.Write(line)
	if err != nil {
		c.hangUp(errClientGone)
	}
	return err
}

// A stdioSink writes one request's messages to the client's one stream.
type stdioSink struct {
	client   *stdioClient
	answered bool // the message is a request, so it gets a response
}

func (stdioSink) streams() bool { return true }

func (s stdioSink) send(f frame) error {
	if f.Message.Value == nil {
		return nil
	}
	return s.client.write(f.Message)
}

func (s stdioSink) finish(f frame) {
	if s.answered {
		_ = s.send(f)
	}
}
