package load

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

const defaultCap = 512 * mib

func zeros() string { return `{"list":` + list("0", 1_990_000) + `}` }

func TestOpenCallsWithDenseArguments(t *testing.T) {
	r := newRig(t, defaultCap)
	admitted := r.start(4, "greedy", "wait", zeros())
	r.waitForCalls(4)
	const more = 8
	refused := answers(r.start(more, "greedy", "wait", zeros()))
	for range more - 2 {
		if a := <-refused; a.status != http.StatusTooManyRequests || !a.isBudgetRefusal() {
			t.Errorf("a call over the caller's share got %+v", a)
		}
	}
	r.wantServed("neighbour")
	close(r.server.release)
	finished := answers(admitted)
	for range admitted {
		if a := <-finished; !strings.Contains(a.start, `"done"`) {
			t.Errorf("an admitted call got %+v", a)
		}
	}
}

// Each result arrives whole once its client reads, however long it had to wait for memory.
func TestUnreadResults(t *testing.T) {
	for _, c := range []struct {
		tool, as string
		calls    int
	}{
		{"prose", "json", 25}, {"prose", "events", 25}, {"largest", "chunks", 14},
		{"rows", "json", 12}, {"secrets", "json", 10},
	} {
		t.Run(c.tool+" as "+c.as, func(t *testing.T) {
			r := newRig(t, defaultCap, "--client-timeout", "5m")
			conns := r.start(c.calls, "greedy", c.tool, `{"as":"`+c.as+`"}`)
			r.settle()
			r.wantServed("neighbour")
			whole, read := 0, answers(conns)
			for range conns {
				if a := <-read; a.length > 4_900_000 {
					whole++
				} else if !a.isBudgetRefusal() {
					t.Errorf("got %+v", a)
				}
			}
			if ran := int(r.server.calls.Load()) - 1; whole != ran || whole < 4 {
				t.Errorf("%d calls ran, and %d results arrived", ran, whole)
			}
		})
	}
}

func initialize(bytes int) string {
	return `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25",` +
		`"clientInfo":{"name":"c","version":"1"},"capabilities":{"experimental":{"x":` + list("0", bytes) + `}}}}`
}

func TestIdleSessions(t *testing.T) {
	r := newRig(t, defaultCap, "--shadow") // The budget applies in shadow mode too.
	body, begun := initialize(64_000), 0
	res := r.post("greedy", "/mcp/one", body)
	for ; res.Header.Get("Mcp-Session-Id") != ""; res = r.post("greedy", "/mcp/one", body) {
		begun++
	}
	if begun < 400 || res.Status != http.StatusTooManyRequests || !strings.Contains(res.Body, "--max-memory") {
		t.Errorf("after %d sessions: %d %s", begun, res.Status, res.Body)
	}
	if res := r.post("neighbour", "/mcp/one", body); res.Header.Get("Mcp-Session-Id") == "" {
		t.Errorf("another caller got %d %s", res.Status, res.Body)
	}
}

func TestListingLargeHeldCalls(t *testing.T) {
	r := newRig(t, defaultCap)
	for n := range 8 {
		if res := r.call("greedy", "held", fmt.Sprintf(`{"n":%d,%s`, n, zeros()[1:])); !strings.Contains(res.Body, "apr_") {
			t.Fatalf("%d %.300s", res.Status, res.Body)
		}
	}
	listed := make(chan harness.Response)
	for range 8 {
		go func() { listed <- r.Operator("GET", "/v1/approvals", "") }()
	}
	for range 8 {
		if res := <-listed; strings.Count(res.Body, `"apr_`) != 8 {
			t.Errorf("%d %.300s", res.Status, res.Body)
		}
	}
}

func TestListingEventsWithLargeArguments(t *testing.T) {
	r := newRig(t, defaultCap, "--record-args")
	for range 12 {
		r.call("greedy", "denied", zeros())
	}
	listed := make(chan harness.Response)
	for range 8 {
		go func() { listed <- r.Operator("GET", "/v1/audit", "") }()
	}
	for range 8 {
		if res := <-listed; !strings.Contains(res.Body, "one.denied") {
			t.Errorf("%d %.300s", res.Status, res.Body)
		}
	}
}

func TestNotificationsForSessionsThatDoNotListen(t *testing.T) {
	r := newRig(t, defaultCap)
	r.server.flood.Store(260)
	const sessions = 4
	for range sessions {
		if res := r.post("greedy", "/mcp", initialize(0)); res.Header.Get("Mcp-Session-Id") == "" {
			t.Fatalf("%d %s", res.Status, res.Body)
		}
	}
	harness.Eventually(t, "the floods", func() bool { return r.server.flooded.Load() >= 2*sessions })
	r.settle()
}

func (r *rig) pauseInHeaders(connections int) {
	var head strings.Builder
	head.WriteString("POST /mcp HTTP/1.1\r\n")
	for n := range int64(10_000) {
		head.WriteString(strconv.FormatInt(n, 36) + ":\n")
	}
	for range connections {
		_, _ = io.WriteString(r.dial(), head.String()) // The gateway may have closed the connection.
	}
}

func TestStrangersThatPauseInTheirHeaders(t *testing.T) {
	r := newRig(t, defaultCap, "--max-connections", "1000")
	for range 4 {
		r.pauseInHeaders(500)
		r.wantServed("neighbour")
	}
	for range 1500 {
		r.dial()
	}
}

func escapedText() string { return `{"text":"` + strings.Repeat(`\\u0041%41\n`, 1_000_000/12) + `"}` }

func TestCostlyDeniedCalls(t *testing.T) {
	r := newRig(t, defaultCap)
	denied := answers(r.start(32, "greedy", "denied", escapedText()))
	r.wantServed("neighbour")
	for range 32 {
		if a := <-denied; !strings.Contains(a.start, "firewall den") && !a.isBudgetRefusal() {
			t.Errorf("got %+v", a)
		}
	}
}

func TestSimulatingFiftyPolicies(t *testing.T) {
	r := newRig(t, defaultCap)
	r.wantServed("greedy")
	if res := r.Operator("GET", "/v1/simulate?level=tight", ""); res.Status != http.StatusOK {
		t.Errorf("%d %.300s", res.Status, res.Body)
	}
}

func TestWaitingCallsAndFloods(t *testing.T) {
	r := newRig(t, defaultCap, "--approval-wait", "5m")
	for n := range 1000 {
		r.start(1, callers[2+n%5], "held", fmt.Sprintf(`{"n":%d}`, n))
	}
	if res := r.call("greedy", "chatty", `{"as":"events"}`); !strings.Contains(res.Body, `"done"`) {
		t.Errorf("%d %.300s", res.Status, res.Body)
	}
	if res := r.call("greedy", "over", "{}"); !strings.Contains(res.Body, "--max-response-bytes") {
		t.Errorf("%d %.300s", res.Status, res.Body)
	}
}

// The smaller cap also shows that the gateway finds its container's limit.
func TestEveryCallerAtOnce(t *testing.T) {
	for _, memoryCap := range []int{defaultCap, 192 * mib} {
		t.Run(fmt.Sprint(memoryCap/mib, " MiB"), func(t *testing.T) {
			r := newRig(t, memoryCap)
			r.server.flood.Store(8)
			for _, caller := range callers {
				r.wantServed(caller) // Its calls then have their connection to the server.
			}
			for _, caller := range callers[1:] {
				for range 20 {
					r.post(caller, "/mcp", initialize(64_000))
				}
			}
			for _, caller := range callers[1:] {
				r.start(300, caller, "wait", "{}")
				r.start(2, caller, "rows", "{}")
				r.start(2, caller, "largest", `{"as":"events"}`)
				r.start(1, caller, "secrets", "{}")
				r.start(3, caller, "wait", zeros())
				r.start(1, caller, "denied", `{"n":`+list(`{"a":0}`, 3_900_000)+`}`)
				r.start(3, caller, "denied", escapedText())
			}
			r.pauseInHeaders(300)
			r.settle()
		})
	}
}
