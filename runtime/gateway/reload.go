package gateway

import (
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
)

// A cause is why the policy is loaded.
type cause string

const (
	atStart  cause = "start"
	onSignal cause = "signal"
	onChange cause = "change"
)

// Reload reads the policy and the TLS certificate again, as on SIGHUP. Calls in flight finish under the policy that
// decided them. After an error, which is also logged, the last good policy stays in use, and the load is tried again.
func (g *Gateway) Reload() error {
	g.keyPair.reload()
	g.loading.Lock()
	defer g.loading.Unlock()
	g.failedLoad = retry{}
	return g.reload(onSignal)
}

// reload needs g.loading.
func (g *Gateway) reload(why cause) error {
	current, began := g.engine(), time.Now()
	g.lastCause = why
	e, err := g.loadPolicy()
	filled := withContent(g.cfg.Source.Files())
	changed := err == nil && e.Digest() != current.Digest()
	if why == onChange && !g.loadedFiles.isCurrent() {
		return nil // a file may have been read half written; the watcher loads it once it rests
	}
	if why == onChange && changed {
		err = g.checkForFailedSave(current.Document(), e.Document())
	}
	if err == nil && changed {
		err = g.install(e, why)
	}
	isNews := g.failedLoad.note(err, time.Since(began))
	if isNews {
		g.cfg.Log.Error("policy refused; the last good one still serves",
			"bundle", current.Digest(), "cause", why, "error", err)
	}
	if err != nil {
		return err
	}
	g.filledFiles = filled
	if changed {
		g.recordReload(e, why)
	} else {
		if why == onSignal {
			g.proxy.Reload(current) // A server's ca_file may have changed.
		}
		g.cfg.Log.Info("policy unchanged", "bundle", current.Digest(), "cause", why)
	}
	return nil
}

func (g *Gateway) loadPolicy() (*engine.Engine, error) {
	g.loadedFiles = snapshotOf(g.cfg.Source.Files()) // before loading, so that an edit during the load is not missed
	b, err := g.cfg.Source.Load()
	if err != nil {
		return nil, err
	}
	e, err := engine.New(b.Document, b.Digest, engine.Options{Shadow: g.cfg.Shadow})
	if err != nil || g.cfg.OwnFiles == nil {
		return e, err
	}
	return e.WithOwnFiles(*g.cfg.OwnFiles), nil
}

// install makes e the current engine. If it fails, the old engine and callers stay in use. It needs no store, so that
// no outage keeps a revoked key working.
func (g *Gateway) install(e *engine.Engine, why cause) error {
	callers, anonymous, err := g.callersOf(e.Document())
	if errors.Is(err, errExposed) {
		// The new policy revokes the last agent key. Load it anyway, since refusing it would leave that key valid.
		g.cfg.Log.Warn("no agent is left among `callers`, so agent routes admit nobody")
	} else if err != nil {
		return err
	}
	if anonymous && why != atStart && !g.gate.AllowsAnonymous() {
		g.cfg.Log.Warn("no agent is left among `callers`, so agent routes now need no key; to revoke the last key, replace it")
	}
	// The engine is swapped after old keys are revoked and before new ones work, so that no caller gets the wrong policy.
	g.gate.SetCallers(callers, anonymous, func() { g.proxy.Reload(e) })
	if err := g.cfg.checkTokenKeyGiven(e.Document()); err != nil {
		// The rest of the policy is in force anyway, since it may revoke a key or deny a tool.
		g.cfg.Log.Error("servers with `flow: user` cannot be used, and the next start will be refused", "error", err)
	}
	if callers.HasClaims() && g.gate.Issuer == nil {
		g.cfg.Log.Warn("callers with claims cannot come in without --oidc-issuer and --oidc-audience")
	}
	return nil
}

var errExposed = errors.New(
	"no agent among `callers` has a key, so anybody who can reach this address could call every allowed tool\n" +
		"add a caller with `mcpfw key new NAME`, listen on 127.0.0.1, or give --allow-anonymous")

// callersOf returns a document's callers, and whether tools can be called without a key.
func (g *Gateway) callersOf(doc *lang.Document) (callers *auth.Callers, anonymous bool, err error) {
	callers, err = auth.NewCallers(doc.Callers, g.cfg.OperatorToken)
	anonymous = err == nil && !callers.HasAgents && g.gate.Issuer == nil
	if anonymous && g.exposed && !g.cfg.AllowAnonymous {
		return callers, false, errExposed
	}
	return callers, anonymous, err
}
