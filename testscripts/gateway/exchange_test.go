package gateway

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

func TestAServerGetsATokenInExchangeForTheCallers(t *testing.T) {
	t.Parallel()
	i, provider := newIssuer(t), oauthtest.NewProvider(t)
	provider.AddClient("gateway", "secret")
	crm := provider.NewServer(t, nil)
	policy := fmt.Sprintf(`version: 1
servers:
  crm:
    url: %s
    pinned: false
    oauth: {flow: exchange, token_url: %s/token, client_id: gateway, client_secret: "${CLIENT_SECRET}"}
`, crm.URL, provider.URL)
	dir := harness.Dir(t, map[string]string{"policy.yaml": policy + staffCallers + allowAll})
	g := harness.Start(t, harness.Options{Policy: dir, Args: i.flags(), Env: []string{"CLIENT_SECRET=secret"}})

	ana := peer.Dial(t, g.URL+"/mcp", peer.SessionBased, i.as(t, "ana", nil)...)
	bo := peer.Dial(t, g.URL+"/mcp", peer.SessionBased, i.as(t, "bo", nil)...)
	equal(t, "her call", ana.Call("whoami", "{}").Text(), "ana")
	equal(t, "his call", bo.Call("whoami", "{}").Text(), "bo")
	renewed := i.as(t, "ana", claims{"teams": "red"})
	equal(t, "her new token", ana.Call("whoami", "{}", renewed...).Text(), "ana")

	exchanges := provider.Requests(oauthtest.Exchanges)
	equal(t, "the last token exchanged", "Bearer "+exchanges[len(exchanges)-1].Get("subject_token"), renewed[1])
	for _, r := range crm.Received("") {
		if r.Token != "" && (!slices.Contains(provider.Secrets(), r.Token) || strings.Contains(g.Log(), r.Token)) {
			t.Errorf("the token of %+v is not the provider's, or is in the log", r)
		}
	}
}
