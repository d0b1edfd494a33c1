package upstream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// slowClientTimeout is how long a connection's stream waits for a client that has stopped reading. That client's request
// then fails, so that it does not delay the connection's other requests.
const slowClientTimeout = 5 * time.Second

var errSlowClient = errors.New("the client did not read its messages in time")

// A router matches the messages on a connection's one stream to the requests in flight.
type router struct {
	server        *Server
	input         wire.Input
	onUnsolicited func(wire.Message)
	dropWarnings  *rate.Limiter

	done chan struct{} // closed when the stream has ended
	err  error         // why it ended; set before done is closed

	mu      sync.Mutex
	byID    map[string]*pendingRequest
	waiting []*pendingRequest // oldest first
}

func (s *Server) newRouter(owner string, onUnsolicited func(wire.Message)) *router {
	return &router{
		server: s, input: s.Input(owner), onUnsolicited: onUnsolicited, dropWarnings: rate.NewLimiter(1, 20),
		done: make(chan struct{}), byID: map[string]*pendingRequest{},
	}
}

// A pendingRequest is a request that the server has not answered.
type pendingRequest struct {
	router  *router
	ctx     context.Context
	fail    context.CancelCauseFunc
	request Request
	key     string
	inbox   chan wire.Message
}

func (p *pendingRequest) next() (Event, error) {
	var err error
	select {
	case m := <-p.inbox:
		return Event{Message: m}, nil
	case <-p.ctx.Done():
		err = context.Cause(p.ctx)
	case <-p.router.done:
		err = cmp.Or(context.Cause(p.ctx), p.router.err)
	}
	select {
	case m := <-p.inbox: // messages that arrived before the failure come first
		return Event{Message: m}, nil
	default:
		return Event{}, err
	}
}

func (p *pendingRequest) close(_ bool, cancel func()) {
	p.router.remove(p)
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

// add begins to wait for the messages of a request that is about to be sent.
func (r *router) add(ctx context.Context, request Request) (*pendingRequest, error) {
	p := &pendingRequest{router: r, request: request, key: wire.IDKey(request.Message.ID())}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID[p.key] != nil {
		return nil, wire.Errorf(wire.CodeInvalidRequest, "another request with this id is still running")
	}
	p.inbox = make(chan wire.Message, 8)
	p.ctx, p.fail = context.WithCancelCause(ctx)
	r.byID[p.key], r.waiting = p, append(r.waiting, p)
	return p, nil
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

// requestFor returns the request that a server's notification or request belongs to, or nil.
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
// it goes to the latest request that could have caused it. That is safe because a stream serves only one caller.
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

// route passes a message on.
func (r *router) route(m wire.Message) {
	if m.IsResponse() {
		if p := r.take(m.ID()); p != nil {
			m, _ = asResponseTo(p.request.Message, m)
			p.deliver(m)
		}
	} else if p := r.requestFor(m); p != nil {
		p.deliver(m)
	} else {
		r.onUnsolicited(m)
	}
}

// dropUnreadable fails the request that an unreadable message would have answered. It logs none of the message.
func (r *router) dropUnreadable(envelope wire.Envelope, err error) {
	if r.dropWarnings.Allow() {
		r.server.options.Log.Warn("a message was dropped", "error", err)
	}
	if envelope.HasMethod {
		return
	}
	if p := r.take(envelope.ID); p != nil {
		p.fail(err)
	}
}
