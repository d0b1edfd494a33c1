package database

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/mcpfw/mcpfw/internal/must"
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

func TestUpdatesThatArriveTogetherShareACommitButNotTheirErrors(t *testing.T) {
	teststate.Each(t, func(t *testing.T, state string) {
		db, failure := open(t, state), errors.New("refused")
		started, release := make(chan struct{}), make(chan struct{})
		db.UpdateAsync(func(*Tx) error {
			close(started)
			<-release
			return nil
		})
		<-started
		transactions := map[*Tx]int{}
		for range 10 {
			db.UpdateAsync(func(tx *Tx) error {
				transactions[tx]++
				return failure
			})
		}
		close(release)
		must.Succeed(t, db.Write(t.Context(), Scope{}, func(*Tx) {}))
		if sizes := slices.Collect(maps.Values(transactions)); !slices.Equal(sizes, []int{10}) {
			t.Errorf("updates in each transaction: %v", sizes)
		}
	})
}
