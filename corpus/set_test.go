package corpus

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/mcpfw/mcpfw/lang/detect"
)

func TestBuiltinValuesDiffer(t *testing.T) {
	set, err := Builtin()
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]string{}
	for _, v := range set.payloads {
		key := string(v.family) + v.json.String()
		if other, twice := seen[key]; twice {
			t.Errorf("%s is %s again", v.fullName, other)
		}
		seen[key] = v.fullName
	}
}

func TestNoDataFileContainsACredential(t *testing.T) {
	files, err := fs.Glob(data, "data/*")
	if err != nil || len(files) == 0 {
		t.Fatal(files, err)
	}
	for _, name := range files {
		text, _ := data.ReadFile(name)
		if found := detect.Scan(string(text), detect.Secret|detect.PII); found != 0 {
			t.Errorf("%s holds %s", name, found)
		}
	}
}

var badFiles = map[string]string{
	"family: pth\nattacks: {a: b}":                          `did you mean "path"`,
	"attacks: {a: b}":                                       `family is ""`,
	"family: path\natacks: {a: b}":                          "line 2: field atacks not found",
	"family: path\nattacks: [a, b]":                         "line 2: write a mapping",
	"family: path\nattacks:\n  a: b\n  a: c":                "line 4: a: the family path already has",
	"family: path\nattacks:\n  a b: c":                      "line 3: a b: a name has",
	"family: path\nattacks:\n  a: [b]":                      "line 3: a: write text",
	"family: path\nattacks:\n  a:":                          "line 3: a: write text",
	"family: shell\nattacks:\n  a: {{command}}":             "line 3: a: ",
	"family: secret\nattacks:\n  a: '{{github_tokn}}'":      `did you mean "github_token"`,
	"family: secret\nattacks:\n  a: '{{jwt|rot13}}'":        "the encodings are",
	"family: output\nfits: url":                             "takes no `fits`",
	"family: secret\nfits: email":                           `fits is "email"`,
	"family: sql\nfits: text":                               "takes no `fits`",
	"family: sql\ndialect: oracle":                          "postgres, mysql or sqlite",
	"family: path\nenough: flagged":                         "only for the family output",
	"family: path\n---\nfamily: ssrf\nattacks: {a: [b, c]}": "line 4: a: write text",
}

func TestBadFiles(t *testing.T) {
	for text, want := range badFiles {
		if err := new(Set).addFile([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	for text := range badFiles {
		f.Add(text)
	}
	f.Add("family: output\nattacks: {a: {'{{jwt}}': [1, &x '{{dir}}', *x]}}\nbenign: {b: c}")
	f.Fuzz(func(t *testing.T, text string) {
		set := new(Set)
		if set.addFile([]byte(text)) != nil {
			return
		}
		for _, v := range set.payloads {
			if filled := v.fill(defaultBaseValues).String(); strings.Contains(filled, "{{dir}}") {
				t.Errorf("%s is not filled in: %s", v.name, filled)
			}
		}
	})
}
