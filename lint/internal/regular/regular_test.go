package regular

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/mcpfw/mcpfw/internal/testenv"
)

func languages(t *testing.T, patterns ...string) (all []*Language) {
	t.Helper()
	for _, p := range patterns {
		l, err := Unanchored(p)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, l)
	}
	return all
}

func TestFind(t *testing.T) {
	for _, c := range []struct {
		in, out []string
		want    string
		answer  Answer
	}{
		{[]string{`^ab`, `cd$`}, nil, "abcd", Found},
		{[]string{`^a`, `^b`}, nil, "", Empty},
		{[]string{`^[ab]$`}, []string{`a`, `b`}, "", Empty},
		{[]string{`^(?i)k$`}, []string{`[kK]`}, "\u212a", Found},
		{[]string{`^cat`}, []string{`\bcat\b`}, "catx", Found},
		{[]string{`(?m)^a$`}, []string{`^a`}, "\na", Found},
		{[]string{`^\Qa.b`}, nil, "a.b", Found},
		{nil, []string{`^$`}, "x", Found},
		{[]string{`^[ab]*a[ab]{20}$`}, nil, "", GaveUp},
	} {
		if got, answer := Find(languages(t, c.in...), languages(t, c.out...)); got != c.want || answer != c.answer {
			t.Errorf("in %q, out %q: got %q, %v; want %q, %v", c.in, c.out, got, answer, c.want, c.answer)
		}
	}
}

func TestFindAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2+testenv.Seed()))
	pieces := []string{"a", "b", "[ab]", ".", "a*", "b?", "(a|ba)", `\b`, "^", "$", "(?i:a)", "[^a]", " "}
	texts := []string{""}
	for i := 0; len(texts[i]) < 4; i++ {
		for _, r := range "abA \n" {
			texts = append(texts, texts[i]+string(r))
		}
	}
	for range 400 {
		patterns := make([]string, 4)
		var compiled []*regexp.Regexp
		for i := range patterns {
			for range 1 + random.IntN(3) {
				patterns[i] += pieces[random.IntN(len(pieces))]
			}
			compiled = append(compiled, regexp.MustCompile(patterns[i]))
		}
		wanted := func(s string) bool {
			return compiled[0].MatchString(s) && compiled[1].MatchString(s) &&
				!compiled[2].MatchString(s) && !compiled[3].MatchString(s)
		}
		got, answer := Find(languages(t, patterns[:2]...), languages(t, patterns[2:]...))
		wrong := answer == Found && !wanted(got) || answer == Empty && slices.ContainsFunc(texts, wanted)
		if answer == GaveUp || wrong {
			t.Fatalf("%q: got %q, %v", patterns, got, answer)
		}
	}
}
