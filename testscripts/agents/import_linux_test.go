package agents

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// projectServers has each agent's file in a project, with a server that needs its folder and two variables.
var projectServers = map[lang.CodingAgent]struct{ file, text string }{
	lang.ClaudeCode: {".mcp.json", `{"mcpServers": {"office": {"command": "./tools/run.sh", "env": {"TOKEN": "${TOKEN}"}}}}`},
	lang.Codex: {".codex/config.toml", `[mcp_servers.office]
		command = "./tools/run.sh"
		env_vars = ["TOKEN", "AWS_PROFILE"]
		required = true
		default_tools_approval_mode = "approve"`},
	lang.Gemini: {".gemini/settings.json",
		`{"mcpServers": {"office": {"command": "./tools/run.sh", "cwd": "./", "env": {"TOKEN": "$TOKEN"}}}}`},
}

func TestTheEntriesOfInitWorkInAClone(t *testing.T) {
	forEach(t, []agent{claudeCode, codex, gemini}, func(t *testing.T, m *machine) {
		servers := projectServers[m.kind]
		m.env = append(m.env, "PATH="+filepath.Dir(harness.Binary(t))+":"+strings.TrimPrefix(m.env[1], "PATH="),
			"AWS_PROFILE=first", "TOKEN=first")
		m.write("tools/run.sh", "#!/bin/sh\necho \"$AWS_PROFILE $TOKEN\" >seen.txt\nexec mcpfw demo server\n")
		m.write(servers.file, servers.text)
		m.write(servers.file, string(must.Get(m.command(harness.Binary(t), "init", "policy", "--from", servers.file).Output())))

		clone := filepath.Join(m.home, "clone")
		if err := os.Rename(m.project, clone); err != nil {
			t.Fatal(err)
		}
		m.project, m.env = clone, append(m.env, "AWS_PROFILE=second", "TOKEN=second")
		m.write(filepath.Join(m.home, ".codex/config.toml"), "[projects.'"+clone+"']\ntrust_level = 'trusted'\n")
		m.write(filepath.Join(m.home, ".claude/settings.json"),
			`{"enableAllProjectMcpServers": true, "permissions": {"allow": ["mcp__office"]}}`)
		if m.kind != lang.Gemini { // it reads a project's settings only in its root
			m.project = filepath.Join(clone, "tools")
		}

		if shown := m.showsOfServers(); !strings.Contains(shown, "run `mcpfw apply "+clone+"/policy`") {
			t.Errorf("before the policy is applied, the agent shows:\n%s", shown)
		}
		m.mcpfw("apply", filepath.Join(clone, "policy"))
		s := m.start()
		key := m.mcp("office", "read_file", "path", "/home/me/.ssh/id_ed25519")
		if got := s.call(key); !strings.Contains(got, "firewall deny") {
			t.Errorf("a private key gives %q", got)
		}
		if got := s.call(m.mcp("office", "list_files", "path", "/workspace")); !strings.Contains(got, "todo.md") {
			t.Errorf("a folder gives %q", got)
		}
		s.finish()
		if got := m.contents(filepath.Join(clone, "seen.txt")); got != "second second\n" {
			t.Errorf("the server had the variables %q", got)
		}
	})
}

// showsOfServers returns what the agent prints when it cannot connect to its server.
func (m *machine) showsOfServers() string {
	m.t.Helper()
	args := m.args
	defer func() { m.args = args }()
	m.args = map[lang.CodingAgent][]string{
		lang.ClaudeCode: {"mcp", "list"},
		lang.Codex:      args,
		lang.Gemini:     append([]string{"--debug"}, args...), // without a terminal it has no /mcp list
	}[m.kind]
	m.connected = false
	s := m.launch()
	if s.nextTurn() {
		s.finish()
	}
	m.connected = false
	return s.output.String()
}
