package upstream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// patience is how long a child's output waits for a client that has stopped reading. Then that
// client's request fails, so that it holds up no other.
const patience = 5 * time.Second

var errSlow = errors.New("the client did not read its messages in time")

// A router sorts a child's one output into the requests in flight.
type router struct {
	stray   func(wire.Message)
	mu      sync.Mutex
	byID    map[string]*pending
	waiting []*pending // oldest first
}

// A pending is a request that a child has not answered.
type pending struct {
	child   *child
	ctx     context.Context
	fail    context.CancelCauseFunc
	request Request
	key     string
	inbox   chan wire.Message
}

func (c *child) call(ctx context.Context, r Request) (source, error) {
	p := &pending{child: c, request: r, key: wire.Key(r.Message.ID()), inbox: make(chan wire.Message, 8)}
	p.ctx, p.fail = context.WithCancelCause(ctx)
	if !c.add(p) {
		return nil, wire.Errorf(wire.CodeInvalidRequest, "another request with this id is still running")
	}
	if err := c.write(ctx, r.Message); err != nil {
		c.remove(p)
		return nil, err
	}
	return p, nil
}

func (p *pending) next() (Event, error) {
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
	case m := <-p.inbox: // what came before the end goes first
		return Event{Message: m}, nil
	default:
		return Event{}, err
	}
}

func (p *pending) close(_ bool, release func()) {
	p.child.remove(p)
	release()
}

func (p *pending) deliver(m wire.Message) {
	select {
	case p.inbox <- m:
	case <-p.ctx.Done():
	case <-time.After(patience):
		p.fail(errSlow)
	}
}

func (r *router) add(p *pending) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID[p.key] != nil {
		return false
	}
	if r.byID == nil {
		r.byID = map[string]*pending{}
	}
	r.byID[p.key], r.waiting = p, append(r.waiting, p)
	return true
}

func (r *router) remove(p *pending) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID[p.key] == p {
		delete(r.byID, p.key)
		r.waiting = slices.DeleteFunc(r.waiting, func(other *pending) bool { return other == p })
	}
}

// answered returns the request that a response with this id ends. With no id, that is the only one.
func (r *router) answered(id *jsonval.Value) *pending {
	r.mu.Lock()
	p := r.byID[wire.Key(id)]
	if id.Kind() <= jsonval.Null && len(r.waiting) == 1 {
		p = r.waiting[0]
	}
	r.mu.Unlock()
	if p != nil {
		r.remove(p)
	}
	return p
}

// owner returns the request that a child's notification or request belongs to, or nil.
func (r *router) owner(m wire.Message) *pending {
	r.mu.Lock()
	defer r.mu.Unlock()
	if id := m.Meta(wire.MetaSubscription); id != nil {
		return r.byID[wire.Key(id)]
	}
	for _, p := range slices.Backward(r.waiting) {
		if !p.request.own && concerns(m, p.request) {
			return p
		}
	}
	return nil
}

// concerns reports whether m may be about r. A log message or a question does not say which request
// it is about, so it goes with the latest that could have caused it: all are the same caller's.
func concerns(m wire.Message, r Request) bool {
	method := r.Message.Method()
	switch {
	case m.Method() == wire.Progress:
		token := r.Message.Meta(wire.MetaProgress)
		return token != nil && token.Equal(m.Params().Get(wire.MetaProgress))
	case m.Method() == wire.Cancelled && r.Revision.Stateless():
		return method == wire.Listen && r.Message.ID().Equal(m.Params().Get("requestId"))
	case m.Method() == wire.Log:
		return !r.Revision.Stateless() || r.Message.Meta(wire.MetaLogLevel) != nil && method != wire.Listen
	case m.IsRequest(), m.Method() == wire.Cancelled:
		return !r.Revision.Stateless() && (wire.NameKey(method) != "" || method == wire.Initialize)
	}
	return false
}

// read routes the child's output until it ends.
func (c *child) read(stdout io.Reader) error {
	lines := wire.NewLineReader(stdout, c.server.options.MaxBytes)
	for {
		line, err := lines.Next()
		long, skipped := errors.AsType[*wire.LongLine](err)
		switch {
		case skipped:
			c.unreadable(long.Sketch, c.server.tooLarge(int(long.Length)))
		case errors.Is(err, wire.ErrTooLarge):
			return c.server.tooLarge(c.server.options.MaxBytes)
		case err != nil:
			return nil
		default:
			c.route(line)
		}
	}
}

func (c *child) route(line []byte) {
	m, err := c.server.parse(line)
	switch {
	case err != nil && line[0] == '{' && bytes.Contains(line, []byte(`"jsonrpc"`)):
		c.unreadable(wire.SketchOf(line), err)
	case err != nil:
		c.noise.log("stdout", string(line))
	case m.IsResponse():
		if p := c.answered(m.ID()); p != nil {
			m, _ = answerTo(p.request.Message, m)
			p.deliver(m)
		}
	default:
		if p := c.owner(m); p != nil {
			p.deliver(m)
		} else {
			c.stray(m)
		}
	}
}

// unreadable fails the request that a dropped message would have answered. None of it is logged.
func (c *child) unreadable(sketch wire.Sketch, err error) {
	c.noise.log("stdout", "a message was dropped: "+err.Error())
	if sketch.HasMethod {
		return
	}
	if p := c.answered(sketch.ID); p != nil {
		p.fail(err)
	}
}
