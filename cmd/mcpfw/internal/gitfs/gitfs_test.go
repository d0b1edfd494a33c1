package gitfs_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/gitfs"
)

func commit(t *testing.T, links map[string]string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{"a/one.yaml": {Data: []byte("one")}, "b/-odd é.yaml": {Data: []byte("two")}})
	if err != nil {
		t.Fatal(err)
	}
	for name, target := range links {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Skip("needs symbolic links")
		}
	}
	for _, args := range [][]string{
		{"init"},
		{"add", "."},
		{"-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false", "commit", "-m", "first"},
	} {
		if out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	return dir
}

func TestFSPassesTheStandardFSTest(t *testing.T) {
	dir := commit(t, nil)
	if err := os.Remove(filepath.Join(dir, "a", "one.yaml")); err != nil {
		t.Fatal(err)
	}
	files, name, err := gitfs.Open(filepath.Join(dir, "b"), "HEAD")
	if err != nil || name != "b" {
		t.Fatal(name, err)
	}
	if err := fstest.TestFS(files, "a/one.yaml", "b/-odd é.yaml"); err != nil {
		t.Error(err)
	}
}

func TestLinksStayInTheCommit(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	if err := os.WriteFile(outside, []byte("outside"), 0o600); err != nil {
		t.Fatal(err)
	}
	links := map[string]string{"b/in": "../a", "b/up": "../../x", "b/abs": outside, "b/loop": "loop"}
	files, _, err := gitfs.Open(commit(t, links), "HEAD")
	if err != nil {
		t.Fatal(err)
	}
	if data, err := fs.ReadFile(files, "b/in/one.yaml"); string(data) != "one" {
		t.Errorf("read %q, %v", data, err)
	}
	if target, err := fs.ReadLink(files, "b/in"); target != "../a" {
		t.Errorf("the link leads to %q, %v", target, err)
	}
	for _, name := range []string{"b/up", "b/abs", "b/loop"} {
		if data, err := fs.ReadFile(files, name); err == nil {
			t.Errorf("%s gave %q", name, data)
		}
	}
}
