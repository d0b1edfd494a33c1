package transport

import (
	"testing"

	"github.com/mcpfw/mcpfw/internal/compilertest"
	"github.com/mcpfw/mcpfw/runtime/engine"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/filter"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
)

func TestSessionsAreBoundedForEachCaller(t *testing.T) {
	bundle := compilertest.Compile(t, "policies: {p: {level: tight}}").Bundle
	e, err := engine.New(bundle.Document, bundle.Digest, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	pool := session.NewPool(e, upstream.Options{}.WithDefaults())
	defer pool.Close()
	r, ada := newRegistry(filter.New(pool, filter.Options{})), session.Key{Caller: "ada"}

	first, _ := r.begin(ada, "")
	for range maxSessions - 1 {
		if _, err := r.begin(ada, ""); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := r.begin(ada, ""); err != errTooManySessions {
		t.Errorf("past the limit: %v", err)
	}
	if found, _ := r.find(first.id, "ada", ""); found != first {
		t.Error("the oldest session was dropped")
	}
	if _, err := r.begin(session.Key{Caller: "bob"}, ""); err != nil {
		t.Errorf("another caller: %v", err)
	}
	r.end(first, nil)
	if _, err := r.begin(ada, ""); err != nil {
		t.Errorf("after one has ended: %v", err)
	}
}
