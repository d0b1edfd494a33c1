package audit

import (
	"slices"
	"sync"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// recentRows caches the rows that this process has just committed, so that the indexer need not read and decode them.
type recentRows struct {
	mu     sync.Mutex
	chains map[int64][]row // consecutive rows
}

// committed caches the rows of one commit, if this process runs the indexer, and signals when a batch is full.
func (l *Log) committed(rows []row) {
	const maxRows, maxBody = 2 * batchSize, 2 << 10
	if len(rows) == 0 || !l.db.Maintained.Load() {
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
		database.Signal(l.batchReady)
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
