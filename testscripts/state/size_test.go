package state

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/internal/teststate"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

const teamCallers, teamTools = 4, 12

// newTeamRig returns a rig with several callers and tools. Every tool has its own rule, and no two results are alike.
func newTeamRig(t *testing.T, state string) *rig {
	r := &rig{t: t, up: peer.NewServer(t, peer.HTTP, peer.Stateless), state: state}
	policy := "version: 1\nservers:\n  up: " + r.up.Config() + "\ncallers:\n"
	for i := range teamCallers {
		policy += fmt.Sprintf("  coding-agent-%d: {key_sha256: \"%x\"}\n", i, sha256.Sum256(fmt.Append(nil, "key", i)))
	}
	policy += "policies:\n  engineering:\n    rules:\n"
	for i := range teamTools {
		r.up.Tool(fmt.Sprint("search_records_", i), func(c *peer.Call) string { return peer.Text(c.Arg("query").Text()) })
		policy += fmt.Sprintf("      - {id: read-records-%d, tool: up.search_records_%[1]d, verdict: allow}\n", i)
	}
	r.policy = harness.Dir(t, map[string]string{"policy.yaml": policy})
	harness.Run(t, "pin", r.policy)
	return r
}

// work makes calls on several connections, in runs of 1 to 19 calls with five runs to a conversation.
func work(t *testing.T, g *harness.Gateway, connections, calls int) {
	inParallel(connections, func(connection int) (last response) {
		r := rand.New(rand.NewPCG(uint64(connections), uint64(connection)))
		uuid := func() string { return fmt.Sprintf("%08x-1234-4567-89ab-%012x", r.Uint32(), r.Uint64()>>16) }
		var key, run, conversation string
		for i, runs, left := 0, 0, 0; i < calls/connections; i, left = i+1, left-1 {
			if left == 0 && runs%5 == 0 {
				key, conversation = fmt.Sprint("Bearer key", r.IntN(teamCallers)), uuid()
			}
			if left == 0 {
				run, runs, left = uuid(), runs+1, 1+r.IntN(19)
			}
			tool := fmt.Sprint("search_records_", r.IntN(1+r.IntN(teamTools)))
			args := fmt.Sprintf(`{"query":"row %d"}`, r.IntN(1e6))
			last = call(g, tool, args, "Authorization", key, "Mcp-Firewall-Run", run, "Mcp-Firewall-Conversation", conversation)
			if !strings.Contains(last.Body, `"text":"row `) {
				t.Errorf("got %d %s", last.Status, last.Body)
				break
			}
		}
		return last
	})
}

// sizeOnDisk brings the index and the roll-ups up to date, and returns the size of a state that no gateway has open.
func (r *rig) sizeOnDisk() (size int64) {
	r.run("runs")
	if !strings.Contains(r.state, "://") {
		return must.Get(os.Stat(filepath.Join(r.state, "state.db"))).Size()
	}
	const query = `SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables`
	must.Succeed(r.t, teststate.SQL(r.t, r.state).QueryRowContext(r.t.Context(), query).Scan(&size))
	return size
}

func TestACallTakesAtMost700Bytes(t *testing.T) {
	testenv.Slow(t)
	teststate.Each(t, func(t *testing.T, state string) {
		const before, together, alone = 512, 1536, 512
		r := newTeamRig(t, state)
		g := r.serve()
		work(t, g, 8, before) // so that what does not grow with the calls is there already
		g.Stop()
		start := r.sizeOnDisk()
		g.Restart()
		work(t, g, 16, together) // events in a row share few values
		work(t, g, 1, alone)     // no call shares its commit with another
		g.Stop()
		each := (r.sizeOnDisk() - start) / (together + alone)
		t.Logf("%d bytes a call", each)
		if outputs := len(r.events("--kind", "output")); each > 700 || outputs != before+together+alone {
			t.Errorf("a call takes %d bytes, with %d output events", each, outputs)
		}
	})
}
