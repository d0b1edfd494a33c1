//go:build unix

package textfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestWriteKeepsLinksAndPermissions(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	err := errors.Join(Create(file, []byte("old"), 0o600), os.Symlink(file, link), Write(link, []byte("new"), 0o644))
	if err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(file)
	if info, err := os.Stat(file); err != nil || string(text) != "new" || info.Mode().Perm() != 0o600 {
		t.Errorf("got %q, %v, %v", text, info, err)
	}
	if err := Create(link, nil, 0o600); err == nil {
		t.Error("Create replaced a file")
	}
}

func TestWriteDoesNotReplaceAPipe(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	reader, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if err := Write(pipe, []byte("through"), 0o644); err != nil {
		t.Fatal(err)
	}
	if text, err := io.ReadAll(reader); err != nil || string(text) != "through" {
		t.Errorf("got %q, %v", text, err)
	}
}
