package proxy

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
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
	forms       = map[enforce.Refusal]form{
		enforce.NotPinned:      {-31040, http.StatusForbidden, -32044},
		enforce.InvalidArgs:    {-31040, http.StatusBadRequest, wire.CodeInvalidParams},
		enforce.Held:           {-31041, http.StatusPreconditionRequired, -32041},
		enforce.InvalidReceipt: {-31043, http.StatusConflict, -32043},
		enforce.Expired:        {-31043, http.StatusConflict, -32043},
	}
)

func formOf(result enforce.Result) form { return cmp.Or(forms[result.Refusal], formDenied) }

// refuse finishes a request that the policy does not let through.
func (r *request) refuse(result enforce.Result) {
	decision := decisionJSON(result.Decision)
	r.finish(r.refusal(formOf(result), result.RefusalText(), decision, jsonval.NewObject(jsonval.Field(metaDecision, decision))))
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
