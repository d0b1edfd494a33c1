package clientconfig

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestMain empties the environment, at which an import looks.
func TestMain(m *testing.M) {
	for _, name := range setVariables() {
		if !matchesAny([]string{"TMP*", "TEMP", "GO*", "MCPFW_TEST_*"}, name) {
			_ = os.Unsetenv(name)
		}
	}
	m.Run()
}

// files are texts by their paths under a home. In a text, HOME_DIR stands for that home.
type files map[string]string

// newHome gives the test a home with the files.
func newHome(t testing.TB, texts files) string {
	t.Helper()
	home := realPath(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for name, text := range texts {
		path, text := filepath.Join(home, name), strings.ReplaceAll(text, "HOME_DIR", filepath.ToSlash(home))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

// An example is one run of init, and a part of what it must give.
type example struct {
	name  string
	files files
	from  string // by default, the only file
	in    string // the working directory; by default app, which is a repository
	env   map[string]string

	servers   string   // each as NAME=JSON
	on        string   // those of the tools read, write and get.all that are not switched off, by server
	variables string   // each as NAME=VALUE
	entries   []string // parts of the new entries
	notes     []string // parts of the notes, each of which has one
}

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, x := range examples {
		t.Run(x.name, func(t *testing.T) {
			for name := range x.files {
				x.from = cmp.Or(x.from, name)
			}
			x.files["app/.git/HEAD"], x.files["app/sub/server.js"] = "", ""
			home := newHome(t, x.files)
			for name, value := range x.env {
				t.Setenv(name, value)
			}
			t.Chdir(filepath.Join(home, cmp.Or(x.in, "app")))
			config, err := Load(filepath.Join(home, x.from), "policy")
			if err != nil {
				t.Fatal(err)
			}
			x.compare(t, config, func(text string) string { return strings.ReplaceAll(text, home, "HOME_DIR") })
		})
	}
}

func (x example) compare(t *testing.T, config *Config, shown func(string) string) {
	t.Helper()
	var servers, on []string
	for _, s := range config.Servers {
		servers = append(servers, s.Name+"="+encode(s.Server))
		tools := []string{"read", "write", "get.all"}
		off := s.ToolsOff(tools)
		for _, tool := range tools {
			if !s.Disabled && !slices.ContainsFunc(off, func(o ToolsOff) bool { return o.Has(tool) }) {
				on = append(on, s.Name+"."+tool)
			}
		}
	}
	for _, c := range [][2]string{
		{strings.Join(servers, " "), x.servers}, {strings.Join(on, " "), x.on}, {variables(config), x.variables},
	} {
		if got, want := shown(c[0]), c[1]; want != "" && got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
	entries := config.Entries(append(config.AppliedCommand(), "."), config.Servers...)
	for _, want := range x.entries {
		if got := shown(cmp.Or(entries.TOML, entries.JSON.String())); !strings.Contains(got, want) {
			t.Errorf("the entries lack %s:\n%s", want, got)
		}
	}
	notes := config.Notes
	if !slices.EqualFunc(notes, x.notes, func(note, want string) bool { return strings.Contains(shown(note), want) }) {
		t.Errorf("got the notes %q, want %q", notes, x.notes)
	}
}

func variables(config *Config) string {
	var list []string
	for _, v := range config.Variables {
		list = append(list, v.Name+"="+v.Value)
	}
	return strings.Join(list, " ")
}
