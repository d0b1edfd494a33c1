package proxy

import (
	"errors"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

const metaOutput = "mcpfw/output"

var errClientGone = errors.New("the client has gone")

// source returns the call that a server's output is recorded under.
func (r *request) source(srv *server) enforce.Request {
	if r.isCall() {
		return r.subject.Request
	}
	return r.about(srv.name, "")
}

// inspect is inspectAs for what belongs to the request.
func (r *request) inspect(srv *server, e upstream.Event) (frame, bool) {
	return r.inspectAs(enforce.Output{Request: r.source(srv), OnlyFindings: !e.Message.IsResponse() || !lang.IsCall(r.message.Method())}, e)
}

// inspectNews is inspect for what comes beside a response, where news of a task is its tool's output.
func (r *request) inspectNews(l letter, e upstream.Event) (frame, bool) {
	srv := l.from.server
	if method := e.Message.Method(); method == wire.TaskUpdated || method == wire.TaskStatus {
		call, err := r.taskCall(srv, e.Message.Params().Get("taskId").Text())
		if err == nil {
			return r.inspectAs(enforce.Output{Request: call.Request, OnlyFindings: true}, e)
		}
		// It may be ahead of the result that begins the task. But a server with no sessions cannot tell callers apart.
		if !r.isCall() && srv.remote() && !l.conn.HasSession() {
			return frame{Event: e}, false
		}
	}
	return r.inspect(srv, e)
}

// inspectAs is the one way from a server to a client. It reports false for a message that is blocked.
func (r *request) inspectAs(out enforce.Output, e upstream.Event) (frame, bool) {
	m := e.Message
	out.Message = m.Value
	// A response's id is the client's own, and a long one may look like anything.
	const harmless = 8
	if m.IsResponse() && len(m.ID().Literal()) > harmless {
		out.Message = m.With("id", nil)
	}
	raw := wire.Borrow()
	defer raw.Return()
	raw.Bytes = m.Append(raw.Bytes)
	out.Raw = raw.Bytes
	found := r.proxy().options.Enforcer.Inspect(r.ctx, r.config.engine, out)
	f := frame{Event: e, outcome: found.Outcome}
	switch found.Outcome {
	case lang.Clean:
		return f, true
	case lang.Blocked:
		f.Message, f.signals = wire.Message{}, found.Signals
		return f, false
	}
	if found.Value != out.Message {
		if f.Message = (wire.Message{Value: found.Value}); m.IsResponse() {
			f.Message = f.Message.Set(m.ID(), "id")
		}
	}
	f.signals = found.Signals
	return f.labelled(), true
}

// labelled says in _meta what the headers say, which a stdio client cannot see.
func (f frame) labelled() frame {
	for _, body := range []string{"result", "params"} {
		if f.Message.Get(body).Kind() == jsonval.Object {
			f.Message = f.Message.Set(f.label(), body, "_meta", metaOutput)
		}
	}
	return f
}

func (f frame) label() *jsonval.Value {
	return jsonval.NewObject(wire.Text("outcome", string(f.outcome)), jsonval.Field("signals", texts(f.signals)), jsonval.Field("untrusted", jsonval.NewBool(true)))
}

func texts(list []string) *jsonval.Value {
	elems := make([]*jsonval.Value, len(list))
	for i, text := range list {
		elems[i] = jsonval.NewString(text)
	}
	return jsonval.NewArray(elems...)
}

// pass sends the client a notification, a server's request, or only an event's id. What is blocked
// is dropped, and a request that the client cannot be asked is declined.
func (r *request) pass(l letter, e upstream.Event) error {
	f := frame{Event: e}
	if m := e.Message; l.from != nil && m.Value != nil {
		// Only a client that has a way to answer is asked.
		ok := r.out.streams() && (!m.IsRequest() || !r.session.shared || r.session.tunnelled(l.from.server))
		if ok {
			f, ok = r.inspectNews(l, e)
		}
		if f.Message = r.qualify(l.from.server, f.Message); !ok || !r.noteQuestion(letter{l.from, l.conn, m}, f.Message) {
			l.conn.Decline(m)
			f.Message = wire.Message{}
		}
	}
	if f.Message.Value == nil && f.ID == "" && f.Retry == "" {
		return nil
	}
	if f.Message.Value != nil && r.message.Method() == wire.Listen && (l.from == nil || r.session.merged()) {
		f.Message = f.Message.Set(r.message.ID(), "params", "_meta", wire.MetaSubscription)
	}
	if r.out.send(f) != nil {
		return errClientGone
	}
	return nil
}
