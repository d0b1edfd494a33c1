package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file serves a modern client from a server that needs a session. The gateway holds the session,
// and when the server asks something in mid-call, it parks the call and answers input_required.

const (
	maxParked   = 256 // for each caller and set of abilities
	questionKey = "question"
)

// abilities are the client capabilities that both eras have, a bit for each of abilityPaths.
type abilities uint8

var abilityPaths = [...][]string{
	{"roots"}, {"sampling"}, {"sampling", "tools"}, {"sampling", "context"}, {"elicitation"}, {"elicitation", "form"}, {"elicitation", "url"},
}

func abilitiesOf(capabilities *jsonval.Value) (a abilities) {
	for i, path := range abilityPaths {
		if wire.At(capabilities, path...).Kind() == jsonval.Object {
			a |= 1 << i
		}
	}
	return a
}

func (a abilities) capabilities() *jsonval.Value {
	capabilities := jsonval.NewObject()
	for i, path := range abilityPaths {
		if a&(1<<i) != 0 {
			capabilities = capabilities.WithPath(jsonval.NewObject(), path...)
		}
	}
	return capabilities
}

// A parked is a call that waits at its server for the client's next round.
type parked struct {
	link     *link
	exchange *upstream.Exchange
	cancel   context.CancelCauseFunc
	request  wire.Message     // as first sent
	question *jsonval.Value   // the id of the server's request
	others   []enforce.Result // the calls that the request may be for instead
	expiry   *time.Timer
}

func (p *parked) close() {
	p.exchange.Close()
	p.cancel(nil)
	p.link.release()
}

var errNotParked = wire.Errorf(wire.CodeInvalidParams, "the call that this requestState belongs to is no longer waiting; make it anew")

// exchangeWithSession is exchange across the eras.
func (r *request) exchangeWithSession(ctx context.Context, l *link, out upstream.Request) (upstream.Event, error) {
	call, err := r.beginOrUnpark(ctx, l, out)
	if err != nil {
		return upstream.Event{}, err
	}
	unbind := context.AfterFunc(ctx, func() { call.cancel(context.Cause(ctx)) })
	defer unbind()
	for {
		e, err := call.exchange.Next()
		m := e.Message
		e.ID, e.Retry, e.Status = "", "", 0
		switch {
		case err != nil:
		case m.IsResponse():
			call.close()
			e.Message = modernResult(r.message.Method(), m.Set(r.message.ID(), "id"))
			return e, nil
		case m.IsRequest() && m.Method() != wire.Ping && lang.IsCall(r.message.Method()):
			call.others = r.otherCalls(call.link)
			if state := r.session.park(call, m, unbind); state != "" {
				return upstream.Event{Message: r.questionResult(m, state)}, nil
			}
			call.link.conn.Decline(m)
		case m.Method() == wire.Progress && r.message.Meta(wire.MetaProgress) != nil:
			e.Message = m.Set(r.message.Meta(wire.MetaProgress), "params", wire.MetaProgress)
			err = r.pass(letter{l, l.conn, m}, e)
		case m.Method() == wire.Log:
			if wanted := severity(r.message.Meta(wire.MetaLogLevel)); wanted >= 0 && severity(m.Params().Get("level")) >= wanted {
				err = r.pass(letter{l, l.conn, m}, e)
			}
		case m.Value != nil:
			call.link.stray(call.link.conn, m)
		}
		if err != nil {
			call.close()
			return upstream.Event{}, err
		}
	}
}

func (r *request) beginOrUnpark(ctx context.Context, l *link, out upstream.Request) (*parked, error) {
	params := out.Message.Params()
	if state := present(params.Get("requestState")); state != nil {
		call := r.session.unpark(state.Text(), l.server, out.Message)
		if call == nil {
			return nil, errNotParked
		}
		answer := wire.Errorf(wire.CodeInternal, "the client gave no answer").Response(call.question)
		if result := params.Get("inputResponses").Get(questionKey); result != nil {
			if answer = wire.NewResult(call.question, result); call.others != nil {
				answer = r.judgeAnswer(l.server, call.others, answer)
			}
		}
		if err := call.link.conn.Notify(ctx, upstream.Request{Message: answer, Revision: out.Revision}); err != nil {
			call.close()
			return nil, err
		}
		return call, nil
	}
	meta := params.Get("_meta")
	for _, key := range []string{wire.MetaRevision, wire.MetaClient, wire.MetaCapabilities, wire.MetaLogLevel} {
		meta = meta.With(key, nil)
	}
	out.Message = out.Message.Set(params.With("inputResponses", nil).With("task", nil).With("_meta", meta), "params")
	l.retain()
	call := &parked{link: l, request: out.Message}
	ctx, call.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	call.exchange = l.conn.Start(ctx, out)
	return call, nil
}

func (r *request) questionResult(question wire.Message, state string) wire.Message {
	params := question.Params()
	if params != nil {
		params = params.With("elicitationId", nil)
	}
	asked := jsonval.NewObject(wire.Text("method", question.Method()), jsonval.Field("params", params))
	return wire.NewResult(r.message.ID(), jsonval.NewObject(wire.Text("resultType", inputRequired),
		jsonval.Field("inputRequests", jsonval.NewObject(jsonval.Field(questionKey, asked))), wire.Text("requestState", state)))
}

// park returns the requestState that unparks a call, or "" if too many wait. unbind frees the call
// from the request that it has served so far.
func (s *session) park(call *parked, question wire.Message, unbind func() bool) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.parked) >= maxParked || !unbind() {
		return ""
	}
	state := rand.Text()
	s.parked[state], call.question = call, question.ID()
	call.expiry = time.AfterFunc(questionTimeout, func() {
		if s.unpark(state, call.link.server, call.request) != nil {
			call.cancel(errors.New("the client did not come back"))
			call.close()
		}
	})
	return state
}

// unpark hands a call only to a round that was judged as that same call.
func (s *session) unpark(state string, srv *server, round wire.Message) *parked {
	s.mu.Lock()
	defer s.mu.Unlock()
	call := s.parked[state]
	if call == nil || call.link.server != srv || call.request.Method() != round.Method() || call.request.Name() != round.Name() ||
		!call.request.Params().Get("arguments").Equal(round.Params().Get("arguments")) {
		return nil
	}
	delete(s.parked, state)
	call.expiry.Stop()
	return call
}

// modernResult adds what a modern client requires of a response.
func modernResult(method string, m wire.Message) wire.Message {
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

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// severity orders log levels. It is negative for anything else.
func severity(level *jsonval.Value) int { return slices.Index(logLevels, level.Text()) }
