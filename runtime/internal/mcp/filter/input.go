package filter

import (
	"cmp"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file decides the input that a client gives to a call that is already running: an answer to the server's
// request, or a task's input. The policy sees both as the inputResponses of a follow-up request.

// decideInput decides inputs for each call that they may belong to. It returns the first refusal, or else a result
// with the inputs as they may go on. Inputs that belong to no allowed call are refused.
func (r *request) decideInput(srv *catalog.Server, calls []*enforce.Result, inputs *jsonval.Value) (result enforce.Result) {
	if len(calls) == 0 {
		calls = []*enforce.Result{{Request: r.describe(srv.Name, "inputResponses")}}
	}
	e := r.Catalog().Engine
	for _, running := range calls {
		call := *running
		call.Request.Receipt = r.Header.Get(headerApproval)
		if call.Passed() {
			result = r.enforcer.DecideInput(r.Ctx, e, call, inputs)
		} else {
			result = r.enforcer.RecordDecision(r.Ctx, e, call.Request, e.DecideInputsWithoutCall(call.Request.Call))
		}
		if !result.Passed() {
			return result
		}
		inputs = cmp.Or(result.Inputs, inputs)
	}
	result.Inputs = inputs
	return result
}

// DecideAnswer returns the answer, perhaps redacted, or an error response in its place.
func (r *request) DecideAnswer(srv *catalog.Server, calls []*enforce.Result, answer wire.Message) wire.Message {
	if !slices.ContainsFunc(answer.Result().Members(), isContent) {
		return answer
	}
	result := r.decideInput(srv, calls, jsonval.NewObject(jsonval.Field(backend.InputKey, answer.Result())))
	if !result.Passed() {
		return (&wire.Error{Code: codesOf(result).code, Message: result.RefusalText()}).Response(answer.ID())
	}
	if decided := result.Inputs.Members()[0].Value; decided != answer.Result() {
		return answer.Set(decided, "result")
	}
	return answer
}

// isContent reports whether a member of an answer may have been written by a person or a model.
func isContent(m jsonval.Member) bool {
	return m.Key != "action" && m.Key != "roots" && m.Key != "_meta" && m.Value.NonNull() != nil
}

// serveAnswer handles the client's response to a question. One that answers no open question goes nowhere.
func (r *request) serveAnswer() backend.Response {
	m, q := r.Message, r.session.questions.take(wire.IDKey(r.Message.ID()))
	if q == nil {
		return backend.Accepted
	}
	if q.answer != nil {
		q.answer <- m
		return backend.Accepted
	}
	if !m.ID().Equal(q.id) {
		m = m.Set(q.id, "id")
	}
	task := relatedTask(m.Result())
	if own, ok := r.backend.TaskID(q.link.Server, task); ok && own != task {
		m = m.Set(jsonval.NewString(own), "result", "_meta", wire.MetaRelatedTask, "taskId")
	}
	return r.backend.Answer(r.Request, q.link, q.conn, r.DecideAnswer(q.link.Server, q.calls, m))
}
