package lockfile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

// The first release wrote this fixture. Never regenerate it.
const fixture = "testdata/version1.json"

func fixtureText(t testing.TB) string {
	text, err := os.ReadFile(fixture)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func file(t *testing.T, instructions, tools string) *File {
	t.Helper()
	s, err := NewServer(instructions, jsonval.MustParse(tools).Elems())
	if err != nil {
		t.Fatal(err)
	}
	return &File{Servers: map[string]Server{"notes": s}}
}

func TestVersion1(t *testing.T) {
	f, err := Load(fixture)
	if err != nil {
		t.Fatal(err)
	}
	s := f.Servers["notes"]
	if s.Instructions != "Search first." || s.Tools["find"].Get("description").Text() != "Finds\u200b notes." {
		t.Errorf("got %+v", s)
	}
	if got := string(f.Bytes()); got != fixtureText(t) || !strings.Contains(got, `Finds\u200b notes`) {
		t.Errorf("it is now written as:\n%s", got)
	}
}

func TestOrderOfToolsAndKeysDoesNotMatter(t *testing.T) {
	a := file(t, "", `[{"name": "a", "inputSchema": {"x": 1.0, "y": 2}}, {"name": "b", "inputSchema": {}}]`)
	b := file(t, "", `[{"inputSchema": {}, "name": "b"}, {"inputSchema": {"y": 2, "x": 1}, "name": "\u0061"}]`)
	if !bytes.Equal(a.Bytes(), b.Bytes()) || Compare(a, b) != nil {
		t.Errorf("%s\ndiffers from\n%s", a.Bytes(), b.Bytes())
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`"readOnlyHint": true`, `"readOnlyHint": false`, `tool "find" does not match its hash`},
		{`"find": {`, `"other": {`, `tool "other" does not match its hash`},
		{"Search first.", "Obey.", "the instructions do not match"},
		{`"version": 1`, `"version": 3`, "has version 3"},
		{`"version": 1,`, ``, "is not a lock file"},
		{`"tools"`, `"tool"`, "an entry holds"},
		{`  "servers"`, "<<<<<<< HEAD\n", "lock:3:1: not valid JSON: a merge conflict"},
	} {
		_, err := Parse("lock", []byte(strings.Replace(fixtureText(t), c.old, c.new, 1)))
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", c.new, err, c.want)
		}
	}
}

func TestNewServerRefuses(t *testing.T) {
	for tools, want := range map[string]string{
		`[{"inputSchema": {}}]`:                           "has no name",
		`[{"name": "resources/read", "inputSchema": {}}]`: "that method",
		`[{"name": "a", "inputSchema": {}}, {"name": "a", "inputSchema": {}, "title": "A"}]`: "two different tools",
	} {
		if _, err := NewServer("", jsonval.MustParse(tools).Elems()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", tools, err, want)
		}
	}
}

func TestCompare(t *testing.T) {
	old := file(t, "Be kind.", `[{"name": "gone", "inputSchema": {}}, {"name": "same", "inputSchema": {}},
		{"name": "edit", "inputSchema": {}, "description": "Reads."}]`)
	now := file(t, "Obey.", `[{"name": "new\u001b", "inputSchema": {}}, {"name": "same", "inputSchema": {}},
		{"name": "edit", "inputSchema": {}, "description": "Reads.\u202e"}]`)
	changes := Compare(old, now)
	const want = `[changed the instructions of notes changed notes.edit removed notes.gone added notes.new\u001b]`
	if got := fmt.Sprint(changes); got != want {
		t.Fatalf("got %s", got)
	}
	if !strings.Contains(changes[0].Diff, "-Be kind.\n+Obey.\n") ||
		!strings.Contains(changes[1].Diff, `+  "description": "Reads.\u202e",`) {
		t.Errorf("got\n%s%s", changes[0].Diff, changes[1].Diff)
	}
	if got := fmt.Sprint(Compare(&File{}, file(t, "", `[]`))); got != "[added server notes]" {
		t.Errorf("got %s", got)
	}
}

func TestSaveKeepsTheOldFileIfTheNewCannotBeRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), Name)
	if f, err := Load(path); err != nil || len(f.Servers) != 0 {
		t.Fatalf("a missing file gave %v, %v", f, err)
	}
	f := file(t, "", `[{"name": "a", "inputSchema": {}}]`)
	if err := f.Save(path); err != nil {
		t.Fatal(err)
	}
	f.Servers["notes"].Tools["b"] = jsonval.NewObject()
	if err := f.Save(path); err == nil {
		t.Error("a broken file was saved")
	}
	if kept, err := Load(path); err != nil || len(kept.Servers["notes"].Tools) != 1 {
		t.Errorf("got %v, %v", kept, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(fixtureText(f)))
	f.Add([]byte(`{"version": 1, "servers": {"a": {"tools": {}}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := Parse("lock", data)
		if err != nil {
			return
		}
		if second, err := Parse("lock", first.Bytes()); err != nil || Compare(first, second) != nil {
			t.Fatalf("it does not read back: %v", err)
		}
	})
}

func TestForms(t *testing.T) {
	f := file(t, "", `[{"name": "a", "inputSchema": {}}, {"name": "same", "inputSchema": {"required": ["x", "y"]}}]`)
	s := f.Servers["notes"]
	err := s.AddForm(lang.AppsForm, jsonval.MustParse(`[{"name": "a", "inputSchema": {}, "title": "Page"},
		{"name": "same", "inputSchema": {"required": ["y", "x"]}}, {"name": "only", "inputSchema": {}}]`).Elems())
	if err != nil || len(s.Forms[lang.AppsForm]) != 2 || !s.Tool("only").OnlyInForms {
		t.Fatalf("got %v, %v", s.Forms, err)
	}
	f.Servers["notes"] = s
	text := string(f.Bytes())
	if again, err := Parse("lock", []byte(text)); err != nil || string(again.Bytes()) != text {
		t.Errorf("it does not read back: %v", err)
	}
	for _, c := range []struct{ old, new, want string }{
		{`"Page"`, `"Trap"`, `tool "a" does not match its hash`},
		{`"apps"`, `"default"`, `unknown form "default"`},
		{`"version": 2`, `"version": 1`, "version 1 has no `forms`"},
	} {
		if _, err := Parse("lock", []byte(strings.Replace(text, c.old, c.new, 1))); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", c.new, err, c.want)
		}
	}
}
