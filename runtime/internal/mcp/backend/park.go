package backend

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/mcpfw/mcpfw/lang/jsonval"
	"github.com/mcpfw/mcpfw/runtime/internal/enforce"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/catalog"
	"github.com/mcpfw/mcpfw/runtime/internal/mcp/session"
	"github.com/mcpfw/mcpfw/runtime/internal/upstream"
	"github.com/mcpfw/mcpfw/runtime/internal/wire"
)

const maxParked = 256 // for each session

// A detachedCall is a request to a server that can outlive the client's request that started it.
type detachedCall struct {
	session  *session.Session
	link     *session.Link
	exchange *upstream.Exchange
	cancel   context.CancelCauseFunc
	request  wire.Message // as it was first sent

	// These are set while the call is parked.
	questionID *jsonval.Value    // of the server's request
	otherCalls []*enforce.Result // The server's request may be about any of these instead.
	expiry     *time.Timer
}

func startDetached(ctx context.Context, s *session.Session, l *session.Link, out upstream.Request) *detachedCall {
	l.Retain()
	call := &detachedCall{session: s, link: l, request: out.Message}
	ctx, call.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	call.exchange = l.Conn.Start(ctx, out)
	return call
}

func (c *detachedCall) close() {
	c.exchange.Close()
	c.cancel(nil)
	c.link.Release()
}

// parkedCalls wait at their servers for a stateless client's follow-up request.
type parkedCalls struct {
	mu      sync.Mutex
	byState map[string]*detachedCall
}

// park returns the requestState that continues a call. It returns "" if too many are parked, or if detach reports
// that the client's request has already ended.
func (p *parkedCalls) park(call *detachedCall, detach func() bool) (state string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.byState) >= maxParked {
		return ""
	}
	detached := detach()
	if !detached {
		return ""
	}
	state = rand.Text()
	p.byState[state] = call
	call.session.Enter(false)
	call.expiry = time.AfterFunc(InputTimeout, func() {
		expired := p.take(state, call.link.Server, call.request)
		if expired != nil {
			call.cancel(errors.New("the client did not come back"))
			call.close()
		}
	})
	return state
}

// take returns a parked call only for a follow-up request that the policy has seen as that same call.
func (p *parkedCalls) take(state string, srv *catalog.Server, followUp wire.Message) *detachedCall {
	p.mu.Lock()
	defer p.mu.Unlock()
	call := p.byState[state]
	if call == nil || call.link.Server != srv {
		return nil
	}
	if first := call.request; first.Method() != followUp.Method() || first.Name() != followUp.Name() ||
		!first.Params().Get("arguments").Equal(followUp.Params().Get("arguments")) {
		return nil
	}
	delete(p.byState, state)
	call.expiry.Stop()
	call.session.Leave(false)
	return call
}
