package proxy

import (
	"context"
	"slices"
	"sync"

	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
)

const maxLetters = 256

// A mailbox holds letters until a client reads them. When it is full, new ones are dropped.
type mailbox struct {
	mu      sync.Mutex
	letters []letter
	room    int // in bytes
	waiting chan struct{}
}

func (b *mailbox) init(room int) { b.room, b.waiting = room, make(chan struct{}, 1) }

func (b *mailbox) put(l letter) bool {
	size, method := len(l.message.String()), l.message.Method()
	b.mu.Lock()
	defer b.mu.Unlock()
	if changeFilter(method) != "" && slices.ContainsFunc(b.letters, func(other letter) bool { return other.message.Method() == method }) {
		return true // the one that waits says it all
	}
	if len(b.letters) == maxLetters || size > b.room {
		return false
	}
	b.letters, b.room = append(b.letters, l), b.room-size
	b.ring()
	return true
}

func (b *mailbox) ring() {
	select {
	case b.waiting <- struct{}{}:
	default:
	}
}

// take waits for the oldest letter, until ctx ends.
func (b *mailbox) take(ctx context.Context) (letter, bool) {
	select {
	case <-b.waiting:
	case <-ctx.Done():
		return letter{}, false
	}
	b.mu.Lock()
	if len(b.letters) == 0 {
		b.mu.Unlock()
		return b.take(ctx)
	}
	defer b.mu.Unlock()
	l := b.letters[0]
	b.letters, b.room = slices.Delete(b.letters, 0, 1), b.room+len(l.message.String())
	if len(b.letters) > 0 {
		b.ring()
	}
	return l, true
}

// deliver passes a mailbox on to the request's client, until ctx ends or the client has gone.
func (r *request) deliver(ctx context.Context, box *mailbox) {
	for {
		l, ok := box.take(ctx)
		if !ok {
			return
		}
		now := *r
		now.config = r.session.proxy.config.Load()
		if now.pass(l, upstream.Event{Message: l.message}) != nil {
			return
		}
	}
}
