// Package reply writes the JSON responses of the routes that are not MCP.
package reply

import (
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func JSON[T any](w http.ResponseWriter, status int, body T) {
	data, err := json.Marshal(body, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		Error(w, nil, http.StatusInternalServerError, "the answer could not be encoded")
		return
	}
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // it fails only if the client has gone
}

// Refuser writes a refusal in the format that a route's clients can read.
type Refuser func(w http.ResponseWriter, r *http.Request, status int, message string)

type problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Error is the Refuser of the API. The SDKs of model providers read it too.
func Error(w http.ResponseWriter, _ *http.Request, status int, message string) {
	code := strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_")
	JSON(w, status, map[string]problem{"error": {code, message}})
}
