package audit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"slices"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// Pruning deletes the start of a chain, and only events that the indexer has processed. [Log.Verify] then starts at a
// checkpoint: the last deleted event's hash.

// PruneBefore deletes the events before a time of this process. Their age comes from [database.Clock.Aging], so it
// does not depend on what any wall clock said.
func (l *Log) PruneBefore(ctx context.Context, before time.Time) error {
	return l.pruneOlder(ctx, l.db.Clock.Aging(before.Add(-time.Second))) // a skew is rounded to seconds
}

// future returns a time that no event can have yet, unless its clock was wrong in a way that was not noticed.
func (l *Log) future() int64 { return l.db.Clock.Aging(l.db.Clock.Now().Add(time.Minute)) }

func (l *Log) pruneOlder(ctx context.Context, cutoff int64) error {
	future := l.future()
	chains, err := database.Get(ctx, l.db, readProgress)
	for _, p := range chains {
		var last int64
		for next := p.firstKept(); next <= eventID(p.chain, p.processed) && err == nil; next = endOfBlock(next) + 1 {
			var rows []row
			rows, err = database.Get(ctx, l.db, func(c *database.Conn) []row {
				return readRange(c, next, min(endOfBlock(next), eventID(p.chain, p.processed)))
			})
			// An event that claims to be from the future goes together with the next one that is old enough.
			rows = slices.DeleteFunc(rows, func(r row) bool { return r.agesFrom() > future })
			young := slices.IndexFunc(rows, func(r row) bool { return r.agesFrom() >= cutoff })
			if young >= 0 {
				rows = rows[:young]
			}
			if len(rows) > 0 {
				last = rows[len(rows)-1].id
			}
			if young >= 0 {
				break
			}
		}
		if err == nil {
			err = l.pruneThrough(ctx, p, last)
		}
	}
	return err
}

// Size estimates the bytes that the processed events take in the database, with their index and roll-ups.
func (l *Log) Size(ctx context.Context) (int64, error) {
	return database.Get(ctx, l.db, func(c *database.Conn) (size int64) {
		c.Query(`SELECT CAST(coalesce(sum(bytes), 0) AS BIGINT) FROM sizes`).One(&size)
		return size
	})
}

// Growth returns how much this process has added to [Log.Size] so far.
func (l *Log) Growth() int64 { return l.growth.Load() }

// PruneToSize deletes the oldest events until [Log.Size] is at most `size`.
func (l *Log) PruneToSize(ctx context.Context, size int64) error {
	var chains []progress
	var lastID map[int64]int64
	var cutoff int64
	future := l.future()
	err := l.db.Read(ctx, func(c *database.Conn) {
		chains, lastID = readProgress(c), oldestBlocks(c, size, future)
		for _, last := range lastID {
			if start := earliestAging(readRange(c, last-blockSize+1, last)); start <= future {
				cutoff = max(cutoff, start)
			}
		}
	})
	for i := 0; i < len(chains) && err == nil; i++ {
		p := chains[i]
		err = l.pruneThrough(ctx, p, min(lastID[p.chain], eventID(p.chain, p.processed)))
	}
	if err != nil {
		return err
	}
	return l.pruneOlder(ctx, cutoff) // a chain that is seldom written has old events in a block that is still growing
}

// oldestBlocks chooses the blocks to delete so that `size` bytes are left. It returns their last id, by chain.
func oldestBlocks(c *database.Conn, size, future int64) (lastID map[int64]int64) {
	type blockSizeAt struct{ block, at, bytes int64 }
	var b blockSizeAt
	var total int64
	blocks := map[int64][]blockSizeAt{} // by chain
	for range c.Query(`SELECT block, at, bytes FROM sizes ORDER BY block`).Each(&b.block, &b.at, &b.bytes) {
		if b.at > future {
			b.at = 0 // it must not hold up the blocks after it
		}
		chain := chainOf(b.block * blockSize)
		blocks[chain], total = append(blocks[chain], b), total+b.bytes
	}
	lastID = map[int64]int64{}
	for total > size && len(blocks) > 0 {
		oldest := int64(-1)
		for chain, list := range blocks {
			if oldest < 0 || list[0].at < blocks[oldest][0].at {
				oldest = chain
			}
		}
		b, blocks[oldest] = blocks[oldest][0], blocks[oldest][1:]
		lastID[oldest], total = endOfBlock(b.block*blockSize), total-b.bytes
		if len(blocks[oldest]) == 0 {
			delete(blocks, oldest)
		}
	}
	return lastID
}

func earliestAging(rows []row) int64 {
	earliest := int64(math.MaxInt64)
	for _, r := range rows {
		earliest = min(earliest, r.agesFrom())
	}
	return earliest
}

// Oldest returns a wall time that is no later than the oldest event, or `limit` if that is earlier.
func (l *Log) Oldest(ctx context.Context, limit time.Time) (time.Time, error) {
	stamped, aging := int64(math.MaxInt64), int64(math.MaxInt64)
	err := l.db.Read(ctx, func(c *database.Conn) {
		for _, p := range readProgress(c) {
			if rows := readRange(c, p.firstKept(), p.firstKept()+blockSize); len(rows) > 0 {
				stamped, aging = min(stamped, slices.MinFunc(rows, compareTimes).at), min(aging, earliestAging(rows))
			}
		}
	})
	// A replica whose clock is behind stamps events too early, which their age shows.
	now := l.db.Clock.Now()
	byAge := aging - max(0, l.db.Clock.Aging(now)-database.Nanos(now))
	return time.Unix(0, min(max(stamped, byAge), database.Nanos(limit))), err
}

// pruneThrough deletes a chain's events up to the id `last`, a block to a transaction so that calls can go on.
func (l *Log) pruneThrough(ctx context.Context, p progress, last int64) (err error) {
	var pruned int
	var checkpoint Head
	for next := p.firstKept(); next <= last && err == nil; next = endOfBlock(next) + 1 {
		err = l.db.Write(ctx, database.BulkScope, func(tx *database.Tx) {
			n, head := l.pruneBlock(tx.Conn, min(last, endOfBlock(next)))
			if n > 0 {
				pruned, checkpoint = pruned+n, head
			}
		})
	}
	if pruned > 0 && err == nil {
		l.db.Log.Info("pruned events", "events", pruned, "checkpoint", checkpoint.String())
	}
	return err
}

// pruneBlock deletes the events of one block up to the id `last`. It returns their number, and the new checkpoint.
func (l *Log) pruneBlock(c *database.Conn, last int64) (int, Head) {
	chain, block := chainOf(last), last/blockSize
	var head int64
	var hash, tail []byte
	c.Query(l.db.Dialect.LockChain, chain).One(&chain, &head, &hash, &tail)
	if head := eventID(chain, head); len(tail) > 0 && head/blockSize == block {
		c.Exec(`INSERT INTO segments (id, hash, data) VALUES ($1, $2, $3)`, head, hash, tail)
		c.Exec(`UPDATE chains SET tail = NULL WHERE chain = $1`, chain)
	}
	previous := headOf(readCheckpoints(c), chain)
	first := max(eventID(chain, previous.Seq+1), block*blockSize)
	hash, _ = hex.DecodeString(previous.Hash) // queryHeads encoded it
	rows, n := readRange(c, first, endOfBlock(last)), 0
	for ; n < len(rows) && rows[n].id <= last; n++ {
		if len(rows[n].hash) == checkSize {
			hash = rows[n].computeHash(hash, "")
		} else {
			hash = rows[n].hash
		}
	}
	if n == 0 {
		return 0, Head{}
	}
	if len(rows[n-1].hash) == checkSize { // its segment goes on, and keeps only the later events
		var rest segment
		for _, r := range rows[n:] {
			if r.damaged || !rest.add(r) || len(r.hash) == sha256.Size {
				break
			}
		}
		c.Exec(`UPDATE segments SET data = $2 WHERE id = $1`, rest.last, rest.data)
	}
	checkpoint := Head{chain, seqOf(rows[n-1].id), hex.EncodeToString(hash)}
	c.Exec(`DELETE FROM segments WHERE id BETWEEN $1 AND $2`, first, last)
	c.Exec(`DELETE FROM single_events WHERE id BETWEEN $1 AND $2`, first, last)
	c.Exec(`INSERT INTO checkpoints (chain, seq, hash) VALUES ($1, $2, $3)
		ON CONFLICT (chain) DO UPDATE SET seq = $2, hash = $3`, chain, checkpoint.Seq, hash)
	if last == endOfBlock(last) {
		c.Exec(`DELETE FROM postings WHERE block = $1`, block)
		c.Exec(`DELETE FROM blocks WHERE block = $1`, block)
	}
	var processed int64
	c.Query(`SELECT seq FROM indexed_to WHERE chain = $1`, chain).One(&processed)
	if last == min(endOfBlock(last), eventID(chain, processed)) {
		c.Exec(`DELETE FROM sizes WHERE block = $1`, block)
	}
	return n, checkpoint
}
