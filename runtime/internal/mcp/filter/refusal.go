package filter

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

// block finishes a request whose response may not be shown.
func (r *request) block(f Frame) {
	text := "firewall block: the server's answer was withheld (" + strings.Join(f.Signals, ", ") + ")."
	meta := jsonval.NewObject(jsonval.Field(metaOutput, f.label()))
	if r.DecidedCall != nil && r.DecidedCall.Passed() {
		text += " The call itself has run, so do not repeat it; ask for less, or tell the user."
		meta = meta.With(metaDecision, decisionJSON(r.DecidedCall.Decision))
	}
	f.Event = refusal(r, blockedCodes, text, f.describe(jsonval.TextField("action", "block")), meta)
	r.client.Finish(f)
}

// refusal is by default a tool's error result, which a model gets to read. Otherwise it is a JSON-RPC error.
func refusal(r *request, codes errorCodes, text string, errorData, resultMeta *jsonval.Value) upstream.Event {
	e := &wire.Error{Status: http.StatusOK, Code: codes.code, Message: text, Data: errorData}
	switch {
	case r.session.filter.options.RPCErrors:
		e.Status, e.Code = codes.rpcStatus, codes.rpcCode
	case !r.Message.IsRequest():
		e.Status = codes.rpcStatus // 200 would say that a notification was accepted.
	case r.Message.Method() == lang.ToolsCall:
		return upstream.Event{Message: r.NewResult(jsonval.NewObject(
			jsonval.Field("content", jsonval.NewArray(jsonval.NewObject(jsonval.TextField("type", "text"), jsonval.TextField("text", text)))),
			jsonval.Field("isError", jsonval.NewBool(true)),
			jsonval.Field("_meta", resultMeta)))}
	}
	return upstream.Event{Message: e.Response(r.Message.ID()), Status: e.Status}
}

func decisionJSON(d lang.Decision) *jsonval.Value {
	// The client has the arguments, and they may be megabytes. Without them, marshalling cannot fail.
	d.Args = nil
	data, _ := json.Marshal(d, jsontext.AllowInvalidUTF8(true))
	return jsonval.MustParse(string(data))
}
