// Package gateway enforces a bundle in front of MCP servers and model APIs.
//
// Start at [Open], then [Gateway.Serve] or [Gateway.ServeStdio]. This package connects the other parts of the runtime,
// and handles listening, limits, reloads and shutdown. It decides no call itself.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/budget"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/link"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/relay"
	"github.com/mcpfw/mcpfw/runtime/internal/signin"
	"github.com/mcpfw/mcpfw/runtime/internal/slack"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
	"github.com/mcpfw/mcpfw/runtime/internal/telemetry"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
)

// Init lets this program run MCP servers as child processes. Call it first in main, or in a test's TestMain.
//
// On Unix, the gateway starts a second copy of this program, which ends those servers if the gateway is killed. In that
// copy, Init never returns. Otherwise it returns at once.
func Init() { upstream.Init() }

// Gateway is made by [Open]. Call Serve or ServeStdio once, and then Close.
type Gateway struct {
	cfg       Config
	store     *store.Store
	telemetry *telemetry.Exporter
	approvals *approval.Service
	slack     *slack.App // nil without Slack
	enforcer  *enforce.Enforcer
	signIns   *signin.Service
	links     *link.Service
	proxy     *mcp.Proxy
	relay     *relay.Relay
	gate      *auth.Gate
	limiter   *limiter
	budget    *budget.Budget
	keyPair   *keyPair // nil without TLS
	pings     singleflight.Group

	loading     sync.Mutex // guards cfg.Source and the next five fields
	loadedFiles snapshot   // the policy's files at the last load
	filledFiles []string   // those that had content at the last load that was accepted
	lastCause   cause
	failedLoad  retry
	exposed     bool // listening beyond loopback
	unrecorded  chan load

	background sync.WaitGroup
	ctx        context.Context // ends at Close
	cancel     context.CancelFunc
}

// Open loads the policy and opens the state store. It contacts no server yet.
func Open(ctx context.Context, cfg Config) (*Gateway, error) {
	g := &Gateway{cfg: cfg, unrecorded: make(chan load, maxUnrecordedLoads)}
	g.ctx, g.cancel = context.WithCancel(context.WithoutCancel(ctx))
	if err := g.open(ctx); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	g.background.Go(func() { g.store.Maintain(g.ctx, cfg.Retain) })
	g.background.Go(func() { g.approvals.Announce(g.ctx) })
	if g.slack != nil {
		g.background.Go(func() { g.slack.Run(g.ctx) })
	}
	g.background.Go(g.maintainTokenKeys)
	g.background.Go(g.watch)
	g.background.Go(g.recordLoads)
	return g, nil
}

func (g *Gateway) open(ctx context.Context) error {
	cfg := &g.cfg
	// The policy and the flags are checked first, so that a mistake in them creates no state.
	e, policyErr := g.loadPolicy()
	g.filledFiles = withContent(cfg.Source.Files())
	gateConfig, gateErr := cfg.gateConfig()
	keyPair, tlsErr := loadKeyPair(cfg.TLSCert, cfg.TLSKey, cfg.Log)
	tokenKeys, keysErr := tokens.ParseKeys(cfg.TokenKeys)
	err := cmp.Or(policyErr, gateErr, tlsErr, keysErr, cfg.Slack.Check())
	if err != nil {
		return err
	}
	if err := cfg.checkTokenKeyGiven(e.Document()); err != nil {
		return err
	}
	g.keyPair = keyPair
	g.telemetry, err = telemetry.Open(ctx, cfg.Version, cfg.Log)
	if err != nil {
		return err
	}
	g.ctx = telemetry.With(g.ctx, g.telemetry)
	g.store, err = store.Open(ctx, cfg.State, store.Options{Log: cfg.Log})
	if err != nil {
		return err
	}
	g.store.Tokens.UseKeys(tokenKeys)
	if _, err := g.store.Retention.Request(ctx, cfg.Retain); err != nil {
		return err
	}
	g.budget = budget.New(budgetWithin(cfg.Limits.Memory, cfg.Log), cfg.Limits.Processors)
	g.limiter = &limiter{
		store: g.store, budget: g.budget, perMinute: cfg.Limits.Rate, open: map[string]int64{},
		maxOpen: int64(cfg.Limits.OpenRequests), maxBody: int64(cfg.Limits.BodyBytes),
	}
	if err := g.openGate(ctx, gateConfig); err != nil {
		return err
	}
	if err := g.openPipeline(ctx, e); err != nil {
		return err
	}
	if err := g.install(e, atStart); err != nil {
		return err
	}
	if _, err := g.store.Rules.RecordLoad(ctx, e.Document(), e.Digest()); err != nil {
		return fmt.Errorf("record the load: %w", err)
	}
	cfg.Log.Info("policy loaded", "bundle", e.Digest(), "cause", atStart)
	g.logShadowMode(e.Document())
	return nil
}

func (g *Gateway) openPipeline(ctx context.Context, e *engine.Engine) (err error) {
	cfg, limits := &g.cfg, g.cfg.Limits
	cfg.Approvals.PublicURL, cfg.Approvals.Slack, cfg.Approvals.Log = cfg.PublicURL, cfg.Slack.Enabled(), cfg.Log
	g.approvals, err = approval.New(ctx, g.store, cfg.Approvals)
	if err != nil {
		return err
	}
	if cfg.Slack.Enabled() {
		g.slack = slack.New(slack.Options{
			Settings: cfg.Slack, Store: g.store, Approvals: g.approvals, Engine: g.engine,
			PublicURL: cfg.PublicURL, Log: cfg.Log,
		})
	}
	g.enforcer = enforce.New(g.store, g.approvals, enforce.Options{
		Engine: g.engine, ApprovalWait: cfg.ApprovalWait, BatchWait: cfg.RelayWait,
		RecordArgs: cfg.RecordArgs, Log: cfg.Log, Budget: g.budget,
	})
	linkKey, err := g.store.Secrets.Get(ctx, "links")
	if err != nil {
		return err
	}
	g.signIns = signin.New(g.store.Tokens)
	toServers := upstream.Options{
		Log: cfg.Log, Version: cfg.Version, MaxBytes: limits.ResponseBytes, Limits: limits.json(), Budget: g.budget,
		SignIn: g.signIns, State: cfg.State,
	}
	servers := func() map[string]lang.Server { return g.engine().Document().Servers }
	g.links = link.New(link.Options{
		Key: linkKey, Gate: g.gate, Log: cfg.Log, Catalog: func() *catalog.Catalog { return g.proxy.Catalog() },
		Registry: &link.Registry{Store: g.store, Servers: servers, Upstream: toServers},
	})
	g.proxy = mcp.New(e, mcp.Options{
		Enforcer: g.enforcer, Notes: g.store.Notes, Link: g.links.URL, LoginCommand: g.loginCommand, Upstream: toServers,
		Separator: cfg.Separator, RPCErrors: cfg.RPCErrors, MaxBodyBytes: limits.BodyBytes,
	})
	g.relay = relay.New(relay.Options{
		Enforcer: g.enforcer, Store: g.store, Engine: g.engine, Log: cfg.Log,
		MaxBodyBytes: limits.RelayBodyBytes, MaxResponseBytes: limits.ResponseBytes, Limits: limits.json(), Budget: g.budget,
	})
	return nil
}

// engine returns the current engine. It is kept in the proxy's catalog of servers, so a reload replaces both at once.
func (g *Gateway) engine() *engine.Engine { return g.proxy.Catalog().Engine }

// Close ends sessions and child processes, and flushes telemetry and the store.
func (g *Gateway) Close() error {
	g.cancel()
	g.background.Wait()
	if g.proxy != nil {
		g.proxy.Close()
		g.relay.Close()
		g.enforcer.Close()
	}
	flush, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if err := g.telemetry.Close(flush); err != nil {
		g.cfg.Log.Warn("the last telemetry was not exported", "error", err)
	}
	if g.store == nil {
		return nil
	}
	return g.store.Close()
}

// gateConfig returns the settings for [auth.Gate] that need no store.
func (cfg *Config) gateConfig() (c auth.Config, err error) {
	c.Site, err = auth.NewSite(cfg.PublicURL, cfg.AllowedHosts, cfg.AllowedOrigins)
	if o := cfg.OIDC; err == nil && (o.Issuer+o.SubjectClaim != "" || len(o.Audiences)+len(o.Scopes) > 0) {
		c.Issuer, err = auth.NewIssuer(o.Issuer, o.Audiences, o.Scopes, cfg.Log)
	}
	if c.Issuer != nil {
		c.Issuer.SubjectClaim = cfg.OIDC.SubjectClaim
	}
	if o := cfg.OIDC; err == nil && (o.ClientID+o.ClientSecret != "" || len(o.ClientScopes) > 0) {
		c.SSO, err = auth.NewSSO(c.Issuer, c.Site, o.ClientID, o.ClientSecret, o.ClientScopes)
	}
	return c, err
}

func (g *Gateway) openGate(ctx context.Context, c auth.Config) (err error) {
	if g.cfg.OperatorToken == "" {
		g.cfg.OperatorToken, err = g.store.Secrets.OperatorToken(ctx)
	} else if len(g.cfg.OperatorToken) < 16 {
		g.cfg.Log.Warn("the operator token is short enough to guess; use 16 random characters or more")
	}
	if err != nil {
		return err
	}
	c.CookieKey, err = g.store.Secrets.Get(ctx, "console")
	if err != nil {
		return err
	}
	c.SignOuts = g.store.Notes
	g.gate = auth.NewGate(c)
	return nil
}
