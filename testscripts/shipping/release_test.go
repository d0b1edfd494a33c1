package shipping

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
	"github.com/mcpfw/mcpfw/testscripts/internal/harness"
)

func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	harness.DependOnTree(t)
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// runDemo runs the demo with no PATH and an empty home folder, to show that the binary needs nothing else.
func runDemo(t *testing.T, binary string) {
	t.Helper()
	home := t.TempDir()
	out := run(t, home, []string{"HOME=" + home}, binary, "demo")
	if !strings.Contains(out, "denied") || !strings.Contains(out, "approved") {
		t.Errorf("the demo did not show a denial and an approval:\n%s", out)
	}
}

// withoutRace returns the environment without -race, because the race detector needs cgo and the build has none.
func withoutRace(more ...string) []string {
	return append(append(os.Environ(), "GOFLAGS="+strings.ReplaceAll(os.Getenv("GOFLAGS"), "-race", "")), more...)
}

func TestAnArchiveRunsTheDemo(t *testing.T) {
	testenv.Slow(t)
	if runtime.GOOS != "linux" {
		t.Skip("the release script needs GNU tools")
	}
	dist, elsewhere := t.TempDir(), t.TempDir()
	run(t, testenv.Root(), withoutRace(), "bash", ".ci/release", "v1.2.3", dist, "linux/"+runtime.GOARCH)
	name := "mcpfw_1.2.3_linux_" + runtime.GOARCH
	archive := read(t, filepath.Join(dist, name+".tar.gz"))
	got := read(t, filepath.Join(dist, "checksums.txt"))
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(archive)), name)
	if got != want {
		t.Errorf("the checksums are %q, want %q", got, want)
	}
	run(t, elsewhere, nil, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))
	for _, file := range []string{"LICENSE", "docs/deploying.md", "licenses/cuelang.org/go/LICENSE"} {
		read(t, filepath.Join(elsewhere, name, file))
	}
	binary := filepath.Join(elsewhere, name, "mcpfw")
	if got := run(t, elsewhere, nil, binary, "--version"); !strings.Contains(got, "v1.2.3") {
		t.Errorf("the version is %q", got)
	}
	runDemo(t, binary)
}

func TestGoInstallFromACloneRunsTheDemo(t *testing.T) {
	testenv.Slow(t)
	if _, err := os.Stat(filepath.Join(testenv.Root(), ".git")); err != nil {
		t.Skip("this tree is not a git repository")
	}
	clone, bin := t.TempDir(), t.TempDir()
	run(t, clone, nil, "git", "-c", "safe.directory=*", "clone", "--quiet", testenv.Root(), ".")
	run(t, clone, withoutRace("GOBIN="+bin), "go", "install", "./cmd/mcpfw")
	runDemo(t, filepath.Join(bin, "mcpfw"))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
