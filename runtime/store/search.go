package store

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strings"
)

// maxPageArgs is the size of recorded arguments at which a page ends early.
const maxPageArgs = 16 << 20

// EventPage is a page of events.
type EventPage struct {
	Events []Event `json:"events"`
	Next   string  `json:"next,omitempty"` // the Cursor of the next page, if there is one
}

// Events returns a page of events, newest first unless the filter says otherwise.
func (s *Store) Events(ctx context.Context, f Filter) (EventPage, error) {
	page := EventPage{Events: []Event{}}
	var last place
	var argBytes int
	err := s.search(ctx, f, nil, func(p place, e Event) bool {
		if len(page.Events) == f.limit() || argBytes > maxPageArgs {
			page.Next = last.String()
			return false
		}
		page.Events, last = append(page.Events, e), p
		if e.Args != nil {
			argBytes += len(e.Args.String())
		}
		return true
	})
	return page, err
}

// Each yields the events of all pages.
func (s *Store) Each(ctx context.Context, f Filter) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if err := s.search(ctx, f, nil, func(_ place, e Event) bool { return yield(e, nil) }); err != nil {
			yield(Event{}, err)
		}
	}
}

// A search merges the blocks that may hold a match, reading each only when its turn has come.
type search struct {
	conditions  []condition
	from, until int64 // times, both inside
	after       *place
	sign        int    // 1 for oldest first, -1 for newest
	upTo        []Head // if not nil, later events are left out

	blocks []candidate // in the order of their leading time
	rows   []row       // read, sorted, and not yet yielded
}

type candidate struct {
	block, leadingAt int64
	bits             *bitmap // nil for all
}

func newSearch(f Filter) (*search, error) {
	q := &search{conditions: f.conditions(), from: nanos(f.Since), until: math.MaxInt64, sign: -1}
	if !f.Until.IsZero() {
		q.until = nanos(f.Until) - 1
	}
	if f.Oldest {
		q.sign = 1
	}
	if f.Cursor != "" {
		after, err := parsePlace(f.Cursor)
		if err != nil {
			return nil, err
		}
		if q.after = &after; f.Oldest {
			q.from = max(q.from, after.at)
		} else {
			q.until = min(q.until, after.at)
		}
	}
	return q, nil
}

func (s *Store) search(ctx context.Context, f Filter, upTo []Head, yield func(place, Event) bool) error {
	q, err := newSearch(f)
	if err != nil {
		return err
	}
	q.upTo = upTo
	s.flush()
	if err := s.digestBacklog(ctx); err != nil {
		s.log.Warn("events are searched without their index", "error", err)
	}
	if err := s.read(ctx, q.plan); err != nil {
		return err
	}
	for len(q.blocks) > 0 || len(q.rows) > 0 {
		if len(q.blocks) > 0 && (len(q.rows) == 0 || q.sign*cmp.Compare(q.blocks[0].leadingAt, q.rows[0].at) <= 0) {
			if err := s.read(ctx, q.readBlock); err != nil {
				return err
			}
			continue
		}
		r := q.rows[0]
		q.rows = q.rows[1:]
		e, err := s.whole(ctx, r, q.conditions)
		if err != nil {
			return err
		}
		if e != nil && !yield(place{r.at, r.id}, *e) {
			break
		}
	}
	return nil
}

// plan finds the candidates.
func (q *search) plan(c *session) {
	// Progress is read first: whatever is indexed later is then searched as if it were not.
	unindexed := map[int64]int64{}
	for _, p := range readProgress(c) {
		first := eventID(p.chain, indexedBelow(p.digested)) / blockSize
		unindexed[p.chain] = first
		for block := first; block <= eventID(p.chain, p.head)/blockSize; block++ {
			var firstAt, lastAt int64
			c.query(`SELECT coalesce(min(at), 0), coalesce(max(at), 0) FROM events WHERE id BETWEEN $1 AND $2`, block*blockSize, (block+1)*blockSize-1).one(&firstAt, &lastAt)
			q.consider(block, firstAt, lastAt, nil)
		}
	}
	matches := q.intersect(c)
	var block, firstAt, lastAt int64
	for range c.query(`SELECT block, first_at, last_at FROM blocks WHERE last_at >= $1 AND first_at <= $2`, q.from, q.until).each(&block, &firstAt, &lastAt) {
		if chain, _ := splitID(block * blockSize); block < unindexed[chain] && (matches == nil || matches[block] != nil) {
			q.consider(block, firstAt, lastAt, matches[block])
		}
	}
	slices.SortFunc(q.blocks, func(a, b candidate) int { return q.sign * cmp.Compare(a.leadingAt, b.leadingAt) })
}

func (q *search) consider(block, firstAt, lastAt int64, bits *bitmap) {
	if lastAt < q.from || firstAt > q.until {
		return
	}
	if q.sign < 0 {
		firstAt = lastAt
	}
	q.blocks = append(q.blocks, candidate{block, firstAt, bits})
}

// intersect returns, by block, the events that meet every condition; nil if there is no condition.
func (q *search) intersect(c *session) (matches map[int64]*bitmap) {
	for _, cond := range slices.Backward(q.conditions) { // the rare ones stand last
		left := map[int64]*bitmap{}
		var block int64
		var bits []byte
		for range c.query(`SELECT block, bits FROM postings WHERE term = $1`, cond.term()).each(&block, &bits) {
			if matches == nil {
				left[block] = new(bitmap)
				copy(left[block][:], bits)
			} else if b := matches[block]; b != nil && b.keep(bits) {
				left[block] = b
			}
		}
		if matches = left; len(left) == 0 {
			break
		}
	}
	return matches
}

func (q *search) readBlock(c *session) {
	next := q.blocks[0]
	q.blocks = q.blocks[1:]
	rows := c.query(`SELECT `+rowColumns+` FROM events WHERE id BETWEEN $1 AND $2`, next.block*blockSize, (next.block+1)*blockSize-1)
	if next.bits != nil && *next.bits != (bitmap{}) {
		rows = c.query(`SELECT ` + rowColumns + ` FROM events WHERE id IN (` + numbers(next.bits.ids(next.block)) + `)`)
	}
	var r row
	for range rows.each(r.columns()...) {
		if q.mayMatch(r) {
			q.rows = append(q.rows, r)
		}
	}
	slices.SortFunc(q.rows, func(a, b row) int { return q.sign * place{a.at, a.id}.compare(place{b.at, b.id}) })
}

// mayMatch tests what can be tested without decoding the row.
func (q *search) mayMatch(r row) bool {
	if r.at < q.from || r.at > q.until || q.after != nil && q.sign*(place{r.at, r.id}).compare(*q.after) <= 0 {
		return false
	}
	chain, seq := splitID(r.id)
	if q.upTo != nil && seq > seqOf(q.upTo, chain) {
		return false
	}
	return !slices.ContainsFunc(q.conditions, func(c condition) bool {
		return c.name != "kind" && !strings.Contains(r.body, c.value) && !strings.Contains(r.body, `\`) // an escape may hide it
	})
}

func seqOf(heads []Head, chain int64) int64 {
	for _, h := range heads {
		if h.Chain == chain {
			return h.Seq
		}
	}
	return 0
}
