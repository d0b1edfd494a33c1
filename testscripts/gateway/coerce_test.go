package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

func TestEveryRouteConvertsAlike(t *testing.T) {
	t.Parallel()
	const sent, converted = `{"n":"5","note":null}`, `{"n":5}`
	server := peer.NewServer(t, peer.HTTP, peer.SessionBased)
	server.Tool("order", func(c *peer.Call) string { return peer.Text(c.Params().Get("arguments").String()) })
	server.SetTools(`{"name":"order","inputSchema":{"type":"object",` +
		`"properties":{"n":{"type":"integer"},"note":{"type":"string"},"paths":{"type":"array"}}}}`)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":"c","object":"chat.completion","model":"m","choices":[{"index":0,"finish_reason":"tool_calls",
			"message":{"role":"assistant","tool_calls":[{"id":"t","type":"function",
			"function":{"name":"shop__order","arguments":%q}}]}}]}`, sent)
	}))
	t.Cleanup(model.Close)
	dir := harness.Dir(t, map[string]string{"policy.yaml": fmt.Sprintf(`version: 1
servers: {shop: {url: %q, coerce: true}}
providers: {llm: {api: openai, url: %q}}
policies:
  main:
    default_verdict: deny
    rules:
      - {id: large, args: [{arg: $.n, gt: 100}], verdict: pending_approval}
      - {id: work, args: [{arg: $.paths, path_glob: /w/**, optional: true}], verdict: allow}
    guards:
      - {id: once, args: [{arg: $.n, eq: 7}], rate: {max: 1, within: 1h}, verdict: deny}
`, server.URL, model.URL+"/v1") + callersWithKeys})
	harness.Run(t, "pin", dir)
	g := harness.Serve(t, dir, "--record-args", "--approval-wait", "0s")
	client := peer.Dial(t, g.URL+"/mcp", peer.SessionBased, as("bot")...)
	order := func(args string) string { return client.Call("order", args).Text() }
	post := func(path, body string) *jsonval.Value { return g.Do("POST", path, body, as("bot")...).JSON() }
	evaluate := func(args string) string {
		return post("/v1/evaluate", `{"tool":"shop.order","args":`+args+`}`).String()
	}
	hook := func(agent, event, tool, args string) string {
		return post("/v1/hooks/"+agent, fmt.Sprintf(
			`{"session_id":"s","hook_event_name":%q,"tool_name":%q,"tool_input":%s}`, event, tool, args)).String()
	}

	want(t, "/mcp", order(sent), converted)
	want(t, "its event", g.Operator("GET", "/v1/audit", "").Body, `"args":`+converted)
	want(t, "the server's status", g.Operator("GET", "/v1/servers", "").Body, `"coerce":true`)
	want(t, "/v1/evaluate", evaluate(sent),
		`"args":`+converted+`,"coerced":["$.n: string to number","$.note: null left out"]`)
	want(t, "a hook", hook("claude-code", "PreToolUse", "mcp__shop__order", sent), `"updatedInput":`+converted)
	want(t, "the relay", post("/llm/llm/chat/completions", `{"model":"m","messages":[]}`).String(),
		jsonval.NewString(converted).String())

	// JSON text satisfies a permission only where the converted call is certain to run. Gemini CLI cannot drop an argument.
	const text = `{"paths":"[\"/w/a\"]","note":null}`
	want(t, "text on /mcp", order(text), `{"paths":["/w/a"]}`)
	want(t, "text in /v1/evaluate", evaluate(text), "must also pass as it was sent")
	want(t, "text in a hook that cannot rewrite", hook("gemini", "BeforeTool", "mcp_shop_order", text), "as it was sent")
	if got := hook("gemini", "BeforeTool", "mcp_shop_order", sent); got != "{}" {
		t.Errorf("a hook that cannot rewrite: %s", got)
	}

	// The agent would round this number, so it keeps the text, and /mcp converts that.
	const id = `{"n":"-1234567890123456789"}`
	if got := hook("claude-code", "PreToolUse", "mcp__shop__order", id); got != "{}" {
		t.Errorf("a long number in a hook: %s", got)
	}
	want(t, "a long number on /mcp", order(id), `{"n":-1234567890123456789}`)

	want(t, "a counted call", evaluate(`{"n":"7"}`), `"verdict":"allow"`)
	want(t, "the same call on /mcp", order(`{"n":"7"}`), `{"n":7}`)
	want(t, "another", order(`{"n":7}`), "firewall deny")

	order(`{"n":"500"}`)
	held := g.Operator("GET", "/v1/approvals", "").JSON().Get("approvals").At(0).Get("id").Text()
	want(t, "the approval", g.Operator("GET", "/v1/approvals", "").Body, `{"n":500}`)
	g.Operator("POST", "/v1/approvals/"+held+"/approve", "")
	want(t, "the approved call, in another form", order(`{"n":500,"note":null}`), `{"n":500}`)
	want(t, "once more", order(`{"n":"500"}`), "approv")
}
