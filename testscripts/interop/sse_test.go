package interop

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfw/mcpfw/internal/oauthtest"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestGoSDKServerOnSSE(t *testing.T) {
	answer := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	object := map[string]any{"type": "object", "properties": map[string]any{"name": map[string]any{"type": "string"}}}
	sdk := mcp.NewServer(&mcp.Implementation{Name: "old", Version: "1"}, nil)
	sdk.AddTool(&mcp.Tool{Name: "hello", InputSchema: object},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return answer("hello over SSE"), nil
		})
	sdk.AddTool(&mcp.Tool{Name: "ask", InputSchema: object},
		func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			user, err := req.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Who?", RequestedSchema: object})
			if err != nil {
				return nil, err
			}
			return answer(fmt.Sprint("hello ", user.Content["name"])), nil
		})
	server := httptest.NewServer(mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return sdk }, nil))
	t.Cleanup(server.Close)
	checkAloneAndMerged(t, server.URL+"/sse")
}

func TestTypeScriptSDKServerOnSSE(t *testing.T) {
	checkAloneAndMerged(t, harness.ServeNode(t, "sse-server.js"))
}

func TestEachPersonSignsInToAServerOnSSE(t *testing.T) {
	for name, refusesPost := range map[string]bool{"401 for any request": false, "405 for a POST": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			provider := oauthtest.NewProvider(t)
			crm := provider.NewServer(t, mcp.NewSSEHandler(serverOfOneUser, nil))
			crm.Set(func(s *oauthtest.ServerSettings) {
				s.Intercept = func(w http.ResponseWriter, r *http.Request) bool {
					refused := refusesPost && r.Method == http.MethodPost && r.URL.RawQuery == ""
					if refused {
						w.WriteHeader(http.StatusMethodNotAllowed)
					}
					return refused
				}
			})
			key := func(user string) string { return "the-key-of-the-agent-of-" + user }
			g := harness.Serve(t, harness.Dir(t, map[string]string{"policy.yaml": fmt.Sprintf(`
version: 1
servers: {crm: {url: %q, pinned: false, oauth: {flow: user}}}
callers: {ada: {key_sha256: "%x"}, bob: {key_sha256: "%x"}}
policies: {agent: {default_verdict: allow}}
`, crm.URL, sha256.Sum256([]byte(key("ada"))), sha256.Sum256([]byte(key("bob"))))}))
			whoami := command{Tool: "whoami", User: &mcp.ElicitResult{Action: "decline"}} // or it would wait for the sign-in
			clients := map[string]client{}
			for _, user := range []string{"ada", "bob"} {
				c := goClient(t, target{URL: g.URL + "/mcp/crm", Key: key(user)})
				refusal := c(whoami)
				refusal.want(t, true, "firewall sign-in: ")
				provider.Set(func(s *oauthtest.Settings) { s.User = user })
				harness.UseLink(t, regexp.MustCompile(`http\S+/link/\S+`).FindString(refusal.Text), key(user))
				c(whoami).want(t, false, "the stream of "+user)
				clients[user] = c
			}
			provider.ExpireAccess()
			for user, c := range clients {
				c(command{}).want(t, false, "whoami")
				c(whoami).want(t, false, "the stream of "+user)
			}
			provider.Revoke("ada")
			clients["ada"](command{})
			clients["ada"](whoami).want(t, true, "firewall sign-in: ")
			clients["bob"](whoami).want(t, false, "the stream of bob")

			var callers []string
			for _, r := range crm.Received("tools/call") {
				callers = append(callers, r.User)
			}
			slices.Sort(callers)
			if got := strings.Join(callers, " "); got != "ada ada bob bob bob" {
				t.Errorf("the server got calls from %q", got)
			}
		})
	}
}

// serverOfOneUser has the tool whoami, which says whose token has opened the stream.
func serverOfOneUser(stream *http.Request) *mcp.Server {
	sdk := mcp.NewServer(&mcp.Implementation{Name: "old", Version: "1"}, nil)
	text := &mcp.TextContent{Text: "the stream of " + stream.Header.Get(oauthtest.UserHeader)}
	sdk.AddTool(&mcp.Tool{Name: "whoami", InputSchema: map[string]any{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{text}}, nil
		})
	return sdk
}

// checkAloneAndMerged pins a server with the tools hello and ask, and calls both from each client.
func checkAloneAndMerged(t *testing.T, url string) {
	o := pinned(t, `
servers: {old: {url: %q}, office: {command: [mcpfw, demo, server]}}
policies: {agent: {default_verdict: allow}}
`, url)
	eachClient(t, o, func(t *testing.T, _ string, dial func(string) client) {
		for prefix, c := range map[string]client{"": dial("old"), "old__": dial("")} {
			harness.Eventually(t, "the tools to be listed", func() bool {
				listed := c(command{})
				listed.want(t, false, "")
				return t.Failed() || strings.Contains(listed.Text, prefix+"hello")
			})
			c.call(prefix+"hello", `{}`).want(t, false, "hello over SSE")
			c.call(prefix+"ask", `{}`).want(t, false, "hello ada")
		}
	})
}
