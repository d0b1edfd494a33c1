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

// outage checks that nothing passes from begin to end, and that all works afterwards.
func outage(t *testing.T, r *rig, g *harness.Gateway, begin, end func()) {
	call(g, "echo", `{}`).says(t, done)
	r.run("approvals", "approve", call(g, "pay", `{}`).says(t, held).approval())
	begin()
	for _, tool := range []string{"echo", "five", "pay"} {
		call(g, tool, `{}`).says(t, denied+"the gateway's state store is unavailable")
	}
	if health := g.Do("GET", "/health", ""); health.Status != http.StatusServiceUnavailable {
		t.Errorf("health = %d %s", health.Status, health.Body)
	}
	r.reached("echo", 1)
	end()
	harness.Eventually(t, "health", func() bool { return g.Do("GET", "/health", "").Status == http.StatusOK })
	for _, tool := range []string{"echo", "five", "pay"} {
		call(g, tool, `{}`).says(t, done)
	}
	r.run("events", "verify")
}

func TestWhileTheDatabaseIsDownCallsAreDenied(t *testing.T) {
	link := teststate.NewLink(t, teststate.Postgres(t))
	r := newRig(t, link.URL)
	outage(t, r, r.serve(), link.Cut, link.Mend)
}

func TestKillsUnderLoad(t *testing.T) { killUnderLoad(t, 2) }

func TestFiftyKillsUnderLoad(t *testing.T) {
	testenv.Slow(t)
	killUnderLoad(t, 50)
}

// tolerant is a test in which requests may fail.
type tolerant struct{ testing.TB }

func (tolerant) Errorf(string, ...any) {}

// killUnderLoad checks that every dispatched call has its event, and that no approval ran twice.
func killUnderLoad(t *testing.T, kills int) {
	onBoth(t, func(t *testing.T, r *rig) {
		steady, victim := r.serve(), r.serve()
		target := harness.At(tolerant{t}, victim.URL)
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
					} else if id := call(target, "pay", args).approval(); id == "" {
						time.Sleep(10 * time.Millisecond)
					} else if steady.Operator("POST", "/v1/approvals/"+id+"/approve", "").Status == http.StatusOK {
						approved.Add(1)
						// Retries that come too late are held anew, and rejected so that the queue stays short.
						for id = ""; id == "" && !stop.Load(); time.Sleep(time.Millisecond) {
							atOnce(3, func(int) answer { return call(target, "pay", args, "Mcp-Firewall-Run", run) })
							id = call(target, "pay", args, "Mcp-Firewall-Run", run).approval()
						}
						steady.Operator("POST", "/v1/approvals/"+id+"/reject", "")
					}
				}
			})
		}
		for range kills {
			calls, approvals := len(r.up.Received("tools/call")), approved.Load()
			harness.Eventually(t, "load", func() bool { return len(r.up.Received("tools/call")) > calls+20 && approved.Load() > approvals })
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
			if reached[run]++; reached[run] > 1 || recorded[run] != 1 {
				t.Errorf("%s reached the tool %d times, and has %d events", run, reached[run], recorded[run])
			}
		}
		t.Logf("%d kills; %d calls dispatched, %d recorded, %d approved", kills, len(reached), len(recorded), approved.Load())
		r.run("events", "verify")
	})
}
