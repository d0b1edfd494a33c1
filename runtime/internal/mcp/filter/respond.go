package filter

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// respond finishes the request with what the backend has returned.
func (r *request) respond(response backend.Response) {
	switch {
	case response.Rejection != nil:
		r.client.Reject(response.Rejection)
	case response.Err != nil:
		r.fail(response.Server, response.Err)
	case response.Event.Message.Value != nil:
		r.deliver(response.Server, response.Event)
	case response.Result != nil:
		f := Frame{Event: upstream.Event{Message: r.NewResult(response.Result)}}
		if response.Merged {
			f.Outcome, f.Signals = cmp.Or(r.parts.Outcome, lang.Clean), r.parts.Signals
		}
		r.client.Finish(f.labelled())
	default:
		r.client.Finish(Frame{Event: response.Event})
	}
}

// deliver finishes with a server's response, unless inspection blocks it.
func (r *request) deliver(srv *catalog.Server, e upstream.Event) {
	if result := e.Message.Result(); result != nil {
		if lang.IsCall(r.Message.Method()) {
			if err := expectFollowUpOrTask(r, srv, result); err != nil {
				r.fail(srv, err)
				return
			}
		}
		if changed := withPinsAndCacheScope(r, srv, result); changed != result {
			e.Message = e.Message.Set(changed, "result")
		}
	}
	f := r.inspect(srv, e)
	if f.Outcome == lang.Blocked {
		r.block(f, nil)
		return
	}
	f.Message = escapeState(r.backend.RewriteIDs(r.Request, srv, f.Message))
	r.client.Finish(f)
}

// withPinsAndCacheScope puts the pinned instructions into a handshake's result. It also marks a result that depends on
// the policy as private, so that a shared cache cannot hand one caller's result to another.
func withPinsAndCacheScope(r *request, srv *catalog.Server, result *jsonval.Value) *jsonval.Value {
	scope, private := result.Get("cacheScope"), false
	switch method := r.Message.Method(); {
	case method == lang.Initialize, method == lang.Discover:
		return r.Catalog().PinInstructions(r.session.Caller, srv, result)
	case method == lang.ToolsList:
		dependsOnCaller := r.hidTools || len(r.Catalog().Engine.Document().Callers) > 0
		private = dependsOnCaller && (scope != nil || r.Revision.Stateless())
	case lang.IsCall(method):
		private = scope != nil && !backend.IsInputRequired(result)
	}
	if private && scope.Text() != "private" && enforced(r) {
		return result.With("cacheScope", jsonval.NewString("private"))
	}
	return result
}

var errNoStore = errors.New("its sign-in cannot be read, as the gateway's state store is unavailable; try again later")

// fail finishes a request that its server did not answer.
func (r *request) fail(srv *catalog.Server, err error) {
	if r.NeedsNoResponse(err) {
		r.client.Finish(Frame{})
		return
	}
	if needed, ok := errors.AsType[*signin.NeededError](err); ok {
		r.refuseForSignIn(srv, needed)
		return
	}
	r.span.Fail()
	if unreadable, ok := errors.AsType[*upstream.UnreadableError](err); ok {
		srv.Log.Warn("output blocked", "error", unreadable)
		r.enforcer.RecordUnreadableOutput(r.Ctx, r.Catalog().Engine, r.outputSource(srv),
			unreadable.Signal, unreadable.Cause, unreadable.Length)
		r.block(Frame{Outcome: lang.Blocked, Signals: []string{unreadable.Signal}}, unreadable)
		return
	}
	if _, refused := errors.AsType[*budget.Refusal](err); refused {
		r.client.Reject(wire.ErrorFor(err))
		return
	}
	if errors.Is(err, store.ErrUnavailable) {
		err = errNoStore // The database's words may name its host and user. The store has logged them.
	}
	response := r.backend.Explain(r.Request, srv, err)
	if e := response.Rejection; e != nil {
		// The error may quote the server's bytes, such as a malformed HTTP response, so it is inspected too.
		output := enforce.Output{Request: r.outputSource(srv), OnlyFindings: true}
		f := r.inspectAs(output, upstream.Event{Message: e.Response(nil)})
		if f.Outcome != lang.Clean {
			const withheld = "server %s: it failed with words that were withheld (%s)"
			message := fmt.Sprintf(withheld, srv.Name, strings.Join(f.Signals, ", "))
			response.Rejection = &wire.Error{Status: e.Status, Code: e.Code, Message: message}
		}
	}
	r.respond(response)
}

const metaDecision = "mcpfw/decision"

// errorCodes say how one kind of refusal is written as a JSON-RPC error.
type errorCodes struct {
	code      int // by default, with HTTP 200
	rpcStatus int // with --errors rpc
	rpcCode   int
}

var (
	deniedCodes  = errorCodes{-31040, http.StatusForbidden, -32040}
	blockedCodes = errorCodes{-31046, http.StatusBadGateway, -32046}
	refusalCodes = map[enforce.Refusal]errorCodes{
		enforce.NotPinned:      {-31040, http.StatusForbidden, -32044},
		enforce.InvalidArgs:    {-31040, http.StatusBadRequest, wire.CodeInvalidParams},
		enforce.Held:           {-31041, http.StatusPreconditionRequired, -32041},
		enforce.InvalidReceipt: {-31043, http.StatusConflict, -32043},
		enforce.Expired:        {-31043, http.StatusConflict, -32043},
	}
)

func codesOf(result enforce.Result) errorCodes {
	return cmp.Or(refusalCodes[result.Refusal], deniedCodes)
}

// refuse finishes a request that the policy does not let through.
func (r *request) refuse(result enforce.Result) {
	decision := decisionJSON(result.Decision)
	meta := jsonval.NewObject(jsonval.Field(metaDecision, decision))
	r.client.Finish(Frame{Event: refusal(r, codesOf(result), result.RefusalText(), decision, meta)})
}

// block finishes a request whose response may not be shown. unreadable is nil if a detector has blocked it.
func (r *request) block(f Frame, unreadable *upstream.UnreadableError) {
	text := "firewall block: the server's answer was withheld (" + engine.DescribeSignals(f.Signals) + ")"
	advice := "tell the user"
	if unreadable != nil {
		text += ": " + unreadable.Cause
		if unreadable.TooLarge() {
			advice = "ask for less, or tell the user"
		}
	}
	text += "."
	meta := jsonval.NewObject(jsonval.Field(metaOutput, f.label()))
	if r.DecidedCall != nil && r.DecidedCall.Passed() {
		text += " The call itself has run, so do not repeat it; " + advice + "."
		meta = meta.With(metaDecision, decisionJSON(r.DecidedCall.Decision))
	}
	f.Event = refusal(r, blockedCodes, text, f.describe(jsonval.TextField("action", "block")), meta)
	r.client.Finish(f)
}

// refusal returns the response to a refused request. For a tools/call it is a result with isError, so that the model
// reads the reason. For other methods, or with --errors rpc, it is a JSON-RPC error.
func refusal(r *request, codes errorCodes, text string, errorData, resultMeta *jsonval.Value) upstream.Event {
	e := &wire.Error{Status: http.StatusOK, Code: codes.code, Message: text, Data: errorData}
	switch {
	case r.session.filter.options.RPCErrors:
		e.Status, e.Code = codes.rpcStatus, codes.rpcCode
	case !r.Message.IsRequest():
		e.Status = codes.rpcStatus // 200 would say that a notification was accepted.
	case r.Message.Method() == lang.ToolsCall:
		return upstream.Event{Message: r.NewResult(jsonval.NewObject(
			jsonval.Field("content", textContent(text)),
			jsonval.Field("isError", jsonval.NewBool(true)),
			jsonval.Field("_meta", resultMeta)))}
	}
	return upstream.Event{Message: e.Response(r.Message.ID()), Status: e.Status}
}

func textContent(text string) *jsonval.Value {
	return jsonval.NewArray(jsonval.NewObject(jsonval.TextField("type", "text"), jsonval.TextField("text", text)))
}

func decisionJSON(d lang.Decision) *jsonval.Value {
	// Leave out the arguments: the client has them, they may be megabytes, and only they can make marshalling fail.
	d.Args = nil
	data, _ := json.Marshal(d, jsontext.AllowInvalidUTF8(true))
	return jsonval.MustParse(string(data))
}
