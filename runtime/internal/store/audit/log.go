// Package audit is the audit log: events in tamper-evident hash chains. Start at [Event] and [Log].
//
// To keep appends cheap, an event is one row in a table with no secondary index (chain.go). Later, in batches, the
// indexer (indexer.go) builds a bitmap index for searches (bitmap.go), and passes the events to package analytics.
package audit

import (
	"context"
	"encoding/hex"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// Log is the audit log of one database. It is safe for concurrent use. Its queries see every event that this process
// has appended, even with AppendAsync, and every event that another process has committed.
type Log struct {
	db        *database.DB
	aggregate Aggregator

	indexing    sync.Mutex
	recent      recentRows
	batchReady  chan struct{}
	loggedHeads atomic.Pointer[[]Head]
}

// An Aggregator computes totals from a batch of events, which are in time order and must not be changed. It returns a
// function that stores the totals. The indexer calls that function in its transaction, so no event is counted twice.
type Aggregator func([]*Event) (write func(*database.Conn))

func New(db *database.DB, aggregate Aggregator) *Log {
	return &Log{db: db, aggregate: aggregate, recent: recentRows{chains: map[int64][]row{}},
		batchReady: make(chan struct{}, 1)}
}

// Append commits events.
func (l *Log) Append(ctx context.Context, events ...Event) error {
	return l.db.Update(ctx, database.Scope{}, l.appender(events...))
}

// AppendAsync queues an event without waiting for its commit, which follows within milliseconds.
func (l *Log) AppendAsync(e Event) { l.db.UpdateAsync(l.appender(e)) }

// appender encodes events at once, and returns the update that appends them.
func (l *Log) appender(events ...Event) func(*database.Tx) error {
	encoded := make([]Encoded, len(events))
	for i, e := range events {
		encoded[i] = e.Encode()
	}
	return func(tx *database.Tx) error {
		for _, e := range encoded {
			l.In(tx).Append(e)
		}
		return nil
	}
}

// LogHeads writes each changed chain head to the process's log, where someone who edits the database cannot change it.
func (l *Log) LogHeads(ctx context.Context) {
	heads, err := l.heads(ctx)
	if err != nil {
		return
	}
	logged := l.loggedHeads.Swap(&heads)
	for _, h := range heads {
		if logged == nil || !slices.Contains(*logged, h) {
			l.db.Log.Info("event chain", "head", h.String())
		}
	}
}

// Prune deletes the events before a time. [Log.Verify] then starts at a checkpoint: the last deleted event's hash.
func (l *Log) Prune(ctx context.Context, before time.Time) error {
	if err := l.CatchUp(ctx); err != nil {
		return err
	}
	chains, err := database.Get(ctx, l.db, readProgress)
	for i := 0; i < len(chains) && err == nil; i++ {
		err = l.pruneChain(ctx, chains[i], database.Nanos(before))
	}
	return err
}

// pruneChain deletes from the start of a chain, a block at a time, and stops at the first event that must stay.
func (l *Log) pruneChain(ctx context.Context, p progress, before int64) (err error) {
	var pruned int64
	var checkpoint Head
	for n := int64(blockSize); n == blockSize && err == nil; pruned += n {
		n = 0
		err = l.db.Write(ctx, database.BulkScope, func(tx *database.Tx) {
			from := eventID(p.chain, headOf(readCheckpoints(tx.Conn), p.chain).Seq)
			var id, at, last int64
			var hash, lastHash []byte
			for range tx.Query(`SELECT id, at, hash FROM events WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3`,
				from, eventID(p.chain, p.processed), blockSize).Each(&id, &at, &hash) {
				if at >= before {
					break
				}
				last, lastHash = id, hash
			}
			if last == 0 {
				return
			}
			checkpoint = Head{p.chain, seqOf(last), hex.EncodeToString(lastHash)}
			n = tx.Exec(`DELETE FROM events WHERE id > $1 AND id <= $2`, from, last)
			tx.Exec(`DELETE FROM postings WHERE block >= $1 AND block < $2`, from/blockSize, (last+1)/blockSize)
			tx.Exec(`DELETE FROM blocks WHERE block >= $1 AND block < $2`, from/blockSize, (last+1)/blockSize)
			tx.Exec(`INSERT INTO checkpoints (chain, seq, hash) VALUES ($1, $2, $3)
				ON CONFLICT (chain) DO UPDATE SET seq = $2, hash = $3`, p.chain, checkpoint.Seq, lastHash)
		})
	}
	if pruned > 0 && err == nil {
		l.db.Log.Info("pruned events", "events", pruned, "checkpoint", checkpoint.String())
	}
	return err
}
