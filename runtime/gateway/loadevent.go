package gateway

import (
	"context"
	"strings"
	"time"

	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
)

// A load is a reload that is in force, and waits for its event.
type load struct {
	engine   *engine.Engine
	recorded chan<- []string // gets the changed rules, until `awaited` ends
	awaited  context.Context
}

// maxUnrecordedLoads bounds the old bundles that an outage of the store keeps in memory.
const maxUnrecordedLoads = 8

// recordReload queues a reload's event. It waits only briefly for the store, since the next reload waits for it.
func (g *Gateway) recordReload(e *engine.Engine, why cause) {
	awaited, cancel := context.WithTimeout(g.ctx, time.Second)
	defer cancel()
	recorded := make(chan []string)
	if len(g.unrecorded) == cap(g.unrecorded) {
		select {
		case old := <-g.unrecorded:
			g.cfg.Log.Warn("a load will have no event: too many wait for the state", "bundle", old.engine.Digest())
		default:
		}
	}
	g.unrecorded <- load{e, recorded, awaited}
	select {
	case changed := <-recorded:
		g.cfg.Log.Info("policy loaded", "bundle", e.Digest(), "cause", why, "changed", strings.Join(changed, ","))
	case <-awaited.Done():
		g.cfg.Log.Warn("policy loaded and in force; its event waits for the state", "bundle", e.Digest(), "cause", why)
	}
}

// recordLoads writes the reloads' events in order. It tries each until it succeeds, or the gateway closes.
func (g *Gateway) recordLoads() {
	for g.ctx.Err() == nil || len(g.unrecorded) > 0 {
		select {
		case l := <-g.unrecorded:
			if err := g.recordLoad(l); err != nil {
				g.cfg.Log.Warn("a load has no event", "bundle", l.engine.Digest(), "error", err)
				return
			}
		case <-g.ctx.Done():
		}
	}
}

func (g *Gateway) recordLoad(l load) error {
	for {
		changed, err := g.store.Rules.RecordLoad(context.WithoutCancel(g.ctx), l.engine.Document(), l.engine.Digest())
		if err != nil && g.ctx.Err() == nil {
			wait.Sleep(g.ctx, pollInterval)
			continue
		}
		if err != nil {
			return err
		}
		select {
		case l.recorded <- changed:
		case <-l.awaited.Done():
			g.cfg.Log.Info("load recorded", "bundle", l.engine.Digest(), "changed", strings.Join(changed, ","))
		}
		return nil
	}
}
