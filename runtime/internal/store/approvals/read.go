package approvals

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

func (s *Store) query(ctx context.Context, query string, args ...any) ([]Approval, error) {
	return database.Get(ctx, s.db, func(c *database.Conn) []Approval { return read(c, query, args...) })
}

// Get returns an approval, or ErrNotFound.
func (s *Store) Get(ctx context.Context, id string) (Approval, error) {
	id = database.CleanName(id)
	list, err := s.query(ctx, selectApprovals+`WHERE id = $1`, id)
	a, found := database.First(list)
	if err == nil && !found {
		err = fmt.Errorf("approval %q: %w", id, database.ErrNotFound)
	}
	return a, err
}

// Details returns an approval's details, which are empty once they are erased.
func (s *Store) Details(ctx context.Context, id string) (Details, error) {
	return database.Get(ctx, s.db, func(c *database.Conn) (d Details) {
		var text []byte
		if c.Query(`SELECT shown FROM approvals WHERE id = $1 AND shown IS NOT NULL`, id).One(&text) {
			c.Fail(json.Unmarshal(text, &d))
		}
		return d
	})
}

const isPending = `state = 'pending' AND expires > $1`

// IDs lists all pending approvals, oldest first, or the newest 1,000 in another state. "" means every state.
func (s *Store) IDs(ctx context.Context, state State) ([]string, error) {
	const newest = ` ORDER BY created DESC LIMIT 1000`
	clauses, args := `WHERE state = $1`+newest, []any{string(state)}
	switch now := []any{database.Nanos(time.Now())}; state {
	case "":
		clauses, args = newest, nil
	case Pending:
		clauses, args = `WHERE `+isPending+` ORDER BY created`, now
	case Approved:
		clauses, args = `WHERE state = 'approved' AND expires > $1`+newest, now
	case Expired:
		clauses, args = `WHERE state = 'expired' OR `+overdue+newest, now
	}
	return database.Get(ctx, s.db, func(c *database.Conn) []string {
		var id string
		return database.Collect(c.Query(`SELECT id FROM approvals `+clauses, args...), &id, &id)
	})
}

// List yields the approvals that [Store.IDs] lists. It reads a few at a time, and holds no connection while it yields.
func (s *Store) List(ctx context.Context, state State) iter.Seq2[Approval, error] {
	const batchSize = 100
	return func(yield func(Approval, error) bool) {
		ids, err := s.IDs(ctx, state)
		if err != nil {
			yield(Approval{}, err)
			return
		}
		for batch := range slices.Chunk(ids, batchSize) {
			list, err := s.getAll(ctx, batch)
			if err != nil {
				yield(Approval{}, err)
				return
			}
			for _, a := range list {
				if (state == "" || a.State == state) && !yield(a, nil) { // it may have been decided meanwhile
					return
				}
			}
		}
	}
}

// getAll returns the approvals that exist, in the order of their IDs in the list.
func (s *Store) getAll(ctx context.Context, ids []string) ([]Approval, error) {
	placeholders, args := make([]string, len(ids)), make([]any, len(ids))
	for i, id := range ids {
		placeholders[i], args[i] = fmt.Sprint("$", i+1), id
	}
	list, err := s.query(ctx, selectApprovals+`WHERE id IN (`+strings.Join(placeholders, ",")+`)`, args...)
	slices.SortFunc(list, func(a, b Approval) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	return list, err
}

// A Checksum stands for a set of approvals.
type Checksum struct{ count, sum int64 }

// PendingChecksum changes when the set of pending approvals does. It reads only an index, so it is cheap to poll.
func (s *Store) PendingChecksum(ctx context.Context) (Checksum, error) {
	const query = `SELECT count(*), coalesce(sum(expires % 1000000007), 0) FROM approvals WHERE ` + isPending
	return database.Get(ctx, s.db, func(c *database.Conn) (sum Checksum) {
		c.Query(query, database.Nanos(time.Now())).One(&sum.count, &sum.sum)
		return sum
	})
}
