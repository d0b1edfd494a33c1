package gateway

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// dial opens a connection and writes text to it.
func dial(t *testing.T, g *harness.Gateway, text string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(g.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
	_, _ = io.WriteString(conn, text) // the gateway may have closed the connection
	return conn
}

func rawPost(body string) string {
	return fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"+
		"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

// send posts a message to /mcp, and reads nothing.
func send(t *testing.T, g *harness.Gateway, body string) net.Conn { return dial(t, g, rawPost(body)) }

// readToEnd returns the data that arrives until the gateway closes the connection.
func readToEnd(t *testing.T, conn net.Conn) string {
	t.Helper()
	data, err := io.ReadAll(conn)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the gateway left the connection open")
	}
	return string(data)
}

func TestSlowSendersAreDroppedAndSlowToolsAreNot(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	g := harness.Serve(t, s.policy(t, rules), "--client-timeout", "2s")
	slowCall := send(t, g, toolCall("slow", `{"n":"late"}`))
	harness.Eventually(t, "the call to start", func() bool { return s.calls.Load() == 1 })
	whole := rawPost(toolCall("echo", "{}"))
	for _, conn := range []net.Conn{dial(t, g, ""), dial(t, g, whole[:20]), dial(t, g, whole[:len(whole)-5])} {
		if got := readToEnd(t, conn); strings.Contains(got, "200 OK") {
			t.Errorf("half a request got %s", got)
		}
	}
	close(s.release)
	want(t, "a call that outlasts the timeout", readToEnd(t, slowCall), "late")
}

func TestAClientThatReadsNothingIsDropped(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	g := harness.Serve(t, s.policy(t, rules), "--client-timeout", "2s", "--max-open-requests", "1")
	notReading := send(t, g, toolCall("big", "{}"))
	harness.Eventually(t, "the call to start", func() bool { return s.calls.Load() == 1 })
	harness.Eventually(t, "its place to be free", func() bool { return call(g, "echo", "{}") == "{}" })
	if got := readToEnd(t, notReading); strings.Contains(got, "}]}") {
		t.Errorf("the whole answer, of %d bytes, was kept for it", len(got))
	}
}

func TestOpenRequestsAreBoundedForEachCaller(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	g := harness.Serve(t, s.policy(t, rules+callersWithKeys), "--max-open-requests", "1")
	first := make(chan string)
	go func() { first <- call(g, "slow", "{}", as("bot")...) }()
	harness.Eventually(t, "the call to start", func() bool { return s.calls.Load() == 1 })
	want(t, "one too many", call(g, "echo", "{}", as("bot")...), `429 {"jsonrpc":"2.0","id":7`)
	want(t, "another caller", call(g, "echo", `{"text":"in"}`, as("other")...), `"in"`)
	close(s.release)
	want(t, "the first", <-first, "{}")
}

func TestAClientWithALargeRequestReadsItsRefusal(t *testing.T) {
	t.Parallel()
	g := harness.Serve(t, newShop(t).policy(t, rules),
		"--rate-limit", "1", "--max-body-bytes", "33554432", "--client-timeout", "10m")
	call(g, "echo", "{}")
	conn, overSocketBuffers := dial(t, g, ""), strings.Repeat("a", 24<<20)
	if _, err := io.WriteString(conn, rawPost(toolCall("echo", `{"text":"`+overSocketBuffers+`"}`))); err != nil {
		t.Fatal(err)
	}
	want(t, "a client that sends it all first", readToEnd(t, conn), "429 Too Many Requests")
	asking := dial(t, g, "POST /v1/evaluate HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"+
		"Content-Type: application/json\r\nContent-Length: 2000000\r\n\r\n")
	want(t, "a client that asks first", readToEnd(t, asking), "429 Too Many Requests")
}

func TestAtTheConnectionLimitStrangersMakeRoom(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	g := harness.Serve(t, s.policy(t, rules), "--max-connections", "2", "--client-timeout", "10m")
	strangers := []net.Conn{dial(t, g, ""), dial(t, g, "GET /health HTTP/1.1\r\n")}
	var calls []net.Conn
	for i, stranger := range strangers {
		calls = append(calls, send(t, g, toolCall("slow", "{}")))
		harness.Eventually(t, "the call to start", func() bool { return int(s.calls.Load()) == i+1 })
		readToEnd(t, stranger)
	}
	g.WaitLog("--max-connections")
	if got := readToEnd(t, send(t, g, toolCall("echo", "{}"))); got != "" {
		t.Errorf("a third connection, beside two open calls, got %s", got)
	}
	close(s.release)
	for _, conn := range calls {
		want(t, "an open call", readToEnd(t, conn), "200 OK")
	}
}

func TestGatewaysOnOneStateShareTheRateLimit(t *testing.T) {
	t.Parallel()
	teststate.Each(t, shareTheRateLimit)
}

func shareTheRateLimit(t *testing.T, state string) {
	options := harness.Options{
		Policy: newShop(t).policy(t, rules+callersWithKeys), State: state, Args: []string{"--rate-limit", "4"},
	}
	replicas := []*harness.Gateway{harness.Start(t, options), harness.Start(t, options)}
	start, passed := time.Now(), 0
	for i := range 20 {
		switch res := replicas[i%2].Do("POST", "/v1/evaluate", `{"tool":"own.read"}`, as("bot")...); {
		case res.Status == 200:
			passed++
		case res.Status != 429 || res.Header.Get("Retry-After") == "":
			t.Errorf("%d %s", res.Status, res.Body)
		}
	}
	if regained := int(time.Since(start) / (time.Minute / 4)); passed < 4 || passed > 4+regained {
		t.Errorf("%d requests passed", passed)
	}
	want(t, "another caller", call(replicas[0], "echo", `{"text":"in"}`, as("other")...), `"in"`)
}
