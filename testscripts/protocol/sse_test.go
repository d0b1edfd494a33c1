package protocol

import (
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

var sseTopologies = []topology{sessionSSE, stdioToSSE, translatedSSE}

func TestADroppedSSEStreamFailsItsCallsAndTheNextReconnects(t *testing.T) {
	forEach(t, sseTopologies, func(t *testing.T, r *rig) {
		r.up.Tool("pay", func(c *peer.Call) string {
			r.up.DropStreams()
			<-c.Context.Done()
			return ""
		})
		c := r.start(allowAll)
		got := c.Call(r.name("pay"), "{}").Text()
		contains(t, got, "server up: its event stream ended before the answer")
		equal(t, "whether it says that the call was not run", strings.Contains(got, "not run"), false)
		equal(t, "the next call", c.Call(r.name("echo"), `{"text":"again"}`).Text(), "again")
		equal(t, "the calls that reached the server", len(r.up.Received("tools/call")), 2)
	})
}

func TestAnSSESessionThatTheServerForgotIsBegunAgain(t *testing.T) {
	forEach(t, sseTopologies, func(t *testing.T, r *rig) {
		c := r.start(allowAll)
		equal(t, "the first call", c.Call(r.name("echo"), `{"text":"one"}`).Text(), "one")
		r.up.Expire()
		equalList(t, r.tools(c), "echo")
		equal(t, "the next call", c.Call(r.name("echo"), `{"text":"two"}`).Text(), "two")
	})
}

func TestAnSSEStreamEndsWithItsClient(t *testing.T) {
	forEach(t, []topology{sessionSSE, stdioToSSE}, func(t *testing.T, r *rig) {
		c := r.start(allowAll)
		equal(t, "the call", c.Call("echo", `{"text":"hi"}`).Text(), "hi")
		harness.Eventually(t, "only the client's stream to be open", func() bool { return r.up.Sessions() == 1 })
		c.Close()
		harness.Eventually(t, "that stream to close", func() bool { return r.up.Sessions() == 0 })
	})
}

func TestAnSSEStreamEndsSoonAfterItsClientVanishes(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	r := newRig(t, sessionSSE)
	c := r.start(allowAll)
	equal(t, "the call", c.Call("echo", `{"text":"hi"}`).Text(), "hi")
	c.Disconnect(peer.ListeningStream)
	harness.Eventually(t, "the stream to close", func() bool { return r.up.Sessions() == 0 })
	equal(t, "a call when it is back", c.Call("echo", `{"text":"back"}`).Text(), "back")
}

func TestAnSSEServerServesClientsWithNoSession(t *testing.T) {
	r := newRig(t, sessionSSE)
	r.serve(allowAll)
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"text":"bare"}}}`
	contains(t, r.gateway.Do("POST", "/mcp", call).Body, `"text":"bare"`)
	contains(t, r.gateway.Operator("GET", "/v1/servers", "").Body, `"transport":"http"`, `"sse":true`)

	stateless := peer.Dial(t, r.gateway.URL+"/mcp", peer.Stateless)
	equal(t, "the code of server/discover", stateless.Request("server/discover", "{}").Code(), -32601)
	contains(t, stateless.Call("echo", "{}").Text(), "HTTP+SSE", "send initialize")
	equal(t, "the discoveries that reached the server", len(r.up.Received("server/discover")), 0)
	equal(t, "the calls that did", len(r.up.Received("tools/call")), 1)
}
