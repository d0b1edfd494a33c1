package filter

import (
	"context"
	"fmt"
	"slices"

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
		r.block(inspected, nil)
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

const methodElicit = "elicitation/create"

var inputMethods = []string{methodElicit, "sampling/createMessage", lang.RootsList}

// askClient sends the client one of the inputRequests in an inspected response, and waits for the answer.
func (c *call) askClient(wanted *jsonval.Value, inspected Frame) (*jsonval.Value, error) {
	r, method, params := c.r, wanted.Get("method").Text(), wanted.Get("params")
	if !c.link.ClientAnswers || !r.CanStream || !slices.Contains(inputMethods, method) {
		return nil, errCannotAsk
	}
	id := newQuestionID()
	if params.Get("mode").Text() == "url" {
		params = params.With("elicitationId", id) // Revision 2025-11-25 requires it.
	}
	inspected.Event = upstream.Event{Message: wire.NewRequest(id, method, params)}
	ctx, stop := r.WhileWaiting()
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, backend.InputTimeout)
	defer cancel()
	answer, err := r.ask(ctx, inspected.labelled())
	if err == nil && answer.Result() == nil {
		err = fmt.Errorf("it needs input, and the client answered %s with error %d", method, answer.Code())
	}
	return answer.Result(), err
}
