package starter

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// ClientEntry is one server in a client's configuration: the command that starts it.
type ClientEntry struct {
	Type    string   `json:"type,omitempty"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// ClientConfig is a client's configuration: entries by name, under the client's own key.
type ClientConfig map[string]map[string]ClientEntry

// Client returns the client configuration that puts the gateway in place of each enabled
// server. Servers and tools keep their names, so the user's settings for them in the client
// still apply. Paths are absolute, because a client may start its servers from any directory.
func (s *Starter) Client(dir string) (ClientConfig, error) {
	program, err := os.Executable()
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("find the paths for the client: %w", err)
	}
	key := cmp.Or(s.Config.Key, "mcpServers")
	entry := func(more ...string) ClientEntry {
		e := ClientEntry{Command: program, Args: append([]string{"serve", dir, "--stdio"}, more...)}
		if s.NeedsEnv() {
			e.Args = append(e.Args, "--env-file", filepath.Join(dir, EnvFile))
		}
		if key == "servers" { // VS Code requires a type
			e.Type = "stdio"
		}
		return e
	}
	entries := map[string]ClientEntry{}
	for _, server := range s.Config.Servers {
		if !server.Disabled {
			entries[server.Name] = entry("--server", server.Name)
		}
	}
	if len(entries) == 0 {
		entries["mcpfw"] = entry()
	}
	return ClientConfig{key: entries}, nil
}
