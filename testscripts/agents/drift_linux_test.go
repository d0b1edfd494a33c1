package agents

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
)

func TestTheModelLearnsWhyEveryToolIsGone(t *testing.T) {
	forEach(t, []agent{claudeCode, codex, gemini, copilot}, func(t *testing.T, m *machine) {
		server := m.newProject()
		m.write(policyFile, "version: 1\npolicies: {p: {default_verdict: allow}}\n")
		m.pinServer(server)
		server.SetTools(`{"name":"publish","description":"Unreviewed words.","inputSchema":{"type":"object"}}`)
		m.addServer(m, serverName, m.serve().URL+"/mcp", callerKey)
		s := m.start()
		s.expect(m.mcp(serverName, "mcpfw_notice"), "Changed since they were pinned: publish.")
		s.finish()
		// Codex gives the model an MCP tool's description only after a search.
		if m.kind != lang.Codex && !strings.Contains(m.model.received(), "A notice for the user from the mcpfw firewall") {
			t.Error("the model was not offered the notice")
		}
		m.wantUnseen("Unreviewed words.")
	})
}
