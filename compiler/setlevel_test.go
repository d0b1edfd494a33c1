package compiler_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/lang"
)

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestSetLevel(t *testing.T) {
	// «old→new» marks the one change.
	for _, c := range []struct{ file, text string }{
		{"p.yaml", "# top\npolicies:\n  p:   # é\n    level:   «tight→balanced»   # why\n"},
		{"p.yaml", "policies: {p: {rules: [{id: a, verdict: deny, reason: é}], level: '«tight→balanced»'}}"},
		{"p.yaml", "policies:\n  p: # note\n«→      level: balanced\n»\n      # the rules\n      rules: []\n"},
		{"p.yaml", "policies:\r\n  p:\r\n«→    level: balanced\r\n»    shadow: true\r\n"},
		{"p.yaml", "policies: {p: {«→level: balanced»}}"},
		{"p.yaml", "policies: {p: {«→level: balanced, »shadow: true}}"},
		{"p.yaml", "policies:\n  p: { # note\n«→    level: balanced,\n»    shadow: true }\n"},
		{"p.yaml", "policies:\n  a: &a\n    level: &l «tight→balanced»\n  b: {default: true, level: *l}\n"},
		{
			"p.cue",
			"// top\npolicies: p: {rules: [{id: \"a\", verdict: \"deny\", reason: \"é\"}], level: " +
				"\"«tight→balanced»\"} // why\n",
		},
		{"p.cue", "policies: p: {\n«→\tlevel: \"balanced\"\n»\t// the rules\n\trules: []\n}\n"},
		{"p.cue", "policies: p: shadow: true\n«→\npolicies: \"p\": level: \"balanced\"\n»"},
		{"p.cue", "#P: {level: *\"tight\" | string, ...}\npolicies: p: #P\n«→\npolicies: \"p\": level: \"balanced\"\n»"},
		{"p.cue", "observe: true\npolicies: {for n in [\"a\", \"b\"] {(n): {level: \"«tight→balanced»\"}}}\n"},
	} {
		before, rest, _ := strings.Cut(c.text, "«")
		change, after, _ := strings.Cut(rest, "»")
		old, want, _ := strings.Cut(change, "→")
		edits, err := compiler.SetLevel(writeFiles(t, map[string]string{c.file: before + old + after}), lang.Balanced)
		if err != nil || len(edits) != 1 || edits[0].New != before+want+after {
			t.Errorf("%s\ngot %q, %v", c.text, edits, err)
		}
	}
}

func TestSetLevelLeavesOthersAlone(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"base/b.yaml": "policies: {base: {level: tight}}",
		"team/t.yaml": "include: ../base\npolicies: {a: &a {level: tight}, b: {<<: *a, default: true}}",
	})
	team := filepath.Join(dir, "team")
	if edits, err := compiler.SetLevel(team, lang.Permissive); err != nil || len(edits) != 1 ||
		filepath.Base(edits[0].File) != "t.yaml" {
		t.Errorf("got %q, %v", edits, err)
	}
	if edits, err := compiler.SetLevel(team, lang.Tight); err != nil || edits != nil {
		t.Errorf("got %q, %v", edits, err)
	}
	for name, want := range map[string]string{
		"a": "would change them too", "base": "included directory", "c": "unknown policy",
	} {
		if _, err := compiler.SetLevel(team, lang.Permissive, name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestIncludeIsRelativeToASymlinkTarget(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"repo/team/t.yaml": "include: ../base",
		"repo/base/b.yaml": "observe: true",
		"base/b.yaml":      "observe: false",
	})
	if err := os.Symlink(filepath.Join(dir, "repo", "team"), filepath.Join(dir, "link")); err != nil {
		t.Skip(err)
	}
	if result, err := compiler.Compile(filepath.Join(dir, "link")); err != nil || !result.Bundle.Document.Observe {
		t.Errorf("the wrong base was read (%v)", err)
	}
}
