package state

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// checkOutage checks that no call passes between begin and end, and that calls pass again afterwards.
func checkOutage(t *testing.T, r *rig, g *harness.Gateway, begin, end func()) {
	call(g, "echo", `{}`).wantText(t, done)
	r.run("approvals", "approve", call(g, "pay", `{}`).wantText(t, held).approvalID())
	begin()
	for _, tool := range []string{"echo", "five", "pay"} {
		call(g, tool, `{}`).wantText(t, denied+"the gateway's state store is unavailable")
	}
	if health := g.Do("GET", "/health", ""); health.Status != http.StatusServiceUnavailable {
		t.Errorf("health = %d %s", health.Status, health.Body)
	}
	r.wantCalls("echo", 1)
	end()
	harness.Eventually(t, "health", func() bool { return g.Do("GET", "/health", "").Status == http.StatusOK })
	for _, tool := range []string{"echo", "five", "pay"} {
		call(g, tool, `{}`).wantText(t, done)
	}
	r.run("events", "verify")
}

func TestWhileTheDatabaseIsDownCallsAreDenied(t *testing.T) {
	link := teststate.NewLink(t, teststate.Postgres(t))
	r := newRig(t, link.URL)
	checkOutage(t, r, r.serve(), link.Cut, link.Restore)
}

func TestKillsUnderLoad(t *testing.T) { killUnderLoad(t, 2) }

func TestFiftyKillsUnderLoad(t *testing.T) {
	testenv.Slow(t)
	killUnderLoad(t, 50)
}

// ignoreErrors is a testing.TB for requests that are allowed to fail.
type ignoreErrors struct{ testing.TB }

func (ignoreErrors) Errorf(string, ...any) {}

// killUnderLoad checks that every dispatched call has its event, and that no approval ran twice.
func killUnderLoad(t *testing.T, kills int) {
	onBothDatabases(t, func(t *testing.T, r *rig) {
		stable, victim := r.serve(), r.serve()
		target := harness.At(ignoreErrors{t}, victim.URL)
		var stop atomic.Bool
		var serial, approved atomic.Int64
		var load sync.WaitGroup
		for worker := range 8 {
			load.Go(func() {
				for !stop.Load() {
					run := fmt.Sprint("call", serial.Add(1))
					args := fmt.Sprintf(`{"run":%q}`, run)
					if worker > 1 {
						if call(target, "echo", args, "Mcp-Firewall-Run", run).Status == 0 {
							time.Sleep(10 * time.Millisecond)
						}
					} else if id := call(target, "pay", args).approvalID(); id == "" {
						time.Sleep(10 * time.Millisecond)
					} else if stable.Operator("POST", "/v1/approvals/"+id+"/approve", "").Status == http.StatusOK {
						approved.Add(1)
						// A retry after the approval is spent causes a new hold. Reject it, so that the queue stays short.
						for id = ""; id == "" && !stop.Load(); time.Sleep(time.Millisecond) {
							inParallel(3, func(int) response { return call(target, "pay", args, "Mcp-Firewall-Run", run) })
							id = call(target, "pay", args, "Mcp-Firewall-Run", run).approvalID()
						}
						stable.Operator("POST", "/v1/approvals/"+id+"/reject", "")
					}
				}
			})
		}
		for range kills {
			calls, approvals := len(r.up.Received("tools/call")), approved.Load()
			harness.Eventually(t, "load", func() bool {
				return len(r.up.Received("tools/call")) > calls+20 && approved.Load() > approvals
			})
			time.Sleep(rand.N(20 * time.Millisecond))
			victim.Restart()
		}
		stop.Store(true)
		load.Wait()

		recorded := map[string]int{}
		for _, e := range r.events("--verdict", "allow") {
			recorded[e.Get("run").Text()]++
		}
		reached := map[string]int{}
		for _, c := range r.up.Received("tools/call") {
			run := c.Arg("run").Text()
			reached[run]++
			if reached[run] > 1 || recorded[run] != 1 {
				t.Errorf("%s reached the tool %d times, and has %d events", run, reached[run], recorded[run])
			}
		}
		t.Logf("%d kills; %d calls dispatched, %d recorded, %d approved", kills, len(reached), len(recorded), approved.Load())
		r.run("events", "verify")
	})
}
