package proxy

import (
	"errors"
	"time"

	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

const (
	// doubtAfter is the age at which a view is renewed before a call is refused by it.
	doubtAfter = time.Second
	// quietAfter is the silence after which a session is tried before a call is risked on it.
	quietAfter = 2 * time.Second
)

// prepare returns a link that is ready for a call and, for a pinned server's tool, its fresh view.
// It comes before the verdict, so that no approval or allowance is spent on a server that is down.
func (r *request) prepare(srv *server, m wire.Message) (*link, *view, error) {
	for again := true; ; again = false {
		l, err := r.session.link(r.ctx, srv)
		if err != nil {
			return nil, nil, err
		}
		seen, err := r.examine(l, m)
		if err == nil {
			return l, seen, nil
		}
		if l.release(); !again || !r.renewable(srv, err) {
			return nil, nil, err
		}
	}
}

// renewable reports whether a failure is a lost session that the gateway, not the client, replaces.
func (r *request) renewable(srv *server, err error) bool {
	return errors.Is(err, upstream.ErrExpired) && !r.session.tunnelled(srv)
}

func (r *request) examine(l *link, m wire.Message) (seen *view, err error) {
	if pins := r.config.pins(l.server.name); pins.Pinned && m.Method() == wire.ToolsCall {
		age := recheckEvery
		if _, pinned := pins.Tools[m.Name()]; !pinned || l.view.Load().drifted(pins, m.Name()) {
			age = doubtAfter
		}
		if seen, err = l.look(r.ctx, r.revision, age); err != nil && (r.enforced() || l.conn.Err() != nil) {
			return nil, err
		}
	}
	// A call is never sent twice, so a session that may have expired is tried with a ping.
	if l.conn.HasSession() && !r.session.tunnelled(l.server) && time.Since(time.Unix(0, l.heard.Load())) > quietAfter {
		if _, err := l.conn.Ask(r.ctx, l.speak(r.revision), wire.Ping, nil); errors.Is(err, upstream.ErrExpired) {
			l.note(r.ctx, err)
			return nil, err
		}
	}
	return seen, nil
}

var errChanged = errors.New("it, or this tool, has changed while the call was held; the call was not run")

// prepareAgain is prepare for a call that has waited, and has its verdict.
func (r *request) prepareAgain(srv *server, m wire.Message) (*link, *view, error) {
	if r.config.servers[srv.name] != srv {
		return nil, nil, errChanged
	}
	l, seen, err := r.prepare(srv, m)
	if err == nil && seen.drifted(r.config.pins(srv.name), m.Name()) {
		l.release()
		return nil, nil, errChanged
	}
	return l, seen, err
}

// callUnprepared records and finishes a call that cannot be sent.
func (r *request) callUnprepared(srv *server, req enforce.Request, cause error) {
	if r.ctx.Err() != nil {
		r.fail(srv, cause)
		return
	}
	e := r.config.engine
	req.Call.At = time.Now()
	decision, byPolicy := e.Unreachable(req.Call)
	if r.enforced() {
		if result := r.proxy().options.Enforcer.RecordDecision(r.ctx, e, req, decision); byPolicy {
			r.refuse(result)
			return
		}
	}
	r.fail(srv, cause)
}
