package store

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
)

// Digesting reads new events back and derives the index and the roll-ups from
// them. Any process may do it at any time: its progress is committed with its results.

const (
	upkeepLane = "\x00upkeep"
	digestStep = 4 * blockSize // events of a chain in one transaction
)

var (
	digestLock   = lockOf("digest")
	errOvertaken = errors.New("another process digested these events")
)

// progress is how far one chain is digested.
type progress struct{ chain, digested, head int64 }

func readProgress(c *session) (all []progress) {
	var p progress
	for range c.query(`SELECT chain, coalesce(digested.seq, 0), chains.seq FROM chains LEFT JOIN digested USING (chain) WHERE chains.seq > 0 ORDER BY chain`).each(&p.chain, &p.digested, &p.head) {
		all = append(all, p)
	}
	return all
}

// catchUp digests all that is committed now.
func (s *Store) catchUp(ctx context.Context) error {
	s.flush()
	return s.digestWhile(ctx, 1)
}

// fresh is catchUp for a query, which is better answered a little stale than not at all.
func (s *Store) fresh(ctx context.Context) {
	if err := s.catchUp(ctx); err != nil && ctx.Err() == nil {
		s.log.Warn("roll-ups may lack the newest events", "error", err)
	}
}

// digestBacklog digests only if so much is new that reading it would make a search slow.
func (s *Store) digestBacklog(ctx context.Context) error { return s.digestWhile(ctx, 2*digestStep) }

// digestWhile digests as long as at least so many of the events that are committed now are left.
func (s *Store) digestWhile(ctx context.Context, least int64) error {
	heads, err := s.heads(ctx)
	for err == nil || errors.Is(err, errOvertaken) {
		var left int64
		if err = s.read(ctx, func(c *session) {
			for _, p := range readProgress(c) {
				left += max(0, seqOf(heads, p.chain)-p.digested)
			}
		}); err != nil || left < least {
			break
		}
		err = s.digestOnce(ctx)
	}
	return err
}

// A digest is what one step derives.
type digest struct {
	recent        *recent
	before, after []progress // of the chains with news
	blocks        map[int64]*blockIndex
	events        []*Event // in the order of time
}

func (s *Store) digestOnce(ctx context.Context) error {
	s.digesting.Lock()
	defer s.digesting.Unlock()
	d := digest{recent: &s.recent, blocks: map[int64]*blockIndex{}}
	if err := s.read(ctx, d.read); err != nil || len(d.before) == 0 {
		return err
	}
	sums := sumUp(d.events)
	defer s.recent.forget(d.after)
	return s.Update(ctx, Scope{Lane: upkeepLane, Locks: []Lock{digestLock}}, func(tx *Tx) error {
		now := readProgress(tx.session)
		for _, p := range d.before {
			if !slices.ContainsFunc(now, func(q progress) bool { return q.chain == p.chain && q.digested == p.digested }) {
				return errOvertaken
			}
		}
		for _, p := range d.after {
			tx.exec(`INSERT INTO digested (chain, seq) VALUES ($1, $2) ON CONFLICT (chain) DO UPDATE SET seq = $2`, p.chain, p.digested)
		}
		for block, index := range d.blocks {
			index.write(tx.session, block)
		}
		sums.write(tx.session)
		return nil
	})
}

func (d *digest) read(c *session) {
	// Steps from tool to tool need the chains merged in time, so none may run ahead of one that is cut short.
	horizon := int64(math.MaxInt64)
	var news [][]row
	for _, p := range readProgress(c) {
		if p.digested >= p.head {
			continue
		}
		last := min(p.head, indexedBelow(p.digested+digestStep)-1)
		rows := d.recent.read(c, p.chain, p.digested+1, last)
		if last < p.head && len(rows) > 0 {
			horizon = min(horizon, slices.MaxFunc(rows, func(a, b row) int { return cmp.Compare(a.at, b.at) }).at)
		}
		d.before, d.after, news = append(d.before, p), append(d.after, progress{chain: p.chain, digested: last}), append(news, rows)
	}
	for i, rows := range news {
		if ahead := slices.IndexFunc(rows, func(r row) bool { return r.at > horizon }); ahead >= 0 {
			_, seq := splitID(rows[ahead].id)
			rows, d.after[i].digested = rows[:ahead], seq-1
		}
		d.add(c, d.before[i], d.after[i].digested, rows)
	}
	slices.SortStableFunc(d.events, func(a, b *Event) int { return a.Time.Compare(b.Time) })
}

// add takes in a chain's new rows, which reach up to place last.
func (d *digest) add(c *session, p progress, last int64, rows []row) {
	whole := eventID(p.chain, indexedBelow(last))
	if start := indexedBelow(p.digested); eventID(p.chain, start) < whole {
		rows = slices.Concat(d.recent.read(c, p.chain, max(start, 1), p.digested), rows) // the start of a block that is whole now
	}
	for _, r := range rows {
		e, err := r.gist, error(nil)
		if e == nil {
			e, err = r.event()
		}
		if r.id < whole {
			block := r.id / blockSize
			if d.blocks[block] == nil {
				d.blocks[block] = newBlockIndex()
			}
			d.blocks[block].add(r, e)
		}
		// A damaged row is for Verify to report. It must not hold up all that follow.
		if err == nil && r.id > eventID(p.chain, p.digested) {
			d.events = append(d.events, e)
		}
	}
}
