package link

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestASealedValueOpensOnlyForItsContextAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := sealer{[]byte("one key")}
		text := s.seal([]byte("ada"), time.Now().Add(time.Hour), "link", "wiki")
		time.Sleep(time.Hour - time.Second)
		if value, ok := s.open(text, "link", "wiki"); !ok || string(value) != "ada" {
			t.Errorf("got %q, %v", value, ok)
		}
		refuses := func(s sealer, text string, context ...string) {
			t.Helper()
			if _, ok := s.open(text, context...); ok {
				t.Errorf("%s opens for %q", text, context)
			}
		}
		refuses(s, text, "proof", "wiki")
		refuses(s, text, "linkw", "iki")
		refuses(sealer{[]byte("another key")}, text, "link", "wiki")
		for end := range len(text) {
			refuses(s, text[:end], "link", "wiki")
		}
		refuses(s, strings.ToLower(text), "link", "wiki")
		time.Sleep(time.Second)
		refuses(s, text, "link", "wiki")
	})
}
