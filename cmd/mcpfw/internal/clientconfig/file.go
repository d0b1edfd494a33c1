package clientconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/jsonc"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

const maxBytes = 64 << 20 // Claude Code keeps its history in the same file

// scope says where a file applies.
type scope int

const (
	unknownScope scope = iota // a plugin's file, or one that is not where a client looks
	userScope
	projectScope
)

// A file is the client's file that is being imported.
type file struct {
	layer
	client  client
	section []string
	scope   scope
	folder  string // the project's or the plugin's, or else the file's own; a user's file has none
	plugin  string // in a plugin's file, the variable that stands for its folder
	notes   []string
	err     error // the first mistake, in this file or another that the client reads
}

// A layer is one of the files whose settings a client combines.
type layer struct {
	path  string // absolute
	shown string
	root  *jsonval.Value
}

func (f *file) base() string       { return strings.ToLower(filepath.Base(f.path)) }
func (f *file) folderName() string { return strings.ToLower(filepath.Base(filepath.Dir(f.path))) }

func (f *file) notef(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

func openFile(path string) (*file, error) {
	l, err := readLayer(path)
	if err != nil {
		return nil, err
	}
	if l.root == nil {
		return nil, fmt.Errorf("%s is empty", path)
	}
	f := &file{layer: l}
	if !f.detect() {
		return nil, fmt.Errorf("%s has no \"mcpServers\", nor another client's list of servers%s\n"+
			"  hint: give a file such as .mcp.json, ~/.claude.json, ~/.codex/config.toml, .gemini/settings.json, "+
			".cursor/mcp.json, .vscode/mcp.json, .zed/settings.json or opencode.json", path, missingListHint(l.root))
	}
	f.locate()
	return f, nil
}

var sectionKeys = []string{"mcpServers", "servers", "mcp_servers", "context_servers", "mcp"}

func missingListHint(root *jsonval.Value) string {
	for _, m := range root.Members() {
		switch near := spell.Nearest(m.Key, sectionKeys); {
		case slices.Contains(sectionKeys, m.Key) && m.Value.Kind() != jsonval.Object:
			return fmt.Sprintf("; %q must be of type object, not %s", m.Key, m.Value.Kind())
		case near != "" && near != m.Key:
			return fmt.Sprintf("; is %q meant to be %q?", m.Key, near)
		}
	}
	return ""
}

var tomlTable = lazyregexp.New(`(?m)^\s*\[mcp_servers[.\]]`)

// readLayer reads JSON with comments, or TOML. The root of an empty file is nil.
func readLayer(path string) (layer, error) {
	absolute, absErr := filepath.Abs(path)
	text, err := textfile.Read(path, maxBytes)
	if err := cmp.Or(err, absErr); err != nil {
		return layer{}, fmt.Errorf("read the client's configuration: %w", err)
	}
	l := layer{path: absolute, shown: path}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
	case strings.EqualFold(filepath.Ext(path), ".toml") || tomlTable().Match(text):
		l.root, err = parseTOML(text)
	default:
		l.root, err = jsonc.Parse(text)
	}
	if err != nil {
		return layer{}, fmt.Errorf("%s:%w", path, err)
	}
	return l, nil
}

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

// entries returns the servers that the file lists under its section.
func (f *file) entries() (entries []*entry) {
	for _, m := range f.root.GetPath(f.section...).Members() {
		entries = append(entries, f.newEntry(m.Key, m.Value, f.section))
	}
	for _, keys := range [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}} {
		if f.section != nil && !slices.Equal(keys, f.section) && !isEntry(f.root.GetPath(keys...)) {
			for _, m := range f.root.GetPath(keys...).Members() {
				entries = append(entries, f.newEntry(m.Key, m.Value, keys))
			}
		}
	}
	return entries
}

// settings returns a reader for an object of a layer.
func (f *file) settings(l layer, keys ...string) *fields {
	return &fields{value: l.root.GetPath(keys...), file: f, place: strings.TrimSuffix(l.shown+": "+strings.Join(keys, "."), ": ")}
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
// a stronger file it takes only the given switches.
func (f *file) mergeLayers(layers []layer, entries []*entry, switches ...string) {
	for _, e := range entries {
		var merged *jsonval.Value
		isStronger := false
		for _, l := range layers {
			other := l.root.GetPath(f.section...).Get(e.name)
			switch {
			case l.path == f.path:
				merged, isStronger = merge(merged, e.value), true
			case isStronger:
				for _, key := range switches {
					// A project may switch off more, but not switch on what is off in the user's other projects.
					if value := other.Get(key); value != nil && (merged.Get(key) == nil || value.Literal() == "false") {
						merged = merged.With(key, value)
					}
				}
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
	members := weak.MemberList()
	for i, m := range members {
		members[i].Value = merge(m.Value, strong.Get(m.Key))
	}
	for _, m := range strong.Members() {
		if weak.Get(m.Key) == nil {
			members = append(members, m)
		}
	}
	return jsonval.NewObject(members...)
}
