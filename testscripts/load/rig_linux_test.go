package load

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// A rig is a gateway under a memory cap, in front of one server that has two names.
type rig struct {
	*harness.Gateway
	t      *testing.T
	server *server
	cap    int

	mu    sync.Mutex
	conns []net.Conn
}

var callers = []string{"neighbour", "greedy", "a", "b", "c", "d", "e", "f"}

func policy(url string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "version: 1\nservers:\n  one: {url: %[1]s/one}\n  two: {url: %[1]s/two}\ncallers:\n", url)
	for _, name := range callers {
		fmt.Fprintf(&b, "  %s: {key_sha256: \"%x\"}\n", name, sha256.Sum256([]byte(keyOf(name))))
	}
	b.WriteString(`policies:
  main:
    default: true
    presets: [ssrf, secrets-in-args]
    output: {secrets: redact}
    rules:
      - {id: denied, tool: "*.denied", verdict: deny}
      - {id: held, tool: "*.held", verdict: pending_approval}
      - {id: rest, tool: "*", verdict: allow}
`)
	for n := range 49 {
		fmt.Fprintf(&b, "  team%d: {extends: main, rules: [{id: own%[1]d, tool: one.tool%[1]d, verdict: deny}]}\n", n)
	}
	return b.String()
}

func keyOf(caller string) string { return "the-key-of-" + caller }

// newRig starts a gateway. When the test ends, it checks that the gateway has stayed under the cap, and still serves.
func newRig(t *testing.T, memoryCap int, args ...string) *rig {
	testenv.Slow(t)
	t.Parallel()
	r := &rig{t: t, server: newServer(t), cap: memoryCap}
	o := harness.Options{Policy: harness.Dir(t, map[string]string{"policy.yaml": policy(r.server.url)}), Args: args}
	harness.Run(t, "pin", o.Policy)
	capMemory(t, &o, memoryCap)
	r.Gateway = harness.Start(t, o)
	t.Cleanup(func() {
		r.wantServed("neighbour")
		peak := peakMemory(t, r.Gateway)
		t.Logf("peak of resident memory: %d MiB", peak/mib)
		if peak > memoryCap {
			t.Errorf("the gateway took %d MiB", peak/mib)
		}
		for _, conn := range r.conns {
			conn.Close()
		}
		// The caller gets its memory back once its requests have ended.
		harness.Eventually(t, "the greedy caller to be served", func() bool {
			return r.call("greedy", "echo", `{"text":"`+strings.Repeat("x", memoryCap/256)+`"}`).Status == http.StatusOK
		})
		r.Kill()
	})
	return r
}

func toolCall(tool, args string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, args)
}

func (r *rig) post(caller, path, body string) harness.Response {
	return r.Do("POST", path, body, "Authorization", "Bearer "+keyOf(caller))
}

func (r *rig) call(caller, tool, args string) harness.Response {
	return r.post(caller, "/mcp/one", toolCall(tool, args))
}

func (r *rig) wantServed(caller string) {
	r.t.Helper()
	if res := r.call(caller, "echo", "{}"); !strings.Contains(res.Body, `"done"`) {
		r.t.Errorf("%s got %d %.300s", caller, res.Status, res.Body)
	}
}

// dial opens a connection, which stays open until the test has checked the gateway.
func (r *rig) dial() net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.URL, "http://"))
	if err != nil {
		r.t.Fatal(err)
	}
	_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns = append(r.conns, conn)
	return conn
}

// start sends a call n times, each on its own connection, and reads nothing.
func (r *rig) start(n int, caller, tool, args string) (conns []net.Conn) {
	body := toolCall(tool, args)
	request := fmt.Appendf(nil, "POST /mcp/one HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"+
		"Accept: application/json\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		keyOf(caller), len(body), body)
	for range n {
		conn := r.dial()
		go conn.Write(request) //nolint:errcheck // a refused call may not be read to its end
		conns = append(conns, conn)
	}
	return conns
}

// An answer is a response without most of its body.
type answer struct {
	status     int
	retryAfter string
	length     int
	start      string
}

// answers reads the responses on all the connections at once.
func answers(conns []net.Conn) <-chan answer {
	all := make(chan answer, len(conns))
	for _, conn := range conns {
		go func() {
			res, err := http.ReadResponse(bufio.NewReader(conn), nil)
			if err != nil {
				all <- answer{start: err.Error()}
				return
			}
			defer res.Body.Close()
			start, _ := io.ReadAll(io.LimitReader(res.Body, 400))
			rest, _ := io.Copy(io.Discard, res.Body)
			all <- answer{res.StatusCode, res.Header.Get("Retry-After"), len(start) + int(rest), string(start)}
		}()
	}
	return all
}

// isBudgetRefusal reports whether an answer asks the client to try again, and says why.
func (a answer) isBudgetRefusal() bool {
	return (a.status == http.StatusTooManyRequests || a.status == http.StatusServiceUnavailable) &&
		a.retryAfter != "" && strings.Contains(a.start, "try again")
}

// settle waits until the gateway's peak of memory has stopped rising.
func (r *rig) settle() {
	for before := 0; before != peakMemory(r.t, r.Gateway)/mib; time.Sleep(700 * time.Millisecond) {
		before = peakMemory(r.t, r.Gateway) / mib
	}
}

func (r *rig) waitForCalls(n int) {
	harness.Eventually(r.t, "the calls to reach the server", func() bool { return r.server.calls.Load() >= int64(n) })
}
