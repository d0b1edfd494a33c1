package api

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// maxCallbackBytes is small because anybody may send a callback.
const maxCallbackBytes = 64 << 10

// fromDesk gives an error of the approval desk its status.
func fromDesk[T any](value T, err error) (T, error) {
	if err != nil && approval.Status(err) < http.StatusInternalServerError {
		err = refusal{approval.Status(err), err}
	}
	return value, err
}

type queue struct {
	Approvals []approvals.Approval `json:"approvals"`
}

func (a *API) approvals(r *http.Request) (queue, error) {
	query, err := readParams(r, "state", "args")
	if err != nil {
		return queue{}, err
	}
	read := a.Approvals.List
	switch query.Get("args") {
	case "", "true":
	case "false":
		read = a.Approvals.ListWithoutArgs
	default:
		return queue{}, badRequest(errors.New("args: give true or false"))
	}
	list, err := fromDesk(read(r.Context(), a.Engine(), query.Get("state")))
	return queue{list}, err
}

// approval shows a developer all of it, its caller the state, and another agent not that it exists.
func (a *API) approval(w http.ResponseWriter, r *http.Request) {
	id := auth.From(r.Context())
	held, err := a.Approvals.Get(r.Context(), a.Engine(), r.PathValue("id"))
	switch {
	case err != nil && approval.Status(err) != http.StatusNotFound:
		a.fail(w, r, err)
	case err == nil && id.Has(auth.Developer):
		reply.JSON(w, http.StatusOK, held)
	case err == nil && held.Caller == id.Caller:
		reply.JSON(w, http.StatusOK, held.Summary())
	default:
		a.fail(w, r, store.ErrNotFound)
	}
}

func (a *API) decide(approve bool) func(*http.Request) (approvals.Approval, error) {
	return func(r *http.Request) (approvals.Approval, error) {
		body, err := a.readObject(r, "note")
		if err != nil {
			return approvals.Approval{}, err
		}
		note := body.Get("note")
		if note != nil && note.Kind() != jsonval.String {
			return approvals.Approval{}, badRequest(errors.New(`"note": send a string`))
		}
		ruling := approval.Ruling{Approve: approve, By: auth.From(r.Context()).Caller, Note: note.Text()}
		return fromDesk(a.Approvals.Decide(r.Context(), a.Engine(), r.PathValue("id"), ruling))
	}
}

func (a *API) issue(r *http.Request) (approvals.Approval, error) {
	body, err := a.readObject(r, callFieldsAnd("ttl")...)
	if err != nil {
		return approvals.Approval{}, err
	}
	ttl, err := duration("ttl", body.Get("ttl").Literal())
	if err != nil {
		return approvals.Approval{}, err
	}
	call, err := parseCall(body.With("ttl", nil))
	if err != nil {
		return approvals.Approval{}, err
	}
	e := a.Engine()
	call.Caller = cmp.Or(call.Caller, auth.Anonymous)
	if _, known := e.Document().Callers[call.Caller]; !known && call.Caller != auth.Anonymous {
		return approvals.Approval{}, badRequest(unknown("caller", call.Caller, callerNames(e)))
	}
	return fromDesk(a.Approvals.Issue(r.Context(), e, call, auth.From(r.Context()).Caller, time.Duration(ttl)))
}

func (a *API) callback(r *http.Request) (approvals.Approval, error) {
	body, err := readBody(r, maxCallbackBytes)
	if err != nil {
		return approvals.Approval{}, err
	}
	return fromDesk(a.Approvals.Callback(r.Context(), a.Engine(), r.PathValue("id"), r.Header, body))
}
