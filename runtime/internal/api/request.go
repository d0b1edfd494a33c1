package api

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/callfile"
	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// input reads a request's body within its caller's budget.
func (a *API) input(r *http.Request, limit int) wire.Input {
	return wire.Input{MaxBytes: limit, JSON: a.Limits, Account: a.Budget.Account(auth.From(r.Context()).Owner())}
}

func (a *API) readBody(r *http.Request, limit int) ([]byte, error) {
	data, err := a.input(r, limit).ReadAll(r.Context(), r.Body, r.ContentLength)
	switch {
	case errors.Is(err, wire.ErrTooLarge):
		return nil, reply.Errorf(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d bytes", limit)
	case err != nil && reply.Status(err) == 0:
		return nil, badRequestf("the body did not arrive whole, or not in time")
	}
	return data, err
}

// readObject reads a JSON object that has only known fields. An empty body reads as an empty object.
func (a *API) readObject(r *http.Request, known ...string) (*jsonval.Value, error) {
	data, err := a.readBody(r, a.MaxBodyBytes)
	if err != nil || len(data) == 0 {
		return jsonval.NewObject(), err
	}
	body, err := a.input(r, a.MaxBodyBytes).ParseJSON(r.Context(), data)
	if err != nil {
		return nil, badRequestf("read the body: %w", err)
	}
	return body, checkFields(body, known)
}

// checkFields refuses unknown fields. Otherwise a misspelled `args` would get the call decided without its arguments.
func checkFields(object *jsonval.Value, known []string) error {
	if object.Kind() != jsonval.Object {
		return badRequestf("send a JSON object; its fields are %s", strings.Join(known, ", "))
	}
	for _, m := range object.Members() {
		if !slices.Contains(known, m.Key) {
			return unknownError("field", m.Key, known)
		}
	}
	return nil
}

func unknownError(what, name string, known []string) error {
	hint := spell.Hint(name, known)
	if hint == "" && len(known) > 0 {
		hint = "; use " + strings.Join(known, ", ")
	}
	return badRequestf("unknown %s %q%s", what, plain.Cut(name, 64), hint)
}

var callFields = []string{
	"tool", "args", "surface", "skill", "destination", "caller", "run", "cwd", "home", "project", "cost_cents", "at",
	"subject", "claims", "answers", "prompt",
}

func callFieldsWith(more ...string) []string { return slices.Concat(callFields, more) }

// parseCall parses a call and its prompt from an object that has passed [checkFields]. It ignores `at` and `answers`.
func parseCall(object *jsonval.Value) (call lang.Call, prompt string, err error) {
	step, err := callfile.ParseStep(object.With("at", nil).With("answers", nil))
	if err != nil {
		return call, "", badRequest(err)
	}
	call = *step.Call
	switch call.Args.Kind() {
	case jsonval.Null:
		call.Args = nil
	case jsonval.Absent, jsonval.Object:
	default:
		return call, "", badRequestf(`"args": send a JSON object`)
	}
	return call, step.Prompt, nil
}

// parseDuration reads an optional field or parameter.
func parseDuration(name, text string) (lang.Duration, error) {
	if text == "" {
		return 0, nil
	}
	d, err := lang.ParseDuration(plain.Cut(text, 64))
	if err != nil {
		return 0, badRequestf("%s: %w", name, err)
	}
	return d, nil
}

// readQuery parses the URL's query. It refuses a malformed one, since skipping a filter would return too many results.
func readQuery(r *http.Request) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequestf("read the query: %w", err)
	}
	return query, nil
}

// readParams is readQuery, but also refuses any parameter that is not listed in `known`.
func readParams(r *http.Request, known ...string) (url.Values, error) {
	query, err := readQuery(r)
	for name := range query {
		if !slices.Contains(known, name) {
			return nil, unknownError("parameter", name, known)
		}
	}
	return query, err
}
