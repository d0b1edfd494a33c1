// Package audit is the audit log: events in tamper-evident hash chains. Start at [Event] and [Log].
//
// An event is encoded as a record (record.go), and appended to a chain (chain.go), whose records are packed into
// segments (segment.go). Later, in batches, the indexer (indexer.go) builds a bitmap index for searches (bitmap.go),
// and passes the events to package analytics.
package audit

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpfw/mcpfw/runtime/internal/store/internal/database"
)

// Log is the audit log of one database. It is safe for concurrent use. Its queries see every event that this process
// has appended, even with AppendAsync, and every event that another process has committed.
type Log struct {
	db        *database.DB
	aggregate Aggregator

	indexing    sync.Mutex
	appended    atomic.Int64 // events, by this process
	growth      atomic.Int64 // see Growth
	batchReady  chan struct{}
	loggedHeads atomic.Pointer[[]Head]
}

// An Aggregator computes totals from a batch of events, which are in time order and must not be changed. It returns a
// function that stores the totals. The indexer calls that function in its transaction, so no event is counted twice.
// The function returns about how many bytes it has added that will be pruned together with the events.
type Aggregator func([]*Event) (write func(*database.Conn) int64)

func New(db *database.DB, aggregate Aggregator) *Log {
	return &Log{db: db, aggregate: aggregate, batchReady: make(chan struct{}, 1)}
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
