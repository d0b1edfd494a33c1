package gateway

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestAServersStatusHasItsSettingsAndNoValues(t *testing.T) {
	t.Parallel()
	g := harness.Serve(t, harness.Dir(t, map[string]string{"policy.yaml": `version: 1
servers:
  cloud: {enabled: false, command: [cloud], inherit_env: [AWS_*], env: {REGION: unlisted}}
  wiki: {enabled: false, url: "https://wiki.example/mcp", ca_file: "${HOME}/unlisted.pem"}
policies:
  main: {level: tight}
`}))
	status := g.Operator("GET", "/v1/servers", "")
	want(t, "the command", status.JSON().Get("servers").At(0).String(), `"inherit_env":["AWS_*"]`)
	want(t, "the url", status.JSON().Get("servers").At(1).String(), `"private_ca":true`)
	if strings.Contains(status.Body, "unlisted") {
		t.Errorf("members can read a value of the policy: %s", status.Body)
	}
}
