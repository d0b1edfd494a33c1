package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadAll(t *testing.T) {
	for _, saved := range []string{"é:", "\xef\xbb\xbfé:", "\xff\xfe\xe9\x00:\x00", "\xfe\xff\x00\xe9\x00:"} {
		if got, err := ReadAll(strings.NewReader(saved), "f", 3); err != nil || string(got) != "é:" {
			t.Errorf("%q reads as %q, %v", saved, got, err)
		}
	}
	if _, err := ReadAll(strings.NewReader("four"), "f", 3); err == nil {
		t.Error("a file over the limit was read")
	}
}

func TestWriteLeavesOnlyTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	for _, text := range []string{"the old text", "new"} {
		if err := Write(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, _ := Read(path, 100)
	if entries, _ := os.ReadDir(dir); string(got) != "new" || len(entries) != 1 {
		t.Errorf("got %q among %d files", got, len(entries))
	}
}
