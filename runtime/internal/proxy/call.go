package proxy

import (
	"context"
	"net/http"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

const metaSkill = "mcpfw/skill"

// call serves tools/call, resources/read and prompts/get. m has the server's own name for the thing.
func (r *request) call(srv *server, m wire.Message) {
	if err := r.checkCall(srv, m); err != nil {
		r.reject(err)
		return
	}
	for round := 1; m.Value != nil; round++ {
		if round > maxRounds {
			r.fail(srv, errRounds)
			return
		}
		m = r.callOnce(srv, m)
	}
}

func (r *request) checkCall(srv *server, m wire.Message) *wire.Error {
	args, isTool := m.Params().Get("arguments"), m.Method() == wire.ToolsCall
	switch skill, badInputs := m.Meta(metaSkill), checkInputs(m); {
	case m.Name() == "":
		return wire.Errorf(wire.CodeInvalidParams, "params.%s must be a string that is not empty", wire.NameKey(m.Method()))
	case args.Kind() > jsonval.Null && args.Kind() != jsonval.Object:
		return wire.Errorf(wire.CodeInvalidParams, "params.arguments must be an object")
	case badInputs != nil:
		return badInputs
	case skill != nil && skill.Kind() != jsonval.String:
		return wire.Errorf(wire.CodeInvalidParams, "params._meta[%q] must be a string", metaSkill)
	case isTool && lang.IsMethodTool(m.Name()):
		return unknownName("tool", m.Name())
	case isTool && r.header != nil:
		return r.config.params[srv.name+"."+m.Name()].Check(r.header, args, r.revision.Stateless())
	}
	return nil
}

func checkInputs(m wire.Message) *wire.Error {
	if kind := m.Params().Get("inputResponses").Kind(); kind > jsonval.Null && kind != jsonval.Object {
		return wire.Errorf(wire.CodeInvalidParams, "params.inputResponses must be an object")
	}
	return nil
}

func unknownName(kind, name string) *wire.Error {
	return wire.Errorf(wire.CodeInvalidParams, "Unknown %s: %s", kind, plain.Cut(name, 200))
}

// callOnce judges, sends and finishes a call, unless it returns the request for a further round.
func (r *request) callOnce(srv *server, m wire.Message) (next wire.Message) {
	req := r.toJudge(srv, m)
	l, seen, err := r.prepare(srv, m)
	if err != nil {
		r.callUnprepared(srv, req, err)
		return next
	}
	defer func() { l.release() }()
	pins, isTool := r.config.pins(srv.name), m.Method() == wire.ToolsCall
	req.Call.Drifted = isTool && seen.drifted(pins, m.Name())
	if !r.revision.Stateless() && !l.speak(r.revision).Stateless() && (req.RequestState != nil || req.Call.Inputs != nil) {
		req.RequestState = noRound // the server would start the tool again
	}
	req.OnWait, req.EndWait = r.reportWaiting(), []context.Context{r.session.life, clientOf(r.ctx)}
	result := r.proxy().options.Enforcer.Decide(r.ctx, r.config.engine, req)

	if result.Waited {
		r.config = r.proxy().config.Load()
		if result.Passed() {
			// The server may have changed, or restarted, while a person made up their mind.
			again, now, err := r.prepareAgain(srv, m)
			if err != nil {
				r.fail(srv, err)
				return next
			}
			l.release()
			l, seen = again, now
		}
	}
	if !result.Passed() {
		_, pinned := pins.Tools[m.Name()]
		if _, listed := seen.all()[m.Name()]; isTool && seen != nil && pins.Pinned && !pinned && !listed {
			r.reject(unknownName("tool", r.message.Name()))
		} else {
			r.refuse(result)
		}
		return next
	}

	r.subject = result
	sent := rewritten(m, result)
	e, err := r.exchange(l, sent, r.paramHeaders(l, sent, result.Args != nil))
	switch {
	case err != nil:
		r.fail(srv, err)
	case needsInput(e.Message) && !r.revision.Stateless() && l.greeting.Revision.Stateless():
		return r.gatherInput(l, m, e.Message)
	default:
		r.conclude(l, e)
	}
	return next
}

// noRound is a requestState that answers no input_required, since a real one is a string.
var noRound = jsonval.NewObject()

// protocolKeys are the parameters that say how a request travels, not what it asks for.
var protocolKeys = []string{"_meta", "inputResponses", "requestState"}

func (r *request) toJudge(srv *server, m wire.Message) enforce.Request {
	params := m.Params()
	req := r.about(srv.name, m.Name())
	if req.Call.Args = present(params.Get("arguments")); m.Method() != wire.ToolsCall {
		req.Call.Tool, req.Call.Args = srv.name+"."+m.Method(), params
		for _, key := range protocolKeys {
			req.Call.Args = req.Call.Args.With(key, nil)
		}
	}
	req.Call.Skill, req.Call.Inputs = m.Meta(metaSkill).Text(), present(params.Get("inputResponses"))
	req.Receipt, req.RequestState = r.header.Get(headerApproval), present(params.Get("requestState"))
	return req
}

// present takes null for absent.
func present(v *jsonval.Value) *jsonval.Value {
	if v.Kind() == jsonval.Null {
		return nil
	}
	return v
}

// rewritten returns the call as redaction has left it.
func rewritten(m wire.Message, result enforce.Result) wire.Message {
	switch params := result.Args; {
	case params == nil:
	case m.Method() == wire.ToolsCall:
		m = m.Set(params, "params", "arguments")
	default:
		for _, key := range protocolKeys {
			params = params.With(key, m.Params().Get(key))
		}
		m = m.Set(params, "params")
	}
	if result.Inputs != nil {
		m = m.Set(result.Inputs, "params", "inputResponses")
	}
	return m
}

// paramHeaders returns the Mcp-Param headers for a call as it leaves.
func (r *request) paramHeaders(l *link, m wire.Message, redacted bool) http.Header {
	if m.Method() != wire.ToolsCall || !l.server.remote() || !l.speak(r.revision).Stateless() {
		return nil
	}
	args, pins := m.Params().Get("arguments"), r.config.pins(l.server.name)
	if _, pinned := pins.Tools[m.Name()]; pinned && !l.view.Load().drifted(pins, m.Name()) {
		return r.config.params[l.server.name+"."+m.Name()].Headers(r.header, args)
	}
	if !redacted && r.header != nil && r.revision.Stateless() {
		return wire.Params(nil).Headers(r.header, args)
	}
	// Only the live schema says which headers to make, or which of the client's hold what was redacted.
	seen, _ := l.look(r.ctx, r.revision, recheckEvery)
	return seen.all()[m.Name()].params.Headers(nil, args)
}
