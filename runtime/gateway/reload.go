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

// Reload reads the policy and the TLS certificate again, as on SIGHUP. Calls
// in flight finish under the policy that judged them. On an error, which is
// also logged, the last good policy goes on serving.
func (g *Gateway) Reload() error {
	g.keyPair.reload(g.cfg.Log)
	return g.reload("signal")
}

func (g *Gateway) reload(cause string) error {
	g.loading.Lock()
	defer g.loading.Unlock()
	current := g.engine().Digest()
	e, err := g.read()
	switch {
	case err == nil && e.Digest() == current:
		g.cfg.Log.Info("policy unchanged", "bundle", current, "cause", cause)
	case err == nil:
		err = g.install(g.life, e, cause)
	}
	if err != nil {
		g.cfg.Log.Error("policy refused; the last good one still serves", "bundle", current, "cause", cause, "error", err)
	}
	return err
}

func (g *Gateway) read() (*engine.Engine, error) {
	g.seen = stampOf(g.cfg.Source.Files()) // first, so that an edit during the load is not missed
	b, err := g.cfg.Source.Load()
	if err != nil {
		return nil, err
	}
	return engine.New(b.Document, b.Digest, engine.Options{Shadow: g.cfg.Shadow})
}

// install puts e in force. Every step that can fail comes before the first that changes anything.
func (g *Gateway) install(ctx context.Context, e *engine.Engine, cause string) error {
	callers, open, err := g.callersOf(e.Document())
	if errors.Is(err, errExposed) {
		// Refusing the policy would keep the key that it withdraws.
		g.cfg.Log.Warn("no agent is left among `callers`, so agent routes admit nobody")
	} else if err != nil {
		return err
	}
	changed, err := g.store.Rules.RecordLoad(ctx, e.Document(), e.Digest())
	if err != nil {
		return fmt.Errorf("record the load: %w", err)
	}
	if open && cause != "start" && !g.gate.Open() {
		g.cfg.Log.Warn("no agent is left among `callers`, so agent routes now need no key; to revoke the last key, replace it")
	}
	// A new caller must not meet the old policy, which would give it the
	// default one, nor a withdrawn caller the new.
	g.gate.Switch(callers, open, func() { g.proxy.Reload(e) })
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

var errExposed = errors.New("no agent among `callers` has a key, so anybody who can reach this address could call every allowed tool\n" +
	"add a caller with `mcpfw key new NAME`, listen on 127.0.0.1, or give --allow-anonymous")

// callersOf also reports whether agent routes need no key.
func (g *Gateway) callersOf(doc *lang.Document) (callers *auth.Callers, open bool, err error) {
	if callers, err = auth.NewCallers(doc.Callers, g.cfg.OperatorToken); err != nil {
		return nil, false, err
	}
	open = !callers.HasAgents() && g.gate.Issuer == nil
	if open && g.exposed && !g.cfg.AllowAnonymous {
		return callers, false, errExposed
	}
	return callers, open, nil
}

const pollInterval = 250 * time.Millisecond

// watch polls, because notifications miss network drives and the links that
// Kubernetes swaps. Files must rest for an interval, so that none is read half written.
func (g *Gateway) watch() {
	var last stamp
	var unrecorded bool
	ticks := time.NewTicker(pollInterval)
	defer ticks.Stop()
	for {
		select {
		case <-g.life.Done():
			return
		case <-ticks.C:
		}
		g.keyPair.poll(g.cfg.Log)
		g.loading.Lock()
		now, seen := stampOf(g.cfg.Source.Files()), g.seen
		g.loading.Unlock()
		if now.equal(last) && (!now.equal(seen) || unrecorded && g.store.Ping(g.life) == nil) {
			unrecorded = errors.Is(g.reload("change"), store.ErrUnavailable)
		}
		last = now
	}
}

// A stamp is the state of the files that exist among some.
type stamp map[string]os.FileInfo

func stampOf(files []string) stamp {
	s := stamp{}
	for _, name := range files {
		if info, err := os.Stat(name); err == nil {
			s[name] = info
		}
	}
	return s
}

func (s stamp) equal(other stamp) bool {
	return maps.EqualFunc(s, other, func(a, b os.FileInfo) bool {
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
	})
}
