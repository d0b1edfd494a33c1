package upstream

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// An Event is a message from a server, or only an event ID from which a stream can be resumed.
type Event struct {
	Message  wire.Message
	ID       string // of the event, not of the message
	Retry    string
	Streamed bool // it came in an event stream
	Status   int  // of the HTTP response; 0 from a connection with one stream
}

// A source yields the messages that a server sends for one request.
type source interface {
	next() (Event, error)
	// close frees the source, and calls cancel once it no longer needs its context.
	// If finished is true, the server is expected to send nothing more.
	close(finished bool, cancel func())
}

// An Exchange is a request and all the messages that come back for it. It is not safe for concurrent use. To stop it
// from another goroutine, cancel its context.
type Exchange struct {
	conn        *Conn
	request     Request        // as sent
	clientID    *jsonval.Value // the client's own request ID, if the request was sent with another
	clientToken *jsonval.Value // the client's own progress token, which is replaced along with the ID
	open        func() (source, error)
	source      source
	ctx         context.Context
	stop        context.CancelCauseFunc
	detach      func() bool // stops the parent context from cancelling ctx
	idleTimer   *time.Timer // nil for a stream that may stay open
	deadline    time.Time
	bytesLeft   int  // how much more the server may send
	finished    bool // Close need not send the server a cancellation
	answered    bool // the response has arrived
}

const (
	maxTimeoutFactor = 10               // a request that keeps getting messages lasts at most this many timeouts
	maxOutputFactor  = 8                // a request receives at most this many times MaxBytes in all
	userInputTimeout = 10 * time.Minute // the minimum timeout while the server waits for the client's input
)

// Start begins a request, which is sent at the first [Exchange.Next].
func (c *Conn) Start(ctx context.Context, r Request) *Exchange {
	x := c.newExchange(ctx, r)
	if !r.internal {
		if id := c.replacementID(r.Message.ID()); id != nil {
			x.replaceID(id)
		}
	}
	x.open = func() (source, error) { return c.call(x.ctx, x.request) }
	return x
}

// OpenStream opens an HTTP server's stream of unsolicited messages, or resumes a stream after lastEvent.
// r.Message is the request that the resumed stream answers, if there is one.
func (c *Conn) OpenStream(ctx context.Context, r Request, lastEvent string) *Exchange {
	x := c.newExchange(ctx, r)
	x.open = func() (source, error) {
		if c.OneStream() {
			return nil, &StatusError{Status: http.StatusMethodNotAllowed, text: "it has no stream but its one"}
		}
		res, err := c.remote.get(x.ctx, r, lastEvent) //nolint:bodyclose // the source closes it
		if err != nil {
			return nil, err
		}
		s := c.remote.newStream(x.ctx, r, res, lastEvent)
		s.justOpened = true
		return s, nil
	}
	return x
}

func (c *Conn) newExchange(ctx context.Context, r Request) *Exchange {
	x := &Exchange{conn: c, request: r, bytesLeft: maxOutputFactor * c.server.options.MaxBytes}
	// x.ctx can outlive the parent context briefly, so that the HTTP connection can be drained and go back to its pool.
	x.ctx, x.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	x.detach = context.AfterFunc(ctx, func() { x.stop(context.Cause(ctx)) })
	if ctx.Err() != nil {
		x.stop(context.Cause(ctx))
	}
	if method := r.Message.Method(); method != "" && method != lang.Listen && method != lang.TasksResult {
		timeout := c.server.timeout
		x.deadline = time.Now().Add(maxTimeoutFactor * timeout)
		stop := x.stop // Go may keep a stopped timer until it is due, so the timer must not refer to any message.
		x.idleTimer = time.AfterFunc(timeout, func() { stop(timeoutError{c.server, timeout}) })
	}
	return x
}

// Next waits for the next event. The last one contains the response.
func (x *Exchange) Next() (Event, error) {
	e, err := x.next()
	if err != nil {
		if x.ctx.Err() != nil {
			err = context.Cause(x.ctx)
		}
		x.finished = x.finished || errors.Is(err, ErrResumable) || errors.Is(err, ErrSessionExpired)
		return Event{}, err
	}
	if x.clientID != nil {
		e.ID, e.Retry = "", ""
	}
	if e.Message.Value == nil {
		return e, nil
	}
	x.answered = e.Message.IsResponse()
	x.finished = x.answered
	if !x.answered && x.idleTimer != nil {
		if err := x.extendDeadline(e.Message); err != nil {
			return Event{}, err
		}
	}
	if x.clientID != nil {
		e.Message = x.restoreID(e.Message)
	}
	return e, nil
}

func (x *Exchange) next() (Event, error) {
	if err := x.ctx.Err(); err != nil {
		x.finished = x.finished || x.source == nil // the request was never sent
		return Event{}, err
	}
	if x.source == nil {
		opened, err := x.open()
		if err != nil {
			x.finished = x.ctx.Err() == nil // the server rejected the request, or never saw it
			return Event{}, err
		}
		x.source = opened
	}
	return x.source.next()
}

// extendDeadline gives the server more time after a message that is not the response, up to the request's limits.
func (x *Exchange) extendDeadline(m wire.Message) error {
	const overhead = 1024 // so that a flood of tiny messages reaches the limit too
	x.bytesLeft -= m.Size() + overhead
	if x.bytesLeft < 0 {
		return errTooMuchOutput
	}
	wait := x.conn.server.timeout
	if m.IsRequest() && m.Method() != lang.Ping {
		wait = max(wait, userInputTimeout)
		x.deadline = x.deadline.Add(wait)
	}
	if time.Now().After(x.deadline) {
		return timeoutError{x.conn.server, maxTimeoutFactor * x.conn.server.timeout}
	}
	x.idleTimer.Reset(wait)
	return nil
}

// Abandon lets the server finish a request that nobody waits for any more. Close must follow.
func (x *Exchange) Abandon() { x.finished = true }

// Close ends the exchange, and cancels a request that the server is still working on.
func (x *Exchange) Close() {
	x.detach()
	if x.idleTimer != nil {
		x.idleTimer.Stop()
	}
	r := x.request
	if !x.answered && x.clientID == nil && !r.internal && r.Message.IsRequest() && x.conn.matchesByID() {
		x.conn.unanswered.add(r.Message.ID())
	}
	closingCancels := x.conn.remote != nil && r.Revision.Stateless()
	if !x.finished && !closingCancels && r.Message.IsRequest() && r.Message.Method() != lang.Initialize {
		cancelled := wire.NewRequest(nil, lang.Cancelled, nil)
		if byClient, ok := errors.AsType[*Cancellation](context.Cause(x.ctx)); ok {
			cancelled = byClient.Notification
		}
		if !cancelled.Params().Get("requestId").Equal(r.Message.ID()) {
			cancelled = cancelled.Set(r.Message.ID(), "params", "requestId")
		}
		go func() { _ = x.conn.Notify(context.Background(), Request{Message: cancelled, Revision: r.Revision}) }()
	}
	if x.source == nil {
		x.stop(nil)
		return
	}
	stop := x.stop
	x.source.close(x.finished, func() { stop(nil) })
}
