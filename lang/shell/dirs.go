package shell

import (
	"path"
	"slices"
	"strings"
)

// Dirs has the directories in which a command may run. Each is absolute, starts with ~, or is relative to the directory
// in which the line starts. One that contains [Gap] is not known. A cd can fail, so there may be several.
type Dirs []string

const maxDirs, maxDirBytes = 32, 1024

// Resolve returns the path that name has from a directory.
func Resolve(dir, name string) string {
	if dir == "" || strings.IndexAny(name, "/~") == 0 {
		return name
	}
	return dir + "/" + name
}

// after returns the directories to which a cd leads.
func (d Dirs) after(target Word) (next Dirs) {
	if target.Dynamic {
		next = Dirs{Gap}
	}
	for _, name := range target.Texts() {
		if len(next) > maxDirs {
			break
		}
		for _, dir := range d {
			dir = Resolve(dir, name)
			// What is above an unknown directory or a home is not known, so the .. must stay.
			if !strings.ContainsAny(dir, Gap+"~") {
				dir = path.Clean(dir)
			}
			if len(dir) > maxDirBytes {
				dir = Gap
			}
			next = next.or(dir)
		}
	}
	return next
}

// or returns the directories of both lists. Past the limit, one unknown directory stands for all further ones.
func (d Dirs) or(others ...string) Dirs {
	for _, dir := range others {
		if dir == "." {
			dir = ""
		}
		if len(d) >= maxDirs && !slices.Contains(d, dir) {
			dir = Gap
		}
		if !slices.Contains(d, dir) {
			d = append(slices.Clip(d), dir)
		}
	}
	return d
}

// changeDir follows cd, pushd and popd. It returns the directories in which the shell is if the command succeeds.
func (r *reader) changeDir(in invocation) Dirs {
	r.changes++
	if r.changes > maxChanges {
		r.exceed(maxChanges, "changes of directory")
	}
	args := in.words[1:]
	for len(args) > 0 && slices.Contains([]string{"-L", "-P", "--"}, args[0].Text) {
		args = args[1:]
	}
	target := Dirs{Gap}
	switch name := in.words[0].Text; {
	case len(args) == 0 && name == "cd":
		target = Dirs{"~"}
	case len(args) == 1 && strings.IndexAny(args[0].Text, "-+") != 0 && name != "popd":
		r.noteValue(args[0]) // it goes into $PWD
		target = r.dirs.after(args[0])
	}
	if _, searches := r.variables["CDPATH"]; searches {
		target = target.or(Gap)
	}
	r.dirs = target.or(r.dirs...)
	if name := in.words[0].Text; !in.wrapped && (name == "cd" || name == "pushd") {
		return target
	}
	return r.dirs
}

// repeated reads the body of a loop. If the body changes the directory, its next round starts elsewhere.
func (r *reader) repeated(read func()) {
	commands, writes, before := len(r.Commands), len(r.Writes), r.dirs
	read()
	if slices.Equal(before, r.dirs) {
		return
	}
	r.dirs = r.dirs.or(Gap)
	for i := commands; i < len(r.Commands); i++ {
		r.Commands[i].WorkDirs = r.dirs
	}
	for i := writes; i < len(r.Writes); i++ {
		r.Writes[i].WorkDirs = r.dirs
	}
}
