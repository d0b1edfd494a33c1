// Package installed keeps what enforces a policy on a developer's machine where an agent cannot edit it: the compiled
// bundle, its servers' secrets and, if need be, the program.
//
// Start with [Folder].
package installed

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcpfw/mcpfw/compiler/bundle"
	"github.com/mcpfw/mcpfw/internal/textfile"
)

// Folder is a protected folder: the user's default state folder, or the system's, which every user may read.
type Folder struct {
	Dir    string
	Shared bool
}

// Policy is the folder of an installed policy. Hooks and stdio entries that came from one source share it.
type Policy string

// Bundle returns the path of the compiled policy.
func (p Policy) Bundle() string { return filepath.Join(string(p), "bundle.json") }

// EnvFile returns the path of the servers' variables. A shared folder has none.
func (p Policy) EnvFile() string { return filepath.Join(string(p), "servers.env") }

func (p Policy) sourceFile() string { return filepath.Join(string(p), "source") }

// SourceOf returns the directory or file from which a bundle was installed, or "" if it was not installed.
func SourceOf(bundlePath string) string {
	const longestPath = 1 << 16
	source, _ := textfile.Read(Policy(filepath.Dir(bundlePath)).sourceFile(), longestPath)
	return string(source)
}

// Policy returns where a source is or would be installed. The source is a directory or a bundle, and must exist.
func (f Folder) Policy(source string) (Policy, error) {
	source, err := realPath(source)
	return f.policyAt(source), err
}

func (f Folder) policyAt(realSource string) Policy {
	return Policy(filepath.Join(f.Dir, "policies", Name(realSource)))
}

// Name returns a file name that stands for a path.
func Name(path string) string {
	sum := sha256.Sum256([]byte(path))
	return fmt.Sprintf("%x", sum[:8])
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Put installs a source's bundle and the text of its env file, in place of those that it had.
func (f Folder) Put(source string, b *bundle.Bundle, env []byte) error {
	p, err := f.Policy(source)
	if err != nil {
		return err
	}
	source, _ = realPath(source) // Policy has checked it
	if err := f.Write(p.sourceFile(), []byte(source), 0o644); err != nil {
		return err
	}
	// The variables come first, since a gateway that runs loads the bundle as soon as it changes.
	if !f.Shared {
		if err := f.Write(p.EnvFile(), env, 0o600); err != nil {
			return err
		}
	}
	return f.Write(p.Bundle(), b.Bytes(), 0o644)
}

// Write writes a file atomically, with the folders that lead to it. Unless the folder is shared, only the owner has access.
func (f Folder) Write(path string, data []byte, perm os.FileMode) error {
	dirPerm := os.FileMode(0o755)
	if !f.Shared {
		dirPerm, perm = 0o700, perm&0o700
	}
	if err := MakeDirs(filepath.Dir(path), dirPerm); err != nil {
		return err
	}
	return textfile.Write(path, data, perm)
}

// MakeDirs is os.MkdirAll without the umask. Under a strict one, root would install a hook that no user can run.
func MakeDirs(dir string, perm os.FileMode) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := MakeDirs(filepath.Dir(dir), perm); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, perm); err != nil {
		return err
	}
	return os.Chmod(dir, perm)
}
