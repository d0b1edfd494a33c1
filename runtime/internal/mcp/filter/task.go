package filter

import (
	"cmp"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// serveTask handles a request about one task. Its response is inspected as the output of the task's tool.
func (r *request) serveTask(srv *catalog.Server, m wire.Message) {
	call, err := r.findTask(srv, m.Name())
	if err = cmp.Or(err, checkObject(m, "inputResponses")); err != nil {
		r.client.Reject(err)
		return
	}
	if inputs := wire.NonNull(m.Params().Get("inputResponses")); inputs != nil {
		result := r.decideInput(srv, []*enforce.Result{call}, inputs)
		if !result.Passed() {
			r.refuse(result)
			return
		}
		if result.Inputs != inputs {
			m = m.Set(result.Inputs, "params", "inputResponses")
		}
	}
	r.Call = call
	r.respond(r.backend.Serve(r.Request, srv, m))
}

func (r *request) findTask(srv *catalog.Server, id string) (*enforce.Result, *wire.Error) {
	return r.session.filter.tasks.find(r.Ctx, srv, r.describe(srv.Name, ""), id)
}

func (r *request) CheckTask(srv *catalog.Server, id string) *wire.Error {
	_, err := r.findTask(srv, id)
	return err
}

// relatedTask returns the task that parameters, or a result, say they belong to.
func relatedTask(body *jsonval.Value) string {
	return body.Get("_meta").Get(wire.MetaRelatedTask).Get("taskId").Text()
}

// checkRelatedTask removes a request's claim to belong to a task, unless the task is the caller's. A server may put
// what comes of the request among that task's messages.
func (r *request) checkRelatedTask(srv *catalog.Server, m wire.Message) wire.Message {
	if m.Meta(wire.MetaRelatedTask) == nil {
		return m
	}
	var related *jsonval.Value
	if id, ok := r.backend.TaskID(srv, relatedTask(m.Params())); ok && r.CheckTask(srv, id) == nil {
		related = jsonval.NewObject(wire.Text("taskId", id))
	}
	return m.Set(related, "params", "_meta", wire.MetaRelatedTask)
}
