package backend

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A server with sessions asks for input by sending the client a request in the middle of a call. A stateless server
// answers input_required, and the client sends a follow-up request with the input. This file converts between the two.

// InputTimeout is how long a server may wait for a client's input, which a person may have to type.
const InputTimeout = 10 * time.Minute

const inputRequired = "input_required"

// An exchangeFunc sends a request, forwards what comes before the response, and returns the response.
type exchangeFunc func(context.Context, *Request, *session.Link, upstream.Request) (upstream.Event, error)

// exchangeFor returns the exchangeFunc that translates between the client's revision and the server's, if they need it.
func (s *sender) exchangeFor(client, server wire.Revision) exchangeFunc {
	switch {
	case client.Stateless() == server.Stateless():
		return s.exchange
	case server.Stateless():
		return s.exchangeWithStatelessServer
	}
	return s.exchangeWithSessionServer
}

// SupportsFollowUps reports whether a follow-up request on this link continues its call. If not, the server would
// ignore inputResponses and requestState, and run the tool again.
func SupportsFollowUps(r *Request, l *session.Link) bool {
	return r.Revision.Stateless() || l.Revision(r.Revision).Stateless()
}

// IsInputRequired reports whether a result asks for a follow-up request.
func IsInputRequired(result *jsonval.Value) bool {
	return result.Get("resultType").Text() == inputRequired
}

// GatewayFollowsUp reports whether a response asks for a follow-up request that this client does not know how to send.
func GatewayFollowsUp(r *Request, l *session.Link, response wire.Message) bool {
	return IsInputRequired(response.Result()) && !r.Revision.Stateless() && l.Handshake.Revision.Stateless()
}

// exchangeWithStatelessServer copies the session's client info, capabilities and log level into the request's _meta.
func (s *sender) exchangeWithStatelessServer(
	ctx context.Context, r *Request, l *session.Link, out upstream.Request,
) (upstream.Event, error) {
	initialize := s.session.InitializeParams()
	meta := out.Message.Params().Get("_meta").
		With(wire.MetaRevision, jsonval.NewString(string(wire.Latest))).
		With(wire.MetaClient, initialize.Get("clientInfo")).
		With(wire.MetaCapabilities, l.Declare(s.session.ClientCapabilities()).JSON()).
		With(wire.MetaLogLevel, cmp.Or(s.session.LogLevel(), jsonval.NewString("info")))
	out.Message = out.Message.Set(out.Message.Params().With("task", nil).With("_meta", meta), "params")
	return s.exchange(ctx, r, l, out)
}

// exchangeWithSessionServer serves a stateless client in a session that the gateway owns. If the server asks for input,
// the client gets input_required, and the call is parked: it stays open at the server until the follow-up request.
func (s *sender) exchangeWithSessionServer(
	ctx context.Context, r *Request, l *session.Link, out upstream.Request,
) (upstream.Event, error) {
	call, err := s.startOrContinue(ctx, r, l, out)
	if err != nil {
		return upstream.Event{}, err
	}
	detach := context.AfterFunc(ctx, func() { call.cancel(context.Cause(ctx)) })
	defer detach()
	for {
		e, err := call.exchange.Next()
		m := e.Message
		e.ID, e.Retry, e.Status = "", "", 0
		switch token := r.Message.Meta(wire.MetaProgress); {
		case err != nil:
		case m.IsResponse():
			call.close()
			e.Message = statelessResponse(r.Message.Method(), m.Set(r.Message.ID(), "id"))
			return e, nil
		case m.IsRequest() && m.Method() != lang.Ping && lang.IsCall(r.Message.Method()):
			call.questionID, call.otherCalls = m.ID(), call.link.OtherCalls(r.DecidedCall)
			state := s.parked.park(call, detach)
			if state != "" {
				return upstream.Event{Message: wire.NewResult(r.Message.ID(), InputRequired(InputKey, m, state))}, nil
			}
			call.link.Conn.Decline(m)
		case m.Method() == lang.Progress && token != nil:
			e.Message = m.Set(token, "params", wire.MetaProgress)
			err = r.Filter.ForwardToClient(l.Wrap(e))
		case m.Method() == lang.Log:
			wanted := session.Severity(r.Message.Meta(wire.MetaLogLevel))
			if wanted >= 0 && session.Severity(m.Params().Get("level")) >= wanted {
				err = r.Filter.ForwardToClient(l.Wrap(e))
			}
		case m.Value != nil:
			call.link.OnUnsolicited(call.link.Conn, m)
		}
		if err != nil {
			call.close()
			return upstream.Event{}, err
		}
	}
}

// InputKey is the key of the single entry in inputRequests, when the gateway translates a server's request.
const InputKey = "question"

var errNotParked = wire.Errorf(wire.CodeInvalidParams,
	"the call that this requestState belongs to is no longer waiting; make it anew")

// startOrContinue sends a new request or, for a follow-up request, gives the parked call its input.
func (s *sender) startOrContinue(
	ctx context.Context, r *Request, l *session.Link, out upstream.Request,
) (*detachedCall, error) {
	params := out.Message.Params()
	state := params.Get("requestState").NonNull()
	if state == nil {
		meta := params.Get("_meta")
		for _, key := range []string{wire.MetaRevision, wire.MetaClient, wire.MetaCapabilities, wire.MetaLogLevel} {
			meta = meta.With(key, nil)
		}
		out.Message = out.Message.Set(params.With("inputResponses", nil).With("task", nil).With("_meta", meta), "params")
		return startDetached(ctx, s.session, l, out), nil
	}
	call := s.parked.take(state.Text(), l.Server, out.Message)
	if call == nil {
		return nil, errNotParked
	}
	answer := wire.Errorf(wire.CodeInternal, "the client gave no answer").Response(call.questionID)
	if input := params.Get("inputResponses").Get(InputKey); input != nil {
		answer = wire.NewResult(call.questionID, input)
		if len(call.otherCalls) > 0 {
			answer = r.Filter.DecideAnswer(l.Server, call.otherCalls, answer)
		}
	}
	if err := call.link.Conn.Notify(ctx, upstream.Request{Message: answer, Revision: out.Revision}); err != nil {
		call.close()
		return nil, err
	}
	return call, nil
}

// InputRequired returns the result that puts a request to a stateless client.
func InputRequired(key string, request wire.Message, state string) *jsonval.Value {
	params := request.Params()
	if params != nil {
		params = params.With("elicitationId", nil)
	}
	input := jsonval.NewObject(jsonval.TextField("method", request.Method()), jsonval.Field("params", params))
	return jsonval.NewObject(
		jsonval.TextField("resultType", inputRequired),
		jsonval.Field("inputRequests", jsonval.NewObject(jsonval.Field(key, input))),
		jsonval.TextField("requestState", state))
}

// statelessResponse adds what a stateless client requires of a response.
func statelessResponse(method string, m wire.Message) wire.Message {
	result := m.Result()
	if result == nil {
		if m.Code() == wire.CodeUnknownResource {
			m = m.Set(jsonval.NewInt(wire.CodeInvalidParams), "error", "code")
		}
		return m
	}
	result = result.With("resultType", jsonval.NewString("complete"))
	if wire.Cacheable(method) {
		result = result.With("ttlMs", jsonval.NewInt(0)).With("cacheScope", jsonval.NewString("private"))
	}
	return m.Set(result, "result")
}

const maxParked = 256 // for each session

// A detachedCall is a request to a server that can outlive the client's request that started it.
type detachedCall struct {
	session  *session.Session
	link     *session.Link
	exchange *upstream.Exchange
	cancel   context.CancelCauseFunc
	request  wire.Message // as it was first sent

	// These are set while the call is parked.
	questionID *jsonval.Value    // the ID of the server's request for input
	otherCalls []*enforce.Result // other running calls that the server's request may be about
	expiry     *time.Timer
}

func startDetached(ctx context.Context, s *session.Session, l *session.Link, out upstream.Request) *detachedCall {
	l.Retain()
	call := &detachedCall{session: s, link: l, request: out.Message}
	ctx, call.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	call.exchange = l.Conn.Start(ctx, out)
	return call
}

func (c *detachedCall) close() {
	c.exchange.Close()
	c.cancel(nil)
	c.link.Release()
}

// parkedCalls has the calls that stay open at their servers until a stateless client sends its follow-up request.
type parkedCalls struct {
	mu      sync.Mutex
	byState map[string]*detachedCall
}

// park stores a call, and returns the requestState that continues it. It returns "" if too many calls are parked, or
// if `detach` returns false, which means that the client's request has already ended.
func (p *parkedCalls) park(call *detachedCall, detach func() bool) (state string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.byState) >= maxParked {
		return ""
	}
	if err := call.session.Keep(session.StreamCost); err != nil {
		return ""
	}
	detached := detach()
	if !detached {
		call.session.Free(session.StreamCost)
		return ""
	}
	state = rand.Text()
	p.byState[state] = call
	call.session.Enter(false)
	call.expiry = time.AfterFunc(InputTimeout, func() { p.expire(state) })
	return state
}

func (p *parkedCalls) expire(state string) {
	p.mu.Lock()
	call := p.byState[state]
	p.mu.Unlock()
	if call != nil && p.take(state, call.link.Server, call.request) != nil {
		call.cancel(errors.New("the client did not come back"))
		call.close()
	}
}

// take removes and returns a parked call, but only if the follow-up has the same server, method, name and arguments.
func (p *parkedCalls) take(state string, srv *catalog.Server, followUp wire.Message) *detachedCall {
	p.mu.Lock()
	defer p.mu.Unlock()
	call := p.byState[state]
	if call == nil || call.link.Server != srv {
		return nil
	}
	if first := call.request; first.Method() != followUp.Method() || first.Name() != followUp.Name() ||
		!first.Params().Get("arguments").Equal(followUp.Params().Get("arguments")) {
		return nil
	}
	delete(p.byState, state)
	call.expiry.Stop()
	call.session.Leave(false)
	call.session.Free(session.StreamCost)
	return call
}
