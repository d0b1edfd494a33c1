package interop

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestEachSDKShowsTheLinkAndItsCallGoesOn(t *testing.T) {
	const key = "the-key-of-adas-own-agent"
	for _, sdk := range sdks {
		t.Run(sdk.name, func(t *testing.T) {
			t.Parallel()
			if sdk.name != "go" {
				testenv.Node(t)
			}
			provider := oauthtest.NewProvider(t)
			crm := provider.NewServer(t, nil)
			g := harness.Serve(t, harness.Dir(t, map[string]string{"policy.yaml": fmt.Sprintf(`
version: 1
servers: {crm: {url: %q, pinned: false, oauth: {flow: user}}}
callers: {ada: {key_sha256: "%x"}}
policies: {agent: {default_verdict: allow}}
`, crm.URL, sha256.Sum256([]byte(key)))}))
			links := make(chan string, 4)
			browser := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				link, _ := io.ReadAll(r.Body)
				links <- string(link)
			}))
			t.Cleanup(browser.Close)
			c := sdk.connect(t, target{URL: g.URL + "/mcp", Key: key, Browser: browser.URL})
			c(command{}).want(t, false, "mcpfw_sign_in")

			declined := c(command{Tool: "mcpfw_sign_in", User: &mcp.ElicitResult{Action: "decline"}})
			declined.want(t, true, "firewall sign-in: ", g.URL+"/link/crm/")
			if len(links) != 1 {
				t.Fatalf("the client was given %d links to open, and got %+v", len(links), declined)
			}
			<-links

			// The client accepts at once, before its user has done anything.
			signedIn := make(chan struct{})
			go func() {
				defer close(signedIn)
				harness.UseLink(t, <-links, key)
			}()
			c(command{Tool: "whoami", User: &mcp.ElicitResult{Action: "accept"}}).want(t, false, "ada")
			close(links)
			<-signedIn
			c(command{}).want(t, false, "whoami")
			if got := crm.Received("tools/call"); len(got) != 1 {
				t.Errorf("the server got the calls %+v", got)
			}
		})
	}
}
