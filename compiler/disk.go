package compiler

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// disk is the whole file system. Unlike os.DirFS it takes any path, so places
// read as the user typed them, and `include` may climb.
type disk struct{}

func (disk) Open(name string) (fs.File, error) { return os.Open(filepath.FromSlash(name)) }

// Stat does not open the file, which would wait for ever on a named pipe.
func (disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(filepath.FromSlash(name)) }

// join finds a path that is written relative to dir. On disk, `..` leaves the
// directory that a link leads to, so a policy is the same by whatever name it is reached.
func (c *compilation) join(dir, relative string) string {
	relative = strings.ReplaceAll(relative, `\`, "/")
	if c.onDisk() && strings.Contains(relative, "..") {
		if real, err := filepath.EvalSymlinks(dir); err == nil {
			dir = filepath.ToSlash(real)
		}
	}
	return path.Join(dir, relative)
}

// shown returns a path as the user can open it.
func (c *compilation) shown(name string) string {
	if c.onDisk() {
		return filepath.FromSlash(name)
	}
	return name
}

func (c *compilation) onDisk() bool {
	_, ok := c.fsys.(disk)
	return ok
}
