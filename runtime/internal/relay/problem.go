package relay

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
)

// The codes of a policy's refusals.
const (
	codeBlocked = "firewall_blocked"
	codePending = "firewall_approval_pending"
)

// A problem is a refusal or a failure, as the error object that the SDKs of both providers read.
type problem struct {
	status   int
	Type     string    `json:"type"`
	Code     string    `json:"code"`
	Message  string    `json:"message"`
	Param    *string   `json:"param"`
	Metadata *metadata `json:"metadata,omitzero"`
}

type metadata struct {
	lang.Decision
	Tool string `json:"tool,omitempty"`
	// ApprovalIDs lists every approval that a held answer waits for.
	ApprovalIDs []string `json:"approval_ids,omitempty"`
}

var errorTypes = map[int]string{
	http.StatusUnauthorized:          "authentication_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
}

func fault(status int, format string, args ...any) *problem {
	p := &problem{status: status, Type: errorTypes[status], Message: "mcpfw: " + fmt.Sprintf(format, args...)}
	p.Code = strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_")
	if status >= http.StatusInternalServerError {
		p.Type = "api_error"
	} else if p.Type == "" {
		p.Type = "invalid_request_error"
	}
	return p
}

func storeDown() *problem {
	return fault(http.StatusServiceUnavailable, "the gateway's state store is unavailable, and nothing runs unrecorded; try again later")
}

// ruled is the problem for a refusal by policy. Some SDKs show only the message, so it repeats the code.
func ruled(code, message string, r enforce.Result) *problem {
	if r.Refusal == enforce.StoreUnavailable {
		return storeDown()
	}
	p := fault(http.StatusBadRequest, "")
	r.Args = nil
	p.Code, p.Message, p.Metadata = code, message+" ["+code+"]", &metadata{Decision: r.Decision, Tool: r.Request.Call.Tool}
	return p
}

func (p *problem) value() *jsonval.Value {
	data, _ := json.Marshal(p, jsontext.AllowInvalidUTF8(true)) // only texts, which cannot fail
	return jsonval.MustParse(string(data))
}

func (p *problem) write(w http.ResponseWriter) {
	if p.status < http.StatusInternalServerError && p.status != http.StatusTooManyRequests {
		w.Header().Set("X-Should-Retry", "false")
	}
	reply.JSON(w, p.status, jsonval.NewObject(jsonval.Field("type", jsonval.NewString("error")), jsonval.Field("error", p.value())))
}

// Refuse is the relay's [reply.Refuser].
func Refuse(w http.ResponseWriter, _ *http.Request, status int, message string) {
	fault(status, "%s", message).write(w)
}

// refuse tells the client, within its stream if that has begun.
func (x *exchange) refuse(p *problem) {
	if x.events == nil {
		p.write(x.w)
		return
	}
	_ = x.events.Write(wireEvent(x.api.ErrorEvent(p.value()))) // a client that left needs no answer
}
