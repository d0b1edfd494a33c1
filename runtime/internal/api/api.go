// Package api serves the /v1 routes. Start at Routes, which says who may use
// each; openapi.yaml describes them, and tests hold it to what they answer.
package api

import (
	"context"
	_ "embed"
	"errors"
	"log/slog"
	"net/http"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

// API holds what the routes need. Set its fields, then call Routes.
type API struct {
	Store     *store.Store
	Enforcer  *enforce.Enforcer
	Approvals *approval.Service
	Engine    func() *engine.Engine // the one in force
	Servers   func() []catalog.ServerStatus
	Log       *slog.Logger

	Presets  *jsonval.Value // an array
	Simulate func(context.Context, *engine.Engine, lang.Level) (*jsonval.Value, error)

	Shadow       bool
	MaxBodyBytes int
	Limits       jsonval.Limits

	simulating chan struct{}
}

// Route is a pattern of http.ServeMux, with the roles that may use it.
type Route struct {
	Pattern string
	Roles   []auth.Role // none: the route needs no key
	Handler http.Handler
}

// Routes lists them all.
func (a *API) Routes() []Route {
	a.simulating = make(chan struct{}, 1)
	agent, member, developer := []auth.Role{auth.Agent}, []auth.Role{auth.Member}, []auth.Role{auth.Developer}
	return []Route{
		{"POST /v1/evaluate", agent, answer(a, a.evaluate)},
		{"POST /v1/evaluate_plan", agent, answer(a, a.evaluatePlan)},

		{"GET /v1/approvals/{id}", []auth.Role{auth.Developer, auth.Agent}, http.HandlerFunc(a.approval)},
		{"GET /v1/approvals", developer, answer(a, a.approvals)},
		{"POST /v1/approvals/{id}/approve", developer, answer(a, a.decide(true))},
		{"POST /v1/approvals/{id}/reject", developer, answer(a, a.decide(false))},
		{"POST /v1/approvals/issue", developer, answer(a, a.issue)},
		{"POST /v1/approvals/{id}/callback", nil, answer(a, a.callback)},

		{"GET /v1/audit", developer, answer(a, a.events)},
		{"GET /v1/audit/output", developer, answer(a, a.outputs)},
		{"GET /v1/runs", developer, answer(a, a.runs)},
		{"GET /v1/runs/{id...}", developer, answer(a, a.trace)},

		{"GET /v1/policies", member, answer(a, a.policies)},
		{"GET /v1/presets", member, answer(a, a.presets)},
		{"GET /v1/servers", member, answer(a, a.servers)},
		{"GET /v1/skills", member, answer(a, a.skills)},
		{"GET /v1/tools", member, answer(a, a.tools)},
		{"GET /v1/verdicts", member, answer(a, a.verdicts)},
		{"GET /v1/shadow", member, answer(a, a.shadowed)},
		{"GET /v1/anomalies", member, answer(a, a.anomalies)},
		{"POST /v1/anomalies/snooze", developer, answer(a, a.snooze)},
		{"GET /v1/simulate", member, answer(a, a.simulate)},
		{"POST /v1/test", member, answer(a, a.test)},
		{"GET /v1/whoami", member, answer(a, whoami)},
		{"GET /v1/openapi.yaml", nil, http.HandlerFunc(describe)},
	}
}

//go:embed openapi.yaml
var description []byte

func describe(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(description) // a client that left needs no answer
}

func whoami(r *http.Request) (auth.Identity, error) { return auth.From(r.Context()), nil }

// A refusal is an error that the client caused, or can act on.
type refusal struct {
	status int
	error
}

func badRequest(err error) error {
	if err == nil {
		return nil
	}
	return refusal{http.StatusBadRequest, err}
}

func answer[T any](a *API, handle func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := handle(r); err != nil {
			a.fail(w, r, err)
		} else {
			reply.JSON(w, http.StatusOK, body)
		}
	})
}

// fail keeps a database's own words, which may name hosts and files, for the log.
func (a *API) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, message := http.StatusInternalServerError, "the request failed; the gateway's log says why"
	switch no, ok := errors.AsType[refusal](err); {
	case ok:
		status, message = no.status, no.Error()
	case errors.Is(err, store.ErrNotFound):
		status, message = http.StatusNotFound, "the record has nothing with that id"
	case errors.Is(err, store.ErrUnavailable):
		status, message = http.StatusServiceUnavailable, "the gateway's store cannot be reached; try again"
		fallthrough
	default:
		if r.Context().Err() == nil {
			a.Log.Error("a request failed", "route", r.Pattern, "error", err)
		}
	}
	reply.Error(w, r, status, message)
}
