package proxy

import (
	"context"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/wire"
	"github.com/mcpfw/mcpfw/runtime/upstream"
)

// note learns from how a request, made under ctx, has ended.
func (l *link) note(ctx context.Context, err error) {
	if err == nil {
		l.server.answered()
		l.heard.Store(time.Now().UnixNano())
		return
	}
	gone := l.conn.Err()
	// One dead child is one failure, however many requests it had.
	if ctx.Err() == nil && l.life.Err() == nil && unhealthy(err) && (gone == nil || !l.broken.Swap(true)) {
		l.server.failed(l.session.caller, err)
	}
	if errors.Is(gone, upstream.ErrExpired) && l.session.tunnelled(l.server) {
		l.session.end(gone) // the client is told, and begins a new one
	}
	if gone != nil {
		l.retire()
	} else if errors.Is(err, context.DeadlineExceeded) && !l.server.remote() && l.doubted.CompareAndSwap(false, true) {
		l.session.proxy.spawn(l.replaceIfHung)
	}
}

// replaceIfHung tells a slow tool from a child that answers nothing any more. Any answer will do,
// so a modern child, which has no ping, passes with its error.
func (l *link) replaceIfHung() {
	defer l.doubted.Store(false)
	ctx, cancel := context.WithTimeout(l.life, patience)
	defer cancel()
	if _, err := l.conn.Ask(ctx, "", wire.Ping, nil); errors.Is(err, context.DeadlineExceeded) {
		l.retire()
	} else if l.conn.Err() == nil && ctx.Err() == nil {
		l.server.answered()
	}
}
