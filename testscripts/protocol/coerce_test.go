package protocol

import (
	"fmt"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

func TestTheConvertedCallIsSent(t *testing.T) {
	const tool = `{"name":"query","inputSchema":{"type":"object","properties":{"list":{"type":"list"},` +
		`"region":{"type":"str","x-mcp-header":"Region"},"n":{"type":"int","x-mcp-header":"N"}}}}`
	const sent = `{"n":"4.2e1","region":null,"list":"[1,\n2]"}`
	for policy, want := range map[string][2]string{
		"policies: {p: {default_verdict: allow}}":               {`{"n":4.2e1,"list":[1, 2]}`, "[42] []"},
		"policies: {p: {default_verdict: allow, shadow: true}}": {sent, "[4.2e1] []"},
	} {
		forEach(t, []topology{statelessHTTP, statelessChild}, func(t *testing.T, r *rig) {
			r.upFields = []string{"coerce: true"}
			r.up.Tool("query", func(*peer.Call) string { return peer.Text("ran") })
			r.up.SetTools(tool)
			equal(t, "the result", r.start(policy).Call(r.name("query"), sent, "Mcp-Param-N", "4.2e1").Text(), "ran")
			got := r.up.Received("tools/call")[0]
			equal(t, "the arguments", got.Params().Get("arguments").String(), want[0])
			if got.Header != nil {
				equal(t, "the headers", fmt.Sprint(got.Header["Mcp-Param-N"], got.Header["Mcp-Param-Region"]), want[1])
			}
		})
	}
}
