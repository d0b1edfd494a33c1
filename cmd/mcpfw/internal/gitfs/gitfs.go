// Package gitfs reads the files of a Git commit without checking it out, so
// that nothing in the repository is run or changed. Start at [Open].
package gitfs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	maxFile  = 128 << 20
	maxLinks = 40
)

// FS is one commit's tree. It follows symbolic links that stay within the tree. It is not safe for concurrent use.
type FS struct {
	repo  string
	root  *entry
	trees map[string][]*entry
}

// Open finds the Git repository that contains dir. It returns the repository's files at the given ref, and the path of
// dir among them.
func Open(dir, ref string) (*FS, string, error) {
	real, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, "", err
	}
	f := &FS{repo: real, trees: map[string][]*entry{}}
	prefix, err := f.git("rev-parse", "--show-prefix")
	if err != nil {
		return nil, "", fmt.Errorf(
			"find the Git repository of %s: %w\n  hint: to compare two directories, use `mcpfw diff OLD NEW`", dir, err)
	}
	// Resolve the ref to an ID first, and then the ID to its tree. In one step, Git would read "^{tree}" as part of the
	// search text in a ref such as ":/fix".
	id := ref
	for _, suffix := range []string{"", "^{commit}^{tree}"} {
		out, err := f.git("rev-parse", "--verify", "--quiet", "--end-of-options", id+suffix)
		id = strings.TrimSpace(string(out))
		if err != nil || strings.HasPrefix(id, "^") {
			return nil, "", fmt.Errorf("%q is no commit of this repository\n"+
				"  hint: in CI, fetch it first (actions/checkout needs `fetch-depth: 0`)", ref)
		}
	}
	f.root = &entry{name: ".", id: id, mode: fs.ModeDir | 0o755}
	return f, path.Clean(strings.TrimSuffix(string(prefix), "\n")), nil
}

func (f *FS) git(args ...string) ([]byte, error) {
	out, err := exec.Command("git", append([]string{"-C", f.repo}, args...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %s", args[0], bytes.TrimSpace(exit.Stderr))
	}
	return out, err
}

var modes = map[string]fs.FileMode{
	"040000": fs.ModeDir | 0o755, "100644": 0o644, "100755": 0o755,
	"120000": fs.ModeSymlink | 0o777, "160000": fs.ModeIrregular,
}

func (f *FS) list(dir *entry) ([]*entry, error) {
	if dir.mode&fs.ModeIrregular != 0 {
		return nil, errSubmodule
	}
	if entries, ok := f.trees[dir.id]; ok || !dir.IsDir() {
		return entries, nil
	}
	out, err := f.git("ls-tree", "-z", "--long", "--full-tree", dir.id)
	if err != nil {
		return nil, err
	}
	var entries []*entry
	for line := range strings.SplitSeq(string(out), "\x00") {
		head, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(head); len(fields) == 4 {
			size, _ := strconv.ParseInt(fields[3], 10, 64) // a directory has no size
			entries = append(entries, &entry{name: name, id: fields[2], mode: modes[fields[0]], size: size})
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return strings.Compare(a.name, b.name) })
	f.trees[dir.id] = entries
	return entries, nil
}

var errSubmodule = errors.New("it is in a submodule, whose files the commit does not hold")

func (f *FS) read(e *entry) ([]byte, error) {
	switch {
	case e.mode&fs.ModeIrregular != 0:
		return nil, errSubmodule
	case e.size > maxFile:
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", maxFile)
	}
	return f.git("cat-file", "blob", e.id)
}

// find returns the entry at a path, following symbolic links. It follows a link in the path's last element only if
// followLast is true.
func (f *FS) find(name string, followLast bool) (*entry, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	ancestors, rest := []*entry{f.root}, strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		part := rest[0]
		rest = rest[1:]
		switch {
		case part == "." || part == "":
			continue
		case part == ".." && len(ancestors) == 1:
			return nil, errBadLink
		case part == "..":
			ancestors = ancestors[:len(ancestors)-1]
			continue
		}
		entries, err := f.list(ancestors[len(ancestors)-1])
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(entries, func(e *entry) bool { return e.name == part })
		if i < 0 {
			return nil, fs.ErrNotExist
		}
		if entries[i].mode&fs.ModeSymlink == 0 || len(rest) == 0 && !followLast {
			ancestors = append(ancestors, entries[i])
			continue
		}
		target, err := f.read(entries[i])
		if err != nil {
			return nil, err
		}
		links++
		if links > maxLinks || path.IsAbs(string(target)) {
			return nil, errBadLink
		}
		rest = append(strings.Split(string(target), "/"), rest...)
	}
	found := *ancestors[len(ancestors)-1]
	found.name = path.Base(name)
	return &found, nil
}

var errBadLink = errors.New("a link on the way leads out of the repository, or in a circle")
