package clientconfig

import (
	"maps"
	"slices"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// Entries is a part of a client's file: the entries that start the gateway, under the client's own keys.
type Entries struct {
	JSON *jsonval.Value
	// TOML has the same, for a client whose file is TOML. Otherwise it is "".
	TOML string
}

// AppliedCommand returns the command that serves the applied policy in any clone, or nil if [Config.Applied] is "".
func (c *Config) AppliedCommand() []string {
	if c.Applied == "" {
		return nil
	}
	// As a word of its own, the path would be redacted from the errors that Claude Code shows.
	command := []string{"mcpfw", "serve", "--stdio", "--applied=" + c.Applied}
	if c.client.workspace != "" {
		command = append(command, "--applied-from", c.client.workspace)
	}
	return command
}

// Entries returns the entries that put the gateway, which the command starts, in place of the servers. Each keeps its
// name and its place, so the user's other settings for it still apply. Without servers there is one entry, for all.
func (c *Config) Entries(command []string, servers ...Server) Entries {
	root := jsonval.NewObject()
	for _, s := range servers {
		entry := c.client.entry(slices.Concat(command, []string{"--server", s.Name}), s)
		root = root.WithPath(entry, slices.Concat(s.section, []string{s.clientName})...)
	}
	if len(servers) == 0 {
		section := c.section
		if c.client.name == "" {
			section = []string{"mcpServers"}
		}
		all := Server{passed: map[string]string{}}
		c.client.passOwnNeeds(&all)
		root = root.WithPath(c.client.entry(command, all), slices.Concat(section, []string{"mcpfw"})...)
	}
	if c.client.name == codex {
		return Entries{root, tomlText(root.Get("mcp_servers"))}
	}
	return Entries{JSON: root}
}

func (c client) entry(command []string, s Server) *jsonval.Value {
	var members, env []jsonval.Member
	if c.stdioType != "" {
		members = append(members, jsonval.TextField("type", c.stdioType))
	}
	envKey := "env"
	if c.name == opencode {
		members, envKey = append(members, jsonval.Field("command", jsonval.NewStrings(command))), "environment"
	} else {
		members = append(members, jsonval.TextField("command", command[0]),
			jsonval.Field("args", jsonval.NewStrings(command[1:])))
	}
	names := slices.Sorted(maps.Keys(s.passed))
	for _, name := range names {
		env = append(env, jsonval.TextField(name, s.passed[name]))
	}
	if c.name == codex {
		members = append(members, jsonval.Field("env_vars", jsonval.NewStrings(names)))
	} else if env != nil {
		members = append(members, jsonval.Field(envKey, jsonval.NewObject(env...)))
	}
	return jsonval.NewObject(append(members, s.kept...)...)
}
