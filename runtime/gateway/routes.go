package gateway

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/api"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/console"
	"github.com/mcpfw/mcpfw/runtime/internal/hook"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/transport"
	"github.com/mcpfw/mcpfw/runtime/internal/relay"
	"github.com/mcpfw/mcpfw/runtime/internal/reply"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

const relayPath = "/llm/"

func (g *Gateway) handler() http.Handler {
	v1 := &api.API{
		Store: g.store, Enforcer: g.enforcer, Approvals: g.approvals, Engine: g.engine, Catalog: g.proxy.Catalog,
		Log: g.cfg.Log, Presets: g.cfg.Presets, Simulate: g.cfg.Simulate, Shadow: g.cfg.Shadow,
		MaxBodyBytes: g.cfg.Limits.BodyBytes, Limits: g.cfg.Limits.json(), Budget: g.budget, Slack: g.slack,
		SignIns: g.links.Registry,
	}
	hooks := &hook.Route{
		Handler: hook.Handler{Enforcer: g.enforcer, Store: g.store}, Engine: g.engine,
		MaxBytes: max(g.cfg.Limits.BodyBytes, g.cfg.Limits.ResponseBytes), Limits: g.cfg.Limits.json(), Budget: g.budget,
	}
	agent := []lang.Role{lang.Agent}
	routes := append(v1.Routes(),
		api.Route{Pattern: "/mcp", Roles: agent, Handler: g.proxy},
		api.Route{Pattern: "/mcp/{$}", Roles: agent, Handler: g.proxy},
		api.Route{Pattern: "/mcp/{server}", Roles: agent, Handler: g.proxy},
		api.Route{Pattern: "/mcp/{server}/{$}", Roles: agent, Handler: g.proxy},
		api.Route{Pattern: relayPath, Roles: agent, Handler: g.relay},
		api.Route{Pattern: "POST " + hook.Path + "{agent}", Roles: agent, Handler: hooks},
		api.Route{Pattern: "GET /health", Handler: http.HandlerFunc(g.health)},
		api.Route{Pattern: "GET " + auth.MetadataPath, Handler: http.HandlerFunc(g.gate.ServeMetadata)},
		api.Route{Pattern: "GET " + auth.MetadataPath + "/", Handler: http.HandlerFunc(g.gate.ServeMetadata)},
	)
	mux := http.NewServeMux()
	for _, route := range routes {
		h := route.Handler
		if route.Roles != nil {
			access := auth.Access{Roles: route.Roles, APIKey: route.Pattern == relayPath, NeedsKey: route.Pattern == api.Whoami}
			h = g.gate.Require(access, refuse, g.limiter.limit(h))
		}
		mux.Handle(route.Pattern, h)
	}
	console.Mount(mux, g.gate, g.links.ShareSSOReturn)
	g.links.Mount(mux)
	mux.Handle("/", noRoute(mux))
	return g.gate.Site.Check(refuse, mux)
}

// refuse writes an error in the format that the path's clients can read.
func refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	switch path := r.URL.Path; {
	case auth.IsMCP(path):
		transport.Refuse(w, r, status, message)
	case strings.HasPrefix(path, relayPath):
		relay.Refuse(w, r, status, message)
	case strings.HasPrefix(path, hook.Path):
		hook.Refuse(w, r, status, message)
	default:
		reply.Error(w, r, status, message)
	}
}

func noRoute(mux *http.ServeMux) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, method := range [...]string{http.MethodGet, http.MethodPost} {
			if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); strings.HasPrefix(pattern, method) {
				w.Header().Set("Allow", method)
				refuse(w, r, http.StatusMethodNotAllowed, "this route takes "+method)
				return
			}
		}
		refuse(w, r, http.StatusNotFound,
			"there is no such route; MCP is at /mcp, the console at /console, and /v1/openapi.yaml lists the rest")
	}
}

// Health is the response of /health.
type Health struct {
	Status string `json:"status"` // "ok" or "unavailable"
	Bundle string `json:"bundle"`
	Reason string `json:"reason,omitempty"`
}

func (g *Gateway) health(w http.ResponseWriter, _ *http.Request) {
	// This route needs no key, so concurrent requests share one ping of the store.
	_, err, _ := g.pings.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(g.ctx, 3*time.Second)
		defer cancel()
		return nil, g.store.Ping(ctx)
	})
	status, health := http.StatusOK, Health{Status: "ok", Bundle: g.engine().Digest()}
	if err != nil {
		status = http.StatusServiceUnavailable
		health.Status, health.Reason = "unavailable", "the store cannot be reached or written, so calls are denied"
	}
	if errors.Is(err, store.ErrLost) {
		health.Reason = "the state was deleted, replaced or damaged, so calls are denied until the gateway is restarted"
	}
	reply.JSON(w, status, health)
}
