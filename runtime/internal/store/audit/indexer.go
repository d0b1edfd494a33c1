package audit

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
)

// The indexer processes new events in batches: it indexes each full block (bitmap.go), and aggregates every event.
// Any process may run it at any time, because a batch commits its progress together with its results.

const batchSize = 4 * blockSize // the most events that a batch takes from one chain

var errAlreadyIndexed = errors.New("another process indexed these events")

// progress says how far the indexer has come in one chain.
type progress struct{ chain, processed, head int64 }

func readProgress(c *database.Conn) []progress {
	var p progress
	query := c.Query(`SELECT chain, coalesce(digested.seq, 0), chains.seq FROM chains LEFT JOIN digested USING (chain)
		WHERE chains.seq > 0 ORDER BY chain`)
	return database.Collect(query, &p, &p.chain, &p.processed, &p.head)
}

// CatchUp processes every event that has been appended so far.
func (l *Log) CatchUp(ctx context.Context) error {
	l.db.Flush()
	return l.indexBacklog(ctx, 1)
}

// BatchReady signals when this process has appended enough events for [Log.IndexBlocks] to be worth calling.
func (l *Log) BatchReady() <-chan struct{} { return l.batchReady }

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
	recent *recentRows
	spans  []span
	blocks map[int64]*blockIndex
	events []*Event // in the order of time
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
	b := batch{recent: &l.recent, blocks: map[int64]*blockIndex{}}
	if err := l.db.Read(ctx, b.read); err != nil || len(b.spans) == 0 {
		return err
	}
	writeAggregates := l.aggregate(b.events)
	defer l.recent.evict(b.spans)
	return l.db.Update(ctx, database.BulkScope, func(tx *database.Tx) error {
		now := readProgress(tx.Conn)
		for _, s := range b.spans {
			if !slices.ContainsFunc(now, func(p progress) bool { return p.chain == s.chain && p.processed == s.processed }) {
				return errAlreadyIndexed
			}
		}
		for _, s := range b.spans {
			tx.Exec(`INSERT INTO digested (chain, seq) VALUES ($1, $2) ON CONFLICT (chain) DO UPDATE SET seq = $2`,
				s.chain, s.last)
		}
		for block, index := range b.blocks {
			index.write(tx.Conn, block)
		}
		writeAggregates(tx.Conn)
		return nil
	})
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
		rows := b.recent.read(c, p.chain, p.processed+1, last)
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
		s.rows = slices.Concat(b.recent.read(c, s.chain, max(start, 1), s.processed), s.rows)
	}
	for _, r := range s.rows {
		e, err := r.summary, error(nil)
		if e == nil {
			e, err = r.decode()
		}
		if block := r.id / blockSize; seqOf(r.id) < end {
			if b.blocks[block] == nil {
				b.blocks[block] = newBlockIndex()
			}
			b.blocks[block].add(r, e)
		}
		// Skip a damaged row, so that the indexer can go on to later rows. [Log.Verify] reports the damage.
		if err == nil && seqOf(r.id) > s.processed {
			b.events = append(b.events, e)
		}
	}
}

// recentRows caches the rows that this process has just committed, so that the indexer need not read and decode them.
type recentRows struct {
	mu     sync.Mutex
	chains map[int64][]row // by chain; the rows have consecutive ids
}

// cacheCommitted caches the rows of one commit, if this process runs the indexer, and signals when a batch is full.
func (l *Log) cacheCommitted(rows []row) {
	const maxRows, maxBody = 2 * batchSize, 2 << 10
	if len(rows) == 0 || !l.db.RunsMaintenance.Load() {
		return
	}
	l.recent.mu.Lock()
	defer l.recent.mu.Unlock()
	first, last := rows[0].id, rows[len(rows)-1].id
	cached := l.recent.chains[chainOf(first)]
	if n := len(cached); n > 0 && (cached[n-1].id+1 != first || n > maxRows) {
		cached = nil
	}
	for _, r := range rows {
		cached = append(cached, r)
		if len(r.body) > maxBody {
			cached = nil
		}
	}
	l.recent.chains[chainOf(first)] = cached
	if first/batchSize != (last+1)/batchSize {
		wait.Signal(l.batchReady)
	}
}

// read returns a range of one chain, from the cache if all of it is there. Callers must not change the rows.
func (rs *recentRows) read(c *database.Conn, chain, firstSeq, lastSeq int64) []row {
	rs.mu.Lock()
	cached := rs.chains[chain]
	rs.mu.Unlock()
	first, last := eventID(chain, firstSeq), eventID(chain, lastSeq)
	if len(cached) > 0 && cached[0].id <= first && first <= last+1 && last <= cached[len(cached)-1].id {
		return slices.Clip(cached[first-cached[0].id : last+1-cached[0].id])
	}
	return readRange(c, first, last)
}

// evict drops the rows whose blocks a batch has indexed.
func (rs *recentRows) evict(spans []span) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, s := range spans {
		if cached := rs.chains[s.chain]; len(cached) > 0 {
			indexed := min(max(0, firstUnindexed(s.last)-seqOf(cached[0].id)), int64(len(cached)))
			rs.chains[s.chain] = slices.Clone(cached[indexed:])
		}
	}
}
