package installed

import (
	"os"
	"path/filepath"

	"github.com/mcpfw/mcpfw/compiler/lockfile"
)

// Applied is the outcome of [Folder.Find].
type Applied struct {
	// Policy is "" if the source has not been installed.
	Policy Policy
	// Source is the directory that was meant, or "" if there is none.
	Source string
	// From is the folder in which the search began, and Project the one at which the source's relative path starts. Both
	// are "" if its path is absolute.
	From, Project string
}

// Find returns the installed copy of a source, whose path is relative to a folder or to the nearest one above it.
// The search ends at the root of a repository, and short of the home, whose policy is the user's and no project's.
//
// An agent can write to the project, so the source need not exist any more, and a link in its place is not followed:
// that could lead to a looser policy.
func (f Folder) Find(source, from string) (Applied, error) {
	if filepath.IsAbs(source) {
		parent, err := realPath(filepath.Dir(filepath.Clean(source)))
		return f.appliedAt(filepath.Join(parent, filepath.Base(source))), err
	}
	from, err := realPath(from)
	if err != nil {
		return Applied{}, err
	}
	home, _ := os.UserHomeDir() // without one, the search goes on to the root
	home, _ = filepath.EvalSymlinks(home)
	var nearest Applied
	for dir := from; ; dir = filepath.Dir(dir) {
		found := f.appliedAt(filepath.Join(dir, source))
		found.From, found.Project = from, dir
		// A project does not borrow the policy of one around it, in which the same names may lead to other servers.
		if found.Policy != "" || exists(dir, source, lockfile.Name) {
			return found, nil
		}
		if nearest.Source == "" {
			nearest = found
		}
		if parent := filepath.Dir(dir); exists(dir, ".git") || parent == dir || parent == home {
			return nearest, nil
		}
	}
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

func (f Folder) appliedAt(source string) (a Applied) {
	if _, err := os.Stat(f.policyAt(source).Bundle()); err == nil {
		return Applied{Policy: f.policyAt(source), Source: source}
	}
	if _, err := os.Stat(source); err == nil {
		a.Source = source
	}
	return a
}
