package proxy

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// Watch keeps [Proxy.Servers] fresh until ctx ends. It looks at each server once, and from then on
// at HTTP servers each minute, at those that are down, and after a reload at those with drift.
// A healthy command is not started again.
func (p *Proxy) Watch(ctx context.Context) {
	type look struct {
		at    time.Time
		under *config
	}
	probed := map[*server]look{}
	p.every(ctx, func() {
		c := p.config.Load()
		maps.DeleteFunc(probed, func(srv *server, _ look) bool { return c.servers[srv.name] != srv })
		for _, srv := range c.servers {
			wait, err := srv.outage()
			last, seen := probed[srv]
			due := !seen || err != nil && wait <= 0 || srv.remote() && time.Since(last.at) >= recheckEvery ||
				last.under != c && len(srv.latest.Load().drift(c.pins(srv.name))) > 0
			if due && srv.probing.CompareAndSwap(false, true) {
				probed[srv] = look{time.Now(), c}
				p.spawn(func() { p.probe(ctx, srv) })
			}
		}
	})
}

func (p *Proxy) probe(ctx context.Context, srv *server) {
	defer srv.probing.Store(false)
	ctx, stop := until(ctx, p.life)
	defer stop()
	epoch := srv.epoch.Load()
	catalog, err := srv.upstream.Catalog(ctx)
	switch {
	case ctx.Err() != nil, errors.Is(err, upstream.ErrBusy):
	case err != nil:
		srv.failed("", err)
	default:
		revision := wire.Revision(catalog.Revision)
		srv.speaks(revision)
		pins := p.config.Load().pins(srv.name)
		p.compare(srv, nil, srv.latest.Load(), newView(pins, catalog.Tools, revision, epoch))
	}
}
