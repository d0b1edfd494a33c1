// Package harness builds mcpfw and runs it for the tests that drive the binary.
package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/mcpfw/mcpfw/internal/testenv"
)

// Binary returns the path of mcpfw, built from this tree.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, "mcpfw", "./cmd/mcpfw")
}

var builds sync.Map // by name, a func() (string, error)

// Build compiles a package of this module or of a dependency, once in a test process, and returns its path.
// All processes install into one git-ignored folder, so an unchanged program is not linked again.
func Build(t testing.TB, name, pkg string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	path := filepath.Join(testenv.Root(), ".bin", name)
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() ([]byte, error) { return build(path, pkg) }))
	if out, err := once.(func() ([]byte, error))(); err != nil {
		t.Fatalf("build %s: %v\n%s", pkg, err, out)
	}
	return path
}

func build(path, pkg string) ([]byte, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	unlock, err := lockedfile.MutexAt(path + ".lock").Lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	cmd := exec.Command("go", "build", "-o", path, pkg)
	cmd.Dir = testenv.Root()
	return cmd.CombinedOutput()
}
