package database

import (
	"cmp"
	"strconv"
	"sync"
	"testing"

	"github.com/mcpfw/mcpfw/internal/teststate"
)

// A rate with `by` gives a call up to 256 locks, and PostgreSQL has room for some thousands in all.
func TestManyCallsWithManyLocksAllCommit(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		db := open(t, state)
		scopes := make([]Scope, maxGroupJobs)
		for i := range scopes {
			for n := range 256 {
				scopes[i].Locks = append(scopes[i].Locks, LockOf(strconv.Itoa(i), strconv.Itoa(n)))
			}
		}
		var calls sync.WaitGroup
		failures := make([]error, len(scopes))
		for i, scope := range scopes {
			calls.Go(func() { failures[i] = db.Update(t.Context(), scope, func(*Tx) error { return nil }) })
		}
		calls.Wait()
		if err := cmp.Or(failures...); err != nil {
			t.Error(err)
		}
	})
}
