package transport

import (
	"context"
	"sync"

	"github.com/mcpfw/mcpfw/runtime/internal/mcp/backend"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

var errDuplicateID = wire.Errorf(wire.CodeInvalidRequest, "another request with this id is still running")

// inFlight has one client's running requests, so that it can cancel them. A nil inFlight has none.
type inFlight struct {
	mu      sync.Mutex
	cancels map[string]context.CancelCauseFunc
}

// add makes a request cancellable. Call `remove` before the response is sent, since the client may reuse the ID at
// once. Call `done` when the request has been served.
func (f *inFlight) add(r *backend.Request) (remove, done func(), err *wire.Error) {
	key := wire.IDKey(r.Message.ID())
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cancels[key] != nil {
		return nil, nil, errDuplicateID
	}
	if f.cancels == nil {
		f.cancels = map[string]context.CancelCauseFunc{}
	}
	ctx, cancel := context.WithCancelCause(r.Ctx)
	r.Ctx, f.cancels[key] = ctx, cancel
	remove = sync.OnceFunc(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.cancels, key)
	})
	return remove, func() { remove(); cancel(nil) }, nil
}

// Cancel implements [filter.Client].
func (f *inFlight) Cancel(notification wire.Message) bool {
	if f == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	cancel := f.cancels[wire.IDKey(notification.Params().Get("requestId"))]
	if cancel != nil {
		cancel(&upstream.Cancellation{Notification: notification})
	}
	return cancel != nil
}
