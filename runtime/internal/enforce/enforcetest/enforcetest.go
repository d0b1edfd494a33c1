// Package enforcetest makes an enforcer for tests.
package enforcetest

import (
	"testing"

	"github.com/mcpfw/mcpfw/runtime/internal/approval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/store"
)

// New returns an enforcer with its own store, which is closed when the test ends.
func New(t testing.TB, options enforce.Options) (*enforce.Enforcer, *approval.Service, *store.Store) {
	t.Helper()
	st, err := store.Open(t.Context(), t.TempDir(), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { st.Close() })
	service, err := approval.New(t.Context(), st, approval.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return enforce.New(st, service, options), service, st
}
