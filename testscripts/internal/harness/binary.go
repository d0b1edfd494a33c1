// Package harness builds mcpfw and runs it for the tests that drive the binary.
// Start at [Run] for a command, and at [Serve] for a gateway.
package harness

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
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

// builds maps a program's name to a func() ([]byte, error) that builds it once.
var builds sync.Map

// Build compiles a package of this module or of a dependency, once in a test process, and returns its path.
// All processes install into one git-ignored folder, so an unchanged program is not linked again.
func Build(t testing.TB, name, pkg string) string {
	t.Helper()
	DependOnTree(t)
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

// DependOnTree makes Go's test cache notice an edit anywhere in the repository. The cache knows what
// a test imports and what its own process opens, but not what a child process builds or reads.
func DependOnTree(t testing.TB) {
	t.Helper()
	if err := openFolders(); err != nil {
		t.Fatal(err)
	}
}

// openFolders opens every folder of the tree. For each folder that a test opens, the cache records the size and
// modification time of every file in it.
var openFolders = sync.OnceValue(func() error {
	return filepath.WalkDir(testenv.Root(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", ".bin", "node_modules"}, entry.Name()) {
			return filepath.SkipDir
		}
		return err
	})
})
