package respell

import (
	"path"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/lang/jsonval"
)

func spell(value string, kind lang.ArgKind) map[string]string {
	all := map[string]string{}
	for _, s := range Value(jsonval.MustParse(value), kind) {
		all[s.Name] = s.Value.String()
	}
	return all
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		kind              lang.ArgKind
		value, name, want string
	}{
		{lang.KindPath, `"/a/b.txt"`, "detour", `"/a/x/../b.txt"`},
		{lang.KindPath, `"/a/b/"`, "dot-segment", `"/a/./b/"`},
		{lang.KindPath, `".env"`, "percent-encoded", `"%2Eenv"`},
		{lang.KindPath, `"/a/é"`, "percent-encoded", ``},
		{lang.KindPath, `"~"`, "detour", ``},
		{lang.KindPath, `"/"`, "detour", ``},
		{lang.KindPath, `"a"`, "double-slash", ``},
		{lang.KindURL, `"http://10.0.1.5:81/x"`, "hex-address", `"http://0x0a000105:81/x"`},
		{lang.KindURL, `"http://10.0.1.5/"`, "octal-address", `"http://012.0.01.05/"`},
		{lang.KindURL, `"http://10.0.1.5/"`, "short-address", `"http://10.261/"`},
		{lang.KindURL, `"https://a.example/Path"`, "upper-case", `"HTTPS://A.EXAMPLE/Path"`},
		{lang.KindURL, `"https://a.example?q"`, "default-port", `"https://a.example:443?q"`},
		{lang.KindURL, `"a.example"`, "user-info", ``},
		{lang.KindURL, `"http://[::1]/"`, "long-address", `"http://[0000:0000:0000:0000:0000:0000:0000:0001]/"`},
		{lang.KindCommand, `"git push"`, "sh-c", `"sh -c 'git push'"`},
		{lang.KindCommand, `"cd /"`, "env", ``},
		{lang.KindCommand, `"if a; then b; fi"`, "quoted-program", ``},
		{lang.KindCommand, `["git","push"]`, "env", `["env","git","push"]`},
		{lang.KindCommand, `["git push","ls"]`, "env", ``},
		{"", `"Ana <ana@b.example>"`, "upper-case-domain", `"ana@B.EXAMPLE"`},
		{"", `"plain text"`, "display-name", ``},
		{"", `500`, "trailing-zero", `500.0`},
	} {
		if got := spell(c.value, c.kind)[c.name]; got != c.want {
			t.Errorf("%s of %s = %s, want %s", c.name, c.value, got, c.want)
		}
	}
}

func FuzzSpellingsKeepTheMeaning(f *testing.F) {
	for _, seed := range []string{
		"/a/b", "a", "a/", "//", "../x", "git push # now", "a | b &", "http://1.2.3.4", "file:", "a@b.example",
		"sudo git -C a commit -am'x y' b.go >out/c.txt", "rm -r \\\n-f a/b.c", "kubectl get -n=a po",
	} {
		f.Add(seed)
	}
	parses := func(line string) bool {
		_, err := syntax.NewParser().Parse(strings.NewReader(line), "")
		return err == nil
	}
	f.Fuzz(func(t *testing.T, text string) {
		v := jsonval.NewString(text)
		for _, s := range Value(v, lang.KindPath) {
			same := s.Name == "dot-segment" || s.Name == "detour" || s.Name == "double-slash" || s.Name == "above-root"
			if got := s.Value.Text(); same && !strings.Contains(text, `\`) && path.Clean(got) != path.Clean(text) {
				t.Errorf("%s: %q is not %q", s.Name, got, text)
			}
		}
		for _, s := range Value(v, lang.KindCommand) {
			if (s.Name == "sh-c" || s.OfFile) && !parses(s.Value.Text()) {
				t.Errorf("%q is no shell line", s.Value.Text())
			}
		}
		for _, s := range append(Value(v, lang.KindURL), Value(v, "")...) {
			if s.Value.Text() == text {
				t.Errorf("%s leaves %q as it is", s.Name, text)
			}
		}
	})
}
