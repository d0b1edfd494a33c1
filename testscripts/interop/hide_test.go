package interop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

// The TypeScript clients check structured content against the outputSchema that they have listed.
func TestAHiddenNumberOrObjectBreaksNoClient(t *testing.T) {
	t.Parallel()
	const definition = `{"name": %q, "inputSchema": {"type": "object"}, "outputSchema": {"type": "object",
		"properties": {"salary": {"type": "number"}, "home": {"type": "object"}}, "required": ["salary", "home"]}}`
	result := func(data string) peer.Handler {
		return func(*peer.Call) string {
			return fmt.Sprintf(`{"content": [{"type": "text", "text": %q}], "structuredContent": %[1]s}`, data)
		}
	}
	server := peer.NewServer(t, peer.HTTP, peer.SessionBased)
	server.Tool("get", result(`{"name":"Ann","salary":70000,"home":{"city":"Graz"}}`))
	server.Tool("wrong", result(`{"salary":"none","home":{}}`))
	server.SetTools(fmt.Sprintf(definition, "get"), fmt.Sprintf(definition, "wrong"))
	dir := harness.Dir(t, map[string]string{"policy.yaml": "version: 1\nservers: {hr: " + server.Config() + "}\n" +
		"policies: {p: {default_verdict: allow, output: {hide: [{tool: hr.get, fields: [$.salary, $.home]}]}}}"})
	harness.Run(t, "pin", dir)
	eachClient(t, harness.Options{Policy: dir}, func(t *testing.T, _ string, dial func(string) client) {
		c := dial("")
		c(command{}).want(t, false, "get")
		c.call("get", "{}").want(t, false, `{"name":"Ann","salary":"[redacted:field]","home":"[redacted:field]"}`)
		// Another tool keeps its schema, which also shows that the client checks.
		if a := c.call("wrong", "{}"); strings.Contains(t.Name(), "/ts") && !strings.Contains(a.Thrown, "output schema") {
			t.Errorf("a result that does not fit its schema gives %+v", a)
		}
	})
}
