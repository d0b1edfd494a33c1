package compiler

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// disk is the whole file system. Unlike os.DirFS it accepts any path, so messages show paths as the user typed them,
// and `include` may name a parent directory.
type disk struct{}

func (disk) Open(name string) (fs.File, error) { return os.Open(filepath.FromSlash(name)) }

// Stat implements fs.StatFS. Without it, fs.Stat would open the file, and opening a named pipe blocks.
func (disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(filepath.FromSlash(name)) }

// resolvePath resolves a path relative to dir. On disk it follows symbolic links before it applies `..`, so that a
// policy compiles the same through any link.
func (c *compilation) resolvePath(dir, relative string) string {
	relative = strings.ReplaceAll(relative, `\`, "/")
	if c.onDisk() && strings.Contains(relative, "..") {
		if real, err := filepath.EvalSymlinks(dir); err == nil {
			dir = filepath.ToSlash(real)
		}
	}
	return path.Join(dir, relative)
}

// displayPath returns a path in the form that the user can open.
func (c *compilation) displayPath(name string) string {
	if c.onDisk() {
		return filepath.FromSlash(name)
	}
	return name
}

func (c *compilation) onDisk() bool {
	_, ok := c.fsys.(disk)
	return ok
}
