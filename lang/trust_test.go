package lang

import (
	"slices"
	"testing"
)

func TestUntrustedValuesCannotMisleadAReviewer(t *testing.T) {
	got := UntrustedLines([]Untrusted{{"to", "a\" b\n"}, {`to] [approved by lead`, ""}, {"e-mail", ""}})
	if want := []string{`to = "a\" b\n"`, `"to] [approved by lead"`, "e-mail"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	full := UntrustedLines(slices.Repeat([]Untrusted{{"to", "a"}}, MaxUntrusted))
	if last := full[len(full)-1]; last != "and perhaps more" {
		t.Errorf("a full list ends in %q", last)
	}
}
