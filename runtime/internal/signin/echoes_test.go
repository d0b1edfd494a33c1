package signin

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestEchoes(t *testing.T) {
	var e Echoes
	equal(t, "with none", e.Hide("nothing to hide"), "nothing to hide")
	for _, token := range []string{"first/token+1", "second-token", "a-second-token", "short", ""} {
		e.add(token)
	}
	for text, want := range map[string]string{
		"first/token+1":                  "[redacted]",
		"Bearer second-token, é":         "Bearer [redacted], é",
		"xsecond-tokensecond-tokenx":     "x[redacted][redacted]x",
		"a-second-token":                 "[redacted]",
		`?t=first%2Ftoken%2B1`:           "?t=[redacted]",
		`{"t":"first\/token+1"}`:         `{"t":"[redacted]"}`,
		"a short text, not-second_token": "a short text, not-second_token",
		"other-token, ond-token":         "other-token, ond-token",
	} {
		equal(t, text, e.Hide(text), want)
	}
}

func TestEchoesLeaveNoTokenWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string { return fmt.Sprintf("%064b", random.Uint64())[:length] }
	for range 500 {
		var e Echoes
		tokens, text := []string{word(8), word(9), word(12)}, word(5)
		for _, token := range tokens {
			e.add(token)
			text += token + word(random.IntN(20))
		}
		for _, token := range tokens {
			if hidden := e.Hide(text); strings.Contains(hidden, token) {
				t.Fatalf("%s still has %s", hidden, token)
			}
		}
	}
}

func TestEchoesKeepTheTokensInUse(t *testing.T) {
	var e Echoes
	for i := range 2*setSize + 2 {
		e.add(fmt.Sprintf("token-%08d", i))
		e.add("always-in-use")
	}
	equal(t, "hidden", e.Hide("always-in-use token-00000000 token-00065000"), "[redacted] token-00000000 [redacted]")
}
