package proxy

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
	"github.com/mcpfw/mcpfw/runtime/internal/judge"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
	"github.com/mcpfw/mcpfw/runtime/upstream"
)

const metaDecision = "mcpfw/decision"

// A form is how one kind of refusal is written where it is not a tool's result.
type form struct {
	code      int // with HTTP 200
	rpcStatus int // these two with --errors rpc
	rpcCode   int
}

var (
	formDenied  = form{-31040, http.StatusForbidden, -32040}
	formBlocked = form{-31046, http.StatusBadGateway, -32046}
	forms       = map[judge.Refusal]form{
		judge.NotPinned:  {-31040, http.StatusForbidden, -32044},
		judge.BadSchema:  {-31040, http.StatusBadRequest, wire.CodeInvalidParams},
		judge.Held:       {-31041, http.StatusPreconditionRequired, -32041},
		judge.BadReceipt: {-31043, http.StatusConflict, -32043},
		judge.Expired:    {-31043, http.StatusConflict, -32043},
	}
)

func formOf(result judge.Result) form { return cmp.Or(forms[result.Refusal], formDenied) }

// refuse finishes a request that the policy does not let through.
func (r *request) refuse(result judge.Result) {
	decision := decisionJSON(result.Decision)
	r.finish(r.refusal(formOf(result), result.Text(), decision, jsonval.NewObject(jsonval.Field(metaDecision, decision))))
}

// block finishes a request whose answer may not be shown.
func (r *request) block(found frame) {
	text := "firewall block: the server's answer was withheld (" + strings.Join(found.signals, ", ") + ")."
	if r.subject.Passed() {
		text += " The call itself has run, so do not repeat it; ask for less, or tell the user."
	}
	data := jsonval.NewObject(wire.Text("action", "block"), jsonval.Field("signals", texts(found.signals)), jsonval.Field("untrusted", jsonval.NewBool(true)))
	meta := jsonval.NewObject(jsonval.Field(metaOutput, found.label()))
	if r.subject.Passed() {
		meta = meta.With(metaDecision, decisionJSON(r.subject.Decision))
	}
	f := r.refusal(formBlocked, text, data, meta)
	f.outcome, f.signals = lang.Blocked, found.signals
	r.finish(f)
}

func (r *request) refusal(how form, text string, data, meta *jsonval.Value) frame {
	e := &wire.Error{Status: http.StatusOK, Code: how.code, Message: text, Data: data}
	switch method := r.message.Method(); {
	case r.proxy().options.RPCErrors:
		e.Status, e.Code = how.rpcStatus, how.rpcCode
	case !r.message.IsRequest():
		e.Status = how.rpcStatus // 200 would say that a notification was accepted
	case method == wire.ToolsCall:
		content := jsonval.NewArray(jsonval.NewObject(wire.Text("type", "text"), wire.Text("text", text)))
		return r.own(jsonval.NewObject(jsonval.Field("content", content), jsonval.Field("isError", jsonval.NewBool(true)), jsonval.Field("_meta", meta)))
	}
	return frame{Event: upstream.Event{Message: e.Response(r.message.ID()), Status: e.Status}}
}

func decisionJSON(d lang.Decision) *jsonval.Value {
	d.Args = nil                                                // the client has them, and they may be megabytes
	data, _ := json.Marshal(d, jsontext.AllowInvalidUTF8(true)) // only strings are left
	return jsonval.MustParse(string(data))
}

// The signals of output that is blocked before any detector sees it.
const (
	signalTooLarge   = "oversized"
	signalUnreadable = "unparseable"
)

// fail finishes a request that its server did not answer.
func (r *request) fail(srv *server, err error) {
	if r.ctx.Err() != nil || errors.Is(err, errClientGone) || errors.Is(err, upstream.ErrResumable) && r.placed {
		r.out.finish(frame{})
		return
	}
	r.span.Fail()
	if bad, ok := errors.AsType[*upstream.Unreadable](err); ok {
		signal := signalUnreadable
		if bad.TooLarge {
			signal = signalTooLarge
		}
		srv.log.Warn("output blocked", "error", bad)
		r.proxy().options.Judge.Unreadable(r.ctx, r.config.engine, r.source(srv), signal, bad.Length)
		r.block(frame{outcome: lang.Blocked, signals: []string{signal}})
		return
	}
	// A server that refuses the gateway's own request for its revision would refuse the client's too.
	if refusal, ok := errors.AsType[*upstream.Refusal](err); ok && refusal.Response.Code() == wire.CodeUnknownRevision && !r.session.merged() {
		if f, ok := r.inspect(srv, upstream.Event{Message: refusal.Response.Set(r.message.ID(), "id")}); ok {
			r.finish(f)
			return
		}
	}
	// The cause may quote what the server sent in place of HTTP.
	e := r.failure(srv, err)
	if f, _ := r.inspectAs(judge.Output{Of: r.source(srv), Quiet: true}, upstream.Event{Message: e.Response(nil)}); f.outcome != lang.Clean {
		e = &wire.Error{Status: e.Status, Code: e.Code, Message: "server " + srv.name + ": it failed with words that were withheld (" + strings.Join(f.signals, ", ") + ")"}
	}
	r.reject(e)
}

func (r *request) failure(srv *server, err error) *wire.Error {
	if own, ok := errors.AsType[*wire.Error](err); ok {
		return own
	}
	e := wire.Errorf(wire.CodeInternal, "server %s: %v", srv.name, err)
	if refusal, ok := errors.AsType[*upstream.Refusal](err); ok {
		// Its words have not been inspected, so they go to the log only.
		srv.log.Warn("a request of the gateway's own was refused", "error", err)
		e.Message = fmt.Sprintf("server %s: it refused the gateway's own request with error %d; the gateway's log has more", srv.name, refusal.Response.Code())
	}
	status, hasStatus := errors.AsType[*upstream.StatusError](err)
	switch expired := errors.Is(err, upstream.ErrExpired); {
	case expired && r.session.tunnelled(srv):
		return errNoSession
	case expired:
		e.Message += "; the request was not run, and may be made again"
	case hasStatus && clientsFault(status.Status) && r.session.tunnelled(srv):
		e.Status = status.Status
	// Real clients lose the message of a 502, so a request gets that only if its client branches on status.
	case r.proxy().options.RPCErrors || !r.message.IsRequest():
		e.Status = http.StatusBadGateway
	}
	return e
}

var errNoSession = &wire.Error{Status: http.StatusNotFound, Code: wire.CodeInvalidRequest, Message: "the session has ended; send initialize to begin a new one"}
