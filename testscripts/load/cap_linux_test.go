package load

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

const mib = 1 << 20

// capMemory makes the options start the gateway in a cgroup with a memory limit, below the test's own cgroup. Where the
// test may not make one, the gateway is only told the limit, and the test depends on peakMemory.
func capMemory(t *testing.T, o *harness.Options, bytes int) {
	own, _ := os.ReadFile("/proc/self/cgroup")
	for _, version := range []struct{ line, mount, limit, swap string }{
		{`(?m)^\d+:memory:(.*)$`, "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.swappiness"},
		{`(?m)^0::(.*)$`, "/sys/fs/cgroup", "memory.max", "memory.swap.max"},
	} {
		match := regexp.MustCompile(version.line).FindSubmatch(own)
		if match == nil {
			continue
		}
		dir, err := os.MkdirTemp(filepath.Join(version.mount, string(match[1])), "mcpfw-test")
		if err != nil {
			continue
		}
		t.Cleanup(func() { os.Remove(dir) })
		if writeExisting(filepath.Join(dir, version.limit), bytes) == nil {
			_ = writeExisting(filepath.Join(dir, version.swap), 0) // A system without swap lacks the file.
			o.Launcher = []string{"/bin/sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, dir}
			return
		}
	}
	t.Log("no cgroup can be made here, so only the peak of resident memory is checked")
	o.Args = append(o.Args, "--max-memory", strconv.Itoa(bytes))
}

func writeExisting(path string, n int) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = fmt.Fprint(f, n)
	return err
}

// peakMemory returns the most resident memory that the gateway has had.
func peakMemory(t *testing.T, g *harness.Gateway) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.Pid()))
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		t.Fatal("the gateway has ended")
	}
	kib, _ := strconv.Atoi(string(match[1]))
	return kib << 10
}
