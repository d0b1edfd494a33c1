package filter

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// A stateless server asks for input by answering input_required, which a session-based client does not understand.
// This file sends that client a request for each input, and then makes the follow-up request on its behalf.

const maxFollowUps = 32

var errTooManyFollowUps = fmt.Errorf("it still wants more input after %d rounds", maxFollowUps)

// collectInput asks the client for input, and returns the follow-up request. If it fails, it responds and returns none.
func (c *call) collectInput(response wire.Message) (followUp wire.Message) {
	r := c.r
	inspected := r.inspect(c.server, upstream.Event{Message: response})
	if inspected.Outcome == lang.Blocked {
		r.block(inspected, "")
		return wire.Message{}
	}
	var inputs *jsonval.Value
	for _, wanted := range inspected.Message.Result().Get("inputRequests").Members() {
		input, err := c.askClient(wanted.Value, inspected)
		if err != nil {
			r.fail(c.server, err)
			return wire.Message{}
		}
		inputs = inputs.With(wanted.Key, input)
	}
	if err := expectFollowUpOrTask(r, c.server, response.Result()); err != nil {
		r.fail(c.server, err)
		return wire.Message{}
	}
	// The follow-up starts from the client's unredacted call, because it is decided and redacted again.
	params := c.message.Params().With("inputResponses", inputs).With("requestState", response.Result().Get("requestState"))
	return c.message.Set(params, "params")
}

var inputMethods = []string{"elicitation/create", "sampling/createMessage", lang.RootsList}

// askClient sends the client one of the inputRequests in an inspected response, and waits for the answer.
func (c *call) askClient(wanted *jsonval.Value, inspected Frame) (*jsonval.Value, error) {
	r, method, params := c.r, wanted.Get("method").Text(), wanted.Get("params")
	if !c.link.ClientAnswers || !r.CanStream || !slices.Contains(inputMethods, method) {
		return nil, errCannotAsk
	}
	id, answered := jsonval.NewString("mcpfw-"+rand.Text()), make(chan wire.Message, 1)
	if params.Get("mode").Text() == "url" {
		params = params.With("elicitationId", id) // Revision 2025-11-25 requires it.
	}
	if err := r.session.questions.add(id, &question{answer: answered}); err != nil {
		return nil, err
	}
	defer r.session.questions.take(wire.IDKey(id))
	inspected.Event = upstream.Event{Message: wire.NewRequest(id, method, params)}
	if err := r.client.Send(inspected.labelled()); err != nil {
		return nil, backend.ErrClientGone
	}
	ctx, stop := r.WhileWaiting()
	defer stop()
	select {
	case answer := <-answered:
		if answer.Result() == nil {
			return nil, fmt.Errorf("it needs input, and the client answered %s with error %d", method, answer.Code())
		}
		return answer.Result(), nil
	case <-time.After(backend.InputTimeout):
	case <-ctx.Done():
	}
	return nil, errors.New("it needs input, and the client gave none")
}
