package store

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"
)

// Tail yields the newest n events, or all if n is 0, oldest first. With follow it
// then yields each new one, from whichever process, until ctx ends.
func (s *Store) Tail(ctx context.Context, f Filter, n int, follow bool) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		s.flush()
		heads, err := s.heads(ctx)
		heads = append([]Head{}, heads...)
		more := true
		var newest []Event
		if f.Oldest = n == 0; err == nil {
			err = s.search(ctx, f, heads, func(_ place, e Event) bool {
				if f.Oldest {
					more = yield(e, nil)
					return more
				}
				newest = append(newest, e)
				return len(newest) < n
			})
		}
		for _, e := range slices.Backward(newest) {
			more = more && yield(e, nil)
		}
		if err == nil && more && follow {
			err = s.follow(ctx, f, heads, func(e Event) bool { return yield(e, nil) })
		}
		if err != nil && ctx.Err() == nil {
			yield(Event{}, err)
		}
	}
}

// follow goes by places in chains, not by times, so it misses no event that is committed late.
func (s *Store) follow(ctx context.Context, f Filter, seen []Head, yield func(Event) bool) error {
	const pause = 200 * time.Millisecond
	q, err := newSearch(f)
	for err == nil {
		var heads []Head
		var rows []row
		if heads, err = s.heads(ctx); err != nil {
			break
		}
		err = s.read(ctx, func(c *session) {
			for i, h := range heads {
				from := seqOf(seen, h.Chain)
				heads[i].Seq = min(h.Seq, from+digestStep)
				rows = append(rows, readRows(c, h.Chain, from+1, heads[i].Seq)...)
			}
		})
		seen = heads
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.at, b.at) })
		for _, r := range rows {
			if !q.mayMatch(r) {
				continue
			}
			if e, err := s.whole(ctx, r, q.conditions); err != nil || e != nil && !yield(*e) {
				return err
			}
		}
		if len(rows) == 0 {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(pause):
			}
		}
	}
	return err
}
