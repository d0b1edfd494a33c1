package session

import (
	"context"
	"slices"
	"sync"

	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wait"
)

// A ServerMessage is a notification, a server's request, or only an event ID, on its way to a client. It has not been
// inspected yet.
type ServerMessage struct {
	upstream.Event
	Link *Link          // nil for the gateway's own notifications
	Conn *upstream.Conn // During the handshake, Link.Conn is not set yet.
}

// Wrap returns an event that came from the link's server as a ServerMessage.
func (l *Link) Wrap(e upstream.Event) ServerMessage { return ServerMessage{e, l, l.Conn} }

const maxQueued = 256

// A Mailbox queues messages until a client reads them. When it is full, or nil, it refuses new ones.
type Mailbox struct {
	mu       sync.Mutex
	queue    []ServerMessage
	free     int // in bytes
	nonEmpty chan struct{}
}

func newMailbox(maxBytes int) *Mailbox {
	return &Mailbox{free: maxBytes, nonEmpty: make(chan struct{}, 1)}
}

// Put reports whether there was room for the message.
func (b *Mailbox) Put(m ServerMessage) bool {
	if b == nil {
		return false
	}
	size, method := len(m.Message.String()), m.Message.Method()
	sameMethod := func(other ServerMessage) bool { return other.Message.Method() == method }
	b.mu.Lock()
	defer b.mu.Unlock()
	if listChangedKeys[method] != "" && slices.ContainsFunc(b.queue, sameMethod) {
		return true // One list_changed says as much as two.
	}
	if len(b.queue) == maxQueued || size > b.free {
		return false
	}
	b.queue, b.free = append(b.queue, m), b.free-size
	wait.Signal(b.nonEmpty)
	return true
}

// Deliver hands each message to send, until ctx ends or send fails.
func (b *Mailbox) Deliver(ctx context.Context, send func(ServerMessage) error) {
	for err := error(nil); b != nil && err == nil; {
		select {
		case <-b.nonEmpty:
			if m, ok := b.take(); ok {
				err = send(m)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (b *Mailbox) take() (m ServerMessage, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queue) == 0 {
		return m, false
	}
	m = b.queue[0]
	b.queue, b.free = slices.Delete(b.queue, 0, 1), b.free+len(m.Message.String())
	if len(b.queue) > 0 {
		wait.Signal(b.nonEmpty)
	}
	return m, true
}
