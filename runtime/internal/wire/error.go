package wire

import (
	"fmt"
	"net/http"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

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

// An Error is a JSON-RPC error that the gateway makes, with the HTTP status that it travels under.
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

// Response returns the error as the answer to id. An id that could not be read is left out: the
// specification allows no null there, and real clients drop their connection on one.
func (e *Error) Response(id *jsonval.Value) Message {
	if !validID(id) {
		id = nil
	}
	body := jsonval.NewObject(jsonval.Field("code", jsonval.NewInt(int64(e.Code))), Text("message", e.Message), jsonval.Field("data", e.Data))
	return Message{jsonval.NewObject(version, jsonval.Field("id", id), jsonval.Field("error", body))}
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
