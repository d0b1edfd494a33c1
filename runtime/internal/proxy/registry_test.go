package proxy

import (
	"errors"
	"testing"
)

func TestSessionsAreBoundedForEachCaller(t *testing.T) {
	p := &Proxy{life: t.Context()}
	first, _ := p.httpSession("ada", "", "s")
	for range maxSessions - 1 {
		if _, err := p.httpSession("ada", "", "s"); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := p.httpSession("ada", "", "s"); !errors.Is(err, errSessions) || p.sessions.find(first.id, "ada", "") != first {
		t.Errorf("past the limit: %v; want the new one refused and the oldest kept", err)
	}
	if _, err := p.httpSession("bob", "", "s"); err != nil {
		t.Errorf("another caller: %v", err)
	}
	first.end(nil)
	if _, err := p.httpSession("ada", "", "s"); err != nil {
		t.Errorf("after one has ended: %v", err)
	}
}
