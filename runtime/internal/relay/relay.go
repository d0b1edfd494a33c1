// Package relay is a reverse proxy for model APIs. It applies the policy to tools that an agent runs itself, whose
// calls never cross MCP.
//
// Start at exchange.serve. It checks the tools that a request offers, inspects its tool results, calls the provider,
// and decides the response's tool calls before the agent sees them. Package llm knows the wire formats.
package relay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/llm"
	"github.com/mcpfw/mcpfw/runtime/internal/recent"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/notes"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

type Options struct {
	Enforcer *enforce.Enforcer
	Store    *store.Store
	Engine   func() *engine.Engine // returns the current engine
	Log      *slog.Logger
	// MaxBodyBytes limits a request; with zero, the provider's own limit does. MaxResponseBytes limits a response, an
	// event, and what a stream buffers.
	MaxBodyBytes, MaxResponseBytes int
	Limits                         jsonval.Limits
	Budget                         *budget.Budget
}

// Relay serves /llm/NAME/…. It is safe for concurrent use.
type Relay struct {
	Options
	transport *http.Transport
	removals  recent.Map[[sha256.Size]byte, string] // the bundle under which a run's removed tools were recorded
	secret    atomic.Pointer[[]byte]                // see loadSecret
}

func New(options Options) *Relay { return &Relay{Options: options, transport: upstream.NewTransport()} }

// Close drops the idle connections to providers.
func (r *Relay) Close() { r.transport.CloseIdleConnections() }

// endpointPattern matches the API paths that the relay serves. It allows only the prefixes that providers use, so that
// a path such as /v1/threads/ID/messages cannot reach another resource of the provider.
var endpointPattern = lazyregexp.New(
	`^(?:/(?:v\d\w*|api|openai|anthropic|inference)){0,4}/(chat/completions|responses|messages|models|` +
		`messages/count_tokens|responses/input_tokens|responses/compact)$`)

var apis = map[lang.ProviderAPI]map[string]llm.API{
	lang.OpenAI: {
		"chat/completions": llm.Chat{}, "responses": llm.Responses{},
		"responses/input_tokens": llm.Responses{}, "responses/compact": llm.Responses{},
	},
	lang.Anthropic: {"messages": llm.Messages{}, "messages/count_tokens": llm.Messages{}},
}

// providerLimits has the most bytes that each provider takes in a request. Agents send every image again with each
// request, and trim their history only at these sizes.
var providerLimits = map[lang.ProviderAPI]int{lang.OpenAI: 512 << 20, lang.Anthropic: 32 << 20}

// runOf returns the run that a request names, or else the agent's own session, which is also the run in its hooks.
func runOf(header http.Header) string {
	return cmp.Or(header.Get("Mcp-Firewall-Run"), header.Get("X-Claude-Code-Session-Id"), header.Get("Session-Id"))
}

func isCodex(header http.Header) bool {
	return header.Get("X-Codex-Turn-Metadata") != "" || strings.HasPrefix(strings.ToLower(header.Get("Originator")), "codex")
}

func (r *Relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	ctx, span := telemetry.StartRequest(req.Context(), telemetry.RouteRelay, "", telemetry.FromHeader(req.Header))
	defer span.End()
	x := &exchange{Relay: r, engine: r.Engine(), ctx: ctx, w: w, req: req}
	x.account = r.Budget.Account(auth.From(ctx).Owner())
	defer x.buffered.Release()
	x.base = enforce.Request{
		Route: enforce.RouteRelay, ID: enforce.NewRequestID(), OnWait: x.onWait,
		Call:         lang.Call{Run: runOf(req.Header), Surface: lang.SurfaceResponse}.MadeBy(auth.From(ctx).Identity),
		Conversation: req.Header.Get("Mcp-Firewall-Conversation"),
	}
	if apiErr := x.route(); apiErr != nil {
		x.writeError(apiErr)
		if apiErr.status >= http.StatusInternalServerError {
			span.Fail()
		}
	}
}

func (x *exchange) route() *apiError {
	name, rest, _ := strings.Cut(strings.TrimPrefix(x.req.URL.EscapedPath(), "/llm/"), "/")
	provider, ok := x.engine.Document().Providers[name]
	if !ok {
		return errorf(http.StatusNotFound,
			"the policy has no such provider: the base URL is /llm/NAME, for a NAME under `providers`")
	}
	x.providerName, x.provider, x.path = name, provider, "/"+rest
	var resource string
	if m := endpointPattern().FindStringSubmatch(x.path); m != nil {
		resource = m[1]
	}
	x.api = apis[provider.API][resource]
	x.onlyCounts = strings.HasSuffix(resource, "_tokens")
	switch {
	case strings.EqualFold(x.req.Header.Get("Upgrade"), "websocket"): // On this status Codex goes on with HTTP at once.
		return errorf(http.StatusUpgradeRequired, "the relay serves no WebSocket: send the request over HTTP")
	case resource == "models" && x.req.Method == http.MethodGet:
		return x.forward(nil)
	case x.api != nil && x.req.Method == http.MethodPost:
		return x.serve()
	}
	served := "POST /v1/chat/completions, POST /v1/responses (also /input_tokens and /compact)"
	if provider.API == lang.Anthropic {
		served = "POST /v1/messages (also /count_tokens)"
	}
	return errorf(http.StatusNotFound, "the relay serves only %s and GET /v1/models of this provider", served)
}

// An exchange is one request and its response.
type exchange struct {
	*Relay
	engine *engine.Engine
	ctx    context.Context
	w      http.ResponseWriter
	req    *http.Request
	base   enforce.Request // the fields that all the exchange's calls and events share

	account  *budget.Account
	buffered budget.Lease // for what is kept of a stream

	providerName   string
	provider       lang.Provider
	path           string
	api            llm.API
	onlyCounts     bool     // the provider counts the request's tokens, and no model answers it
	hasCodeMode    bool     // `exec` and `wait` are Codex's, and not another agent's tools of those names
	offersOwnTools bool     // the request offers a tool that the agent runs
	secrets        []string // the ${NAME} values sent to the provider, to be redacted from its errors

	body       *jsonval.Value    // of the request, as the client sent it
	outgoing   *jsonval.Value    // the next request to the provider
	unsaved    []notes.Note      // how its results are sent
	sealer     sealer            // for a held response
	enforced   bool              // false in shadow mode or with no policy; the response then passes unchanged
	addedUsage bool              // the relay asked the provider for usage that the client did not ask for
	events     *wire.EventWriter // set once a stream to the client has begun
	stream     *streamRelay      // set once a streamed response is being read

	denialMode  denialMode
	earlier     *jsonval.Value // if the model was asked again, its earlier responses as the client gets them
	firstID     string         // and the ID of the first, if they were streamed
	reasked     int            // how often it was asked again
	lastRefusal string         // and why, the last time
	announced   string         // the last approval that the user was told to be waiting for
}

// owner names whose stored turns and held responses the exchange may use.
func (x *exchange) owner() string { return x.base.Call.Identity().Owner() }

func (x *exchange) serve() *apiError {
	if apiErr := x.readRequest(); apiErr != nil {
		return apiErr
	}
	x.enforced = x.engine.Enforces(x.base.Call.Caller)
	if apiErr := x.checkOffers(); apiErr != nil {
		return apiErr
	}
	if apiErr := x.readDenialMode(); apiErr != nil {
		return apiErr
	}
	if apiErr := x.prepareOutgoing(); apiErr != nil {
		return apiErr
	}
	if x.onlyCounts {
		return x.forward(x.outgoing.Bytes())
	}
	if apiErr := x.trustPrompt(); apiErr != nil {
		return apiErr
	}
	apiErr := askModel
	if x.enforced {
		apiErr = x.deliverHeld()
	}
	for apiErr == askModel {
		apiErr = x.ask()
	}
	return apiErr
}

// askModel is a sentinel, never sent: the client's response is yet to come from the model.
var askModel = new(apiError)

// prepareOutgoing makes the request to the provider. The relay's own refusals go in after the inspection, which would
// otherwise withhold one whose reason has a card number in it, and tell the model that the tool ran.
func (x *exchange) prepareOutgoing() *apiError {
	results, apiErr := x.listResults()
	if apiErr != nil {
		return apiErr
	}
	if apiErr := x.reportHold(results); apiErr != nil {
		return apiErr
	}
	previous, err := x.loadTurn()
	if err != nil && x.enforced {
		return storeUnavailable()
	}
	inspected, apiErr := x.inspectResults(results, previous)
	if apiErr != nil {
		return apiErr
	}
	restored, apiErr := x.restoreCalls(inspected)
	if apiErr != nil {
		return apiErr
	}
	x.outgoing = x.api.AddRefusals(restored, previous.refused())
	if previous.ID != "" {
		x.outgoing = x.api.WithPrevious(x.outgoing, previous.ID)
	}
	if chat, ok := x.api.(llm.Chat); ok && len(x.provider.Prices) > 0 {
		withUsage := chat.WithUsage(x.outgoing)
		x.outgoing, x.addedUsage = withUsage, withUsage != x.outgoing
	}
	return nil
}

func (x *exchange) ask() *apiError {
	if x.enforced {
		if apiErr := x.checkSpendCap(); apiErr != nil {
			return apiErr
		}
	}
	if apiErr := x.saveSent(); apiErr != nil {
		return apiErr
	}
	return x.forward(x.outgoing.Bytes())
}

// fromAgent reads the request. It allows lone surrogates, since agents may cut text within an emoji.
func (x *exchange) fromAgent() wire.Input {
	input := wire.Input{MaxBytes: cmp.Or(x.MaxBodyBytes, providerLimits[x.provider.API]), JSON: x.Limits, Account: x.account}
	input.JSON.LoneSurrogates = true
	return input
}

func (x *exchange) fromProvider() wire.Input {
	input := x.fromAgent()
	input.MaxBytes, input.FromServer = x.MaxResponseBytes, true
	return input
}

// parse parses a request, a response or an event.
func (x *exchange) parse(input wire.Input, data []byte) (*jsonval.Value, error) {
	v, err := input.ParseJSON(x.ctx, data)
	if err == nil && v.Kind() != jsonval.Object {
		return nil, errors.New("JSON that is not an object")
	}
	return v, err
}

func (x *exchange) toolRequest(tool string, surface lang.Surface, args *jsonval.Value) enforce.Request {
	r := x.base
	r.Call = x.engine.Resolve(r.Call, lang.Spelling{Name: tool})
	r.Call.Surface, r.Call.Args = surface, args
	if !x.hasCodeMode && (r.Call.Tool == lang.ScriptTool || r.Call.Tool == lang.WaitTool) {
		r.Call.Part.Role = lang.NotCodex
	}
	return r
}
