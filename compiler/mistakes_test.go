package compiler_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/mcpfw/mcpfw/compiler"
	"github.com/mcpfw/mcpfw/internal/compilertest"
)

// mark shows where a mistake must be reported.
const mark = "‸"

// wantMistake compiles a txtar archive. It expects one message, at the mark, with a hint and all of the words.
func wantMistake(t *testing.T, archive string, words ...string) {
	t.Helper()
	parsed := txtar.Parse([]byte(archive))
	var place string
	for _, f := range append(parsed.Files, txtar.File{Name: "policy.yaml", Data: parsed.Comment}) {
		if before, _, ok := strings.Cut(string(f.Data), mark); ok {
			column := utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:]) + 1
			place = fmt.Sprintf("%s:%d:%d: ", f.Name, strings.Count(before, "\n")+1, column)
		}
	}
	var catalogs []string
	if strings.Contains(archive, "# pinned") {
		catalogs = []string{filesCatalog}
	}
	_, err := compilertest.Try(strings.ReplaceAll(archive, mark, ""), catalogs...)
	if err == nil {
		t.Fatalf("compiled:\n%s", archive)
	}
	lines := strings.Split(err.Error(), "\n")
	ok := place != "" && len(lines) == 2 && strings.HasPrefix(lines[0], place) && strings.HasPrefix(lines[1], "  hint: ")
	for _, word := range words {
		ok = ok && strings.Contains(err.Error(), word)
	}
	if !ok {
		t.Errorf("for:\n%s\ngot:\n%v\nwant one message at %q with %q", archive, err, place, words)
	}
}

// TestMistakes runs testdata/mistakes.txt. A case starts with "=== " and the expected words, separated by " | ". A body
// that starts with "rule " or "guard " is wrapped in a policy.
func TestMistakes(t *testing.T) {
	text, err := os.ReadFile("testdata/mistakes.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "=== ")[1:] {
		words, body, _ := strings.Cut(c, "\n")
		if kind, rest, _ := strings.Cut(body, " "); kind == "rule" || kind == "guard" {
			body = "policies:\n  p:\n    " + kind + "s:\n      - " + rest
		}
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			wantMistake(t, body, strings.Split(words, " | ")...)
		})
	}
}

func TestYAMLMistakes(t *testing.T) {
	for body, word := range map[string]string{
		"policies:\n  p:\n    level:‸\u00a0tight\n    shadow: true\n":    "no-break space",
		"policies:\n‸\u00a0\u00a0p: {}\n":                                "no-break space",
		"policies: {p: {rules: [{id: a, tool: ‸“a.b”, verdict: deny}]}}": "curly quotes",
		"‸```yaml\npolicies: {}\n```\n":                                  "Markdown fence",
		"policies:\n‸\tp: {}\n":                                          "a tab",
		"policies:\n  p:\n    level: tight\n‸\tshadow: true\n":           "a tab",
		"policies:\n  p: {}\n# caf‸\xe9\n":                               "not UTF-8",
		"policies:\n  p: {}\n# ‸\x1b\n":                                  "invisible",
		"policies:\r\n  p:\r\n    level: ‸tihgt\r\n":                     "tight",
		"policies: {p: {level: ‸\"\\e[2J\"}}\n":                          `\u001b[2J`,
	} {
		wantMistake(t, body, word)
	}
}

func TestAllMistakesAreListedInOrder(t *testing.T) {
	_, err := compilertest.Try("policies:\n  a: {levle: tight}\n  b: {level: tihgt}\n")
	if text := fmt.Sprint(err); !strings.HasPrefix(text, "policy.yaml:2:7: ") ||
		!strings.Contains(text, "\npolicy.yaml:3:14: ") {
		t.Errorf("got %v", err)
	}
	_, err = compilertest.Try("policies:\n  p:\n    rules:\n" + strings.Repeat("      - {id: a, verdict: dney}\n", 500))
	if text := fmt.Sprint(err); strings.Count(text, "dney") != 20 || !strings.Contains(text, "stopped after 20") {
		t.Errorf("got %v", err)
	}
}

func TestNoPolicy(t *testing.T) {
	fsys := fstest.MapFS{
		"a_test.yaml":  {Data: []byte("tests: []")},
		"empty.yaml":   {Data: []byte("# nothing\n")},
		".hidden.yaml": {Data: []byte("x: 1")},
	}
	if _, err := compiler.CompileFS(fsys, "."); !strings.Contains(fmt.Sprint(err), "holds no policy") {
		t.Errorf("got %v", err)
	}
}

func TestMessagesDoNotRepeatCredentials(t *testing.T) {
	const secret = "hunter2hunter2"
	for _, text := range []string{
		"callers: {a: {key_sha256: " + secret + "}}",
		"servers: {a: {url: 'ftp://me:" + secret + "@host'}}",
		"servers: {a: {url: 'https://host', headers: {A: \"" + secret + "\\n\"}}}",
		"servers: {a: {command: x, env: {A: '" + secret + "${'}}}",
	} {
		if _, err := compilertest.Try("observe: true\n" + text); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, name := range []string{"testdata/mistakes.txt", "testdata/whole.yaml"} {
		text, err := os.ReadFile(name)
		if err != nil {
			f.Fatal(err)
		}
		for c := range strings.SplitSeq(strings.ReplaceAll(string(text), mark, ""), "=== ") {
			_, body, _ := strings.Cut(c, "\n")
			f.Add(strings.Replace(body, "rule ", "policies:\n p:\n  rules:\n   - ", 1))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"p.yaml", "p_test.yaml"} {
			fsys := fstest.MapFS{"p.yaml": {Data: []byte("observe: true")}}
			fsys[name] = &fstest.MapFile{Data: []byte(text)}
			if result, err := compiler.CompileFS(fsys, "."); err == nil {
				wantUsable(t, result.Bundle)
			}
		}
	})
}
