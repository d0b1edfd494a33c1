// Package lockfile reads and writes mcpfw.lock.json, which pins each server's
// instructions and whole tool definitions.
//
// Start with [Load]. [NewServer] makes an entry from a server's tool list, and [Compare] lists the differences between
// two lock files.
package lockfile

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfw/mcpfw/internal/plain"
	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/lang/tooldef"
)

// Name is the lock file's name in a policy directory.
const Name = "mcpfw.lock.json"

// MaxBytes bounds a lock file.
const MaxBytes = 64 << 20

const (
	version     = 2 // the newest; a file with no other forms than the default is written in version 1
	maxTools    = 10_000
	maxToolName = 256
)

// File is a lock file.
type File struct{ Servers map[string]Server }

// Server contains the instructions and tools that a server offered when it was pinned.
type Server struct {
	Instructions string
	Tools        map[string]*jsonval.Value // definitions in the default form, by name
	// Forms has the definitions that other kinds of client get, where the default form has another or none.
	Forms map[lang.Form]map[string]*jsonval.Value
}

// NewServer validates the tools from a server's tools/list result, and returns the server's lock file entry.
func NewServer(instructions string, tools []*jsonval.Value) (Server, error) {
	if len(tools) > maxTools {
		return Server{}, fmt.Errorf("it lists %d tools, and the limit is %d", len(tools), maxTools)
	}
	s := Server{Instructions: instructions, Tools: make(map[string]*jsonval.Value, len(tools))}
	for i, tool := range tools {
		name := tool.Get("name").Text()
		if name == "" {
			return Server{}, fmt.Errorf("tool number %d has no name", i+1)
		}
		if err := checkToolName(name); err != nil {
			return Server{}, err
		}
		if earlier := s.Tools[name]; earlier != nil && tooldef.Compare(earlier, tool) != tooldef.Same {
			return Server{}, fmt.Errorf("it lists two different tools named %q", name)
		}
		s.Tools[name] = tool
	}
	return s, nil
}

func checkToolName(name string) error {
	switch {
	case len(name) > maxToolName:
		return fmt.Errorf("the name of tool %q is longer than %d bytes", plain.Cut(name, 40), maxToolName)
	case lang.IsMethodTool(name):
		return fmt.Errorf("a tool is named %q, which rules would take for that method", name)
	}
	return nil
}

// Load reads a lock file. A missing file is read as one with no servers.
func Load(path string) (*File, error) {
	data, err := textfile.Read(path, MaxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return &File{Servers: map[string]Server{}}, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the pins: %w", err)
	}
	return Parse(path, data)
}

// Save atomically replaces the file at path.
func (f *File) Save(path string) error {
	data := f.Bytes()
	if _, err := Parse(path, data); err != nil {
		return fmt.Errorf("the pins could not be read back, so they were not written: %w", err)
	}
	return textfile.Write(path, data, 0o644)
}

// Bytes returns the contents of the lock file. It is sorted and indented, and invisible characters are escaped so that
// a reviewer sees them.
func (f *File) Bytes() []byte {
	var servers []jsonval.Member
	needed := 1
	for name, s := range f.Servers {
		if len(s.Forms) > 0 {
			needed = version
		}
		var tools []jsonval.Member
		for _, name := range s.Names() {
			tools = append(tools, jsonval.Field(name, toolEntry(s.Tool(name))))
		}
		entry := jsonval.NewObject(jsonval.Field("tools", jsonval.NewObject(tools...)))
		if s.Instructions != "" {
			entry = entry.With("instructions", withHash("text", jsonval.NewString(s.Instructions)))
		}
		servers = append(servers, jsonval.Field(name, entry))
	}
	body := strings.ReplaceAll(indentedJSON(jsonval.NewObject(servers...)), "\n", "\n  ")
	return fmt.Appendf(nil, "{\n  \"version\": %d,\n  \"servers\": %s\n}\n", needed, body)
}

func toolEntry(tool lang.Tool) (entry *jsonval.Value) {
	for form, definition := range tool.Definitions() {
		if form == lang.DefaultForm {
			entry = withHash("definition", definition)
		} else {
			entry = entry.WithPath(withHash("definition", definition), "forms", string(form))
		}
	}
	return entry
}

func withHash(key string, v *jsonval.Value) *jsonval.Value {
	return jsonval.NewObject(jsonval.Field(key, v), jsonval.Field("hash", jsonval.NewString(lang.ToolHash(v))))
}

func indentedJSON(v *jsonval.Value) string {
	text := jsontext.Value(v.Canonical())
	_ = text.Indent(jsontext.WithIndent("  ")) // canonical JSON is valid
	return plain.Lines(string(text))
}
