//go:build linux

package testscripts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// BenchmarkCheck runs `check --base` on the 117-tool GitHub catalog, with 1,000 rules and with ten times as many.
func BenchmarkCheck(b *testing.B) {
	catalog := testenv.Catalogs(b, "github-official")[0]
	small, large := changedRepository(b, catalog, 1_000), changedRepository(b, catalog, 10_000)
	var few, many usage
	for b.Loop() {
		few.addCheck(b, small)
		many.addCheck(b, large)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(few.seconds/float64(b.N), "s")
	b.ReportMetric(few.cpuSeconds/float64(b.N), "cpu-s")
	b.ReportMetric(float64(few.peakBytes)/1e6, "MB")
	b.ReportMetric(many.seconds/few.seconds, "time-x10")
	b.ReportMetric(many.cpuSeconds/few.cpuSeconds, "cpu-x10")
	b.ReportMetric(float64(many.peakBytes)/float64(few.peakBytes), "memory-x10")
}

// changedRepository commits a policy with the given number of rules, and then turns one deny into an allow.
func changedRepository(b *testing.B, catalog testenv.Catalog, rules int) string {
	var tools []*jsonval.Value
	for _, tool := range jsonval.MustParse(catalog.Text).Get("tools").Elems() {
		if tool.Get("inputSchema").Get("properties").Get("repo") != nil {
			tools = append(tools, tool)
		}
	}
	var policy strings.Builder
	policy.WriteString("servers: {gh: {command: [gh]}}\npolicies:\n  main:\n    level: tight\n    rules:\n")
	for i := range rules {
		tool, round := tools[i%len(tools)], i/len(tools)
		formats := []string{
			`{arg: $.repo, eq: app%d}`, `{arg: $.repo, in: [web%d, api%[1]d]}`, `{arg: $.repo, glob: "team%d-*"}`,
		}
		clauses := fmt.Sprintf(formats[i%3], i)
		if tool.Get("inputSchema").Get("properties").Get("path") != nil {
			clauses += fmt.Sprintf(`, {arg: $.path, path_glob: "docs/%d/**"}`, i)
		}
		verdict := []string{"deny", "allow", "pending_approval", "allow"}[round%4]
		fmt.Fprintf(&policy, "      - {id: r%d, tool: gh.%s, args: [%s], verdict: %s}\n",
			i, tool.Get("name").Text(), clauses, verdict)
	}
	dir := harness.Dir(b, map[string]string{"policy.yaml": policy.String()})
	harness.Run(b, "pin", dir, "--server", "gh", "--from", catalog.Path)
	commit(b, dir)
	changed := strings.Replace(policy.String(), "verdict: deny", "verdict: allow", 1)
	if err := os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(changed), 0o600); err != nil {
		b.Fatal(err)
	}
	return dir
}
