package ecma

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern string
		yes, no []string
	}{
		{`^(?=.*\d)(?=.*[a-z])(?!.*\s).{4,}$`, []string{"ab12", "1!!a"}, []string{"abcd", "1234", "a1 b", "a1"}},
		{
			`^P(?:\d+W|(?!.*W)(?=\d|T\d)(\d+D)?(T(?=\d)(\d+H)?)?)$`,
			[]string{"P3W", "P1D", "PT2H", "P1DT2H"},
			[]string{"P", "PT", "P1DT", "P1D2W"},
		},
		{`(?<=\$)\d+(?<!0)\b`, []string{"for $15"}, []string{"15", "$10"}},
		{`^(?:(?!ab(?!c)).)*$`, []string{"", "abc", "ba"}, []string{"ab", "abd", "abcab"}},
		{`^(?=.{1,3}$)a+`, []string{"aaa"}, []string{"aaaa"}},
		{`^(?=\p{Extended_Pictographic})[\p{Emoji}\p{Emoji_Component}]+$`, []string{"😀", "👍🏽"}, []string{"1", "a"}},
		{`^\p{Letter}\P{Script=Greek}\p{Regional_Indicator}$`, []string{"πa🇩"}, []string{"ππ🇩", "1a🇩"}},
		{`^\u00e9\u{1F600}\ud83d\ude00\x41\cJ\/$`, []string{"é😀😀A\n/"}, []string{"e"}},
		{`^\s[^\S][^][\w-.][[\]]$`, []string{"\u00a0\ufeff\n-[", "\v x.]"}, []string{"a x-["}},
		{`^.$`, []string{"😀"}, []string{"\r", "\u2028", "a\n"}},
		{`a[]`, nil, []string{"a", "a]"}},
		{`^(?<year>\d{2}){a}$`, []string{"12{a}"}, []string{"12"}},
		{
			`^a{1500,2500}$`,
			[]string{strings.Repeat("a", 1500), strings.Repeat("a", 2500)},
			[]string{strings.Repeat("a", 1499), strings.Repeat("a", 2501)},
		},
		{`(?i)^abc$`, []string{"ABC"}, []string{"abd"}},
		{`^(?=a)(a+)+$`, nil, []string{strings.Repeat("a", 10_000) + "!"}},
	} {
		re, err := Compile(c.pattern)
		if err != nil {
			t.Errorf("%s: %v", c.pattern, err)
			continue
		}
		for i, text := range append(c.yes, c.no...) {
			if want := i < len(c.yes); re.MatchString(text) != want {
				t.Errorf("%s on %.20q: want %v", c.pattern, text, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, pattern := range []string{
		`(a)\1`, `(?<a>.)\k<a>`, `(`, `)`, `[a`, `[b-a]`, `a{2,1}`, `\`, `\p{Nothing}`, `(?>a)`, `a{999999}`,
		`(a{1000}){1000}`, strings.Repeat("(", 200),
	} {
		if _, err := Compile(pattern); err == nil {
			t.Errorf("%.20s compiles", pattern)
		}
	}
}

// A pattern matches exactly when a lookaround for it does. This compares our NFA with Go's regexp.
func FuzzLookaround(f *testing.F) {
	f.Add(`^a(b|cd)*\b.?$`, "abcd ")
	f.Add(`[^\d-]{2,3}\u00e9`, "1xyé")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		re, err := Compile(pattern)
		if err != nil || re.Size() > 1000 {
			return
		}
		for _, look := range []string{"(?=", "(?<="} {
			if wrapped, err := Compile(look + pattern + ")"); err == nil && wrapped.MatchString(text) != re.MatchString(text) {
				t.Errorf("%s differs", look)
			}
		}
	})
}
