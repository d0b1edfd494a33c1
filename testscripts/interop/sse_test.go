package interop

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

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
