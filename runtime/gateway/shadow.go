package gateway

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/lang"
)

// ShadowStillStops lists what the gateway refuses under any policy, and so in shadow mode too. The console and
// docs/gateway.md have the same list.
const ShadowStillStops = "requests that lack a valid key, are malformed, or are over a limit of size, rate or memory; " +
	"output that is too large or does not parse; and calls that the state cannot record"

func (g *Gateway) logShadowMode(doc *lang.Document) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(doc.Policies)), func(name string) bool {
		p := doc.Policies[name]
		return p.Disabled || !p.Shadow && !g.cfg.Shadow
	})
	if len(names) > 0 || g.cfg.Shadow {
		g.cfg.Log.Info("shadow mode records verdicts without enforcing them, but still stops "+ShadowStillStops,
			"policies", strings.Join(names, ","))
	}
}
