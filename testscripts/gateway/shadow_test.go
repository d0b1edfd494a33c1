package gateway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/runtime/gateway"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func TestShadowModeStopsWhatItSays(t *testing.T) {
	t.Parallel()
	g := harness.Serve(t, newShop(t).policy(t, rules+callersWithKeys),
		"--shadow", "--max-response-bytes", "100000", "--max-body-bytes", "10000", "--rate-limit", "30")
	for where, text := range map[string]string{
		"--help":      harness.Run(t, "serve", "--help"),
		"the log":     g.Log(),
		"the console": read(t, "../../runtime/internal/console/web/parts.js"),
	} {
		want(t, where, strings.Join(strings.Fields(text), " "), "still stops "+gateway.ShadowStillStops)
	}

	bot := as("bot")
	for tool, args := range map[string]string{"wipe": "{}", "pay": "{}", "unpinned": "{}", "echo": `{"text":5}`} {
		if got := call(g, tool, args, bot...); got != args {
			t.Errorf("%s is stopped: %s", tool, got)
		}
	}
	want(t, "no key", call(g, "echo", "{}"), "401")
	want(t, "malformed arguments", call(g, "echo", "[]", bot...), "must be an object")
	want(t, "a long name", call(g, strings.Repeat("x", 1025), "{}", bot...), "Unknown tool")
	want(t, "an unknown method", g.Do("POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"x"}`, bot...).Body, "not found")
	want(t, "a large request", call(g, "echo", fmt.Sprintf(`{"text":"%010000d"}`, 0), bot...), "413")
	want(t, "a large result", call(g, "big", "{}", bot...), "firewall block")
	harness.Eventually(t, "the rate limit", func() bool { return strings.HasPrefix(call(g, "echo", "{}", bot...), "429") })
}

func TestShadowModeRunsNoCallUnrecorded(t *testing.T) {
	t.Parallel()
	link := teststate.NewLink(t, teststate.Postgres(t))
	g := harness.Start(t, harness.Options{Policy: newShop(t).policy(t, rules), State: link.URL, Args: []string{"--shadow"}})
	link.Cut()
	want(t, "a call", call(g, "echo", "{}"), "firewall deny: the gateway's state store is unavailable")
}
