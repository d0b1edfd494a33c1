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
	"github.com/mcpfw/mcpfw/runtime/internal/slack"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
)

// maxCallbackBytes is small because anybody may send a callback.
const maxCallbackBytes = 64 << 10

// listApprovals writes one approval at a time, since their arguments may be gigabytes in all.
func (a *API) listApprovals(w http.ResponseWriter, r *http.Request) {
	query, err := readParams(r, "state", "args")
	args := cmp.Or(query.Get("args"), "true")
	if err == nil && args != "true" && args != "false" {
		err = badRequestf("args: give true or false")
	}
	if err != nil {
		a.fail(w, r, err)
		return
	}
	list := reply.NewList[approvals.Approval](w, "approvals")
	err = a.Approvals.Each(r.Context(), a.Engine(), query.Get("state"), func(held approvals.Approval) error {
		if args == "false" {
			return list.Add(held)
		}
		return a.Approvals.WithDetails(r.Context(), held, list.Add)
	})
	if err := list.End(err); err != nil {
		a.fail(w, r, err)
	}
}

func (a *API) replyWithDetails(w http.ResponseWriter, r *http.Request, held approvals.Approval) error {
	return a.Approvals.WithDetails(r.Context(), held, func(whole approvals.Approval) error {
		reply.JSON(w, http.StatusOK, whole)
		return nil
	})
}

// serveDecision is [serve] for a handler that decides on an approval.
func (a *API) serveDecision(decide handler[approvals.Approval]) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		decided, err := decide(r)
		if err != nil {
			a.fail(w, r, err)
			return
		}
		if err := a.replyWithDetails(w, r, decided); err != nil {
			reply.JSON(w, http.StatusOK, decided) // the decision stands
		}
	})
}

// getApproval shows developers the whole approval, and the agent that made the call a summary. Other agents get 404.
func (a *API) getApproval(w http.ResponseWriter, r *http.Request) {
	id := auth.From(r.Context())
	held, err := a.Approvals.Get(r.Context(), a.Engine(), r.PathValue("id"))
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		a.fail(w, r, err)
	case err == nil && id.Has(lang.Developer):
		if err := a.replyWithDetails(w, r, held); err != nil {
			a.fail(w, r, err)
		}
	case err == nil && held.Caller == id.Caller && (held.Subject == "" || held.Owner() == id.Owner()):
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
		decision := approval.Decision{Approve: approve, By: auth.From(r.Context()).Approver(), Note: note.Text()}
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
	call, _, err := parseCall(body.With("ttl", nil))
	if err != nil {
		return approvals.Approval{}, err
	}
	e := a.Engine()
	call.Caller = cmp.Or(call.Caller, auth.Anonymous)
	if _, known := e.Document().Callers[call.Caller]; !known && call.Caller != auth.Anonymous {
		return approvals.Approval{}, unknownError("caller", call.Caller, sortedKeys(e.Document().Callers))
	}
	if call.Folders != (lang.Folders{}) && !e.Document().TrustsClient(call.Caller) {
		return approvals.Approval{}, badRequestf("no call would fit the receipt: the cwd, home and project of caller %q "+
			"are ignored, as it lacks trusted_client; leave them out", call.Caller)
	}
	call = call.MadeBy(e.Document().CompleteIdentity(call.Identity()))
	if call.Subject == "" && len(e.Document().Callers[call.Caller].Claims) > 0 {
		return approvals.Approval{}, badRequestf(`a receipt is for one person: give the "subject" of their token`)
	}
	return a.Approvals.Issue(r.Context(), e, call, auth.From(r.Context()).Approver(), time.Duration(ttl))
}

func (a *API) callback(r *http.Request) (approvals.Approval, error) {
	body, err := a.readBody(r, maxCallbackBytes)
	if err != nil {
		return approvals.Approval{}, err
	}
	return a.Approvals.Callback(r.Context(), a.Engine(), r.PathValue("id"), r.Header, body)
}

// slackClick acknowledges a click with an empty 200, as Slack expects. The decision follows.
func (a *API) slackClick(w http.ResponseWriter, r *http.Request) {
	body, err := a.readBody(r, slack.MaxPayloadBytes)
	if err == nil {
		err = a.Slack.Receive(r.Header, body)
	}
	if err != nil {
		a.fail(w, r, err)
	}
}
