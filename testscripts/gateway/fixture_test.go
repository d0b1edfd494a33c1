package gateway

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// A shop is an MCP server whose tools return their arguments. The tool `slow` first waits
// until release is closed, and `big` returns a very long text instead.
type shop struct {
	url     string
	calls   atomic.Int64
	header  atomic.Pointer[http.Header] // of the last call
	release chan struct{}
	stop    func()
}

const shopTools = `{"tools":[
	{"name":"echo","inputSchema":{"type":"object","properties":{"text":{"type":"string"}}}},
	{"name":"pay","inputSchema":{"type":"object"}},
	{"name":"wipe","inputSchema":{"type":"object"}},
	{"name":"slow","inputSchema":{"type":"object"}},
	{"name":"big","inputSchema":{"type":"object"}}]}`

func newShop(t *testing.T) *shop {
	s := &shop{release: make(chan struct{})}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url, s.stop = server.URL, server.Close
	return s
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path { // the shop also acts as a model provider
	case "/v1/models":
		fmt.Fprint(w, `{"object":"list","data":[]}`)
		return
	case "/v1/chat/completions":
		fmt.Fprint(w, `{"id":"c","object":"chat.completion","model":"m",`+
			`"choices":[{"index":0,"finish_reason":"tool_calls","message":{"role":"assistant",
			"tool_calls":[{"id":"t","type":"function","function":{"name":"shop__pay","arguments":"{\"by\":\"model\"}"}}]}}]}`)
		return
	}
	body, _ := io.ReadAll(r.Body)
	msg, _ := jsonval.Parse(body, jsonval.Limits{})
	if msg.Get("id") == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	answer := `"error":{"code":-32601,"message":"no such method"}`
	switch msg.Get("method").Text() {
	case "initialize":
		answer = `"result":{"protocolVersion":"2025-11-25",` +
			`"capabilities":{"tools":{}},"serverInfo":{"name":"shop","version":"1"}}`
	case "tools/list":
		answer = `"result":` + shopTools
	case "tools/call":
		s.header.Store(&r.Header)
		s.calls.Add(1)
		text := msg.Get("params").Get("arguments").String()
		switch msg.Get("params").Get("name").Text() {
		case "big":
			text = strings.Repeat("many words ", 1<<20)
		case "slow":
			select {
			case <-s.release:
			case <-r.Context().Done():
			}
		}
		answer = `"result":{"content":[{"type":"text","text":` + jsonval.NewString(text).String() + `}]}`
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, msg.Get("id"), answer)
}

const rules = `
policies:
  main:
    default: true
    rules:
      - {id: pay, tool: "*.pay*", verdict: pending_approval, reason: money leaves}
      - {id: wipe, tool: shop.wipe, verdict: deny}
      - {id: rest, tool: shop.*, verdict: allow}
    guards:
      - {id: twice, tool: own.mail, rate: {max: 2, within: 1h}, verdict: deny}
      - {id: trial, tool: own.*, verdict: deny, shadow: true}
`

// keyOf returns the key of a caller that callerLine declared.
func keyOf(caller string) string { return "the-key-of-" + caller }

func as(caller string) []string { return []string{"Authorization", "Bearer " + keyOf(caller)} }

func callerLine(name, role string) string {
	return fmt.Sprintf("  %s: {role: %s, key_sha256: \"%x\"}\n", name, role, sha256.Sum256([]byte(keyOf(name))))
}

var callersWithKeys = "callers:\n" + callerLine("bot", "agent") +
	callerLine("other", "agent") + callerLine("viewer", "member") + callerLine("dev", "developer")

// policy returns a directory with the shop pinned, and text in policy.yaml.
func (s *shop) policy(t *testing.T, text string) string {
	t.Helper()
	dir := harness.Dir(t, map[string]string{
		"servers.yaml": "version: 1\nservers:\n  shop: {url: " + s.url + ", headers: {X-Shop: password-of-the-shop}}\n",
		"policy.yaml":  text,
	})
	harness.Run(t, "pin", dir)
	return dir
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), textfile.Write(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func toolCall(tool, args string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, args)
}

// call returns the text of a tool's result, or the whole answer if it has none.
func call(g *harness.Gateway, tool, args string, headers ...string) string {
	res := g.Do("POST", "/mcp", toolCall(tool, args), headers...)
	if text := res.JSON().Get("result").Get("content").At(0).Get("text"); text != nil {
		return text.Text()
	}
	return fmt.Sprint(res.Status, " ", res.Body)
}

func want(t *testing.T, what, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("%s: got %.2000s, want %q in it", what, got, part)
	}
}

// hold calls shop.pay as the caller, which must result in a hold. It returns the approval's ID.
func hold(t *testing.T, g *harness.Gateway, caller, args string) string {
	t.Helper()
	res := g.Do("POST", "/v1/evaluate", `{"tool":"shop.pay","args":`+args+`}`, as(caller)...)
	id := res.JSON().Get("approval_id").Text()
	if id == "" {
		t.Fatalf("no hold: %s", res.Body)
	}
	return id
}
