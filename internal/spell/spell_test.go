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

func TestOneSlipFrom(t *testing.T) {
	known := []string{"--force", "--ipv4", "push", "add"}
	for word, want := range map[string]string{
		"--froce": "--force", "--forse": "--force", "--fore": "--force", "--forcce": "--force", "psuh": "push",
		"--force": "", "--frose": "", "--ipv6": "", "pull": "", "ad": "", "and": "",
	} {
		if got := OneSlipFrom(word, known); got != want {
			t.Errorf("OneSlipFrom(%q) = %q, want %q", word, got, want)
		}
	}
}
