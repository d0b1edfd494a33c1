package interop

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// Every check of the official suite that passes against the reference server must also pass
// through the gateway, with the server pinned and a policy enforced.
func TestConformance(t *testing.T) {
	testenv.Node(t)
	for revision, direct := range map[string]int{"2026-07-28": 165, "2025-11-25": 82} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			stateless := revision == "2026-07-28"
			want, count := runConformance(t, referenceURL(t, stateless), revision)
			if count < direct {
				t.Fatalf("%d checks pass with no gateway, want %d", count, direct)
			}
			const policy = "policies: {agent: {default_verdict: allow}}"
			upstreams := map[string]harness.Options{
				"http":  pinned(t, "servers: {ref: {url: %q}}\n"+policy, referenceURL(t, stateless)),
				"stdio": pinned(t, "servers: {ref: {command: [%q]}}\n"+policy, referenceBinary(t)),
			}
			for transport, o := range upstreams {
				missed := missedChecks(t, o, transport, revision, want)
				// The reference server forgets a connection's new subscription when an older one ends. The suite ends
				// one and opens the next at once, so on a child's single connection the order is a matter of luck.
				for try := 0; try < 2 && transport == "stdio" && onlyAboutListChanges(missed); try++ {
					missed = missedChecks(t, o, transport, revision, want)
				}
				for _, check := range missed {
					t.Errorf("%s passes directly, but not through the gateway to the server on %s", check, transport)
				}
			}
		})
	}
}

// missedChecks runs the suite through a new gateway, and returns the checks that pass less often than wanted.
func missedChecks(t *testing.T, o harness.Options, transport, revision string, want map[string]int) (missed []string) {
	t.Helper()
	got, count := runConformance(t, harness.Start(t, o).URL+"/mcp", revision)
	t.Logf("%d checks pass through the gateway to the server on %s", count, transport)
	for check, passes := range want {
		// A child has no event streams, so the checks about those do not apply.
		if got[check] < passes && (transport == "http" || !aboutStreams.MatchString(check)) {
			missed = append(missed, check)
		}
	}
	return missed
}

func onlyAboutListChanges(checks []string) bool {
	return len(checks) > 0 && !slices.ContainsFunc(checks, func(check string) bool {
		return !strings.HasSuffix(check, "-list-changed-on-subscription")
	})
}

var (
	timestamp    = regexp.MustCompile(`-\d{4}-\d\d-\d\dT.*`)
	aboutStreams = regexp.MustCompile(`^server-server-sse-`)
)

// runConformance runs the suite. It returns how often each check passed, and the total.
func runConformance(t *testing.T, url, revision string) (passes map[string]int, count int) {
	t.Helper()
	results := t.TempDir()
	cmd := exec.Command("node", conformanceSuite(t), "server", "--url", url, "--requirements", revision, "-o", results)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("the suite ended with %v:\n%s", err, out[max(0, len(out)-4000):])
	}
	passes = map[string]int{}
	for scenario, checks := range readChecks(t, results) {
		for _, check := range checks {
			if check.Status == "SUCCESS" {
				passes[scenario+" "+check.ID]++
				count++
			}
		}
	}
	return passes, count
}

func conformanceSuite(t *testing.T) string {
	t.Helper()
	return filepath.Join(testenv.Node(t), "node_modules", "@modelcontextprotocol", "conformance", "dist", "index.js")
}

type conformanceCheck struct{ ID, Status, Description string }

// readChecks returns the checks of each scenario in a folder of the suite's results.
func readChecks(t *testing.T, results string) map[string][]conformanceCheck {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(results, "*", "checks.json"))
	all := map[string][]conformanceCheck{}
	for _, file := range files {
		var checks []conformanceCheck
		data, err := os.ReadFile(file)
		if err != nil || json.Unmarshal(data, &checks) != nil {
			t.Fatalf("cannot read %s: %v", file, err)
		}
		scenario := timestamp.ReplaceAllString(filepath.Base(filepath.Dir(file)), "")
		all[scenario] = append(all[scenario], checks...)
	}
	return all
}
