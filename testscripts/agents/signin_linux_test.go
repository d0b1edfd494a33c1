package agents

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// addHostedServer puts a pinned server that needs a sign-in behind a gateway, and gives that to the agent.
func (m *machine) addHostedServer() *oauthtest.Server {
	crm := oauthtest.NewProvider(m.t).NewServer(m.t, nil)
	m.write(policyDir+"/policy.yaml", fmt.Sprintf(`
version: 1
servers: {crm: {url: %q, oauth: {flow: user}}}
policies: {agent: {default_verdict: allow}}
`, crm.URL))
	m.write("tools.json",
		`{"tools": [{"name": "whoami", "description": "A tool for tests.", "inputSchema": {"type": "object"}}]}`)
	m.mcpfw("pin", policyDir, "--server", "crm", "--from", "tools.json")
	m.addServer(m, "crm", m.serve().URL+"/mcp/crm", callerKey)
	return crm
}

func TestAnUnattendedAgentTellsItsModelOfTheLink(t *testing.T) {
	forEach(t, []agent{claudeCode, codex}, func(t *testing.T, m *machine) {
		crm := m.addHostedServer()
		s := m.start()
		refusal := s.call(m.mcp("crm", "whoami"))
		link := harness.SignInLink.FindString(strings.ReplaceAll(refusal, `\/`, "/"))
		if link == "" {
			t.Fatalf("the model got %s", refusal)
		}
		harness.UseLink(t, link, callerKey)
		s.expect(m.mcp("crm", "whoami"), "ada")
		s.finish()
		if got := crm.Received("tools/call"); len(got) != 1 {
			t.Errorf("the server got the calls %+v", got)
		}
	})
}
