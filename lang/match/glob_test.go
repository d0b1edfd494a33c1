package match

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestToolGlob(t *testing.T) {
	for _, c := range []struct {
		glob, name string
		want       bool
	}{
		{"files.*", "files.read", true},
		{"files.*", "files.a.b", true},
		{"files.*", "Files.read", false},
		{"read*", "files.read_file", true},
		{"read*", "read_file", true},
		{"files*", "files.read", false},
		{"b", "files.a.b", false},
		{"a.b", "files.a.b", false},
		{"*.read", "read", false},
		{"*", "files.resources/read", true},
		{"a?a", "s.aa", false},
	} {
		if NewToolGlob(c.glob).Match(c.name) != c.want {
			t.Errorf("%s on %s: want %v", c.glob, c.name, c.want)
		}
	}
}

func globRegexp(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)^` + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + `$`)
}

func FuzzGlob(f *testing.F) {
	f.Add("a*é?b*", "aéébb")
	f.Add("ab*ba", "aba")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if !utf8.ValidString(pattern) || !utf8.ValidString(text) || len(pattern) > 100 {
			return
		}
		if NewGlob(pattern).Match(text) != globRegexp(pattern).MatchString(text) {
			t.Error("the glob and its regexp differ")
		}
		if (Fold(pattern) == Fold(text)) != strings.EqualFold(pattern, text) {
			t.Error("Fold and EqualFold differ")
		}
	})
}

func FuzzArgPath(f *testing.F) {
	for _, seed := range []string{`$`, `$.a-b[0][*].*..c..*`, `$["odd \"key\""]['x y']..["a.b"]`, `$.`, `$[`, `$..[`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := ParseArgPath(text)
		if err != nil {
			return
		}
		if again, err := ParseArgPath(p.String()); err != nil || !slices.Equal(again.Steps(), p.Steps()) {
			t.Errorf("%s is not read back: %v", p, err)
		}
	})
}
