package audit

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
)

// A page ends early once the recorded arguments of its events take maxPageArgs bytes of memory.
const maxPageArgs = 8 << 20

type Page struct {
	Events []Event `json:"events"`
	Next   string  `json:"next,omitempty"` // the Cursor of the next page, if there is one
}

// Search returns a page of events, newest first unless the filter says otherwise.
func (l *Log) Search(ctx context.Context, f Filter) (Page, error) {
	page := Page{Events: []Event{}}
	var last Cursor
	var argBytes int
	err := l.scan(ctx, f, nil, func(c Cursor, e Event) bool {
		if len(page.Events) == f.PageSize() || argBytes > maxPageArgs {
			page.Next = last.String()
			return false
		}
		page.Events, last = append(page.Events, e), c
		argBytes += e.Args.Size() + e.Args.Footprint()
		return true
	})
	return page, err
}

// All is [Log.Search] without pages.
func (l *Log) All(ctx context.Context, f Filter) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if err := l.scan(ctx, f, nil, func(_ Cursor, e Event) bool { return yield(e, nil) }); err != nil {
			yield(Event{}, err)
		}
	}
}

// Tail yields the newest n events, or all if n is 0, oldest first. If `follow` is true, it then yields each new event,
// from any process, until ctx ends.
func (l *Log) Tail(ctx context.Context, f Filter, n int, follow bool) iter.Seq2[Event, error] {
	f.Oldest = n == 0
	return func(yield func(Event, error) bool) {
		l.db.Flush()
		heads, err := l.heads(ctx)
		heads = append([]Head{}, heads...) // scan treats nil as no upper bound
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
			wait.Sleep(ctx, pollEvery)
		}
		slices.SortStableFunc(rows, compareTimes)
		for _, r := range slices.DeleteFunc(rows, s.excludes) {
			if e, err := l.loadIfMatch(ctx, r, s.conditions); err != nil || e != nil && !yield(*e) {
				return err
			}
		}
	}
	return err
}

// A search yields matching events in time order. It merges the blocks that may have matches, reading each on demand.
type search struct {
	conditions  []Condition
	from, until int64 // times, inclusive
	after       *Cursor
	direction   int    // 1 for oldest first, -1 for newest first
	upTo        []Head // if not nil, events after these heads are left out

	blocks []candidateBlock // not yet read, sorted by startAt
	rows   []row            // read but not yet yielded, sorted
}

type candidateBlock struct {
	block   int64
	startAt int64   // the block's earliest time or, for newest first, its latest
	matches *bitmap // nil to read the whole block
}

func newSearch(f Filter) (*search, error) {
	s := &search{conditions: f.Conditions(), from: database.Nanos(f.Since), until: database.Until(f.Until), direction: -1}
	if !f.Until.IsZero() {
		s.until--
	}
	if f.Oldest {
		s.direction = 1
	}
	if f.Cursor != "" {
		after, err := ParseCursor(f.Cursor)
		if err != nil {
			return nil, err
		}
		s.after = &after
		if f.Oldest {
			s.from = max(s.from, after.At)
		} else {
			s.until = min(s.until, after.At)
		}
	}
	return s, nil
}

// scan yields the events that match a filter, in its order.
func (l *Log) scan(ctx context.Context, f Filter, upTo []Head, yield func(Cursor, Event) bool) error {
	s, err := newSearch(f)
	if err != nil {
		return err
	}
	s.upTo = upTo
	l.db.Flush()
	if err := l.indexBacklog(ctx, 2*batchSize); err != nil { // a smaller backlog is quicker to read than to index
		l.db.Log.Warn("events are searched without their index", "error", err)
	}
	err = l.db.Read(ctx, s.plan)
	for err == nil && len(s.blocks)+len(s.rows) > 0 {
		if len(s.rows) == 0 || len(s.blocks) > 0 && s.direction*cmp.Compare(s.blocks[0].startAt, s.rows[0].at) <= 0 {
			err = l.db.Read(ctx, s.readNextBlock)
			continue
		}
		r := s.rows[0]
		s.rows = s.rows[1:]
		if e, err := l.loadIfMatch(ctx, r, s.conditions); err != nil || e != nil && !yield(Cursor{r.at, r.id}, *e) {
			return err
		}
	}
	return err
}

// plan fills s.blocks with the blocks that may contain matching events.
func (s *search) plan(c *database.Conn) {
	var block, firstAt, lastAt int64
	// Read the indexer's progress first. A block that gets indexed later is then read in full, and so is not missed.
	unindexedFrom := map[int64]int64{} // by chain: the number of its first unindexed block
	for _, p := range readProgress(c) {
		unindexedFrom[p.chain] = eventID(p.chain, firstUnindexed(p.processed)) / blockSize
		for block := unindexedFrom[p.chain]; block <= eventID(p.chain, p.head)/blockSize; block++ {
			if rows := readRange(c, block*blockSize, endOfBlock(block*blockSize)); len(rows) > 0 {
				s.addCandidate(block, slices.MinFunc(rows, compareTimes).at, slices.MaxFunc(rows, compareTimes).at, nil)
			}
		}
	}
	matches := s.lookUpInIndex(c)
	for range c.Query(`SELECT block, first_at, last_at FROM blocks WHERE last_at >= $1 AND first_at <= $2`,
		s.from, s.until).Each(&block, &firstAt, &lastAt) {
		if block < unindexedFrom[chainOf(block*blockSize)] && (matches == nil || matches[block] != nil) {
			s.addCandidate(block, firstAt, lastAt, matches[block])
		}
	}
	slices.SortFunc(s.blocks, func(a, b candidateBlock) int { return s.direction * cmp.Compare(a.startAt, b.startAt) })
}

func (s *search) addCandidate(block, firstAt, lastAt int64, matches *bitmap) {
	if lastAt < s.from || firstAt > s.until {
		return
	}
	startAt := firstAt
	if s.direction < 0 {
		startAt = lastAt
	}
	s.blocks = append(s.blocks, candidateBlock{block, startAt, matches})
}

// lookUpInIndex returns, by block, the events that meet every condition. It returns nil if there are no conditions.
func (s *search) lookUpInIndex(c *database.Conn) (matches map[int64]*bitmap) {
	for _, cond := range slices.Backward(s.conditions) { // the most selective first
		found := readPostings(c, cond)
		if matches == nil {
			matches = found
		}
		for block, b := range matches {
			b.intersect(cmp.Or(found[block], &bitmap{}))
			if *b == (bitmap{}) {
				delete(matches, block)
			}
		}
		if len(matches) == 0 {
			break
		}
	}
	return matches
}

func (s *search) readNextBlock(c *database.Conn) {
	next := s.blocks[0]
	s.blocks = s.blocks[1:]
	rows := readWanted(c, next.block*blockSize, endOfBlock(next.block*blockSize), cmp.Or(next.matches, &fullBitmap).has)
	s.rows = append(s.rows, slices.DeleteFunc(rows, s.excludes)...)
	slices.SortFunc(s.rows, func(a, b row) int { return s.direction * a.compare(Cursor{b.at, b.id}) })
}

func (r row) compare(c Cursor) int { return cmp.Or(cmp.Compare(r.at, c.At), cmp.Compare(r.id, c.ID)) }

// excludes reports whether the row can be ruled out without decoding it.
func (s *search) excludes(r row) bool {
	return r.at < s.from || r.at > s.until || s.after != nil && s.direction*r.compare(*s.after) <= 0 ||
		s.upTo != nil && seqOf(r.id) > headOf(s.upTo, chainOf(r.id)).Seq
}

// loadIfMatch returns the row's event with its long arguments, or nil if it does not meet the conditions.
func (l *Log) loadIfMatch(ctx context.Context, r row, conditions []Condition) (*Event, error) {
	e, err := r.decode()
	if err != nil || !e.meets(conditions) {
		return nil, err
	}
	e.ID = formatID(r.id)
	if !r.hasLongArgs {
		return e, nil
	}
	args, err := database.Get(ctx, l.db, r.readLongArgs)
	if err != nil || args == "" { // it may have been pruned just now
		return nil, err
	}
	e.Args, err = parseArgs(args)
	if err != nil {
		return nil, fmt.Errorf("the arguments of event %s cannot be read; run `mcpfw events verify`", e.ID)
	}
	return e, nil
}
