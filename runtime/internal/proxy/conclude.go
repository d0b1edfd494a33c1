package proxy

import (
	"errors"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// conclude finishes with a server's response, after whatever its method needs.
func (r *request) conclude(l *link, e upstream.Event) {
	var err error
	result := e.Message.Result()
	if result != nil {
		switch method := r.message.Method(); method {
		case wire.Initialize:
			result, err = r.initialized(l, result)
		case wire.Discover:
			result = r.discovered(l, result)
		case wire.ToolsList, wire.TasksList, wire.PromptsList, wire.ResourcesList, wire.TemplatesList:
			result, err = r.page(l, result)
		case wire.ToolsCall, wire.ResourcesRead, wire.PromptsGet:
			result, err = r.called(l, result)
		case wire.SetLevel, wire.Subscribe, wire.Unsubscribe:
			r.session.remember(l, r.message)
		}
	} else if r.message.Method() == wire.Discover && r.session.shared && !l.server.remote() && l.view.Load() == nil {
		l.retire() // the client will fall back to a session, with a child of its own
	}
	if err != nil {
		r.fail(l.server, err)
		return
	}
	if result != e.Message.Result() {
		e.Message = e.Message.Set(result, "result")
	}
	if f, ok := r.inspect(l.server, e); ok {
		f.Message = r.qualify(l.server, f.Message)
		r.finish(f)
	} else {
		r.block(f)
	}
}

// initialized notes the session that a server has agreed to.
func (r *request) initialized(l *link, result *jsonval.Value) (*jsonval.Value, error) {
	revision := wire.Revision(result.Get("protocolVersion").Text())
	if !revision.Supported() || revision.Stateless() {
		return nil, errors.New("it chose a revision of the protocol that the gateway does not know")
	}
	l.server.speaks(revision)
	// Where an HTTP server keeps no session, the client is given none.
	if !r.session.tunnelled(l.server) || l.conn.HasSession() {
		r.session.greet(r.message.Params().With("protocolVersion", result.Get("protocolVersion")), revision)
	}
	return r.pinnedInstructions(l.server, result), nil
}

// discovered leaves out the revisions that the gateway would refuse.
func (r *request) discovered(l *link, result *jsonval.Value) *jsonval.Value {
	known := keep(result.Get("supportedVersions"), func(v *jsonval.Value) bool { return wire.Revision(v.Text()).Supported() })
	if known != result.Get("supportedVersions") {
		result = result.With("supportedVersions", known)
	}
	return r.pinnedInstructions(l.server, result)
}

// called notes what a call's result promises for later, before the client can act on it.
func (r *request) called(l *link, result *jsonval.Value) (*jsonval.Value, error) {
	if result.Get("resultType").Text() == inputRequired {
		if err := r.proxy().options.Enforcer.ExpectFollowUp(r.ctx, r.subject, present(result.Get("requestState"))); err != nil {
			return nil, errUnrecorded
		}
		return result, nil
	}
	if err := r.claimTask(l.server, result); err != nil {
		return nil, err
	}
	if r.session.merged() {
		r.session.noteLinks(l.server, result)
	}
	if result.Get("cacheScope") != nil {
		result = r.private(result)
	}
	return result, nil
}

var errUnrecorded = errors.New("it has answered, but the gateway's store could not note what the answer begins")

// private keeps a shared cache from handing one caller's answer to another, past the policy.
func (r *request) private(result *jsonval.Value) *jsonval.Value {
	if scope := result.Get("cacheScope"); scope.Text() != "private" && (scope != nil || r.revision.Stateless()) && r.enforced() {
		return result.With("cacheScope", jsonval.NewString("private"))
	}
	return result
}

// keep returns the elements of an array that pass, or the array itself if all do.
func keep(array *jsonval.Value, pass func(*jsonval.Value) bool) *jsonval.Value {
	var kept []*jsonval.Value
	for _, elem := range array.Elems() {
		if pass(elem) {
			kept = append(kept, elem)
		}
	}
	if len(kept) == array.Len() {
		return array
	}
	return jsonval.NewArray(kept...)
}
