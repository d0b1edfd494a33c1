package mcp

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/detect/sample"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

func TestAResumedResponseAndATunnelledStreamAreInspected(t *testing.T) {
	secret := sample.Secret(sample.Kinds()[0])
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		if r.Method == http.MethodGet && r.Header.Get(wire.HeaderLastEvent) == "e1" {
			fmt.Fprintf(w, "id: e2\ndata: {\"jsonrpc\":\"2.0\",\"id\":7,\"result\":%s}\n\n", textResult(secret))
			return
		}
		if r.Method == http.MethodGet {
			for _, text := range []string{secret, "harmless"} {
				fmt.Fprintf(w, `data: {"jsonrpc":"2.0","method":"notifications/message","params":{"data":%q}}`+"\n\n", text)
			}
		}
		if r.Method != http.MethodPost {
			return
		}
		body, _ := io.ReadAll(r.Body)
		m := wire.Message{Value: jsonval.MustParse(string(body))}
		w.Header().Set(wire.HeaderSession, "s")
		const result = "data: {\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":%s}\n\n"
		switch m.Method() {
		case lang.Initialize:
			fmt.Fprintf(w, result, m.ID(), `{"protocolVersion":"2025-11-25"}`)
		case lang.ToolsList:
			fmt.Fprintf(w, result, m.ID(), `{"tools":`+tools+`}`)
		case lang.ToolsCall:
			calls.Add(1)
			fmt.Fprint(w, "id: e1\ndata:\n\n")
		}
	}))
	defer server.Close()
	e := compile(t, fmt.Sprintf("servers: {a: {url: %q}}\n", server.URL)+policy, "a="+tools)
	enforcer, _, st := newEnforcer(t, enforce.Options{})
	f := &fixture{t: t, Proxy: New(e, Options{Enforcer: enforcer, Notes: st.Notes})}
	defer f.Close()
	c := f.sessionClient("a")
	const call = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"read","arguments":{}}}`
	c.do(t.Context(), http.MethodPost, call, http.Header{"Accept": {"text/event-stream"}})
	for want, header := range map[string]http.Header{"firewall block": {wire.HeaderLastEvent: {"e1"}}, "harmless": nil} {
		body := c.do(t.Context(), http.MethodGet, "", header).Body.String()
		if strings.Contains(body, secret) || !strings.Contains(body, want) || calls.Load() != 1 {
			t.Errorf("after %d calls, got %s", calls.Load(), body)
		}
	}
}
