package filter

import (
	"context"
	"strings"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file asks the user to confirm a held call, by elicitation. A client with a session gets a request while its call
// stays open. A stateless client gets input_required, with a ticket as requestState, and sends the call again.

// confirmKey names the gateway's question in inputRequests, and its answer in inputResponses.
const confirmKey = "mcpfw-confirm"

// confirmForm has a required choice and no default, because some clients accept an empty form by themselves, fill in
// defaults, set a boolean to true, or take the first choice.
var confirmForm = jsonval.MustParse(`{"type":"object","required":["run"],` +
	`"properties":{"run":{"type":"string","title":"Run this call?","enum":["no","yes"],` +
	`"description":"Cut short above? Read it all first (Claude Code: ctrl+o)."}}}`)

func confirmParams(question string) *jsonval.Value {
	return jsonval.NewObject(jsonval.TextField("message", question), jsonval.Field("requestedSchema", confirmForm))
}

// readAnswer interprets the result of an elicitation.
func readAnswer(result *jsonval.Value) enforce.Answer {
	switch action, run := result.Get("action").Text(), result.Get("content").Get("run").Text(); {
	case action == "decline":
		return enforce.Declined
	case action != "accept":
		return enforce.NoAnswer
	case run == "yes":
		return enforce.Yes
	case run == "no":
		return enforce.No
	}
	return enforce.NoChoice
}

// maxSaved limits the bytes of a server's requestState and inputResponses that a ticket carries.
const maxSaved = 256 << 10

// canAsk reports whether the client can show its user a form about this call.
func (c *call) canAsk() bool {
	if !c.r.Revision.Stateless() {
		return c.r.CanStream && c.r.capabilities().ShowsForms()
	}
	return c.r.capabilities().ShowsForms() && followUpParams(c.message).Size() <= maxSaved
}

// decide decides the call and, in a session, has the user confirm it. A result with a question is for a stateless client.
func (c *call) decide() (result enforce.Result) {
	r, req := c.r, c.enforcerRequest()
	if c.confirmation != nil {
		return r.enforcer.Resume(r.Ctx, req, c.confirmation.ticket, c.confirmation.answer)
	}
	result = r.enforcer.Decide(r.Ctx, r.Catalog().Engine, req)
	for result.Question != "" && !r.Revision.Stateless() {
		params := confirmParams(result.Question)
		result = r.enforcer.Ask(r.Ctx, req, result, func(ctx context.Context) enforce.Answer {
			request := wire.NewRequest(newQuestionID(), methodElicit, params)
			response, _ := r.ask(ctx, Frame{Event: upstream.Event{Message: request}}) // A failure is no answer.
			return readAnswer(response.Result())
		})
	}
	return result
}

// requireConfirmation responds to a stateless client with a held call's question. If the call is a follow-up request,
// the client will replace its requestState and inputResponses, so the ticket carries them.
func (c *call) requireConfirmation(held enforce.Result) {
	request := wire.NewRequest(nil, methodElicit, confirmParams(held.Question))
	ticket := c.r.enforcer.NewTicket(held, followUpParams(c.message).String())
	response := wire.NewResult(c.r.Message.ID(), backend.InputRequired(confirmKey, request, ticket))
	c.r.client.Finish(Frame{Event: upstream.Event{Message: response}})
}

// followUpParams returns the parameters that make a call a follow-up request.
func followUpParams(m wire.Message) *jsonval.Value {
	return withFollowUpParams(jsonval.NewObject(), m.Params())
}

func withFollowUpParams(params, from *jsonval.Value) *jsonval.Value {
	return params.With("requestState", from.Get("requestState")).With("inputResponses", from.Get("inputResponses"))
}

// A confirmation is a stateless client's answer to the gateway's question.
type confirmation struct {
	ticket approval.Ticket
	answer enforce.Answer
}

// takeConfirmation takes any ticket and its answer out of the call, which is then as it was when it was held.
func (c *call) takeConfirmation() error {
	params := c.message.Params()
	state := params.Get("requestState").Text()
	if servers, escaped := strings.CutPrefix(state, escapedState); escaped {
		c.message = c.message.Set(jsonval.NewString(servers), "params", "requestState")
		return nil
	}
	if !strings.HasPrefix(state, approval.TicketPrefix) {
		return nil
	}
	if !c.r.Revision.Stateless() {
		return approval.ErrForeignTicket
	}
	ticket, err := c.r.enforcer.OpenTicket(state)
	if err != nil {
		return err
	}
	saved, err := jsonval.ParseString(ticket.Saved, c.r.session.filter.options.Limits)
	if err != nil { // Another replica has wider limits.
		return approval.ErrForeignTicket
	}
	c.confirmation = &confirmation{ticket, readAnswer(params.Get("inputResponses").Get(confirmKey))}
	c.message = c.message.Set(withFollowUpParams(params, saved), "params")
	return nil
}

// escapedState goes before a server's requestState that looks like a ticket, as that of another mcpfw does.
const escapedState = approval.TicketPrefix + "server."

// escapeState keeps the answer to a server's question from being taken for the answer to the gateway's.
func escapeState(response wire.Message) wire.Message {
	state := response.Result().Get("requestState").Text()
	if !strings.HasPrefix(state, approval.TicketPrefix) {
		return response
	}
	return response.Set(jsonval.NewString(escapedState+state), "result", "requestState")
}
