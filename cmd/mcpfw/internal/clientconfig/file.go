package clientconfig

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfw/mcpfw/cmd/mcpfw/internal/jsonc"
	"github.com/mcpfw/mcpfw/internal/spell"
	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/lazyregexp"
)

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

	switchCount int // of the servers that have been read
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
	if err := l.checkSize(); err != nil {
		return layer{}, err
	}
	return l, nil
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
	return f.withinLimits(entries)
}
