package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
)

func TestTheBinaryRuns(t *testing.T) {
	if out := Run(t, "--version"); !strings.Contains(out, "mcpfw") {
		t.Errorf("--version printed %q", out)
	}
}

// `go test` decides whether a cached result is still valid from the log that -test.testlogfile names.
func TestTheTestCacheTracksTheBinarysSources(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	cmd := exec.Command(os.Args[0], "-test.run=^TestTheBinaryRuns$", "-test.testlogfile="+log)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	opened, err := os.ReadFile(log)
	if err != nil {
		t.Fatal(err)
	}
	dirs := []string{".", "cmd/mcpfw", "runtime/engine", "lang/presets", "examples/demo", ".github/actions/check"}
	for _, dir := range dirs {
		if !strings.Contains(string(opened), "open "+filepath.Join(testenv.Root(), dir)+"\n") {
			t.Errorf("an edit in %s would not invalidate a cached result", dir)
		}
	}
}
