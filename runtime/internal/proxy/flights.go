package proxy

import (
	"context"
	"sync"

	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

// flights are one client's requests in flight, so that it can cancel them.
type flights struct {
	mu      sync.Mutex
	cancels map[string]context.CancelCauseFunc
}

// board notes a request until the returned function is called. It fails if the id is in use.
func (f *flights) board(r *request) (land func(), ok bool) {
	key := wire.Key(r.message.ID())
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cancels[key] != nil {
		r.reject(wire.Errorf(wire.CodeInvalidRequest, "another request with this id is still running"))
		return nil, false
	}
	if f.cancels == nil {
		f.cancels = map[string]context.CancelCauseFunc{}
	}
	ctx, cancel := context.WithCancelCause(r.ctx)
	r.ctx, f.cancels[key] = ctx, cancel
	free := sync.OnceFunc(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.cancels, key)
	})
	r.out = landing{r.out, free}
	return func() { free(); cancel(nil) }, true
}

// landing frees an id before its response leaves, since the client may use it again at once.
type landing struct {
	sink
	land func()
}

func (l landing) finish(f frame) {
	l.land()
	l.sink.finish(f)
}

// cancel reports whether the notice names a request in flight.
func (f *flights) cancel(notice wire.Message) bool {
	if f == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	cancel := f.cancels[wire.Key(notice.Params().Get("requestId"))]
	if cancel != nil {
		cancel(&upstream.Cancellation{Notice: notice})
	}
	return cancel != nil
}
