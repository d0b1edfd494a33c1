package api

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// maxCallbackBytes is small because anybody may send a callback.
const maxCallbackBytes = 64 << 10

func (a *API) listApprovals(r *http.Request) ([]approvals.Approval, error) {
	query, err := readParams(r, "state", "args")
	if err != nil {
		return nil, err
	}
	args := cmp.Or(query.Get("args"), "true")
	if args != "true" && args != "false" {
		return nil, badRequestf("args: give true or false")
	}
	return a.Approvals.List(r.Context(), a.Engine(), query.Get("state"), args == "true")
}

// getApproval shows developers the whole approval, and the agent that made the call a summary. Other agents get 404.
func (a *API) getApproval(w http.ResponseWriter, r *http.Request) {
	id := auth.From(r.Context())
	held, err := a.Approvals.Get(r.Context(), a.Engine(), r.PathValue("id"))
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		a.fail(w, r, err)
	case err == nil && id.Has(lang.Developer):
		reply.JSON(w, http.StatusOK, held)
	case err == nil && held.Caller == id.Caller:
		reply.JSON(w, http.StatusOK, held.Summary())
	default:
		a.fail(w, r, store.ErrNotFound)
	}
}

func (a *API) decide(approve bool) handler[approvals.Approval] {
	return func(r *http.Request) (approvals.Approval, error) {
		body, err := a.readObject(r, "note")
		if err != nil {
			return approvals.Approval{}, err
		}
		note := body.Get("note")
		if note != nil && note.Kind() != jsonval.String {
			return approvals.Approval{}, badRequestf(`"note": send a string`)
		}
		decision := approval.Decision{Approve: approve, By: auth.From(r.Context()).Caller, Note: note.Text()}
		return a.Approvals.Decide(r.Context(), a.Engine(), r.PathValue("id"), decision)
	}
}

func (a *API) issue(r *http.Request) (approvals.Approval, error) {
	body, err := a.readObject(r, callFieldsWith("ttl")...)
	if err != nil {
		return approvals.Approval{}, err
	}
	ttl, err := parseDuration("ttl", body.Get("ttl").Literal())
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
		return approvals.Approval{}, unknownError("caller", call.Caller, sortedKeys(e.Document().Callers))
	}
	return a.Approvals.Issue(r.Context(), e, call, auth.From(r.Context()).Caller, time.Duration(ttl))
}

func (a *API) callback(r *http.Request) (approvals.Approval, error) {
	body, err := readBody(r, maxCallbackBytes)
	if err != nil {
		return approvals.Approval{}, err
	}
	return a.Approvals.Callback(r.Context(), a.Engine(), r.PathValue("id"), r.Header, body)
}
