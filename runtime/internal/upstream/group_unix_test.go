//go:build unix

package upstream

import (
	"errors"
	"testing"
)

func TestNoReaperStartsWithoutInit(t *testing.T) {
	var r reaperClient
	if err := r.start(); !errors.Is(err, errNotInitialized) || r.pipe != nil {
		t.Errorf("got %v, want %v and no reaper", err, errNotInitialized)
	}
}
