// Package relay stands between an agent and its model's provider, and governs
// the tools that never cross MCP.
//
// Start at exchange.serve (exchange.go): it screens the offered tools, inspects
// tool results, asks the provider, and judges the answer's calls before the agent
// sees them. The wire formats are in package llm.
package relay

import (
	"cmp"
	"log/slog"
	"net/http"
	"regexp"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/store"
)

// Options are a relay's settings.
type Options struct {
	Enforcer *enforce.Enforcer
	Store    *store.Store
	Engine   func() *engine.Engine // the one in force
	Log      *slog.Logger
	// MaxBodyBytes bounds a request, and MaxResponseBytes an answer, an event, and what a stream keeps back.
	MaxBodyBytes, MaxResponseBytes int
	Limits                         jsonval.Limits
}

// Relay serves /llm/NAME/…. It is safe for concurrent use.
type Relay struct {
	options   Options
	transport *http.Transport
}

// New returns a relay.
func New(options Options) *Relay {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	options.MaxBodyBytes, options.MaxResponseBytes = cmp.Or(options.MaxBodyBytes, 4<<20), cmp.Or(options.MaxResponseBytes, 16<<20)
	return &Relay{options: options, transport: upstream.NewTransport()}
}

// Close drops the idle connections to providers.
func (r *Relay) Close() { r.transport.CloseIdleConnections() }

// endpoint allows only the segments that providers put before an API, so that
// no other resource can be reached by a path that merely ends like one.
var endpoint = regexp.MustCompile(`^(?:/(?:v\d\w*|api|openai|anthropic|inference)){0,4}/(chat/completions|responses|messages|models)$`)

const modelList = "models"

var apis = map[lang.ProviderAPI]map[string]llm.API{
	lang.OpenAI:    {"chat/completions": llm.Chat{}, "responses": llm.Responses{}},
	lang.Anthropic: {"messages": llm.Messages{}},
}

func (r *Relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	ctx, span := telemetry.StartRequest(req.Context(), telemetry.RouteRelay, "", telemetry.FromHeader(req.Header))
	defer span.End()
	x := &exchange{Options: &r.options, transport: r.transport, engine: r.options.Engine(), ctx: ctx, w: w, req: req}
	x.base = enforce.Request{
		Call:  lang.Call{Caller: auth.From(ctx).Caller, Run: req.Header.Get("Mcp-Firewall-Run"), Surface: lang.SurfaceResponse},
		Route: enforce.RouteRelay, ID: enforce.NewRequestID(), Conversation: req.Header.Get("Mcp-Firewall-Conversation"),
		OnWait: x.sendKeepAlive,
	}
	if p := x.route(); p != nil {
		if x.refuse(p); p.status >= http.StatusInternalServerError {
			span.Fail()
		}
	}
}

func (x *exchange) route() *problem {
	name, rest, _ := strings.Cut(strings.TrimPrefix(x.req.URL.EscapedPath(), "/llm/"), "/")
	provider, ok := x.engine.Document().Providers[name]
	if !ok {
		return fault(http.StatusNotFound, "the policy has no such provider: the base URL is /llm/NAME, for a NAME under `providers`")
	}
	x.name, x.provider, x.path = name, provider, "/"+rest
	var what string
	if m := endpoint.FindStringSubmatch(x.path); m != nil {
		what = m[1]
	}
	x.api = apis[provider.API][what]
	switch {
	case what == modelList && x.req.Method == http.MethodGet:
		return x.listModels()
	case x.api != nil && x.req.Method == http.MethodPost:
		return x.serve()
	case provider.API == lang.Anthropic:
		return fault(http.StatusNotFound, "the relay serves only POST /v1/messages and GET /v1/models of this provider")
	}
	return fault(http.StatusNotFound, "the relay serves only POST /v1/chat/completions, POST /v1/responses and GET /v1/models of this provider")
}
