package textdiff

import (
	"strings"
	"testing"
)

func TestUnified(t *testing.T) {
	lines := func(s string) string { return strings.ReplaceAll(s, " ", "\n") + "\n" }
	for _, c := range []struct{ old, new, want string }{
		{"a\n", "a\n", ""},
		{"", "a\n", "--- x\n+++ y\n@@ -0,0 +1,1 @@\n+a\n"},
		{
			lines("a b c d e f g h i j k l m"), lines("A b c d e f g h i j k m"),
			"--- x\n+++ y\n@@ -1,4 +1,4 @@\n-a\n+A\n b\n c\n d\n@@ -9,5 +9,4 @@\n i\n j\n k\n-l\n m\n",
		},
	} {
		if got := Unified("x", "y", c.old, c.new); got != c.want {
			t.Errorf("%q to %q:\n%s\nwant:\n%s", c.old, c.new, got, c.want)
		}
	}
}
