package envfile

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"A=b":                         "b",
		"# note\r\n\r\n A = b c \r\n": "b c",
		"export A=b # note":           "b",
		"A=b#c$D=e":                   "b#c$D=e",
		"A=#b":                        "#b",
		"A= # none":                   "",
		`A="b \"c\"\n # d" # note`:    "b \"c\"\n # d",
		`A='C:\dir\new'`:              `C:\dir\new`,
		"A=b\nA=b":                    "b",
	} {
		if got, err := parse(text); err != nil || !maps.Equal(got, map[string]string{"A": want}) {
			t.Errorf("parse(%q) = %q, %v; want A=%q", text, got, err, want)
		}
	}
}

func TestMistakesNameTheLineAndNotTheValue(t *testing.T) {
	for text, want := range map[string]string{
		"\nhunter2":        "2: this line is not NAME=VALUE",
		"A: hunter2":       "1: this line is not NAME=VALUE",
		`A="hunter2`:       "1: the value of A has no closing quote",
		`A="hunter2\d"`:    "1: the value of A has a \\",
		"A=x\n\nA=hunter2": "3: A has another value on line 1",
	} {
		_, err := parse(text)
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("parse(%q): %v; want %q", text, err, want)
		}
	}
}

func TestTheEnvironmentWins(t *testing.T) {
	t.Setenv("ENVFILE_SET", "environment")
	t.Setenv("ENVFILE_UNSET", "")
	path := filepath.Join(t.TempDir(), ".env")
	if err := os.WriteFile(path, []byte("\ufeffENVFILE_UNSET=file\nENVFILE_SET=file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Load(path); err != nil {
		t.Fatal(err)
	}
	if got := os.Getenv("ENVFILE_SET") + " " + os.Getenv("ENVFILE_UNSET"); got != "environment file" {
		t.Errorf("got %q", got)
	}
}

func FuzzLine(f *testing.F) {
	for _, seed := range []string{
		"", "plain", " padded ", "a #b", `'"\`, "two\r\nlines", "\xff\u00a0", "A=b\nexport B='c'",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		_, _ = parse(value) // must not panic
		if got, err := parse(Line("A", value)); err != nil || got["A"] != value {
			t.Errorf("%q came back as %q, %v", value, got, err)
		}
	})
}
