package approval

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/store"
	"github.com/mcpfw/mcpfw/runtime/internal/store/approvals"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
)

// pollInterval bounds how late a waiting call learns of an expiry, or of a decision that another process has made.
const pollInterval = 200 * time.Millisecond

// A watcher tells waiting calls when their approvals are no longer pending. One goroutine polls for all of them, and
// only while there are any. It polls because neither SQLite nor a pooled PostgreSQL connection can notify.
type watcher struct {
	store *approvals.Store

	mu          sync.Mutex
	waiting     map[string][]chan approvals.State // by approval ID
	added       bool                              // a call has begun to wait since the last poll
	stopPolling context.CancelFunc
}

// Watch returns a channel that gets an approval's state once it is no longer pending. Call stop when done.
func (s *Service) Watch(id string) (ended <-chan approvals.State, stop func()) {
	w, ch := &s.watcher, make(chan approvals.State, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.waiting) == 0 {
		ctx, cancel := context.WithCancel(context.Background())
		w.waiting, w.stopPolling = map[string][]chan approvals.State{}, cancel
		go w.poll(ctx)
	}
	w.waiting[id], w.added = append(w.waiting[id], ch), true
	return ch, func() { w.remove(id, ch) }
}

func (w *watcher) remove(id string, ch chan approvals.State) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting[id] = slices.DeleteFunc(w.waiting[id], func(other chan approvals.State) bool { return other == ch })
	if len(w.waiting[id]) == 0 {
		delete(w.waiting, id)
	}
	if len(w.waiting) == 0 {
		w.stopPolling()
	}
}

func (w *watcher) notify(id string, state approvals.State) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ch := range w.waiting[id] {
		select {
		case ch <- state:
		default:
		}
	}
}

func (w *watcher) poll(ctx context.Context) {
	queries := context.WithoutCancel(ctx) // cancelling a query would discard its connection
	var checked approvals.Checksum
	for failed := false; ctx.Err() == nil; wait.Sleep(ctx, pollInterval) {
		sum, err := w.store.PendingChecksum(queries)
		if err != nil {
			continue // the store logs its outages
		}
		if ids := w.toCheck(ctx, failed || sum != checked); len(ids) > 0 {
			checked, failed = sum, w.notifyEnded(queries, ids) != nil
		}
	}
}

// toCheck returns the approvals that calls wait for, unless neither they nor the pending ones have changed.
func (w *watcher) toCheck(ctx context.Context, pendingChanged bool) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil || !pendingChanged && !w.added { // after ctx has ended, any waiting calls are another poller's
		return nil
	}
	w.added = false
	return slices.Collect(maps.Keys(w.waiting))
}

func (w *watcher) notifyEnded(ctx context.Context, ids []string) error {
	pending, err := w.store.IDs(ctx, approvals.Pending)
	if err != nil {
		return err
	}
	slices.Sort(pending)
	for _, id := range ids {
		if _, found := slices.BinarySearch(pending, id); found {
			continue
		}
		a, err := w.store.Get(ctx, id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if a.State != approvals.Pending {
			w.notify(id, a.State)
		}
	}
	return nil
}
