package gateway

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
	"github.com/mcpfw/mcpfw/testscripts/internal/peer"
)

func TestAnApprovalForStagingRunsNothingOnProduction(t *testing.T) {
	t.Parallel()
	staging, production, state := newShop(t), newShop(t), t.TempDir()
	connect := func(s *shop) *peer.Client {
		cmd := harness.StdioCommand(t, harness.Options{
			Policy: s.policy(t, rules), State: state, Args: []string{"--approval-wait", "0"},
		})
		return peer.Spawn(t, cmd, peer.SessionBased)
	}
	toStaging, toProduction := connect(staging), connect(production)
	id := regexp.MustCompile(`apr_\w+`).FindString(toStaging.Call("pay", "{}").Text())
	want(t, "what the approver sees", harness.Run(t, "approvals", "approve", id, "--state", state), staging.url)
	want(t, "production", toProduction.Call("pay", "{}").Text(), "firewall hold")
	want(t, "staging", toStaging.Call("pay", "{}").Text(), "{}")
	if staging.calls.Load() != 1 || production.calls.Load() != 0 {
		t.Errorf("staging got %d calls, and production %d", staging.calls.Load(), production.calls.Load())
	}
}

func TestALongListOfApprovalsIsWholeAndInOrder(t *testing.T) {
	t.Parallel()
	g := harness.Serve(t, newShop(t).policy(t, rules+callersWithKeys))
	args := []string{`{"rows":[` + strings.Repeat("0,", 50_000) + `1.50]}`}
	for i := range 110 { // more than the store reads at once
		args = append(args, fmt.Sprintf(`{"n":%d}`, i))
	}
	for _, one := range args {
		hold(t, g, "bot", one)
	}
	list := g.Operator("GET", "/v1/approvals", "").JSON().Get("approvals")
	for i, one := range args {
		if got := list.At(i).Get("args").String(); got != one {
			t.Fatalf("approval %d has %.100s", i, got)
		}
	}
	printed := harness.Run(t, "approvals", "list", "--url", g.URL, "--token", harness.OperatorToken, "--format", "json")
	if strings.Count(printed, `"id": "apr_`) != len(args) || !strings.Contains(printed, " 0,\n          1.50\n") {
		t.Errorf("the command printed %.500s", printed)
	}
}
