package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// layers reads those of the client's files that exist. One that cannot be read is an error, since it may switch
// something off.
func (f *file) layers(paths ...string) (layers []layer) {
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && !info.Mode().IsRegular():
		case slices.ContainsFunc(layers, func(l layer) bool { return realPath(l.path) == realPath(path) }):
		case realPath(path) == realPath(f.path):
			layers = append(layers, f.layer)
		default:
			l, err := readLayer(path)
			if err != nil && f.err == nil {
				f.err = fmt.Errorf("%w\n  hint: %s reads that file too, and it may switch servers off", err, f.client.name)
			}
			layers = append(layers, l)
		}
	}
	return layers
}

// withUserAndProject returns the layers that the client combines here, the weakest first: the user's files, and those
// with the given names in the project's folders. A file that is not where the client looks stands alone.
func (f *file) withUserAndProject(user []string, inProject ...string) []layer {
	if f.scope == unknownScope {
		return []layer{f.layer}
	}
	paths := user
	for _, dir := range slices.Backward(projectFolders(f.startFolder())) {
		for _, name := range inProject {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	if f.scope == userScope && !slices.ContainsFunc(user, func(p string) bool { return realPath(p) == realPath(f.path) }) {
		paths = append([]string{f.path}, paths...)
	}
	return f.layers(append(paths, f.path)...)
}

// startFolder returns the folder in which the client is taken to start.
func (f *file) startFolder() string {
	if f.scope == projectScope {
		return f.folder
	}
	return realPath(".")
}

// settings returns a reader for an object of a layer.
func (f *file) settings(l layer, keys ...string) *fields {
	place := strings.TrimSuffix(l.shown+": "+strings.Join(keys, "."), ": ")
	return &fields{value: l.root.GetPath(keys...), file: f, place: place}
}

// compareLayers looks for the servers of the client's other files, which the client goes on to reach directly. It leaves
// out a user's server in whose place the client uses a project's: the name would lead elsewhere. It does not import the
// project's instead, since init would then run a command from a file that the user has not named.
func (f *file) compareLayers(layers []layer, entries []*entry) {
	isStronger := false
	for _, l := range layers {
		if l.path == f.path {
			isStronger = true
			continue
		}
		var others []string
		for _, m := range l.root.GetPath(f.section...).Members() {
			i := slices.IndexFunc(entries, func(e *entry) bool { return e.name == m.Key })
			switch {
			case !m.Value.HasMember(saysWhichServer):
			case i < 0:
				others = append(others, m.Key)
			case isStronger && f.scope == userScope && entries[i].folder == "":
				entries[i].leftOut = fmt.Sprintf("here, %s uses the one in %s instead. Import that file, or run init "+
					"outside this project", f.client.name, l.shown)
			case isStronger && entries[i].folder == "":
				entries[i].notef("%s defines it too, and wins: the client goes past the gateway until you remove it there",
					l.shown)
			}
		}
		if others != nil {
			f.notef("%s has more servers, which are not imported and not protected: %s", l.shown, strings.Join(others, ", "))
		}
	}
}

func saysWhichServer(m jsonval.Member) bool {
	return slices.Contains([]string{"command", "args", "env", "environment", "cwd", "url", "httpUrl", "headers"}, m.Key)
}

// mergeLayers is for the clients that merge an entry key by key with those of the same name in their other files. From
// a stronger file it takes only what that switches off: what is off in the user's other projects stays off.
func (f *file) mergeLayers(layers []layer, entries []*entry) {
	for _, e := range entries {
		var merged *jsonval.Value
		isStronger := false
		for _, l := range layers {
			other := l.root.GetPath(f.section...).Get(e.name)
			switch {
			case l.path == f.path:
				merged, isStronger = merge(merged, e.value), true
			case isStronger:
				e.readSwitches(f.settings(l, append(slices.Clone(f.section), e.name)...))
			case other.HasMember(saysWhichServer):
				e.notef("%s merges it with the one in %s, and so does init. Remove that one, or the client will merge it "+
					"into the new entry too", f.client.name, l.shown)
				fallthrough
			default:
				merged = merge(merged, other)
			}
		}
		e.value = merged
	}
}

func merge(weak, strong *jsonval.Value) *jsonval.Value {
	if weak.Kind() != jsonval.Object || strong.Kind() != jsonval.Object {
		return cmp.Or(strong, weak)
	}
	members, places := weak.MemberList(), map[string]int{}
	for i, m := range members {
		places[m.Key] = i
	}
	for _, m := range strong.Members() {
		if i, inBoth := places[m.Key]; inBoth {
			members[i].Value = merge(members[i].Value, m.Value)
		} else {
			members = append(members, m)
		}
	}
	return jsonval.NewObject(members...)
}
