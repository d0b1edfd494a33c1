package match

import (
	"strings"
	"testing"
)

func TestPathGlob(t *testing.T) {
	checkValues(t, `path_glob "/w/**"`, map[results][]string{
		yes: {"/w", "/w/", "//w/./a", "/x/../w/a", "/w/a%20b", "/w/100% sure", `/w/a\b`, "/w/a..b", "/w/~a", "/w/a "},
		no:  {"/wx", "/w/..", "/w/../etc", "", "a", "/", "~/a", "../a"},
		doubt: {
			"/W/a", "/w/%2e%2e/etc", "/w/%252e%252e/etc", `/w/..\etc`, "/w/..%5cetc", "/etc\x00/../w/a",
			"/w/%c0%ae%c0%ae/etc", "/w/．．/etc", "/../w/a", "../w/a", "w/a", " /w/a", "/w/.. ", "file:///w/a",
			"FILE://localhost/w/a?x", "fi\tle:/w/a", "~/../../w",
			"/x/" + "%" + strings.Repeat("25", 40),
		},
	})
	checkValues(t, `path_glob "/home/me/.ssh/**"`, map[results][]string{
		no: {"~/notes", "notes", "id_rsa", "/home/you/.ssh/a", "/.ssh/a"},
		doubt: {
			"~/.ssh/a", "~me/.SSH", "$HOME/.ssh/a", ".ssh/a", "../.ssh/a", "me/.ssh", "../../home/me/.ssh/a", "~/../me/.ssh",
		},
	})
	checkValues(t, `path_glob "~/.aws/**"`, map[results][]string{
		no:    {"/srv/.aws/a"},
		doubt: {"~/.aws/a", "/home/me/.aws/a", "/Users/me/.aws", "/root/.aws/a", `C:\Users\me\.aws\a`},
	})
	checkValues(t, `path_glob ["**/.env", "**/.kube/config"]`, map[results][]string{
		yes:   {".env", "/.env", "a/b/.env/"},
		no:    {"a.env", ".env.example", "config", "~/a", "~"},
		doubt: {"../.env", "~/.env", ".env.", ".env::$DATA", ".env\x00.txt", `a\.env`},
	})
	checkValues(t, `path_glob "/w/*.pem"`, map[results][]string{
		yes: {"/w/.pem", "/w/a.pem"}, no: {"/w/a/b.pem"}, doubt: {"a.pem"},
	})
	checkValues(t, `path_glob "/w/**.pem"`, map[results][]string{yes: {"/w/a.pem", "/w/a/b/c.pem"}, no: {"/w/a.pem/b"}})
	checkValues(t, `path_glob "*/a"`, map[results][]string{yes: {"b/a"}, no: {"/a", "/b/a"}})
	checkValues(t, `path_glob "/caf\u00e9/**"`, map[results][]string{doubt: {"/cafe\u0301/a"}})
	checkValues(t, `ignore_case path_glob "/w/**"`, map[results][]string{yes: {"/W/a"}})
	checkValues(t, `not path_glob "/etc/**"`, map[results][]string{
		yes: {"/w/a", "a"}, no: {"/etc/a"}, doubt: {"~/a", "../a", "etc/a", "/ETC"},
	})
	checkValues(t, `ancestors path_glob "/w/*/secrets/**"`, map[results][]string{
		yes:   {"/", "/w", "/w/a", "/w/a/secrets/b"},
		no:    {"/w/a/b", "/x", "src"},
		doubt: {".", "..", "w"},
	})
	check(t, ParsedCall{}, []row{
		{`path path_glob "/w/**"`, `{"uri":"file:///w/a"}`, yes},
		{`$.uri path_glob "file:///w/**"`, `{"uri":"file:///w/a%20b"}`, yes},
		{`path path_glob "/w/**"`, `{"uri":"file:///w/%2e%2e/etc"}`, doubt},
		{`path path_glob "/w/**"`, `{"uri":"file://other/w/a"}`, doubt},
		{`path path_glob "/w/**"`, `{"uri":"file:///etc/a#/../../w/a"}`, doubt},
		{`$.a path_glob "**"`, `{"a":1}`, doubt},
	})
}

func FuzzPathGlob(f *testing.F) {
	f.Add("/a/**/b*", `file://h/a/%2e%2e\b`)
	f.Add("~/.a/**.b", "~x/../.a\x00")
	f.Fuzz(func(t *testing.T, pattern, path string) {
		g, err := NewPathGlob(pattern)
		if err != nil {
			return
		}
		o := g.Test(path)
		if o&(Pass|Fail) == 0 {
			t.Fatalf("no answer: %b", o)
		}
		g.ancestors = true
		if o&Pass != 0 && g.Test(path)&Pass == 0 {
			t.Error("`ancestors` loses a match")
		}
	})
}
