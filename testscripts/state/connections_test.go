package state

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// checkReplicas has many callers, each with a queue of its own, use two gateways at once. No call may be denied, but
// for its limit.
func checkReplicas(t *testing.T, state string) {
	const callers = 16
	r := newRig(t, state)
	path := filepath.Join(r.policy, "policy.yaml")
	policy := must.Get(os.ReadFile(path))
	for i := range callers {
		policy = fmt.Appendf(policy, "  c%d: {key_sha256: \"%x\"}\n", i, sha256.Sum256(fmt.Append(nil, "key-of-c", i)))
	}
	must.Succeed(t, os.WriteFile(path, policy, 0o600))
	gateways := []*harness.Gateway{r.serve(), r.serve()}
	callAll := func(tool string, each int) int {
		return inParallel(callers*each, func(i int) response {
			g := gateways[i/callers%2]
			if i%20 == 0 {
				if got := g.Operator("GET", "/v1/runs", ""); got.Status != http.StatusOK {
					t.Errorf("runs: %d %s", got.Status, got.Body)
				}
			}
			return call(g, tool, `{}`, "Authorization", fmt.Sprint("Bearer key-of-c", i%callers))
		})
	}
	if ten, five := callAll("ten", 10), callAll("five", 6); ten != callers*10 || five != callers*5 {
		t.Errorf("%d and %d calls passed, want %d and %d", ten, five, callers*10, callers*5)
	}
	id := call(gateways[0], "pay", `{}`).wantText(t, held).approvalID()
	gateways[1].Operator("POST", "/v1/approvals/"+id+"/approve", "")
	call(gateways[0], "pay", `{}`).wantText(t, done)
	gateways[0].Stop()
	r.run("events", "verify")
}

func TestReplicasQueueForFewConnections(t *testing.T) {
	for _, conns := range []int{10, 3} {
		t.Run(fmt.Sprint(conns), func(t *testing.T) { checkReplicas(t, teststate.PostgresWithLimit(t, conns)) })
	}
}

func TestReplicasBehindPgBouncer(t *testing.T) {
	checkReplicas(t, teststate.PgBouncer(t, teststate.Postgres(t)))
}
