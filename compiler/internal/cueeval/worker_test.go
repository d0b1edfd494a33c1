package cueeval

import (
	"errors"
	"testing"
)

// This test binary does not call Init, so a copy of it would run this test again.
func TestNoWorkerStartsWithoutInit(t *testing.T) {
	in := Input{Sources: Sources{Policy: []File{{Name: "p.cue", Text: []byte("observe: true")}}}}
	if _, err := Evaluate(in); !errors.Is(err, errNotInitialized) {
		t.Errorf("got %v, want %v", err, errNotInitialized)
	}
}
