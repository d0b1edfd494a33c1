package audit

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
)

// The indexer processes new events in batches: it indexes each full block (bitmap.go), and aggregates every event.
// Any process may run it at any time, because a batch commits its progress together with its results.

const batchSize = 4 * blockSize // the most events that a batch takes from one chain

var errAlreadyIndexed = errors.New("another process indexed these events")

// progress has the sequence numbers up to which one chain is pruned, processed by the indexer, and written.
type progress struct{ chain, pruned, processed, head int64 }

func (p progress) firstKept() int64 { return eventID(p.chain, p.pruned+1) }

func readProgress(c *database.Conn) []progress {
	var p progress
	query := c.Query(`SELECT chain, coalesce(checkpoints.seq, 0), coalesce(indexed_to.seq, 0), chains.seq
		FROM chains LEFT JOIN indexed_to USING (chain) LEFT JOIN checkpoints USING (chain)
		WHERE chains.seq > 0 ORDER BY chain`)
	return database.Collect(query, &p, &p.chain, &p.pruned, &p.processed, &p.head)
}

// CatchUp processes every event that has been appended so far.
func (l *Log) CatchUp(ctx context.Context) error {
	l.db.Flush()
	return l.indexBacklog(ctx, 1)
}

// BatchReady signals when this process has appended enough events for [Log.IndexBlocks] to be worth calling.
func (l *Log) BatchReady() <-chan struct{} { return l.batchReady }

func (l *Log) countAppended(events int64) {
	total := l.appended.Add(events)
	if total/batchSize != (total-events)/batchSize {
		wait.Signal(l.batchReady)
	}
}

// IndexBlocks runs the indexer until fewer than blockSize events are left to process.
func (l *Log) IndexBlocks(ctx context.Context) error { return l.indexBacklog(ctx, blockSize) }

// indexBacklog processes batches until fewer than `threshold` events are left, not counting events appended meanwhile.
func (l *Log) indexBacklog(ctx context.Context, threshold int64) error {
	heads, err := l.heads(ctx)
	for err == nil || errors.Is(err, errAlreadyIndexed) {
		var chains []progress
		chains, err = database.Get(ctx, l.db, readProgress)
		var left int64
		for _, p := range chains {
			left += max(0, headOf(heads, p.chain).Seq-p.processed)
		}
		if err != nil || left < threshold {
			break
		}
		err = l.indexBatch(ctx)
	}
	return err
}

// A batch contains the events that the indexer processes in one transaction.
type batch struct {
	spans  []span
	blocks map[int64]*blockIndex
	sizes  map[int64]int64 // by block: the bytes that the batch adds to the table `sizes`
	events []*Event        // in the order of time
}

// A span is the range of one chain that a batch covers: the sequence numbers from processed+1 to last.
type span struct {
	progress
	last int64
	rows []row
}

func (l *Log) indexBatch(ctx context.Context) error {
	l.indexing.Lock()
	defer l.indexing.Unlock()
	b := batch{blocks: map[int64]*blockIndex{}, sizes: map[int64]int64{}}
	if err := l.db.Read(ctx, b.read); err != nil || len(b.spans) == 0 {
		return err
	}
	writeAggregates := l.aggregate(b.events)
	return l.db.Update(ctx, database.BulkScope, func(tx *database.Tx) error {
		now := readProgress(tx.Conn)
		for _, s := range b.spans {
			if !slices.ContainsFunc(now, func(p progress) bool { return p.chain == s.chain && p.processed == s.processed }) {
				return errAlreadyIndexed
			}
		}
		for _, s := range b.spans {
			tx.Exec(`INSERT INTO indexed_to (chain, seq) VALUES ($1, $2) ON CONFLICT (chain) DO UPDATE SET seq = $2`,
				s.chain, s.last)
		}
		for block, index := range b.blocks {
			b.sizes[block] += index.write(tx.Conn, block)
		}
		l.addSizes(tx.Conn, b.sizes, writeAggregates(tx.Conn))
		return nil
	})
}

// addSizes adds to the size of each block, and shares the bytes of the aggregates evenly among the blocks.
func (l *Log) addSizes(c *database.Conn, sizes map[int64]int64, aggregates int64) {
	var values []any
	now := l.db.Clock.Aging(l.db.Clock.Now())
	for block, size := range sizes {
		size += aggregates / int64(len(sizes))
		values = append(values, block, now, size)
		l.growth.Add(size)
	}
	c.Insert(`INSERT INTO sizes (block, at, bytes) VALUES %s
		ON CONFLICT (block) DO UPDATE SET at = excluded.at, bytes = sizes.bytes + excluded.bytes`, 3, values)
}

func (b *batch) read(c *database.Conn) {
	// Analytics needs the events of all chains in time order. So if one chain has more events than fit in the batch, the
	// other chains are cut off at the time of the last event that the batch takes from that chain.
	cutoff := int64(math.MaxInt64)
	for _, p := range readProgress(c) {
		if p.processed >= p.head {
			continue
		}
		last := min(p.head, firstUnindexed(p.processed+batchSize)-1)
		rows := readRange(c, eventID(p.chain, p.processed+1), eventID(p.chain, last))
		if last < p.head && len(rows) > 0 {
			cutoff = min(cutoff, slices.MaxFunc(rows, compareTimes).at)
		}
		b.spans = append(b.spans, span{p, last, rows})
	}
	for i := range b.spans {
		s := &b.spans[i]
		if end := slices.IndexFunc(s.rows, func(r row) bool { return r.at > cutoff }); end >= 0 {
			s.rows, s.last = s.rows[:end], seqOf(s.rows[end].id)-1
		}
		b.addSpan(c, *s)
	}
	slices.SortStableFunc(b.events, func(x, y *Event) int { return x.Time.Compare(y.Time) })
}

func compareTimes(a, b row) int { return cmp.Compare(a.at, b.at) }

func (b *batch) addSpan(c *database.Conn, s span) {
	start, end := firstUnindexed(s.processed), firstUnindexed(s.last) // the range of the blocks that s completes
	if start < end {
		s.rows = slices.Concat(readRange(c, eventID(s.chain, start), eventID(s.chain, s.processed)), s.rows)
	}
	for _, r := range s.rows {
		e, err := r.decode()
		if block := r.id / blockSize; seqOf(r.id) < end {
			if b.blocks[block] == nil {
				b.blocks[block] = newBlockIndex()
			}
			b.blocks[block].add(r, e)
		}
		if seqOf(r.id) <= s.processed {
			continue
		}
		b.sizes[r.id/blockSize] += r.size
		// Skip a damaged row, so that the indexer can go on to later rows. [Log.Verify] reports the damage.
		if err == nil {
			b.events = append(b.events, e)
		}
	}
}
