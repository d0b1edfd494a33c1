package upstream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// slowClientTimeout is how long a child's output waits for a client that has stopped reading. That client's request
// then fails, so that it does not delay the child's other requests.
const slowClientTimeout = 5 * time.Second

var errSlowClient = errors.New("the client did not read its messages in time")

// A router matches the messages on a child's output to the requests in flight.
type router struct {
	onUnsolicited func(wire.Message)
	mu            sync.Mutex
	byID          map[string]*pendingRequest
	waiting       []*pendingRequest // oldest first
}

// A pendingRequest is a request that a child has not answered.
type pendingRequest struct {
	child   *child
	ctx     context.Context
	fail    context.CancelCauseFunc
	request Request
	key     string
	inbox   chan wire.Message
}

func (c *child) call(ctx context.Context, r Request) (source, error) {
	p := &pendingRequest{child: c, request: r, key: wire.IDKey(r.Message.ID()), inbox: make(chan wire.Message, 8)}
	p.ctx, p.fail = context.WithCancelCause(ctx)
	if err := c.add(p); err != nil {
		return nil, err
	}
	if err := c.notify(ctx, r); err != nil {
		c.remove(p)
		return nil, err
	}
	return p, nil
}

func (p *pendingRequest) next() (Event, error) {
	var err error
	select {
	case m := <-p.inbox:
		return Event{Message: m}, nil
	case <-p.ctx.Done():
		err = context.Cause(p.ctx)
	case <-p.child.done:
		err = p.child.err
	}
	select {
	case m := <-p.inbox: // messages that arrived before the failure come first
		return Event{Message: m}, nil
	default:
		return Event{}, err
	}
}

func (p *pendingRequest) close(_ bool, cancel func()) {
	p.child.remove(p)
	cancel()
}

func (p *pendingRequest) deliver(m wire.Message) {
	select {
	case p.inbox <- m:
	case <-p.ctx.Done():
	case <-time.After(slowClientTimeout):
		p.fail(errSlowClient)
	}
}

func (r *router) add(p *pendingRequest) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID[p.key] != nil {
		return wire.Errorf(wire.CodeInvalidRequest, "another request with this id is still running")
	}
	r.byID[p.key], r.waiting = p, append(r.waiting, p)
	return nil
}

func (r *router) remove(p *pendingRequest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID[p.key] == p {
		delete(r.byID, p.key)
		r.waiting = slices.DeleteFunc(r.waiting, func(other *pendingRequest) bool { return other == p })
	}
}

// take removes and returns the request with this ID, or nil. A missing or null ID matches if only one request waits.
func (r *router) take(id *jsonval.Value) *pendingRequest {
	r.mu.Lock()
	p := r.byID[wire.IDKey(id)]
	if id.NonNull() == nil && len(r.waiting) == 1 {
		p = r.waiting[0]
	}
	r.mu.Unlock()
	if p != nil {
		r.remove(p)
	}
	return p
}

// requestFor returns the request that a child's notification or request belongs to, or nil.
func (r *router) requestFor(m wire.Message) *pendingRequest {
	r.mu.Lock()
	defer r.mu.Unlock()
	if id := m.Meta(wire.MetaSubscription); id != nil {
		return r.byID[wire.IDKey(id)]
	}
	for _, p := range slices.Backward(r.waiting) {
		if !p.request.internal && mayConcern(m, p.request) {
			return p
		}
	}
	return nil
}

// mayConcern reports whether m may be about request r. A log message or a server's request does not name its cause, so
// it goes to the latest request that could have caused it. That is safe because a child serves only one caller.
func mayConcern(m wire.Message, r Request) bool {
	method := r.Message.Method()
	switch {
	case m.Method() == lang.Progress:
		token := r.Message.Meta(wire.MetaProgress)
		return token != nil && token.Equal(m.Params().Get(wire.MetaProgress))
	case m.Method() == lang.Cancelled && r.Revision.Stateless():
		return method == lang.Listen && r.Message.ID().Equal(m.Params().Get("requestId"))
	case m.Method() == lang.Log:
		return !r.Revision.Stateless() || r.Message.Meta(wire.MetaLogLevel) != nil && method != lang.Listen
	case m.IsRequest(), m.Method() == lang.Cancelled:
		return !r.Revision.Stateless() && (wire.NameKey(method) != "" || method == lang.Initialize)
	}
	return false
}

// read routes the child's output until it ends.
func (c *child) read(ctx context.Context, stdout io.Reader) error {
	lines := c.input.Lines(ctx, stdout)
	for {
		line, err := lines.Next()
		skipped, wasSkipped := errors.AsType[*wire.SkippedError](err)
		switch {
		case wasSkipped:
			c.dropUnreadable(skipped.Envelope, c.server.unreadable(skipped.Err, int(skipped.Length)))
		case errors.Is(err, wire.ErrTooLarge):
			return c.server.unreadable(err, c.input.MaxBytes)
		case err != nil:
			return nil
		default:
			c.route(ctx, line, lines.Unterminated)
		}
	}
}

// route passes a line on. An unterminated line is the child's last.
func (c *child) route(ctx context.Context, line []byte, unterminated bool) {
	m, err := c.server.parse(ctx, c.input, line)
	switch {
	case err != nil && line[0] == '{' && unterminated:
		c.endedInMessage = true // The end of its process fails the waiting requests, and says why.
	case err != nil && line[0] == '{' && bytes.Contains(line, []byte(`"jsonrpc"`)):
		c.dropUnreadable(wire.ScanEnvelope(line), err)
	case err != nil:
		c.log.print("stdout", string(line))
	case m.IsResponse():
		if p := c.take(m.ID()); p != nil {
			m, _ = asResponseTo(p.request.Message, m)
			p.deliver(m)
		}
	default:
		if p := c.requestFor(m); p != nil {
			p.deliver(m)
		} else {
			c.onUnsolicited(m)
		}
	}
}

// dropUnreadable fails the request that an unreadable message would have answered. It logs none of the message.
func (c *child) dropUnreadable(envelope wire.Envelope, err error) {
	c.log.print("stdout", "a message was dropped: "+err.Error())
	if envelope.HasMethod {
		return
	}
	if p := c.take(envelope.ID); p != nil {
		p.fail(err)
	}
}
