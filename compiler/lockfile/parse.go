package lockfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpfw/mcpfw/internal/textfile"
	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// The depth limit is higher than the default, because tool definitions are nested inside the file.
var jsonLimits = jsonval.Limits{Depth: jsonval.DefaultDepth + 7, Nodes: 4_000_000}

const fixHint = "\n  hint: the lock file is not edited by hand: restore it from git, or delete it and run `mcpfw pin`"

// Parse reads a lock file and checks every hash in it. fileName is used only in errors.
func Parse(fileName string, data []byte) (*File, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", fileName, MaxBytes)
	}
	tree, err := jsonval.Parse(data, jsonLimits)
	if bad, ok := errors.AsType[*jsonval.SyntaxError](err); ok {
		line, column := textfile.Position(data, bad.Offset)
		if bytes.HasPrefix(data[min(bad.Offset, len(data)):], []byte("<<<<<<<")) {
			bad.Cause = "a merge conflict is left in the file"
		}
		return nil, fmt.Errorf("%s:%d:%d: not valid JSON: %s%s", fileName, line, column, bad.Cause, fixHint)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", fileName, err)
	}
	v, _ := tree.Get("version").Int()
	if v > version {
		return nil, fmt.Errorf("%s has version %d, and this mcpfw reads version %d: upgrade mcpfw", fileName, v, version)
	} else if v < 1 || !hasOnlyKeys(tree, "version", "servers") || tree.Get("servers").Kind() != jsonval.Object {
		return nil, fmt.Errorf("%s is not a lock file: one holds `version` and `servers`%s", fileName, fixHint)
	}
	f := &File{Servers: map[string]Server{}}
	for _, m := range tree.Get("servers").Members() {
		f.Servers[m.Key], err = parseServer(m.Value)
		if v == 1 && len(f.Servers[m.Key].Forms) > 0 {
			err = errors.New("version 1 has no `forms`")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: server %q: %w%s", fileName, m.Key, err, fixHint)
		}
	}
	return f, nil
}

func parseServer(entry *jsonval.Value) (Server, error) {
	if !hasOnlyKeys(entry, "instructions", "tools") || entry.Get("tools").Kind() != jsonval.Object {
		return Server{}, errors.New("an entry holds `tools`, and may hold `instructions`")
	}
	instructions := entry.Get("instructions")
	if instructions != nil && (!matchesHash(instructions, "text") || instructions.Get("text").Kind() != jsonval.String) {
		return Server{}, errors.New("the instructions do not match their hash")
	}
	tools := map[lang.Form][]*jsonval.Value{}
	for _, m := range entry.Get("tools").Members() {
		pins, forms := map[lang.Form]*jsonval.Value{}, m.Value.Get("forms")
		if own := m.Value.With("forms", nil); own.Len() > 0 || forms.Len() == 0 {
			pins[lang.DefaultForm] = own
		}
		for _, form := range forms.Children() {
			if !slices.Contains(lang.OtherForms(), lang.Form(form.Key)) {
				return Server{}, fmt.Errorf("tool %q has the unknown form %q", m.Key, form.Key)
			}
			pins[lang.Form(form.Key)] = form.Value
		}
		for form, pin := range pins {
			if !matchesHash(pin, "definition") || pin.GetPath("definition", "name").Text() != m.Key {
				return Server{}, fmt.Errorf("tool %q does not match its hash", m.Key)
			}
			tools[form] = append(tools[form], pin.Get("definition"))
		}
	}
	s, err := NewServer(instructions.Get("text").Text(), tools[lang.DefaultForm])
	for _, form := range lang.OtherForms() {
		if err == nil && tools[form] != nil {
			var listed Server
			listed, err = NewServer("", tools[form])
			s.setForm(form, listed.Tools)
		}
	}
	return s, err
}

func matchesHash(pin *jsonval.Value, key string) bool {
	return hasOnlyKeys(pin, key, "hash") && pin.Get("hash").Text() == lang.ToolHash(pin.Get(key))
}

func hasOnlyKeys(v *jsonval.Value, keys ...string) bool {
	return !v.HasMember(func(m jsonval.Member) bool { return !slices.Contains(keys, m.Key) })
}
