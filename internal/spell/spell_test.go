package spell

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"allow", "audit", "deny", "pending_approval", "verdict", "path_glob"}
	for word, want := range map[string]string{
		"alow":     "allow",
		"DENY":     "deny",
		"verdcit":  "verdict",
		"pathglob": "path_glob",
		"pending":  "pending_approval",
		"zebra":    "",
		"":         "",
	} {
		if got := Nearest(word, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
