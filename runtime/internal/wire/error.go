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

// Response returns the error as the response to id. It leaves out an ID that could not be read, because the
// specification allows no null there, and real clients drop their connection if they get one.
func (e *Error) Response(id *jsonval.Value) Message {
	if !validID(id) {
		id = nil
	}
	code := jsonval.NewInt(int64(e.Code))
	body := jsonval.NewObject(jsonval.Field("code", code), jsonval.TextField("message", e.Message), jsonval.Field("data", e.Data))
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
