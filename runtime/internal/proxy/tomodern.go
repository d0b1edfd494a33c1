package proxy

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file serves a client with a session from a server that has none: what the session knows goes
// into each request, and the server's input_required becomes requests to the client.

const (
	inputRequired = "input_required"
	maxRounds     = 32
	// questionTimeout is how long a client may take over a server's question, which is a person's.
	questionTimeout = 10 * time.Minute
)

var errRounds = fmt.Errorf("it still wants more input after %d rounds", maxRounds)

func needsInput(response wire.Message) bool {
	return response.Result().Get("resultType").Text() == inputRequired
}

func (r *request) modernRequest(m wire.Message) wire.Message {
	s := r.session
	s.mu.Lock()
	hello, level := s.hello, s.logLevel
	s.mu.Unlock()
	meta := m.Params().Get("_meta").
		With(wire.MetaRevision, jsonval.NewString(string(wire.Latest))).
		With(wire.MetaClient, hello.Get("clientInfo")).
		With(wire.MetaCapabilities, abilitiesOf(hello.Get("capabilities")).capabilities()).
		With(wire.MetaLogLevel, cmp.Or(level, jsonval.NewString("info")))
	return m.Set(m.Params().With("task", nil).With("_meta", meta), "params")
}

// gatherInput asks the client what the server wants to know, and returns the next round, which is
// judged like any client's. With no message, the request has been finished.
func (r *request) gatherInput(l *link, m, response wire.Message) (next wire.Message) {
	f, ok := r.inspect(l.server, upstream.Event{Message: response})
	if !ok {
		r.block(f)
		return next
	}
	var answers *jsonval.Value
	for _, question := range f.Message.Result().Get("inputRequests").Members() {
		answer, err := r.ask(question.Value, f)
		if err != nil {
			r.fail(l.server, err)
			return next
		}
		answers = answers.With(question.Key, answer)
	}
	if _, err := r.called(l, response.Result()); err != nil {
		r.fail(l.server, err)
		return next
	}
	// The round is the client's own call again, since redaction is applied to each round anew.
	params := m.Params().With("inputResponses", answers).With("requestState", response.Result().Get("requestState"))
	return m.Set(params, "params")
}

var errCannotAsk = errors.New("it needs input that this client cannot be asked for")

func (r *request) ask(request *jsonval.Value, found frame) (*jsonval.Value, error) {
	method := request.Get("method").Text()
	if r.session.shared || !r.out.streams() || method != "elicitation/create" && method != "sampling/createMessage" && method != wire.RootsList {
		return nil, errCannotAsk
	}
	id, params := jsonval.NewString("mcpfw-"+rand.Text()), request.Get("params")
	if params.Get("mode").Text() == "url" {
		params = params.With("elicitationId", id) // which 2025-11-25 requires
	}
	answered := make(chan wire.Message, 1)
	if !r.session.questions.put(id, &question{answered: answered}) {
		return nil, errCannotAsk
	}
	defer r.session.questions.take(wire.Key(id))
	found.Event = upstream.Event{Message: wire.NewRequest(id, method, params)}
	if found.signals != nil {
		found = found.labelled()
	}
	if r.out.send(found) != nil {
		return nil, errClientGone
	}
	ctx, stop := r.lingering()
	defer stop()
	select {
	case answer := <-answered:
		if answer.Result() == nil {
			return nil, fmt.Errorf("it needs input, and the client answered %s with error %d", method, answer.Code())
		}
		return answer.Result(), nil
	case <-time.After(questionTimeout):
	case <-ctx.Done():
	}
	return nil, errors.New("it needs input, and the client gave none")
}
