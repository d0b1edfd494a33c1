//go:build linux

package testscripts

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpfw/mcpfw/internal/bigproject"
	"github.com/mcpfw/mcpfw/internal/must"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

// BenchmarkScale runs `check --base` on 10,000 rules, 3,000 tools and 500 policies, and on a tenth of each. The small
// project runs before and after the large one, so that a machine whose speed drifts favours neither.
func BenchmarkScale(b *testing.B) {
	for _, c := range []struct {
		name string
		bigproject.Project
	}{
		{"leaf-number", bigproject.Project{Edit: bigproject.LeafNumber}},
		{"base-number", bigproject.Project{Edit: bigproject.BaseNumber}},
		{"base-rate", bigproject.Project{Edit: bigproject.BaseRate}},
		{"new-tool", bigproject.Project{Edit: bigproject.NewTool, Open: true}},
		{"cue", bigproject.Project{Edit: bigproject.LeafNumber, CUE: true}},
		{"open", bigproject.Project{Edit: bigproject.LeafNumber, Open: true}},
	} {
		b.Run(c.name, func(b *testing.B) {
			smallDir, largeDir := editedProject(b, c.Project, 1), editedProject(b, c.Project, 10)
			var small, large usage
			for b.Loop() {
				small.addCheck(b, smallDir)
				large.addCheck(b, largeDir)
				small.addCheck(b, smallDir)
			}
			runs := float64(b.N)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(large.seconds/runs, "s")
			b.ReportMetric(large.cpuSeconds/runs, "cpu-s")
			b.ReportMetric(float64(large.peakBytes)/1e6, "MB")
			b.ReportMetric(large.seconds/(small.seconds/2), "time-x10")
			b.ReportMetric(large.cpuSeconds/(small.cpuSeconds/2), "cpu-x10")
		})
	}
}

// editedProject commits a project without its edit, and then makes the edit.
func editedProject(b *testing.B, p bigproject.Project, scale int) string {
	p.Seed, p.Rules, p.Tools, p.Policies = 1, 1000*scale, 300*scale, 50*scale
	edited := p.Files()
	p.Edit = ""
	dir := harness.Dir(b, p.Files())
	commit(b, dir)
	for name, text := range edited {
		must.Succeed(b, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func commit(b *testing.B, dir string) {
	for _, args := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit -m base"} {
		git := exec.Command("git", append([]string{"-C", dir}, strings.Fields(args)...)...)
		if out, err := git.CombinedOutput(); err != nil {
			b.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
}

// usage adds up what runs of mcpfw have used, with their child processes.
type usage struct {
	seconds, cpuSeconds float64
	peakBytes           int64
}

// addCheck runs `check --base`, which must pass, and must find a change.
func (u *usage) addCheck(b *testing.B, dir string) {
	var out bytes.Buffer
	cmd := harness.Command(b, "check", dir, "--base", "HEAD")
	cmd.Stdout, cmd.Stderr = &out, &out
	start := time.Now()
	must.Succeed(b, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for samples := time.Tick(50 * time.Millisecond); ; {
		select {
		case <-samples:
			u.peakBytes = max(u.peakBytes, residentBytes(fmt.Sprint(cmd.Process.Pid)))
		case err := <-done:
			if text := out.String(); err != nil || strings.Contains(text, "diff: same") {
				b.Fatalf("%v\n%s", err, text[max(0, len(text)-3000):])
			}
			state := cmd.ProcessState
			u.seconds += time.Since(start).Seconds()
			u.cpuSeconds += (state.UserTime() + state.SystemTime()).Seconds()
			u.peakBytes = max(u.peakBytes, state.SysUsage().(*syscall.Rusage).Maxrss<<10)
			return
		}
	}
}

// residentBytes returns the resident memory of a process and its descendants. One that has just ended counts as 0.
func residentBytes(pid string) int64 {
	var size, pages int64
	statm, _ := os.ReadFile("/proc/" + pid + "/statm")
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	total := pages * int64(os.Getpagesize())
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += residentBytes(child)
		}
	}
	return total
}
