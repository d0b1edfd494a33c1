//go:build linux

package testscripts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// BenchmarkCheck runs `check --base` on the 117-tool GitHub catalog, with 1,000 rules and with ten times as many.
func BenchmarkCheck(b *testing.B) {
	catalog := testenv.Catalogs(b, "github-official")[0]
	small, large := changedRepository(b, catalog, 1_000), changedRepository(b, catalog, 10_000)
	var seconds, cpu, megabytes [2]float64
	for b.Loop() {
		for i, dir := range []string{small, large} {
			cmd := harness.Command(b, "check", dir, "--base", "HEAD")
			start := time.Now()
			out, err := cmd.CombinedOutput()
			if err != nil || !strings.Contains(string(out), "diff: wider") {
				b.Fatalf("%v\n%s", err, out[max(0, len(out)-3000):])
			}
			seconds[i] += time.Since(start).Seconds()
			cpu[i] += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
			megabytes[i] = max(megabytes[i], float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds[0]/float64(b.N), "s")
	b.ReportMetric(cpu[0]/float64(b.N), "cpu-s")
	b.ReportMetric(megabytes[0], "MB")
	b.ReportMetric(seconds[1]/seconds[0], "time-x10")
	b.ReportMetric(cpu[1]/cpu[0], "cpu-x10")
	b.ReportMetric(megabytes[1]/megabytes[0], "memory-x10")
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
	for _, args := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit -m base"} {
		git := exec.Command("git", append([]string{"-C", dir}, strings.Fields(args)...)...)
		if out, err := git.CombinedOutput(); err != nil {
			b.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
	changed := strings.Replace(policy.String(), "verdict: deny", "verdict: allow", 1)
	if err := os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(changed), 0o600); err != nil {
		b.Fatal(err)
	}
	return dir
}
