package proxy

import (
	"cmp"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file judges what a client supplies to a call that is already running at its server: an
// answer to the server's request, or a task's input. Both count as a later round's inputResponses.

// judgeInput judges inputs as a round of each call that they may be for. The result is the first
// refusal, or else a pass with the inputs as they may go on. An input that is for no call is refused.
func (r *request) judgeInput(srv *server, calls []enforce.Result, inputs *jsonval.Value) (result enforce.Result) {
	if len(calls) == 0 {
		calls = []enforce.Result{{Request: r.about(srv.name, "inputResponses")}}
	}
	j, e := r.proxy().options.Enforcer, r.config.engine
	for _, call := range calls {
		if call.Request.Receipt = r.header.Get(headerApproval); call.Passed() {
			result = j.DecideInput(r.ctx, e, call, inputs)
		} else {
			result = j.RecordDecision(r.ctx, e, call.Request, e.OrphanInputs(call.Request.Call))
		}
		if !result.Passed() {
			return result
		}
		inputs = cmp.Or(result.Inputs, inputs)
	}
	result.Inputs = inputs
	return result
}

// judgeAnswer returns what a server gets for a client's response: that, perhaps redacted, or a refusal.
func (r *request) judgeAnswer(srv *server, calls []enforce.Result, response wire.Message) wire.Message {
	if !slices.ContainsFunc(response.Result().Members(), hasContent) {
		return response
	}
	result := r.judgeInput(srv, calls, jsonval.NewObject(jsonval.Field(questionKey, response.Result())))
	if !result.Passed() {
		return (&wire.Error{Code: formOf(result).code, Message: result.RefusalText()}).Response(response.ID())
	}
	if judged := result.Inputs.Members()[0].Value; judged != response.Result() {
		return response.Set(judged, "result")
	}
	return response
}

// hasContent reports whether a member of an answer may be a person's or a model's words.
func hasContent(m jsonval.Member) bool {
	return m.Key != "action" && m.Key != "roots" && m.Key != "_meta" && present(m.Value) != nil
}

func (r *request) isCall() bool { return r.subject.Request.Call.Tool != "" }

// begin notes that a call is at the server, until end.
func (l *link) begin(r *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = append(l.running, r)
}

func (l *link) end(r *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.running, r)
	l.running = slices.Delete(l.running, i, i+1)
}

// otherCalls returns the calls beside r's own that a server's request, which came to r, may be for.
// Only an HTTP server says which it is, by asking on that call's stream.
func (r *request) otherCalls(l *link) (calls []enforce.Result) {
	if r.isCall() && l.server.remote() {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, other := range l.running {
		if other != r {
			calls = append(calls, other.subject)
		}
	}
	return calls
}
