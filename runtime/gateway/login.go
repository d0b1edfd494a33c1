package gateway

import (
	"path/filepath"
	"slices"

	"github.com/mcpfw/mcpfw/lang/shell"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

// loginCommand returns the command that signs a stdio gateway's user in to a server. It names even the default state,
// since a client may start the gateway without the variables from which a terminal works that out.
func (g *Gateway) loginCommand(server string) string {
	state := "POSTGRES_URL" // The real one may have a password, and a model reads this.
	if dir, _ := store.Dir(g.cfg.State); dir != "" {
		state, _ = filepath.Abs(dir) // The state has been opened, so neither fails.
	}
	words := slices.Concat([]string{"mcpfw", "login", server}, g.cfg.PolicyArgs, []string{"--state", state})
	if len(g.cfg.TokenKeys) > 0 && !slices.Contains(words, "--env-file") {
		words = append(words, "--token-key", "TOKEN_KEY")
	}
	return shell.Join(words)
}
