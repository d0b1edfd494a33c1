package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/auth"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

// Reload reads the policy and the TLS certificate again, as on SIGHUP. Calls in flight finish under the policy that
// decided them. After an error, which is also logged, the last good policy stays in use.
func (g *Gateway) Reload() error {
	g.keyPair.reload()
	return g.reload("signal")
}

func (g *Gateway) reload(cause string) error {
	g.loading.Lock()
	defer g.loading.Unlock()
	current := g.engine().Digest()
	e, err := g.loadPolicy()
	switch {
	case err == nil && e.Digest() == current:
		g.cfg.Log.Info("policy unchanged", "bundle", current, "cause", cause)
	case err == nil:
		err = g.install(g.ctx, e, cause)
	}
	if err != nil {
		g.cfg.Log.Error("policy refused; the last good one still serves", "bundle", current, "cause", cause, "error", err)
	}
	return err
}

func (g *Gateway) loadPolicy() (*engine.Engine, error) {
	g.loadedFiles = snapshotOf(g.cfg.Source.Files()) // before loading, so that an edit during the load is not missed
	b, err := g.cfg.Source.Load()
	if err != nil {
		return nil, err
	}
	return engine.New(b.Document, b.Digest, engine.Options{Shadow: g.cfg.Shadow})
}

// install makes e the current engine. If it fails, the old engine and callers stay in use.
func (g *Gateway) install(ctx context.Context, e *engine.Engine, cause string) error {
	callers, anonymous, err := g.callersOf(e.Document())
	if errors.Is(err, errExposed) {
		// The new policy revokes the last agent key. Load it anyway, since refusing it would leave that key valid.
		g.cfg.Log.Warn("no agent is left among `callers`, so agent routes admit nobody")
	} else if err != nil {
		return err
	}
	changed, err := g.store.Rules.RecordLoad(ctx, e.Document(), e.Digest())
	if err != nil {
		return fmt.Errorf("record the load: %w", err)
	}
	if anonymous && cause != "start" && !g.gate.AllowsAnonymous() {
		g.cfg.Log.Warn("no agent is left among `callers`, so agent routes now need no key; to revoke the last key, replace it")
	}
	// The engine is swapped after old keys are revoked and before new ones work, so that no caller gets the wrong policy.
	g.gate.SetCallers(callers, anonymous, func() { g.proxy.Reload(e) })
	attrs := []any{"bundle", e.Digest(), "cause", cause}
	if cause != "start" {
		attrs = append(attrs, "changed", strings.Join(changed, ","))
	}
	g.cfg.Log.Info("policy loaded", attrs...)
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

// watch reloads the policy when its files change. It polls, because file notifications miss network drives and the
// symlinks that Kubernetes swaps. Files must be the same at two polls in a row, so that none is read half written.
func (g *Gateway) watch() {
	var previous snapshot
	var storeWasDown bool // the last reload failed on a store outage, so it is retried when the store is back
	ticks := time.Tick(250 * time.Millisecond)
	for {
		select {
		case <-g.ctx.Done():
			return
		case <-ticks:
		}
		g.keyPair.poll()
		g.loading.Lock()
		now, loaded := snapshotOf(g.cfg.Source.Files()), g.loadedFiles
		g.loading.Unlock()
		stable, due := now.equal(previous), !now.equal(loaded)
		if stable && !due && storeWasDown {
			due = g.store.Ping(g.ctx) == nil
		}
		if stable && due {
			storeWasDown = errors.Is(g.reload("change"), store.ErrUnavailable)
		}
		previous = now
	}
}

// A snapshot has the metadata of some files, by name. It leaves out files that do not exist.
type snapshot map[string]os.FileInfo

func snapshotOf(files []string) snapshot {
	s := snapshot{}
	for _, name := range files {
		if info, err := os.Stat(name); err == nil {
			s[name] = info
		}
	}
	return s
}

func (s snapshot) equal(other snapshot) bool {
	return maps.EqualFunc(s, other, func(a, b os.FileInfo) bool {
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
	})
}
