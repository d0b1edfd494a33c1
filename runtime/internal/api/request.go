package api

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
	"github.com/mcpfw/mcpfw/runtime/replay"
)

func readBody(r *http.Request, limit int) ([]byte, error) {
	data, err := wire.ReadAll(r.Body, r.ContentLength, limit)
	if errors.Is(err, wire.ErrTooLarge) {
		return nil, refusal{http.StatusRequestEntityTooLarge, fmt.Errorf("the body is larger than the limit of %d bytes", limit)}
	}
	if err != nil {
		return nil, badRequest(errors.New("the body did not arrive whole, or not in time"))
	}
	return data, nil
}

// readObject reads a JSON object that has no fields but the known. No body is an empty object.
func (a *API) readObject(r *http.Request, known ...string) (*jsonval.Value, error) {
	data, err := readBody(r, a.MaxBodyBytes)
	if err != nil || len(data) == 0 {
		return jsonval.NewObject(), err
	}
	body, err := jsonval.Parse(data, a.Limits)
	if err != nil {
		return nil, badRequest(fmt.Errorf("read the body: %w", err))
	}
	return body, badRequest(checkFields(body, known))
}

// checkFields refuses what would be ignored: `arguments` for `args` would have a call judged without them.
func checkFields(object *jsonval.Value, known []string) error {
	if object.Kind() != jsonval.Object {
		return fmt.Errorf("send a JSON object; its fields are %s", strings.Join(known, ", "))
	}
	for _, m := range object.Members() {
		if !slices.Contains(known, m.Key) {
			return unknown("field", m.Key, known)
		}
	}
	return nil
}

func unknown(what, name string, known []string) error {
	hint := spell.Hint(name, known)
	if hint == "" && len(known) > 0 {
		hint = "; use " + strings.Join(known, ", ")
	}
	return fmt.Errorf("unknown %s %q%s", what, plain.Cut(name, 64), hint)
}

var callFields = []string{"tool", "args", "surface", "skill", "destination", "caller", "run", "cost_cents", "at"}

func callFieldsAnd(more ...string) []string { return slices.Concat(callFields, more) }

// parseCall reads an object whose fields have been checked. The time is never the sender's.
func parseCall(object *jsonval.Value) (lang.Call, error) {
	step, err := replay.ParseStep(object.With("at", nil))
	if err != nil {
		return lang.Call{}, badRequest(err)
	}
	call := *step.Call
	switch call.Args.Kind() {
	case jsonval.Null:
		call.Args = nil
	case jsonval.Absent, jsonval.Object:
	default:
		return call, badRequest(errors.New(`"args": send a JSON object`))
	}
	return call, nil
}

// duration reads a field or a parameter that may be left out.
func duration(name, text string) (lang.Duration, error) {
	if text == "" {
		return 0, nil
	}
	d, err := lang.ParseDuration(plain.Cut(text, 64))
	if err != nil {
		return 0, badRequest(fmt.Errorf("%s: %w", name, err))
	}
	return d, nil
}

// readQuery refuses a query that cannot be read whole: a dropped filter would widen the answer.
func readQuery(r *http.Request) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequest(fmt.Errorf("read the query: %w", err))
	}
	return query, nil
}

// readParams is readQuery for a route that has only the known parameters.
func readParams(r *http.Request, known ...string) (url.Values, error) {
	query, err := readQuery(r)
	for name := range query {
		if !slices.Contains(known, name) {
			return nil, badRequest(unknown("parameter", name, known))
		}
	}
	return query, err
}
