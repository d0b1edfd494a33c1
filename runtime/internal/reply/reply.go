// Package reply writes the JSON responses of the routes that are not MCP.
package reply

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/runtime/internal/budget"
)

func JSON[T any](w http.ResponseWriter, status int, body T) {
	data, err := Encode(body)
	if err != nil {
		Error(w, nil, http.StatusInternalServerError, "the answer could not be encoded")
		return
	}
	Encoded(w, status, data)
}

// Encode and [Encoded] are the two steps of [JSON].
func Encode[T any](body T) ([]byte, error) {
	data, err := json.Marshal(body, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return append(data, '\n'), err
}

func Encoded(w http.ResponseWriter, status int, data []byte) {
	writeHeader(w, status)
	_, _ = w.Write(data) // it fails only if the client has gone
}

func writeHeader(w http.ResponseWriter, status int) {
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
}

// Refuser writes a refusal in the format that a route's clients can read.
type Refuser func(w http.ResponseWriter, r *http.Request, status int, message string)

type problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Error is the [Refuser] for the /v1 routes. The SDKs of model providers can read its format too.
func Error(w http.ResponseWriter, _ *http.Request, status int, message string) {
	SuggestRetry(w, status)
	JSON(w, status, map[string]problem{"error": {Code(status), message}})
}

// Code returns the error code for a status, such as not_found.
func Code(status int) string {
	return strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_")
}

// A statusError is an error that the client caused, or can act on.
type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

// Errorf returns an error that a route may show to its client, with the given HTTP status.
func Errorf(status int, format string, args ...any) error {
	return statusError{status, fmt.Errorf(format, args...)}
}

// Status returns the status of an error from [Errorf] or of a [budget.Refusal], and 0 for any other.
func Status(err error) int {
	if refusal, ok := errors.AsType[*budget.Refusal](err); ok {
		return refusal.Status
	}
	e, _ := errors.AsType[statusError](err)
	return e.status
}

// SuggestRetry adds Retry-After to a response that refuses a request for now, unless it has that header already.
func SuggestRetry(w http.ResponseWriter, status int) {
	temporary := status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
	if temporary && w.Header().Get("Retry-After") == "" {
		w.Header().Set("Retry-After", "1")
	}
}
