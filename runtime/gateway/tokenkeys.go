package gateway

import (
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/tokens"
)

// keepsSignIns reports whether a server of the policy needs the key for tokens.
func keepsSignIns(doc *lang.Document) bool {
	for _, server := range doc.Servers {
		if !server.Disabled && server.UsesFlow(lang.UserSignIn) {
			return true
		}
	}
	return false
}

// checkTokenKeyGiven returns an error if the policy needs a key, and the state has no folder to keep one in.
func (cfg *Config) checkTokenKeyGiven(doc *lang.Document) error {
	if dir, err := store.Dir(cfg.State); err == nil && dir == "" && len(cfg.TokenKeys) == 0 && keepsSignIns(doc) {
		return tokens.ErrNoKey
	}
	return nil
}

// maintainTokenKeys logs the keys that stored sign-ins need and this gateway lacks, and moves sign-ins to the first key.
// It keeps doing the latter, because a replica that is yet to be restarted still writes with the old one.
func (g *Gateway) maintainTokenKeys() {
	log := g.cfg.Log
	if keepsSignIns(g.engine().Document()) {
		missing, err := g.store.Tokens.CheckKeys(g.ctx)
		for _, err := range append(missing, err) {
			if err != nil && g.ctx.Err() == nil {
				log.Error("stored sign-ins cannot be read", "error", err)
			}
		}
	}
	for first := true; len(g.cfg.TokenKeys) > 1; first = false {
		switch moved, err := g.store.Tokens.Rotate(g.ctx); {
		case g.ctx.Err() != nil:
		case err != nil:
			log.Warn("some sign-ins still need an older --token-key; this will be tried again", "error", err)
		case first || moved > 0:
			log.Info("the sign-ins are encrypted with the first --token-key", "moved", moved)
		}
		select {
		case <-g.ctx.Done():
			return
		case <-time.After(time.Minute):
		}
	}
}
