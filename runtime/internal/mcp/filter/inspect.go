package filter

import (
	"slices"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// This file inspects what servers send. Every message from a server passes through inspectAs on its way to a client.

const metaOutput = "mcpfw/output"

// outputSource returns the call that a server's output is recorded under.
func (r *request) outputSource(srv *catalog.Server) enforce.Request {
	if r.DecidedCall != nil {
		return r.DecidedCall.Request
	}
	return r.describe(srv.Name, "")
}

// inspect inspects a server's message. A call's response is always logged; other messages only if they have findings.
func (r *request) inspect(srv *catalog.Server, e upstream.Event) Frame {
	isCallResponse := e.Message.IsResponse() && lang.IsCall(r.Message.Method())
	output := enforce.Output{Request: r.outputSource(srv), OnlyFindings: !isCallResponse}
	if result := e.Message.Result(); result != nil && r.DecidedCall != nil && r.DecidedCall.Passed() {
		switch r.Message.Method() {
		case lang.ToolsCall:
			_, taskID := startedTask(result)
			output.IsResponse = taskID == "" && !backend.IsInputRequired(result)
		case lang.TasksResult:
			output.TaskResultAt = []string{"result"}
		case lang.TasksGet:
			output.TaskResultAt = completedResultAt(e.Message, "result")
		}
	}
	return r.markLinks(srv, r.inspectAs(output, e))
}

// inspectAs returns a server's message as the client may see it. If the outcome is Blocked, there is no message.
func (r *request) inspectAs(output enforce.Output, e upstream.Event) Frame {
	m := e.Message
	output.Message = m.Value
	// Do not scan a long response ID: the client chose it, and it may look like a secret.
	const shortID = 8
	if m.IsResponse() && len(m.ID().Literal()) > shortID {
		output.Message = m.With("id", nil)
	}
	output.Original = m.Value

	found := r.enforcer.Inspect(r.Ctx, r.Catalog().Engine, output)
	f := Frame{Event: e, Outcome: found.Outcome, Signals: found.Signals}
	switch {
	case found.Outcome == lang.Clean:
		f.Signals = nil
	case found.Outcome == lang.Blocked:
		f.Message = wire.Message{}
	case found.Value == output.Message:
	case m.IsResponse():
		f.Message = wire.Message{Value: found.Value}.Set(m.ID(), "id")
	default:
		f.Message = wire.Message{Value: found.Value}
	}
	return f.labelled()
}

// labelled returns the frame with its findings added to _meta, since a stdio client has no headers to read them from.
func (f Frame) labelled() Frame {
	if f.Outcome == "" || f.Outcome == lang.Clean {
		return f
	}
	for _, body := range []string{"result", "params"} {
		if f.Message.Get(body).Kind() == jsonval.Object {
			f.Message = f.Message.Set(f.label(), body, "_meta", metaOutput)
		}
	}
	return f
}

func (f Frame) label() *jsonval.Value {
	return f.describe(jsonval.TextField("outcome", string(f.Outcome)))
}

func (f Frame) describe(what jsonval.Member) *jsonval.Value {
	return jsonval.NewObject(what).With("signals", jsonval.NewStrings(f.Signals)).With("untrusted", jsonval.NewBool(true))
}

func (r *request) OpenStream() error { return r.client.Send(Frame{}) }

// ForwardToClient implements [backend.Filter]. If a server's request cannot be forwarded, the gateway answers it.
func (r *request) ForwardToClient(m session.ServerMessage) error {
	f := Frame{Event: m.Event}
	switch {
	case m.Message.Value == nil:
	case m.Link == nil:
		f.Message = r.backend.RewriteIDs(r.Request, nil, m.Message)
	default:
		f = r.admitServerMessage(m)
		if f.Message.Value == nil {
			m.Conn.Decline(m.Message)
		}
	}
	if f.Message.Value == nil && f.ID == "" && f.Retry == "" {
		return nil
	}
	if err := r.client.Send(f); err != nil {
		return backend.ErrClientGone
	}
	return nil
}

// admitServerMessage inspects a server's notification or request. The frame has no message if it must not be forwarded.
func (r *request) admitServerMessage(m session.ServerMessage) Frame {
	srv, dropped := m.Link.Server, Frame{Event: upstream.Event{ID: m.ID, Retry: m.Retry}}
	if !r.CanStream || m.Message.IsRequest() && !m.Link.ClientAnswers {
		return dropped
	}
	output := enforce.Output{Request: r.outputSource(srv), OnlyFindings: true}
	if method := m.Message.Method(); method == lang.TaskUpdated || method == lang.TaskStatus {
		// A task's status is output of the tool that started it. It may arrive before the task's owner is recorded.
		if call, err := r.callThatStartedTask(srv, m.Message.Params().Get("taskId").Text()); err == nil {
			output.Request, output.TaskResultAt = call.Request, completedResultAt(m.Message, "params")
		} else if r.DecidedCall == nil && !m.Conn.OneStream() && !m.Conn.HasSession() {
			return dropped // A server without sessions cannot tell callers apart, so the task may be another caller's.
		}
	}
	f := r.markLinks(srv, r.inspectAs(output, m.Event))
	if f.Outcome == lang.Blocked {
		return dropped
	}
	f.Message = r.backend.RewriteIDs(r.Request, srv, f.Message)
	if err := r.trackQuestion(m, f.Message); err != nil {
		return dropped
	}
	return f
}

func (r *request) InspectPart(srv *catalog.Server, part *jsonval.Value) *jsonval.Value {
	if method := r.Message.Method(); method == lang.Initialize || method == lang.Discover {
		part = r.Catalog().PinInstructions(r.session.Caller, srv, part)
	}
	f := r.inspect(srv, upstream.Event{Message: wire.NewResult(jsonval.NewInt(0), part)})
	if f.Outcome == lang.Blocked {
		srv.Log.Warn("left out of a merged answer, because its output was blocked", "signals", f.Signals)
		f.Outcome = lang.Redacted // The other servers' parts are still delivered.
	}
	if r.parts.Outcome != lang.Redacted && f.Outcome != lang.Clean {
		r.parts.Outcome = f.Outcome
	}
	r.parts.Signals = slices.Compact(slices.Sorted(slices.Values(append(r.parts.Signals, f.Signals...))))
	return f.Message.Result()
}

func (r *request) FilterList(srv *catalog.Server, list *jsonval.Value, tools *catalog.Listing) *jsonval.Value {
	switch r.Message.Method() {
	case lang.ToolsList:
		offered := list.Filter(func(tool *jsonval.Value) bool {
			return !wire.HasCaseCollision(tool, "name") &&
				r.Catalog().Offers(r.Identity, srv.Name, tool.Get("name").Text(), tools)
		})
		r.hidTools = r.hidTools || offered != list
		pins := r.Catalog().Pins(srv.Name)
		return offered.MapChildren(func(tool jsonval.Member) jsonval.Member {
			definition := tools.WithPinnedText(pins, tool.Value)
			// A client refuses a result that does not fit the schema, and a marker is a string whatever it replaces.
			if definition.Get("outputSchema") != nil && r.Catalog().Hides(r.Identity, srv.Name, definition.Get("name").Text()) {
				definition, r.hidTools = definition.With("outputSchema", nil), true
			}
			return jsonval.Field(tool.Key, definition)
		})
	case lang.TasksList:
		return list.Filter(func(task *jsonval.Value) bool { return r.CheckTask(srv, task.Get("taskId").Text()) == nil })
	}
	return list
}

func (r *request) AddNotice(srv *catalog.Server, list *jsonval.Value, tools *catalog.Listing) *jsonval.Value {
	if r.Message.Method() != lang.ToolsList {
		return list
	}
	notice := r.Catalog().Notice(r.Identity, srv.Name, tools)
	if notice == "" {
		return list
	}
	r.hidTools = true
	return jsonval.NewArray(append(list.Elems(), catalog.NoticeDefinition(notice))...)
}
