// Package wire is MCP's wire format: strict JSON-RPC, the headers that mirror a body, event
// streams and stdio lines. Start with [Input] and [Message].
package wire

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
)

// A Message is one JSON-RPC message. It keeps its original bytes until it is edited. The zero value is no message.
type Message struct{ *jsonval.Value }

// ID returns nil for a notification, and for an error about a request that could not be read.
func (m Message) ID() *jsonval.Value { return m.Get("id") }

// Method is empty in a response.
func (m Message) Method() string { return m.Get("method").Text() }

func (m Message) Params() *jsonval.Value { return m.Get("params") }

// Meta returns a member of params._meta.
func (m Message) Meta(key string) *jsonval.Value { return m.Params().Get("_meta").Get(key) }

// Result returns nil unless the message is a successful response.
func (m Message) Result() *jsonval.Value { return m.Get("result") }

// Code returns an error response's code, and 0 for any other message.
func (m Message) Code() int {
	code, _ := m.Get("error").Get("code").Int()
	return int(code)
}

// IsRequest reports whether the message needs a response.
func (m Message) IsRequest() bool { return m.Method() != "" && m.ID() != nil }

func (m Message) IsResponse() bool { return m.Value != nil && m.Get("method") == nil }

// Set returns the message with the member at the path of keys set to the value or, if the value is nil, removed.
func (m Message) Set(value *jsonval.Value, keys ...string) Message {
	return Message{m.WithPath(value, keys...)}
}

var versionMember = jsonval.Field("jsonrpc", jsonval.NewString("2.0"))

// NewRequest returns a request or, with no id, a notification.
func NewRequest(id *jsonval.Value, method string, params *jsonval.Value) Message {
	return Message{jsonval.NewObject(
		versionMember, jsonval.Field("id", id), jsonval.TextField("method", method), jsonval.Field("params", params))}
}

func NewResult(id, result *jsonval.Value) Message {
	return Message{jsonval.NewObject(versionMember, jsonval.Field("id", id), jsonval.Field("result", result))}
}

// IDKey returns a map key for an ID or a progress token. 1 and 1.0 have the same key, and "1" has another.
func IDKey(id *jsonval.Value) string { return string(id.Canonical()) }

const maxIDLength = 1024

func validID(id *jsonval.Value) bool {
	return (id.Kind() == jsonval.String || id.Kind() == jsonval.Number) && len(id.Literal()) <= maxIDLength
}

// Parse reads one message, as [Input.ParseJSON] does. It refuses input that different parsers could read differently, such
// as a duplicate key. The error never quotes the data. [ScanEnvelope] finds the ID of a refused message.
func (in Input) Parse(ctx context.Context, data []byte) (Message, error) {
	return in.ParseString(ctx, asString(data))
}

// ParseString is [Input.Parse] for a string.
func (in Input) ParseString(ctx context.Context, text string) (Message, error) {
	v, err := in.parse(ctx, text, func(v *jsonval.Value) error {
		if problem := envelopeProblem(Message{v}); problem != "" {
			return errors.New(problem)
		}
		return nil
	})
	if err != nil {
		return Message{}, err
	}
	return Message{v}, nil
}

// ErrorFor returns the error for a client whose message could not be parsed or admitted.
func ErrorFor(cause error) *Error {
	if refusal, ok := errors.AsType[*budget.Refusal](cause); ok {
		return &Error{Status: refusal.Status, Code: CodeInternal, Message: refusal.Error()}
	}
	if _, ok := errors.AsType[*jsonval.SyntaxError](cause); ok {
		return Errorf(CodeParse, "%v", cause)
	}
	return Errorf(CodeInvalidRequest, "%v", cause)
}

var (
	envelopeKeys = []string{"jsonrpc", "id", "method", "params", "result", "error"}
	paramsKeys   = []string{
		"name", "arguments", "uri", "_meta", "inputResponses", "requestState", "taskId", "task", "cursor", "requestId",
		"notifications", "ref",
	}
)

func envelopeProblem(m Message) string {
	id, params, failure := m.ID(), m.Params(), m.Get("error")
	switch {
	case m.Kind() == jsonval.Array:
		return "batches are not supported; send one message at a time"
	case m.Kind() != jsonval.Object:
		return "a message must be a JSON object"
	case HasCaseCollision(m.Value, envelopeKeys...):
		return "a key of the message differs from another, or from one of JSON-RPC's, only in letter case"
	case m.Get("jsonrpc").Text() != "2.0":
		return `"jsonrpc" must be "2.0"`
	case id != nil && !validID(id) && (id.Kind() != jsonval.Null || failure == nil):
		return fmt.Sprintf(`"id" must be a number or a string, of at most %d bytes`, maxIDLength)
	case m.IsResponse() && (m.Result() == nil) == (failure == nil):
		return `a message must have one of "method", "result" and "error"`
	case m.IsResponse() && failure != nil && failure.Kind() != jsonval.Object:
		return `"error" must be an object`
	case m.IsResponse() && failure == nil && id == nil:
		return `a result must have an "id"`
	case m.IsResponse():
		return ""
	case m.Method() == "":
		return `"method" must be a string that is not empty`
	case m.Result() != nil || failure != nil:
		return `a message must have only one of "method", "result" and "error"`
	case params != nil && params.Kind() != jsonval.Object && params.Kind() != jsonval.Null:
		return `"params" must be an object`
	case HasCaseCollision(params, paramsKeys...):
		return `a key of "params" differs from another, or from one of the protocol's, only in letter case`
	}
	return ""
}

// HasCaseCollision reports whether an object has a key that differs only in letter case from another of its keys, or
// from a key in `known`. Some parsers, such as Go's encoding/json, would confuse the two.
func HasCaseCollision(object *jsonval.Value, known ...string) bool {
	var others map[string]bool
	for _, m := range object.Members() {
		if slices.Contains(known, m.Key) {
			continue
		}
		folded := foldCase(m.Key)
		if others[folded] || slices.ContainsFunc(known, func(key string) bool { return foldCase(key) == folded }) {
			return true
		}
		if others == nil {
			others = map[string]bool{}
		}
		others[folded] = true
	}
	return false
}

// foldCase merges all letters that any common parser treats as equal: ſ and s, the Kelvin sign and k, and ı, İ and i.
func foldCase(key string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, key)
}

// The error codes of JSON-RPC and of the specification.
const (
	CodeParse             = -32700
	CodeInvalidRequest    = -32600
	CodeUnknownMethod     = -32601
	CodeInvalidParams     = -32602
	CodeInternal          = -32603
	CodeHeaderMismatch    = -32020
	CodeMissingCapability = -32021
	CodeUnknownRevision   = -32022
	CodeUnknownResource   = -32002 // of the session-based revisions only
)

// An Error is a JSON-RPC error that the gateway makes, and the HTTP status to send it with.
type Error struct {
	Status  int
	Code    int
	Message string
	Data    *jsonval.Value
}

// Errorf returns an error with its code's usual status.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Status: StatusOf(code), Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Response returns the error as a response with the given ID. If the ID is nil or invalid, it leaves `id` out, because
// the specification forbids a null ID, and real clients drop their connection if they get one.
func (e *Error) Response(id *jsonval.Value) Message {
	if !validID(id) {
		id = nil
	}
	code := jsonval.NewInt(int64(e.Code))
	body := jsonval.NewObject(jsonval.Field("code", code), jsonval.TextField("message", e.Message)).With("data", e.Data)
	return Message{jsonval.NewObject(versionMember, jsonval.Field("id", id), jsonval.Field("error", body))}
}

// StatusOf returns the HTTP status that revision 2026-07-28 gives a response with this code.
func StatusOf(code int) int {
	switch code {
	case CodeUnknownMethod:
		return http.StatusNotFound
	case CodeParse, CodeInvalidRequest, CodeInvalidParams, CodeHeaderMismatch, CodeMissingCapability, CodeUnknownRevision:
		return http.StatusBadRequest
	}
	return http.StatusOK
}
