package match_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mcpfw/mcpfw/lang/match"
)

func TestToolSetAgreesWithTheGlobs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := func(count int, letters string) (all []string) {
		for range count {
			text := make([]rune, random.IntN(5))
			for i := range text {
				text[i] = []rune(letters)[random.IntN(len([]rune(letters)))]
			}
			all = append(all, string(text))
		}
		return all
	}
	names := texts(200, "abé.")
	set := match.NewToolSet(names)
	for range 2000 {
		globs := texts(random.IntN(3), "abé.*?")
		var want []int
		for i, name := range names {
			if slices.ContainsFunc(globs, func(glob string) bool { return match.NewToolGlob(glob).Match(name) }) {
				want = append(want, i)
			}
		}
		if got := set.Matching(globs...); !slices.Equal(got, want) {
			t.Fatalf("%q: got %v, want %v", globs, got, want)
		}
	}
}
