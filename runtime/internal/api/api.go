// Package api serves the /v1 routes. Start at [API.Routes], which says who may use each. openapi.yaml describes the
// routes, and tests check that description against their responses.
package api

import (
	"context"
	_ "embed"
	"errors"
	"log/slog"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/link"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/slack"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/audit"
)

// API has what the routes need. Set its fields, then call Routes.
type API struct {
	Store     *store.Store
	Enforcer  *enforce.Enforcer
	Approvals *approval.Service
	Slack     *slack.App              // nil without Slack
	Engine    func() *engine.Engine   // returns the current engine
	Catalog   func() *catalog.Catalog // returns the current catalog
	SignIns   *link.Registry
	Log       *slog.Logger

	Presets  *jsonval.Value // a JSON array: what /v1/presets lists
	Simulate func(context.Context, *engine.Engine, lang.Level, *store.Store) (jsontext.Value, error)

	Shadow       bool
	MaxBodyBytes int
	Limits       jsonval.Limits
	Budget       *budget.Budget

	simulating    chan struct{} // a semaphore: one simulation at a time, so that tool calls are not starved of CPU
	readingEvents chan struct{} // a semaphore for [serveEvents]
}

// Route is a pattern of http.ServeMux, with the roles that may use it.
type Route struct {
	Pattern string
	Roles   []lang.Role // nil if the route needs no key
	Handler http.Handler
}

func (a *API) Routes() []Route {
	a.simulating, a.readingEvents = make(chan struct{}, 1), make(chan struct{}, 1)
	agent, member, developer := []lang.Role{lang.Agent}, []lang.Role{lang.Member}, []lang.Role{lang.Developer}
	anybody := []lang.Role{lang.Member, lang.Agent}
	return []Route{
		{"POST /v1/evaluate", agent, serve(a, a.evaluate)},
		{"POST /v1/evaluate_plan", agent, serve(a, a.evaluatePlan)},

		{"GET /v1/approvals/{id}", []lang.Role{lang.Developer, lang.Agent}, http.HandlerFunc(a.getApproval)},
		{"GET /v1/approvals", developer, http.HandlerFunc(a.listApprovals)},
		{"POST /v1/approvals/{id}/approve", developer, a.serveDecision(a.decide(true))},
		{"POST /v1/approvals/{id}/reject", developer, a.serveDecision(a.decide(false))},
		{"POST /v1/approvals/issue", developer, serve(a, a.issue)},
		{"POST /v1/approvals/{id}/callback", nil, a.serveDecision(a.callback)},
		{"POST /v1/slack/interactions", nil, http.HandlerFunc(a.slackClick)},

		{"GET /v1/audit", developer, serveEvents(a, a.events(""))},
		{"GET /v1/audit/output", developer, serveEvents(a, a.events(audit.KindOutput))},
		{"GET /v1/runs", developer, serve(a, a.runs)},
		{"GET /v1/runs/{id...}", developer, serveEvents(a, a.trace)},

		{"GET /v1/policies", member, serve(a, a.policies)},
		{"GET /v1/presets", member, serve(a, wrap("presets", a.presets))},
		{"GET /v1/servers", member, serve(a, wrap("servers", a.servers))},
		{"GET /v1/skills", member, serve(a, wrap("skills", a.skills))},
		{"GET /v1/tools", member, serve(a, wrap("tools", a.tools))},
		{"GET /v1/verdicts", member, serve(a, wrap("buckets", a.verdicts))},
		{"GET /v1/shadow", member, serve(a, wrap("rules", a.shadowRules))},
		{"GET /v1/anomalies", member, serve(a, a.anomalies)},
		{"POST /v1/anomalies/snooze", developer, serve(a, wrap("until", a.snooze))},
		{"GET /v1/simulate", member, http.HandlerFunc(a.simulate)},
		{"POST /v1/test", member, serve(a, a.dryRun)},
		{"GET /v1/sign-ins", anybody, serve(a, a.signIns)},
		{"DELETE /v1/sign-ins", anybody, serve(a, wrap("sign_ins", a.signOut))},
		{Whoami, anybody, serve(a, a.whoami)},
		{"GET /v1/openapi.yaml", nil, http.HandlerFunc(serveOpenAPI)},
	}
}

//go:embed openapi.yaml
var openAPI []byte

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(openAPI) // it fails only if the client has left
}

// Whoami is the one route of agents that the anonymous one may not use: the console learns from it that it must sign in.
const Whoami = "GET /v1/whoami"

type identity struct {
	auth.Identity
	ClaimsRead *jsonval.Value `json:"claims,omitzero"`
}

func (a *API) whoami(r *http.Request) (identity, error) {
	id := auth.From(r.Context())
	if id.Claims.Len() == 0 {
		return identity{Identity: id}, nil // a console's session keeps no claims
	}
	return identity{id, a.Engine().ClaimsRead(id.Claims)}, nil
}

func badRequest(err error) error {
	if err == nil {
		return nil
	}
	return badRequestf("%w", err)
}

func badRequestf(format string, args ...any) error {
	return reply.Errorf(http.StatusBadRequest, format, args...)
}

// A handler returns the body of a JSON response.
type handler[T any] func(*http.Request) (T, error)

// wrap puts a handler's result in an object, under a key.
func wrap[T any](key string, handle handler[T]) handler[map[string]T] {
	return func(r *http.Request) (map[string]T, error) {
		value, err := handle(r)
		return map[string]T{key: value}, err
	}
}

func serve[T any](a *API, handle handler[T]) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := handle(r); err != nil {
			a.fail(w, r, err)
		} else {
			reply.JSON(w, http.StatusOK, body)
		}
	})
}

// fail sends an error response. A database's error may name hosts and files, so it goes only to the log.
func (a *API) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, message := http.StatusInternalServerError, "the request failed; the gateway's log says why"
	switch {
	case reply.Status(err) != 0:
		status, message = reply.Status(err), err.Error()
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
