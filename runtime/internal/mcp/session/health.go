package session

import (
	"context"
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/lang"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

const (
	// Before a call, ping a server whose session has been silent for longer than this.
	pingAfter   = 2 * time.Second
	pingTimeout = 10 * time.Second
)

// NoteResult updates the server's health after a request, given its context and error. It also retires a dead link.
func (l *Link) NoteResult(ctx context.Context, err error) {
	if err == nil {
		l.Server.NoteAnswer()
		l.lastAnswer.Store(new(time.Now()))
		return
	}
	dead := l.Conn.Err()
	if ctx.Err() == nil && l.ctx.Err() == nil && catalog.IsOutage(err) {
		fail := func() { l.Server.NoteFailure(l.session.Owner, err) }
		if dead != nil {
			l.noteExit.Do(fail) // One dead child is one failure, however many requests it had.
		} else {
			fail()
		}
	}
	if errors.Is(dead, upstream.ErrSessionExpired) && !errors.Is(dead, upstream.ErrOtherTransport) && l.Tunnel {
		l.session.End(dead) // The client gets 404, and begins a new session.
	}
	if dead != nil {
		l.Retire()
	} else if errors.Is(err, context.DeadlineExceeded) && l.oneStream {
		l.session.pool.spawn(l.retireIfHung)
	}
}

// retireIfHung pings after a time-out, to tell a slow tool from a hung process or stream. Any reply shows that the server
// is alive, even the error from a stateless server, which has no ping method.
func (l *Link) retireIfHung() {
	alreadyPinging := l.pinging.Swap(true)
	if alreadyPinging {
		return
	}
	defer l.pinging.Store(false)
	ctx, cancel := context.WithTimeout(l.ctx, pingTimeout)
	defer cancel()
	if _, err := l.Conn.Call(ctx, "", lang.Ping, nil); errors.Is(err, context.DeadlineExceeded) {
		l.Retire()
	} else if l.Conn.Err() == nil && ctx.Err() == nil {
		l.Server.NoteAnswer()
	}
}

// CheckSession pings a quiet server, and returns [upstream.ErrSessionExpired] if it has dropped a session that the
// gateway owns, or an error if it refuses the person's token. A call is never sent twice, so the gateway must find this
// out before it sends the call.
func (l *Link) CheckSession(ctx context.Context, revision wire.Revision) error {
	if last := l.lastAnswer.Load(); !l.Conn.HasSession() || l.Tunnel || last != nil && time.Since(*last) <= pingAfter {
		return nil
	}
	_, err := l.Conn.Call(ctx, l.Revision(revision), lang.Ping, nil)
	if !errors.Is(err, upstream.ErrSessionExpired) && !LacksToken(err) {
		return nil
	}
	l.NoteResult(ctx, err)
	return err
}
