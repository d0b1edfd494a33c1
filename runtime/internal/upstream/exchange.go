package upstream

import (
	"context"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// An Event is one thing that a server sent: a message, or only a place to resume from.
type Event struct {
	Message  wire.Message
	ID       string // of the event, not of the message
	Retry    string
	Streamed bool // it came in an event stream
	Status   int  // of the HTTP response; 0 from a child
}

// A source yields what a server sends about one request.
type source interface {
	next() (Event, error)
	// close lets go. answered says that the server is expected to send no more.
	close(answered bool, release func())
}

// An Exchange is a request and all that comes back for it. One goroutine at a time may use it;
// another stops it through its context.
type Exchange struct {
	conn     *Conn
	request  Request        // as sent
	id       *jsonval.Value // the client's, if the request went with another
	token    *jsonval.Value // likewise its progress token
	open     func() (source, error)
	source   source
	ctx      context.Context
	stop     context.CancelCauseFunc
	unbind   func() bool
	silence  *time.Timer // nil for a stream that may stay open
	deadline time.Time
	room     int  // bytes that the server may still send
	settled  bool // there is nothing to cancel
	answered bool
}

// A request that keeps getting messages lasts at most this many of its server's timeouts, and
// gets at most this many times the limit of one message.
const (
	maxTimeouts = 10
	maxMessages = 8
)

// personTimeout is the least that a request may wait while the server has a question open.
const personTimeout = 10 * time.Minute

// Start begins a request, which leaves at the first [Exchange.Next].
func (c *Conn) Start(ctx context.Context, r Request) *Exchange {
	x := c.newExchange(ctx, r)
	if !r.own {
		if id := c.substitute(r.Message.ID()); id != nil {
			x.remap(id)
		}
	}
	x.open = func() (source, error) {
		if c.child != nil {
			return c.child.call(x.ctx, x.request)
		}
		return c.remote.call(x.ctx, x.request)
	}
	return x
}

// Get opens an HTTP server's stream of stray messages or, after lastEvent, resumes a stream.
// r.Message is the request that the resumed stream answers, if there is one.
func (c *Conn) Get(ctx context.Context, r Request, lastEvent string) *Exchange {
	x := c.newExchange(ctx, r)
	x.open = func() (source, error) { return c.remote.listen(x.ctx, r, lastEvent) }
	return x
}

func (c *Conn) newExchange(ctx context.Context, r Request) *Exchange {
	x := &Exchange{conn: c, request: r, room: maxMessages * c.server.options.MaxBytes}
	// The context outlives the caller's by the moment that it takes to hand a connection back.
	x.ctx, x.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	x.unbind = context.AfterFunc(ctx, func() { x.stop(context.Cause(ctx)) })
	if ctx.Err() != nil {
		x.stop(context.Cause(ctx))
	}
	if method := r.Message.Method(); method != "" && method != wire.Listen && method != wire.TasksResult {
		timeout := c.server.timeout
		x.deadline = time.Now().Add(maxTimeouts * timeout)
		x.silence = time.AfterFunc(timeout, func() { x.stop(timeoutError{timeout}) })
	}
	return x
}

// Next waits for the next event. The last one holds the response.
func (x *Exchange) Next() (Event, error) {
	e, err := x.next()
	if err != nil {
		if x.ctx.Err() != nil {
			err = context.Cause(x.ctx)
		}
		x.settled = x.settled || errors.Is(err, ErrResumable) || errors.Is(err, ErrExpired)
		return Event{}, err
	}
	if x.id != nil {
		e.ID, e.Retry = "", ""
	}
	if e.Message.Value == nil {
		return e, nil
	}
	x.answered = e.Message.IsResponse()
	if x.settled = x.answered; !x.settled && x.silence != nil {
		if err := x.extend(e.Message); err != nil {
			return Event{}, err
		}
	}
	if x.id != nil {
		e.Message = x.restore(e.Message)
	}
	return e, nil
}

func (x *Exchange) next() (Event, error) {
	if err := x.ctx.Err(); err != nil {
		x.settled = x.settled || x.source == nil // it never left
		return Event{}, err
	}
	if x.source == nil {
		opened, err := x.open()
		if err != nil {
			x.settled = x.ctx.Err() == nil // the server has turned it away, or never saw it
			return Event{}, err
		}
		x.source = opened
	}
	return x.source.next()
}

// extend gives the server more time after a sign of life, within the request's bounds.
func (x *Exchange) extend(m wire.Message) error {
	const overhead = 1024 // so that tiny messages run out too
	if x.room -= len(m.String()) + overhead; x.room < 0 {
		return errEndless
	}
	wait := x.conn.server.timeout
	if m.IsRequest() && m.Method() != wire.Ping {
		wait = max(wait, personTimeout)
		x.deadline = x.deadline.Add(wait)
	}
	if time.Now().After(x.deadline) {
		return timeoutError{maxTimeouts * x.conn.server.timeout}
	}
	x.silence.Reset(wait)
	return nil
}

// Abandon lets the server finish a request that nobody waits for any more. Close must follow.
func (x *Exchange) Abandon() { x.settled = true }

// Close ends the exchange, and cancels a request that the server is still working on.
func (x *Exchange) Close() {
	x.unbind()
	if x.silence != nil {
		x.silence.Stop()
	}
	r := x.request
	if !x.answered && x.id == nil && !r.own && r.Message.IsRequest() && x.conn.matchesByID() {
		x.conn.unanswered.add(r.Message.ID())
	}
	// In modern HTTP, closing the stream is the cancellation.
	if !x.settled && r.Message.IsRequest() && r.Message.Method() != wire.Initialize && (x.conn.child != nil || !r.Revision.Stateless()) {
		notice := wire.NewRequest(nil, wire.Cancelled, nil)
		if own, ok := errors.AsType[*Cancellation](context.Cause(x.ctx)); ok {
			notice = own.Notice
		}
		if !notice.Params().Get("requestId").Equal(r.Message.ID()) {
			notice = notice.Set(r.Message.ID(), "params", "requestId")
		}
		go func() { _ = x.conn.Notify(context.Background(), Request{Message: notice, Revision: r.Revision}) }()
	}
	if x.source == nil {
		x.stop(nil)
		return
	}
	x.source.close(x.settled, func() { x.stop(nil) })
}
