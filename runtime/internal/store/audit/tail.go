package audit

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// Tail yields the newest n events, or all if n is 0, oldest first.
// With follow it then yields each new event, from any process, until ctx ends.
func (l *Log) Tail(ctx context.Context, f Filter, n int, follow bool) iter.Seq2[Event, error] {
	f.Oldest = n == 0
	return func(yield func(Event, error) bool) {
		l.db.Flush()
		heads, err := l.heads(ctx)
		heads = append([]Head{}, heads...) // not nil, which would mean no bound
		more := true
		var newest []Event
		if err == nil {
			err = l.scan(ctx, f, heads, func(_ Cursor, e Event) bool {
				if f.Oldest {
					more = yield(e, nil)
					return more
				}
				newest = append(newest, e)
				return len(newest) < n
			})
		}
		for i := len(newest) - 1; i >= 0 && more; i-- {
			more = yield(newest[i], nil)
		}
		if err == nil && more && follow {
			err = l.follow(ctx, f, heads, func(e Event) bool { return yield(e, nil) })
		}
		if err != nil && ctx.Err() == nil {
			yield(Event{}, err)
		}
	}
}

// follow polls by sequence number, not by time, so it misses no event that is committed late.
func (l *Log) follow(ctx context.Context, f Filter, seen []Head, yield func(Event) bool) error {
	const pollEvery = 200 * time.Millisecond
	s, err := newSearch(f)
	for err == nil {
		var rows []row
		err = l.db.Read(ctx, func(c *database.Conn) {
			heads := readHeads(c)
			for i, h := range heads {
				from := headOf(seen, h.Chain).Seq
				heads[i].Seq = min(h.Seq, from+batchSize)
				rows = append(rows, readRange(c, eventID(h.Chain, from+1), eventID(h.Chain, heads[i].Seq))...)
			}
			seen = heads
		})
		if err == nil && len(rows) == 0 {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(pollEvery):
			}
		}
		slices.SortStableFunc(rows, compareTimes)
		for _, r := range slices.DeleteFunc(rows, s.excludes) {
			if e, err := l.load(ctx, r, s.conditions); err != nil || e != nil && !yield(*e) {
				return err
			}
		}
	}
	return err
}
